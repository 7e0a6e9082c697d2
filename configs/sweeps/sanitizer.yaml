# Each schedule, loader, reduction and store, on small ragged problems. They are meant to run under compute-sanitizer.
kind: sweep
version: 1
baseline: no
problems:
  - kernel: gemm
    m: 333
    n: 264
    k: 1040
    configs:
      - {schedule: [cooperative, pingpong], loader: [tma, cp_async, cp_async_wait], store: [tma, direct], split_k: 1}
      - {reduction: [cluster, workspace, stream_k], loader: [tma, cp_async], split_k: 2}
      - {cluster: [2x1, 1x2], persistent: [yes, no], split_k: 1}
  - {kernel: gemm, m: 65, n: 250, k: 131, layout_a: km, align_b_bytes: 2, epilogue: alpha+beta+bias+gelu}
  - {kernel: gemm, m: 130, n: 264, k: 528, align_a_bytes: 2, align_b_bytes: [4, 16], configs: {loader: [cp_async, cp_async_wait]}}
  - {kernel: gemm, m: 130, n: 272, k: 208, gather: yes, epilogue: swiglu}
  - {kernel: gemm, m: 130, n: 264, k: 528, dtype: e4m3, scale: [row, block], configs: &schedules {schedule: [cooperative, pingpong]}}
  - {kernel: gemm, m: [132, 130], n: 264, k: 1024, dtype: e4m3, scale: block, configs: {scale_loader: tma, tile_n: [96, 128]}}
  - {kernel: gemm, m: 16, n: 64, k: 4096, configs: {reduction: cluster, split_k: 2, stages: 3}}
  - {kernel: gemm, m: 17, n: 264, k: 528, dtype_b: [int3, uint4, e4m3], configs: {reduction: [none, cluster, stream_k]}}
  - {kernel: gemm, m: 333, n: 264, k: 208, groups: 7, skew: 400, gather: [no, yes], configs: *schedules}
  - &attention
    kernel: attention
    batch: 2
    heads: 4
    kv_heads: 2
    seq: 200
    seq_kv: 700
    head_dim: 128
    causal: yes
    lse: yes
    configs:
      - {schedule: [cooperative, pingpong], overlap: [no, yes], split_k: 1}
      - {reduction: [workspace, stream_k], split_k: 2}
      - {cluster_m: 2, persistent: [yes, no], split_k: 1}
  - {<<: *attention, dtype: e4m3, configs: *schedules}
  - {<<: *attention, lengths: [padded, packed], min_seq: 0, min_seq_kv: 0, configs: {best: 1}}
  - {<<: *attention, causal: yes, window: 100, configs: {best: 1}}
  - {<<: *attention, seq: 1, page_size: 24, min_seq_kv: 1, configs: {reduction: [none, workspace]}}
