// Grouped problems, whose row counts only the device knows.

WSMODEL_DEVICE GroupEnd* group_table() {
  extern __shared__ __align__(1024) unsigned char dynamic_memory[];
  return reinterpret_cast<GroupEnd*>(dynamic_memory + group_table_offset);
}

// Ends that fall back or lie beyond m are clamped, so no content can make the kernel leave its matrices.
WSMODEL_DEVICE void tabulate_groups(const Params& params) {
  if (threadIdx.x < 32) {
    constexpr int rounds = ceil_div(groups, 32);
    const int lane = threadIdx.x;
    int rows[rounds];
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      const int group = lane * rounds + i;
      rows[i] = group < params.groups ? params.group_ends[group] : 0;
    }
    int most = 0;
#pragma unroll
    for (int i = 0; i < rounds; ++i) rows[i] = most = greatest(most, least(rows[i], params.m));
#pragma unroll
    for (int reach = 1; reach < 32; reach *= 2) most = greatest(most, __shfl_up_sync(~0u, most, reach));
    const int before = __shfl_up_sync(~0u, most, 1), start = lane > 0 ? before : 0;

    int tiles[rounds], own = 0;
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      rows[i] = greatest(rows[i], start);
      tiles[i] = own += ceil_div(rows[i] - (i > 0 ? rows[i - 1] : start), tile_m * cluster_m);
    }
    int all = own;
#pragma unroll
    for (int reach = 1; reach < 32; reach *= 2) {
      const int earlier = __shfl_up_sync(~0u, all, reach);
      if (lane >= reach) all += earlier;
    }
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      if (lane * rounds + i < groups) group_table()[lane * rounds + i] = {rows[i], all - own + tiles[i]};
    }
  }
  __syncthreads();
}

WSMODEL_DEVICE GroupOrder group_order(const Params& params) {
  return {group_table(),
          groups,
          ceil_div(params.n, tile_n * cluster_n),
          params.scheduler.order.band_height.value,
          tile_m,
          params.scheduler.split_plan.clusters,
          params.scheduler.steps,
          {cluster_m, cluster_n, 1}};
}

// A box may start at any row, so it is loaded whole, with the first rows of the next group.
WSMODEL_DEVICE void load_group_rows(const Params& params, int row, int column, unsigned destination,
                                    unsigned barrier, int rank_m) {
  constexpr int no_edge = 0x7FFFFFFF;
  tma_load<a_box_rows, cluster_n, false>(params.a_maps, no_edge, row, column, 0, destination, barrier,
                                         ranks_along_n<cluster_m, cluster_n>(rank_m, 0));
}

// TMA would overwrite the next group's rows, so threads copy a box that crosses the end of its own.
template <int Width>
WSMODEL_DEVICE void store_group_rows(const Params& params, const TensorMap& map, const WorkItem& item,
                                     int row, int column, unsigned source) {
  constexpr int rows = swapped ? Width : 64, pieces = (swapped ? 64 : Width) / 8;
  if (row + rows <= item.end_row) return tma_store(map, row, column, 0, source);
#pragma unroll 1
  for (int i = threadIdx.x % 128; i < (item.end_row - row) * pieces; i += 128) {
    const int down = i / pieces, across = i % pieces;
    uint4 piece;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "r"(source + 16 * (down * pieces + (pieces == 8 ? across ^ down % 8 : across))));
    if (column + 8 * across < params.n / halves)
      *reinterpret_cast<uint4*>(element_of(params.d, 0, row + down, column + 8 * across)) = piece;
  }
  // The waits for staging slots count groups of stores.
  if (leads_warpgroup()) asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}
