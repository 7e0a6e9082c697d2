# Large GEMMs whose rows are too poorly aligned for TMA, drawn log-uniformly. None is in the fit.
kind: sweep
version: 1
problems:
  # 2 B, which takes plain loads
  - {kernel: gemm, m: 17836, n: 3808, k: 11905}
  - {kernel: gemm, m: 346, n: 9936, k: 37289}
  - {kernel: gemm, m: 4266, n: 1912, k: 38089}
  - {kernel: gemm, m: 9275, n: 4992, k: 16657}
  - {kernel: gemm, m: 8003, n: 8664, k: 6537}
  - {kernel: gemm, m: 6961, n: 10488, k: 2849}
  - {kernel: gemm, m: 10427, n: 6648, k: 7649}
  - {kernel: gemm, m: 2561, n: 3432, k: 27345}
  # 4 B
  - {kernel: gemm, m: 503, n: 21912, k: 18410}
  - {kernel: gemm, m: 2033, n: 1040, k: 47850}
  - {kernel: gemm, m: 11103, n: 2504, k: 17106}
  - {kernel: gemm, m: 750, n: 12056, k: 40650}
  - {kernel: gemm, m: 4134, n: 1432, k: 29650}
  - {kernel: gemm, m: 10347, n: 3608, k: 18826}
  - {kernel: gemm, m: 554, n: 9176, k: 20650}
  - {kernel: gemm, m: 8531, n: 22432, k: 3066}
  # 8 B
  - {kernel: gemm, m: 18500, n: 2872, k: 3292}
  - {kernel: gemm, m: 11272, n: 1376, k: 7252}
  - {kernel: gemm, m: 2257, n: 6136, k: 24348}
  - {kernel: gemm, m: 19215, n: 2728, k: 2332}
  - {kernel: gemm, m: 626, n: 23096, k: 30964}
  - {kernel: gemm, m: 626, n: 6040, k: 38644}
  - {kernel: gemm, m: 2592, n: 18184, k: 2244}
  - {kernel: gemm, m: 5535, n: 16376, k: 4668}
configs: {best: 3}
