# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7003 --per-class 3 --no-baseline --l2 warm --configs '{best: 6, random: 3, seed: 7003}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
l2: warm
baseline: no
problems:
  # square
  - {kernel: gemm, m: 7232, n: 7232, k: 7232}
  - {kernel: gemm, m: 1472, n: 1472, k: 1472, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 7936, n: 7936, k: 7936}
  # short_k
  - {kernel: gemm, m: 14080, n: 1792, k: 128}
  - {kernel: gemm, m: 27136, n: 1024, k: 1024}
  - {kernel: gemm, m: 15360, n: 7680, k: 896, dtype: e4m3, accumulation: promoted}
  # prefill
  - {kernel: gemm, m: 768, n: 3200, k: 5120}
  - {kernel: gemm, m: 640, n: 2176, k: 2304}
  - {kernel: gemm, m: 512, n: 3840, k: 3328}
  # decode
  - {kernel: gemm, m: 1, n: 16768, k: 2304, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 2, n: 14208, k: 4096}
  - {kernel: gemm, m: 6, n: 13568, k: 7680}
  # ragged
  - {kernel: gemm, m: 3632, n: 872, k: 1160}
  - {kernel: gemm, m: 1933, n: 2040, k: 5120, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 1767, n: 848, k: 2920}
  # deep_k
  - {kernel: gemm, m: 496, n: 1920, k: 16640}
  - {kernel: gemm, m: 128, n: 896, k: 16128}
  - {kernel: gemm, m: 976, n: 192, k: 8448, dtype: e4m3, accumulation: fast}
configs:
  {best: 6, random: 3, seed: 7003}
