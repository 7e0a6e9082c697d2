# FP8 on the suite's square, short_k and prefill classes, in both accumulation modes.
kind: sweep
version: 1
problems:
  # square
  - {<<: &fp8 {kernel: gemm, dtype: e4m3, accumulation: [fast, promoted]}, m: 512, n: 512, k: 512}
  - {<<: *fp8, m: 1024, n: 1024, k: 1024}
  - {<<: *fp8, m: 1536, n: 1536, k: 1536}
  - {<<: *fp8, m: 2048, n: 2048, k: 2048}
  - {<<: *fp8, m: 3072, n: 3072, k: 3072}
  - {<<: *fp8, m: 4096, n: 4096, k: 4096}
  - {<<: *fp8, m: 8192, n: 8192, k: 8192}
  # short_k
  - {<<: *fp8, m: 8192, n: 8192, k: 256}
  - {<<: *fp8, m: 8192, n: 8192, k: 512}
  - {<<: *fp8, m: 8192, n: 8192, k: 1024}
  - {<<: *fp8, m: 16384, n: 768, k: 768}
  - {<<: *fp8, m: 65536, n: 1024, k: 1024}
  # prefill
  - {<<: *fp8, m: 512, n: 4096, k: 4096}
  - {<<: *fp8, m: 1024, n: 6144, k: 4096}
  - {<<: *fp8, m: 2048, n: 4096, k: 14336}
  - {<<: *fp8, m: 4096, n: 28672, k: 4096}
  - {<<: *fp8, m: 4096, n: 2112, k: 7168}
  - {<<: *fp8, m: 2048, n: 10240, k: 8192}
configs:
  - {best: 10}
  - {cluster: [1x1, 2x1, 1x2], reduction: none, best: 6}
