# A million predictions, for `--engine analytic`. Every searched knob is pinned, so a row is one prediction.
kind: sweep
version: 1
problems:
  - kernel: gemm
    m: {from: 128, to: 6400, step: 128}
    n: {from: 256, to: 12800, step: 256}
    k: {from: 256, to: 12800, step: 256}
configs:
  tile: [128x128x64, 128x256x64]
  stages: [3, 4]
  cluster: [1x1, 2x1]
  math_warpgroups: 2
  dma_warps: 2
  schedule: cooperative
  swap: no
  ctas_per_sm: 1
  split_k: 1
  reduction: none
