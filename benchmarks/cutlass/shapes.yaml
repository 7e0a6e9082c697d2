# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 52 --per-class 2 --fp8-share 0
# with m rounded up to a multiple of 8, which a column-major output needs.
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 7744, n: 7744, k: 7744}
  - {kernel: gemm, m: 576, n: 576, k: 576}
  # short_k
  - {kernel: gemm, m: 18432, n: 2304, k: 896}
  - {kernel: gemm, m: 9472, n: 6656, k: 192}
  # prefill
  - {kernel: gemm, m: 4096, n: 4864, k: 2816}
  - {kernel: gemm, m: 896, n: 7552, k: 2304}
  # decode
  - {kernel: gemm, m: 16, n: 2048, k: 2304}
  - {kernel: gemm, m: 8, n: 3712, k: 3584}
  # ragged
  - {kernel: gemm, m: 2544, n: 1616, k: 4112}
  - {kernel: gemm, m: 3384, n: 4216, k: 4768}
  # deep_k
  - {kernel: gemm, m: 176, n: 832, k: 27392}
  - {kernel: gemm, m: 160, n: 192, k: 15872}
