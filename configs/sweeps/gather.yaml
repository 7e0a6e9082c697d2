# The cp.async loaders on gathered rows, against TMA on the same rows in order.
kind: sweep
version: 1
problems:
  - {kernel: gemm, m: 4096, n: 4096, k: 4096, configs: {best: 4}}
  - kernel: gemm
    m: 4096
    n: 4096
    k: 4096
    gather: yes
    configs:
      - {best: 2}
      - {loader: [cp_async, cp_async_wait], tma_operand: none, tile: 128x256x64, dma_warps: [4, 8], split_k: 1}
      - {loader: [cp_async, cp_async_wait], tma_operand: b, tile: 128x256x64, dma_warps: [4, 8], split_k: 1, cluster: 2x1}
