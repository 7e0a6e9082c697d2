# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7006 --per-class 4 --no-baseline --configs '{best: 12, random: 12, seed: 7006}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
baseline: no
problems:
  # square
  - {kernel: gemm, m: 576, n: 576, k: 576}
  - {kernel: gemm, m: 512, n: 512, k: 512, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 2048, n: 2048, k: 2048}
  - {kernel: gemm, m: 8000, n: 8000, k: 8000}
  # short_k
  - {kernel: gemm, m: 6656, n: 1280, k: 256}
  - {kernel: gemm, m: 23808, n: 1536, k: 576, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 10496, n: 3328, k: 192}
  - {kernel: gemm, m: 4352, n: 1536, k: 192}
  # prefill
  - {kernel: gemm, m: 896, n: 2176, k: 7936}
  - {kernel: gemm, m: 1280, n: 5248, k: 3840, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 3328, n: 6400, k: 11264}
  - {kernel: gemm, m: 3072, n: 3328, k: 12800}
  # decode
  - {kernel: gemm, m: 86, n: 10624, k: 5376}
  - {kernel: gemm, m: 16, n: 3072, k: 3840, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 17, n: 15616, k: 12288}
  - {kernel: gemm, m: 50, n: 6272, k: 5632}
  # ragged
  - {kernel: gemm, m: 1622, n: 2824, k: 2832}
  - {kernel: gemm, m: 1475, n: 5152, k: 1312, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 1810, n: 960, k: 1296}
  - {kernel: gemm, m: 795, n: 3584, k: 1208}
  # deep_k
  - {kernel: gemm, m: 128, n: 704, k: 7168}
  - {kernel: gemm, m: 592, n: 576, k: 21504, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 256, n: 384, k: 14848}
  - {kernel: gemm, m: 400, n: 192, k: 8960}
configs:
  {best: 12, random: 12, seed: 7006}
