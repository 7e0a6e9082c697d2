// Finds the last of the CTAs that share a tile. Each warpgroup counts its own arrivals.

// A counter holds this launch's mark plus its count. Anything else is whatever the workspace held before, and
// stands for zero, so no launch has to clear it. The last part does, as a graph's replays share their mark.

WSMODEL_DEVICE long long share_index(const WorkItem& item, int member) {
  return (1LL * item.shared_tile * cluster_size + blockIdx.x % cluster_size) * team + member;
}

// The vote tells the compiler that the answer is uniform, so the code after it keeps its uniform registers.
WSMODEL_DEVICE bool tell_warpgroup(bool last) { return __any_sync(~0u, any_in_warpgroup(last)); }

WSMODEL_DEVICE bool others_have_arrived(const Params& params, const WorkItem& item, int member) {
  bool last = false;
  if (leads_warpgroup()) {
    unsigned long long* counter = params.arrivals.counters + share_index(item, member);
    unsigned long long seen;
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(counter) : "memory");
    const unsigned long long count = seen - params.arrivals.mark;
    last = count == item.parts - 1;
    if (last) *counter = 0;
    // If this fails, another part has just set the mark.
    if (count >= item.parts) atomicCAS(counter, seen, params.arrivals.mark);
  }
  return tell_warpgroup(last);
}

// The barrier puts every thread's sums ahead of the leader's release.
WSMODEL_DEVICE bool arrive(const Params& params, const WorkItem& item, int member) {
  sync_warpgroup();
  bool last = false;
  if (leads_warpgroup()) {
    unsigned long long* counter = params.arrivals.counters + share_index(item, member);
    unsigned long long before;
    asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(counter) : "memory");
    last = before - params.arrivals.mark == item.parts - 1;
    if (last) *counter = 0;
  }
  return tell_warpgroup(last);
}
