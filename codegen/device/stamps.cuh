// Time stamps of an instrumented kernel. Each warp has a run of records, each a label and a reading.

constexpr unsigned timer_label = 0xFFFE, sm_label = 0xFFFD, entry_label = 0xFFFC;

class Stamps {
 public:
  // One thread of a role's instance `leads`, and the others record nothing.
  WSMODEL_DEVICE Stamps(bool leads, unsigned skipped) {
    const unsigned warp = threadIdx.x / 32, warps = threads / 32;
    const unsigned first = blockIdx.x == 0 ? warp * WSMODEL_FIRST_CTA_STAMPS
                                           : warps * WSMODEL_FIRST_CTA_STAMPS +
                                                 ((blockIdx.x - 1) * warps + warp) * WSMODEL_OTHER_CTA_STAMPS;
    next_ = first + skipped;
    end_ = !leads || blockIdx.x >= WSMODEL_STAMPED_CTAS
               ? 0
               : first + (blockIdx.x == 0 ? WSMODEL_FIRST_CTA_STAMPS : WSMODEL_OTHER_CTA_STAMPS);
  }

  // Only the first CTA takes the stamps inside loops, which slow it a little.
  WSMODEL_DEVICE void take(unsigned label, bool everywhere, bool reads_timer) {
    if (!everywhere && blockIdx.x != 0) return;
    unsigned reading;
    asm volatile("mov.u32 %0, %clock;" : "=r"(reading)::"memory");
    record(label, reading);
    if (!reads_timer) return;
    asm volatile("mov.u32 %0, %globaltimer_lo;" : "=r"(reading)::"memory");
    record(timer_label, reading);
  }

  static constexpr unsigned at_entry = 3;
  WSMODEL_DEVICE static void enter() {
    Stamps stamps(threadIdx.x % 32 == 0, 0);
    stamps.take(entry_label, true, true);
    unsigned sm;
    asm volatile("mov.u32 %0, %smid;" : "=r"(sm));
    stamps.record(sm_label, sm);
  }

 private:
  // Labels are stored plus one, as the buffer starts as zeros.
  WSMODEL_DEVICE void record(unsigned label, unsigned reading) {
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.v2.u32 [%2], {%3, %4};}" ::"r"(next_),
                 "r"(end_), "l"(WSMODEL_STAMP_ADDRESS + 8ull * next_), "r"(label + 1), "r"(reading));
    ++next_;
  }

  unsigned next_, end_;
};
