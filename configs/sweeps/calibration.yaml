# What `wsmodel calibrate` measures. No shape here is in gemm.yaml or held_out.yaml, on which accuracy is
# judged. Each group stresses a few of the machine's rates.
kind: sweep
version: 1
problems:
  # Launch, fill and drain.
  - {kernel: gemm, m: 128, n: 256, k: [64, 1024]}
  - {kernel: gemm, m: 640, n: 768, k: [128, 768]}
  # Few SMs at work: latency and one SM's rates.
  - {kernel: gemm, m: [8, 256], n: 384, k: 8192}
  # DRAM.
  - {kernel: gemm, m: [4, 48], n: 12288, k: 3072}
  - {kernel: gemm, m: [24, 192], n: 3584, k: 5120}
  - {kernel: gemm, m: 20480, n: 128, k: 2560}
  # L2 and the tensor cores, in one wave and in several.
  - {kernel: gemm, m: 1280, n: 1792, k: [1536, 6144]}
  - {kernel: gemm, m: 2560, n: 3328, k: [1024, 3584]}
  - {kernel: gemm, m: 384, n: 8448, k: 2304}
  # Stores.
  - {kernel: gemm, m: 3584, n: 3584, k: [64, 384]}
  - {kernel: gemm, m: 12288, n: 5120, k: [128, 640]}
  # Edges, and rows that straddle cache lines.
  - {kernel: gemm, m: 1500, n: 2200, k: [1000, 2080]}
  - {kernel: gemm, m: 333, n: 4104, k: 3000}
  - {kernel: gemm, m: 5000, n: 1304, k: 520}
  # The settled clock, and operands that outgrow L2.
  - {kernel: gemm, m: 5120, n: 5632, k: 3072}
  - {kernel: gemm, m: 1792, n: 2304, k: 12288}
  - {kernel: gemm, m: 6144, n: 9216, k: 6144}
configs: {best: 12, random: 28, seed: 1}
