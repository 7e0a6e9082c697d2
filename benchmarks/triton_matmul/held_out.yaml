# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 62 --per-class 2 --fp8-share 0
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 6720, n: 6720, k: 6720}
  - {kernel: gemm, m: 832, n: 832, k: 832}
  # short_k
  - {kernel: gemm, m: 30720, n: 1280, k: 320}
  - {kernel: gemm, m: 26368, n: 1792, k: 384}
  # prefill
  - {kernel: gemm, m: 512, n: 15104, k: 13824}
  - {kernel: gemm, m: 640, n: 2688, k: 5120}
  # decode
  - {kernel: gemm, m: 18, n: 15872, k: 4096}
  - {kernel: gemm, m: 26, n: 3072, k: 3072}
  # ragged
  - {kernel: gemm, m: 482, n: 2088, k: 2528}
  - {kernel: gemm, m: 1732, n: 4568, k: 1656}
  # deep_k
  - {kernel: gemm, m: 64, n: 448, k: 30208}
  - {kernel: gemm, m: 64, n: 256, k: 13824}
