# Stages and MMA depth, with the other searched knobs pinned. Each group in flight holds a slot, so a depth of 2
# needs three stages.
kind: sweep
version: 1
baseline: no
problems:
  # The tensor cores bound it.
  - kernel: gemm
    m: 2816
    n: 3072
    k: 2048
    configs:
      - {mma_depth: [0, 1], stages: [2, 3, 4, 5, 6], tile: 128x128x64, math_warpgroups: 1,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {mma_depth: 2, stages: [3, 4, 5, 6], tile: 128x128x64, math_warpgroups: 1,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
  # L2 bounds it.
  - kernel: gemm
    m: 1408
    n: 1536
    k: 4096
    configs:
      - {mma_depth: [0, 1], stages: [2, 3, 4, 5, 6, 7, 8], tile: 128x64x64, math_warpgroups: 2,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {mma_depth: 2, stages: [3, 4, 5, 6, 7, 8], tile: 128x64x64, math_warpgroups: 2,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
  # Few CTAs, whose steps are far shorter than a load's round trip.
  - kernel: gemm
    m: 64
    n: 2560
    k: 5120
    configs:
      - {mma_depth: [0, 1], stages: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], tile: 64x64x64, math_warpgroups: 1,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {mma_depth: 2, stages: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], tile: 64x64x64, math_warpgroups: 1,
         dma_warps: 2, swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
