# The GEMM benchmark suite: the solver's best for each shape, overall and with each small cluster.
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 512, n: 512, k: 512}
  - {kernel: gemm, m: 1024, n: 1024, k: 1024}
  - {kernel: gemm, m: 1536, n: 1536, k: 1536}
  - {kernel: gemm, m: 2048, n: 2048, k: 2048}
  - {kernel: gemm, m: 3072, n: 3072, k: 3072}
  - {kernel: gemm, m: 4096, n: 4096, k: 4096}
  - {kernel: gemm, m: 8192, n: 8192, k: 8192}
  # short_k
  - {kernel: gemm, m: 8192, n: 8192, k: 256}
  - {kernel: gemm, m: 8192, n: 8192, k: 512}
  - {kernel: gemm, m: 8192, n: 8192, k: 1024}
  - {kernel: gemm, m: 16384, n: 768, k: 768}
  - {kernel: gemm, m: 65536, n: 1024, k: 1024}
  # prefill
  - {kernel: gemm, m: 512, n: 4096, k: 4096}
  - {kernel: gemm, m: 1024, n: 6144, k: 4096}
  - {kernel: gemm, m: 2048, n: 4096, k: 14336}
  - {kernel: gemm, m: 4096, n: 28672, k: 4096}
  - {kernel: gemm, m: 4096, n: 2112, k: 7168}
  - {kernel: gemm, m: 2048, n: 10240, k: 8192}
  # decode
  - {kernel: gemm, m: 1, n: 4096, k: 4096}
  - {kernel: gemm, m: 16, n: 6144, k: 4096}
  - {kernel: gemm, m: 16, n: 28672, k: 4096}
  - {kernel: gemm, m: 32, n: 4096, k: 14336}
  - {kernel: gemm, m: 64, n: 2112, k: 7168}
  - {kernel: gemm, m: 128, n: 7168, k: 2048}
  - {kernel: gemm, m: 256, n: 6144, k: 4096}
  # ragged
  - {kernel: gemm, m: 777, n: 5120, k: 1280}
  - {kernel: gemm, m: 1000, n: 3000, k: 2008}
  - {kernel: gemm, m: 3000, n: 768, k: 3072}
  - {kernel: gemm, m: 4097, n: 4096, k: 4096}
  - {kernel: gemm, m: 2304, n: 4352, k: 5120}
  # deep_k
  - {kernel: gemm, m: 128, n: 128, k: 16384}
  - {kernel: gemm, m: 16, n: 1024, k: 7168}
  - {kernel: gemm, m: 768, n: 768, k: 32768}
  - {kernel: gemm, m: 1024, n: 2048, k: 16384}
configs:
  - {best: 16}
  - {cluster: 1x1, best: 8}
  - {cluster: [1x1, 2x1, 1x2], reduction: none, tile_k: 64, best: 4}
