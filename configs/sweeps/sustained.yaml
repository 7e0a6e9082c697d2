# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7004 --per-class 2 --no-baseline --regime sustained --configs '{best: 2, random: 1, seed: 7004}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
regime: sustained
baseline: no
problems:
  # square
  - {kernel: gemm, m: 4928, n: 4928, k: 4928}
  - {kernel: gemm, m: 5312, n: 5312, k: 5312, dtype: e4m3, accumulation: fast}
  # short_k
  - {kernel: gemm, m: 28672, n: 1536, k: 512}
  - {kernel: gemm, m: 6912, n: 7680, k: 320}
  # prefill
  - {kernel: gemm, m: 1920, n: 3328, k: 8192}
  - {kernel: gemm, m: 3712, n: 3968, k: 4352, dtype: e4m3, accumulation: promoted}
  # decode
  - {kernel: gemm, m: 7, n: 2688, k: 3328}
  - {kernel: gemm, m: 101, n: 2176, k: 11520}
  # ragged
  - {kernel: gemm, m: 1700, n: 2984, k: 4760}
  - {kernel: gemm, m: 685, n: 1520, k: 2160, dtype: e4m3, accumulation: fast}
  # deep_k
  - {kernel: gemm, m: 144, n: 1408, k: 26112}
  - {kernel: gemm, m: 704, n: 128, k: 29696}
configs:
  {best: 2, random: 1, seed: 7004}
