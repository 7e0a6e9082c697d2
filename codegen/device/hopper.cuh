// Hopper's barriers, TMA and wgmma, as a pipeline's steps use them. Shared-memory addresses are 32-bit.

#define WSMODEL_DEVICE __device__ __forceinline__

WSMODEL_DEVICE unsigned smem_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// A shuffle tells the compiler that the value is uniform, so addresses stay in uniform registers.
WSMODEL_DEVICE int warp_index() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

WSMODEL_DEVICE bool elect_one() {
  unsigned elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

WSMODEL_DEVICE bool leads_warpgroup() { return threadIdx.x % 128 == 0; }

// Barrier 0 belongs to __syncthreads.
WSMODEL_DEVICE void sync_warpgroup() {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

WSMODEL_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// No CTA may signal a peer's barriers before they exist. The fence orders just those writes, which is far
// cheaper than a releasing arrival.
template <int ClusterSize>
WSMODEL_DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  if (ClusterSize > 1) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

template <int Registers, int AtLaunch>
WSMODEL_DEVICE void set_registers() {
  if constexpr (Registers > AtLaunch) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
  if constexpr (Registers < AtLaunch) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

WSMODEL_DEVICE void wait_for_phase(unsigned barrier, unsigned parity) {
  asm volatile(
      "{.reg .pred done;\n"
      "RETRY: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra RETRY;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// One role's view of a ring of slots. Each slot has a `full` and an `empty` mbarrier; `Peers` CTAs release
// it.
template <int Depth, int SlotBytes, int Peers>
class Channel {
 public:
  WSMODEL_DEVICE Channel(unsigned slots, unsigned barriers) : slots_(slots), barriers_(barriers) {}

  WSMODEL_DEVICE void initialize(int writers, int readers) const {
    for (int slot = threadIdx.x; slot < Depth; slot += blockDim.x) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(full(slot)), "r"(writers));
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty(slot)), "r"(readers * Peers));
    }
  }

  // A new barrier counts the phase before its first as complete, so the first lap does not wait.
  WSMODEL_DEVICE void acquire() { enter(empty(next_), parity_ ^ 1); }

  WSMODEL_DEVICE void put(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier()), "r"(bytes)
                 : "memory");
  }

  WSMODEL_DEVICE void get() { enter(full(next_), parity_); }

  WSMODEL_DEVICE void consumed() {
    const unsigned peer = threadIdx.x % 128;
    if (Peers == 1 && peer == 0) {
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(empty(oldest_)) : "memory");
    } else if (Peers > 1 && peer < Peers) {
      asm volatile(
          "{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
          "mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(empty(oldest_)),
          "r"(peer)
          : "memory");
    }
    if (++oldest_ == Depth) oldest_ = 0;
  }

  // The slot that was acquired or got last, and its `full` barrier.
  WSMODEL_DEVICE unsigned slot() const { return slots_ + current_ * SlotBytes; }
  WSMODEL_DEVICE unsigned barrier() const { return full(current_); }

 private:
  WSMODEL_DEVICE unsigned full(int slot) const { return barriers_ + 16 * slot; }
  WSMODEL_DEVICE unsigned empty(int slot) const { return barriers_ + 16 * slot + 8; }

  WSMODEL_DEVICE void enter(unsigned barrier, unsigned parity) {
    wait_for_phase(barrier, parity);
    current_ = next_;
    if (++next_ == Depth) next_ = 0, parity_ ^= 1;
  }

  unsigned slots_, barriers_, parity_ = 0;
  int next_ = 0, current_ = 0, oldest_ = 0;
};

// One warpgroup's buffers on the way out to global memory.
template <int Depth, int SlotBytes>
class Staging {
 public:
  WSMODEL_DEVICE Staging(unsigned slots, int copy) : slots_(slots + copy * Depth * SlotBytes) {}

  WSMODEL_DEVICE unsigned next_slot() {
    if (++current_ == Depth) current_ = 0;
    return slot();
  }
  WSMODEL_DEVICE unsigned slot() const { return slots_ + current_ * SlotBytes; }

 private:
  unsigned slots_;
  int current_ = Depth - 1;
};

WSMODEL_DEVICE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

WSMODEL_DEVICE void prefetch(const LoadMaps& maps) { prefetch(maps.whole), prefetch(maps.last); }

// The cluster ranks of the CTAs in this one's column of tiles, and in its row.
template <int ClusterM>
WSMODEL_DEVICE unsigned short ranks_along_m(int rank_n) {
  return ((1 << ClusterM) - 1) << (rank_n * ClusterM);
}
template <int ClusterM, int ClusterN>
WSMODEL_DEVICE unsigned short ranks_along_n(int rank_m) {
  return ((1 << (ClusterM * ClusterN)) - 1) / ((1 << ClusterM) - 1) << rank_m;
}

// Loads those rows of a box that exist: TMA would fill the others with zeros, but very slowly.
template <int BoxRows, int Receivers>
WSMODEL_DEVICE void tma_load(const LoadMaps& maps, int rows, int row, int column, unsigned destination,
                             unsigned barrier, unsigned short ranks) {
  if (row >= rows) return;
  const TensorMap& map = row + BoxRows <= rows ? maps.whole : maps.last;
  if constexpr (Receivers == 1) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(destination),
        "l"(&map), "r"(column), "r"(row), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(destination),
        "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(ranks)
        : "memory");
  }
}

// What lies beyond the tensor's edge is dropped. Only the issuing thread can wait for a store.
WSMODEL_DEVICE void tma_store(const TensorMap& map, int row, int column, unsigned source) {
  if (!leads_warpgroup()) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(source)
      : "memory");
}

template <int InFlight>
WSMODEL_DEVICE void wait_for_stores() {
  if (leads_warpgroup()) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(InFlight) : "memory");
}

WSMODEL_DEVICE void begin_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
WSMODEL_DEVICE void commit_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int InFlight>
WSMODEL_DEVICE void wait_for_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
}

// A K-major operand in 128 B rows with the 128 B swizzle: groups of 8 rows lie 1024 B apart.
WSMODEL_DEVICE unsigned long long operand_descriptor(unsigned address) {
  return ((address & 0x3FFFF) >> 4) | (1ull << 16) | (64ull << 32) | (1ull << 62);
}
