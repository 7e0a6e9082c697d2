# Shapes drawn log-uniformly in each class by
#   scripts/draw-shapes --seed 7005 --per-class 6 --no-baseline --configs '{best: 9, random: 9, seed: 7005}' --exclude data/h100/calibration.csv data/h100/calibration_wide.csv data/h100/calibration_picks.csv
kind: sweep
version: 1
baseline: no
problems:
  # square
  - {kernel: gemm, m: 1088, n: 1088, k: 1088}
  - {kernel: gemm, m: 576, n: 576, k: 576, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 3776, n: 3776, k: 3776}
  - {kernel: gemm, m: 7488, n: 7488, k: 7488}
  - {kernel: gemm, m: 1216, n: 1216, k: 1216}
  - {kernel: gemm, m: 2368, n: 2368, k: 2368, dtype: e4m3, accumulation: promoted}
  # short_k
  - {kernel: gemm, m: 6656, n: 4864, k: 960}
  - {kernel: gemm, m: 10752, n: 1280, k: 256}
  - {kernel: gemm, m: 5632, n: 2048, k: 320}
  - {kernel: gemm, m: 9984, n: 1280, k: 384, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 22528, n: 6144, k: 640}
  - {kernel: gemm, m: 30720, n: 768, k: 704}
  # prefill
  - {kernel: gemm, m: 640, n: 4480, k: 3840}
  - {kernel: gemm, m: 3968, n: 4480, k: 8960, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 768, n: 11264, k: 5376}
  - {kernel: gemm, m: 384, n: 7040, k: 9216}
  - {kernel: gemm, m: 1664, n: 8576, k: 8448}
  - {kernel: gemm, m: 896, n: 8064, k: 11520, dtype: e4m3, accumulation: fast}
  # decode
  - {kernel: gemm, m: 18, n: 16768, k: 3072}
  - {kernel: gemm, m: 68, n: 3712, k: 2560}
  - {kernel: gemm, m: 100, n: 11904, k: 2048}
  - {kernel: gemm, m: 2, n: 15872, k: 2816, dtype: e4m3, accumulation: promoted}
  - {kernel: gemm, m: 12, n: 2432, k: 7168}
  - {kernel: gemm, m: 35, n: 10752, k: 10496}
  # ragged
  - {kernel: gemm, m: 1247, n: 2408, k: 1272}
  - {kernel: gemm, m: 1823, n: 1456, k: 1280, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 825, n: 1832, k: 1552}
  - {kernel: gemm, m: 2509, n: 1480, k: 3368}
  - {kernel: gemm, m: 827, n: 880, k: 3512}
  - {kernel: gemm, m: 998, n: 5000, k: 1968, dtype: e4m3, accumulation: promoted}
  # deep_k
  - {kernel: gemm, m: 32, n: 1216, k: 13056}
  - {kernel: gemm, m: 160, n: 1536, k: 7424}
  - {kernel: gemm, m: 496, n: 384, k: 7936}
  - {kernel: gemm, m: 720, n: 896, k: 7680, dtype: e4m3, accumulation: fast}
  - {kernel: gemm, m: 480, n: 192, k: 9472}
  - {kernel: gemm, m: 32, n: 1664, k: 16640}
configs:
  {best: 9, random: 9, seed: 7005}
