// While the kernel before this one ends, the first row of tiles asks L2 for the start of B, which is safe as
// writes go there too. It delays the first step, and a loop with lane work in it cannot make up for that.
WSMODEL_DEVICE void prefetch_weights(const Params& params) {
  if constexpr (b_by_tma && !b_transposed && !packed && !promoted && !grouped) {
    const int cluster = blockIdx.x / cluster_size;
    if (!params.is_programmatic || threadIdx.x >= 32 || params.scheduler.item_count(reduction, cluster) == 0)
      return;
    const int rank = blockIdx.x % cluster_size;
    const WorkItem item = params.scheduler.item(
        reduction, cluster, {rank % cluster_m, rank / cluster_m % cluster_n, rank / (cluster_m * cluster_n)},
        0);
    if (item.m != 0) return;
    // About what DRAM delivers meanwhile. More would be evicted if this CTA has started long before.
    constexpr int most_bytes = 65536;
    constexpr int boxes = b_tile_rows / b_box_rows;
    const int count = least(most_bytes / (b_box_rows * 128), item.steps * slabs * boxes);
    for (int i = threadIdx.x; i < count; i += 32) {
      asm volatile(
          "cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%2, %1, %3}];" ::"l"(&params.b_maps.whole),
          "r"(item.n * b_tile_rows + i % boxes * b_box_rows),
          "r"((item.first_step * slabs + i / boxes) * slab_columns), "r"(item.batch)
          : "memory");
    }
    __syncwarp();
  }
}
