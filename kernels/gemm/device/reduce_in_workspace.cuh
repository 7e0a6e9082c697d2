// Split K and stream-K through the workspace.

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
