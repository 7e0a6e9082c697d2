# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7001 --per-class 7 --no-baseline --configs '{best: 19, random: 19, seed: 7001}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
baseline: no
problems:
  # square
  - {kernel: gemm, m: 1216, n: 1216, k: 1216}
  - {kernel: gemm, m: 3392, n: 3392, k: 3392, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 3776, n: 3776, k: 3776}
  - {kernel: gemm, m: 3264, n: 3264, k: 3264}
  - {kernel: gemm, m: 1024, n: 1024, k: 1024}
  - {kernel: gemm, m: 5056, n: 5056, k: 5056, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 5952, n: 5952, k: 5952}
  # short_k
  - {kernel: gemm, m: 18944, n: 8192, k: 448}
  - {kernel: gemm, m: 5376, n: 3072, k: 128}
  - {kernel: gemm, m: 12032, n: 2304, k: 384, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 4864, n: 5888, k: 128}
  - {kernel: gemm, m: 5376, n: 1536, k: 832}
  - {kernel: gemm, m: 32512, n: 5120, k: 192}
  - {kernel: gemm, m: 12288, n: 1280, k: 256, dtype: e4m3, accumulation: promoted}
  # prefill
  - {kernel: gemm, m: 1664, n: 2688, k: 13312}
  - {kernel: gemm, m: 1664, n: 3200, k: 9984}
  - {kernel: gemm, m: 3072, n: 9984, k: 3584}
  - {kernel: gemm, m: 2432, n: 7168, k: 2560, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 1280, n: 6784, k: 10496}
  - {kernel: gemm, m: 2176, n: 8192, k: 3072}
  - {kernel: gemm, m: 1536, n: 10880, k: 2560}
  # decode
  - {kernel: gemm, m: 1, n: 5376, k: 3584, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 26, n: 8192, k: 4864}
  - {kernel: gemm, m: 1, n: 10752, k: 4352}
  - {kernel: gemm, m: 1, n: 8960, k: 5120}
  - {kernel: gemm, m: 2, n: 7424, k: 5632, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 58, n: 4352, k: 7936}
  - {kernel: gemm, m: 233, n: 19584, k: 5888}
  # ragged
  - {kernel: gemm, m: 2400, n: 2448, k: 1208}
  - {kernel: gemm, m: 4211, n: 1888, k: 2944, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 2339, n: 2032, k: 3264}
  - {kernel: gemm, m: 752, n: 4760, k: 2064}
  - {kernel: gemm, m: 775, n: 3952, k: 4264}
  - {kernel: gemm, m: 2262, n: 4248, k: 1760, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 485, n: 3504, k: 1512}
  # deep_k
  - {kernel: gemm, m: 192, n: 512, k: 27648}
  - {kernel: gemm, m: 352, n: 384, k: 14336}
  - {kernel: gemm, m: 288, n: 576, k: 17920, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 256, n: 448, k: 8448}
  - {kernel: gemm, m: 176, n: 640, k: 13824}
  - {kernel: gemm, m: 320, n: 832, k: 9728}
  - {kernel: gemm, m: 16, n: 640, k: 8192, dtype: e4m3, accumulation: fast}
configs:
  {best: 19, random: 19, seed: 7001}
