// Finds the last of the CTAs that share a tile. Each warpgroup counts its own arrivals.

// A counter holds this mark plus its count. Anything else is whatever the workspace held before, and stands
// for zero, so no launch has to clear it. The mark starts with a NaN that no arithmetic produces.
constexpr unsigned long long counter_mark = 0xFFD7A3C15B9E0000ull;

WSMODEL_DEVICE long long share_index(const WorkItem& item, int member) {
  return (1LL * item.shared_tile * cluster_size + blockIdx.x % cluster_size) * team + member;
}

WSMODEL_DEVICE bool others_have_arrived(const Params& params, const WorkItem& item, int member) {
  bool last = false;
  if (leads_warpgroup()) {
    unsigned long long* counter = params.arrivals + share_index(item, member);
    unsigned long long seen;
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(counter) : "memory");
    last = seen == counter_mark + item.parts - 1;
    if (last) *counter = 0;
    // If this fails, another part has just set the mark.
    if (seen >> 16 != counter_mark >> 16) atomicCAS(counter, seen, counter_mark);
  }
  return any_in_warpgroup(last);
}

// The barrier puts every thread's sums ahead of the leader's release.
WSMODEL_DEVICE bool arrive(const Params& params, const WorkItem& item, int member) {
  sync_warpgroup();
  bool last = false;
  if (leads_warpgroup()) {
    unsigned long long* counter = params.arrivals + share_index(item, member);
    unsigned long long before;
    asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(counter) : "memory");
    last = before == counter_mark + item.parts - 1;
    if (last) *counter = 0;
  }
  return any_in_warpgroup(last);
}
