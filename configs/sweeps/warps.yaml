# MATH warpgroups, DMA warps and the loader, with the other searched knobs pinned. Each tile takes every
# count of warpgroups that divides its rows into bands of 64.
kind: sweep
version: 1
baseline: no
problems:
  - kernel: gemm
    m: 1536
    n: 2048
    k: 1024
    configs:
      - {loader: tma, dma_warps: [1, 2], math_warpgroups: [1, 2, 3], tile: 384x64x64, stages: 3,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {loader: [cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], math_warpgroups: [1, 2, 3], tile: 384x64x64, stages: 3,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
  # One warpgroup's MMAs hide another's promotion.
  - kernel: gemm
    m: 2048
    n: 2048
    k: 2304
    dtype: e4m3
    accumulation: promoted
    configs:
      - {loader: tma, dma_warps: [1, 2], math_warpgroups: [1, 2], tile: 128x128x128, stages: 5,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {loader: [cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], math_warpgroups: [1, 2], tile: 128x128x128, stages: 5,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
  # The warpgroups share a long epilogue.
  - kernel: gemm
    m: 4608
    n: 2816
    k: 512
    epilogue: bias+gelu
    configs:
      - {loader: tma, dma_warps: [1, 2], math_warpgroups: [1, 3], tile: 192x128x64, stages: 4,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
      - {loader: [cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], math_warpgroups: [1, 3], tile: 192x128x64, stages: 4,
         swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative}
