# Sustained calls that load DRAM and the tensor cores at once, as a batch of a few hundred tokens does.
kind: sweep
version: 1
regime: sustained
baseline: no
problems:
  - {kernel: gemm, m: 96, n: 22016, k: 5120}
  - {kernel: gemm, m: 128, n: 16896, k: 6144}
  - {kernel: gemm, m: 192, n: 5120, k: 13824}
  - {kernel: gemm, m: 224, n: 18944, k: 3584}
  - {kernel: gemm, m: 256, n: 8192, k: 7168}
  - {kernel: gemm, m: 320, n: 10240, k: 8192}
  - {kernel: gemm, m: 384, n: 27648, k: 5120}
  - {kernel: gemm, m: 512, n: 7168, k: 5120}
configs: [{cluster: 1x1}, {cluster: [2x1]}]
