// Split K and stream-K through the workspace. Each warpgroup counts its own arrivals.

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

constexpr int quads = bands * wide / 8;

WSMODEL_DEVICE float4* sums_of(const Params& params, const WorkItem& item, int member, int part) {
  return reinterpret_cast<float4*>(params.sums) +
         (share_index(item, member) * item.parts + part) * (quads * 128) + threadIdx.x % 128;
}

WSMODEL_DEVICE void write_sums(const Params& params, const WorkItem& item, int member,
                               const Accumulator& accumulator) {
  float4* sums = sums_of(params, item, member, item.part);
#pragma unroll
  for (int i = 0; i < quads; ++i) {
    const float* own = &accumulator[i / (wide / 8)][i % (wide / 8) * 4];
    __stcg(sums + i * 128, float4{own[0], own[1], own[2], own[3]});
  }
}

WSMODEL_DEVICE void add_sums(const Params& params, const WorkItem& item, int member,
                             Accumulator& accumulator) {
  const bool reloads_own = item.part > 1;
  if (reloads_own) clear(accumulator);
#pragma unroll 1
  for (int part = 0; part < item.parts; ++part) {
    if (part == item.part && !reloads_own) continue;
    const float4* sums = sums_of(params, item, member, part);
#pragma unroll
    for (int first = 0; first < quads; first += loads_in_flight) {
      float4 others[loads_in_flight];
#pragma unroll
      for (int i = first; i < least(first + loads_in_flight, quads); ++i)
        others[i - first] = __ldcg(sums + i * 128);
      // Left to itself, the compiler starts either one load at a time, or so many that other values spill.
      // Where registers are scarce, it needs the freedom.
      if (loads_in_flight > 4) __syncwarp();
#pragma unroll
      for (int i = first; i < least(first + loads_in_flight, quads); ++i) {
        const float4& other = others[i - first];
        float* own = &accumulator[i / (wide / 8)][i % (wide / 8) * 4];
        own[0] += other.x, own[1] += other.y, own[2] += other.z, own[3] += other.w;
      }
      __syncwarp();
    }
  }
}
