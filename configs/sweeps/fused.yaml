# A gated MLP's first layer, against cuBLAS and one elementwise kernel.
kind: sweep
version: 1
problems:
  - {kernel: gemm, m: 2048, n: 28672, k: 4096, epilogue: swiglu}
configs: {best: 8}
