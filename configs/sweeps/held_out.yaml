# Shapes on which accuracy is judged: drawn log-uniformly in each class of gemm.yaml, and never fitted to.
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 5376, n: 5376, k: 5376}
  - {kernel: gemm, m: 5952, n: 5952, k: 5952}
  - {kernel: gemm, m: 6912, n: 6912, k: 6912}
  - {kernel: gemm, m: 3776, n: 3776, k: 3776}
  - {kernel: gemm, m: 1152, n: 1152, k: 1152, dtype: fp16}
  # short_k
  - {kernel: gemm, m: 5632, n: 1024, k: 128}
  - {kernel: gemm, m: 13056, n: 3328, k: 320}
  - {kernel: gemm, m: 19712, n: 6656, k: 192}
  - {kernel: gemm, m: 18432, n: 7424, k: 192}
  - {kernel: gemm, m: 5888, n: 1792, k: 1024, dtype: fp16}
  # prefill
  - {kernel: gemm, m: 1152, n: 5632, k: 11008}
  - {kernel: gemm, m: 384, n: 3072, k: 4608}
  - {kernel: gemm, m: 3456, n: 17920, k: 10240}
  - {kernel: gemm, m: 3840, n: 14848, k: 10496}
  - {kernel: gemm, m: 1408, n: 3840, k: 9216, dtype: fp16}
  # decode
  - {kernel: gemm, m: 14, n: 25984, k: 7936}
  - {kernel: gemm, m: 24, n: 26752, k: 5632}
  - {kernel: gemm, m: 2, n: 27904, k: 7936}
  - {kernel: gemm, m: 2, n: 16768, k: 10240}
  - {kernel: gemm, m: 5, n: 14976, k: 3328, dtype: fp16}
  # ragged
  - {kernel: gemm, m: 460, n: 800, k: 4120}
  - {kernel: gemm, m: 1591, n: 2064, k: 3984}
  - {kernel: gemm, m: 647, n: 2328, k: 2808}
  - {kernel: gemm, m: 3521, n: 2976, k: 3000}
  - {kernel: gemm, m: 4273, n: 1728, k: 2632, dtype: fp16}
  # deep_k
  - {kernel: gemm, m: 512, n: 512, k: 20480}
  - {kernel: gemm, m: 576, n: 896, k: 13312}
  - {kernel: gemm, m: 224, n: 192, k: 18944}
  - {kernel: gemm, m: 144, n: 384, k: 11264}
  - {kernel: gemm, m: 208, n: 1024, k: 12800, dtype: fp16}
configs: {best: 5, random: 7, seed: 2}
