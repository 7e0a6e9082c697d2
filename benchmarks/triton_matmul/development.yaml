# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 61 --per-class 4 --fp8-share 0
# and after those by the same with --seed 62 --per-class 2.
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 2048, n: 2048, k: 2048}
  - {kernel: gemm, m: 2368, n: 2368, k: 2368}
  - {kernel: gemm, m: 4864, n: 4864, k: 4864}
  - {kernel: gemm, m: 1216, n: 1216, k: 1216}
  # short_k
  - {kernel: gemm, m: 7936, n: 3840, k: 320}
  - {kernel: gemm, m: 8704, n: 2048, k: 256}
  - {kernel: gemm, m: 5888, n: 3328, k: 832}
  - {kernel: gemm, m: 17152, n: 3328, k: 256}
  # prefill
  - {kernel: gemm, m: 1024, n: 2816, k: 8448}
  - {kernel: gemm, m: 768, n: 3712, k: 13824}
  - {kernel: gemm, m: 896, n: 15616, k: 6912}
  - {kernel: gemm, m: 2304, n: 7552, k: 2816}
  # decode
  - {kernel: gemm, m: 52, n: 4096, k: 4608}
  - {kernel: gemm, m: 2, n: 2432, k: 4096}
  - {kernel: gemm, m: 1, n: 5632, k: 10752}
  - {kernel: gemm, m: 254, n: 6272, k: 2560}
  # ragged
  - {kernel: gemm, m: 910, n: 792, k: 1432}
  - {kernel: gemm, m: 1750, n: 2408, k: 1056}
  - {kernel: gemm, m: 1273, n: 1632, k: 1928}
  - {kernel: gemm, m: 551, n: 1544, k: 1184}
  # deep_k
  - {kernel: gemm, m: 272, n: 768, k: 18688}
  - {kernel: gemm, m: 80, n: 1792, k: 12544}
  - {kernel: gemm, m: 32, n: 384, k: 28672}
  - {kernel: gemm, m: 32, n: 1088, k: 29952}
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
