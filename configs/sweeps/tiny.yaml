# A shape far smaller than any tile.
kind: sweep
version: 1
problems:
  - {kernel: gemm, m: 8, n: 24, k: 4096}
configs: {loader: tma, best: 24, random: 24}
