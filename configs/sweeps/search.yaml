# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7002 --per-class 3 --configs '{best: 5, random: 45, climb: 56, seed: 7002}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 2432, n: 2432, k: 2432}
  - {kernel: gemm, m: 2176, n: 2176, k: 2176, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 3392, n: 3392, k: 3392}
  # short_k
  - {kernel: gemm, m: 16384, n: 1536, k: 704}
  - {kernel: gemm, m: 25856, n: 1536, k: 128}
  - {kernel: gemm, m: 7936, n: 4096, k: 384, dtype: e4m3, accumulation: promoted}
  # prefill
  - {kernel: gemm, m: 2432, n: 4608, k: 4352}
  - {kernel: gemm, m: 896, n: 2432, k: 8704}
  - {kernel: gemm, m: 1024, n: 2816, k: 6912}
  # decode
  - {kernel: gemm, m: 11, n: 12160, k: 6912, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 24, n: 4864, k: 9216}
  - {kernel: gemm, m: 20, n: 4096, k: 3072}
  # ragged
  - {kernel: gemm, m: 1482, n: 1040, k: 2048}
  - {kernel: gemm, m: 2385, n: 1584, k: 2960, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 3604, n: 808, k: 2640}
  # deep_k
  - {kernel: gemm, m: 96, n: 448, k: 25344}
  - {kernel: gemm, m: 16, n: 704, k: 11008}
  - {kernel: gemm, m: 240, n: 704, k: 18176, dtype: e4m3, accumulation: fast}
configs:
  {best: 5, random: 45, climb: 56, seed: 7002}
