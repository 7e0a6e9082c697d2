# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 63 --per-class 3 --fp8-share 0
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 1728, n: 1728, k: 1728}
  - {kernel: gemm, m: 1152, n: 1152, k: 1152}
  - {kernel: gemm, m: 6400, n: 6400, k: 6400}
  # short_k
  - {kernel: gemm, m: 11264, n: 1024, k: 640}
  - {kernel: gemm, m: 4864, n: 1280, k: 128}
  - {kernel: gemm, m: 15104, n: 5632, k: 448}
  # prefill
  - {kernel: gemm, m: 640, n: 11904, k: 11264}
  - {kernel: gemm, m: 896, n: 3584, k: 7680}
  - {kernel: gemm, m: 3840, n: 13696, k: 11264}
  # decode
  - {kernel: gemm, m: 53, n: 3712, k: 6656}
  - {kernel: gemm, m: 11, n: 11008, k: 5376}
  - {kernel: gemm, m: 3, n: 21888, k: 2304}
  # ragged
  - {kernel: gemm, m: 900, n: 1352, k: 4920}
  - {kernel: gemm, m: 529, n: 2232, k: 4736}
  - {kernel: gemm, m: 1709, n: 4496, k: 1912}
  # deep_k
  - {kernel: gemm, m: 96, n: 384, k: 12544}
  - {kernel: gemm, m: 64, n: 128, k: 32000}
  - {kernel: gemm, m: 336, n: 832, k: 16128}
