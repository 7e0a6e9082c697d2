# 500 random problems over every setting, each with one random legal config. None is fitted to.
kind: sweep
version: 1
problems:
  # Plain and aligned, so that TMA, multicast and the TMA store are all open.
  - kernel: gemm
    sample: 140
    m: &rows [1, 7, 17, 48, 65, 136, 200, 384, 520, 777, 1000, 1536, 2056, 3000, 4104]
    n: &aligned [24, 136, 264, 512, 776, 1096, 1600, 2008, 3072, 5120]
    k: &depths [16, 64, 208, 528, 1024, 1504, 2064, 4096, 7168]
    dtype: [bf16, fp16, e4m3]
    accumulation: [fast, promoted]
    configs: {loader: tma, random: 1, seed: 5}
  # Layouts, batches and epilogues.
  - kernel: gemm
    sample: 140
    m: [8, 48, 136, 200, 384, 520, 1000, 2056]
    n: [48, 144, 272, 512, 784, 1600, 3072]
    k: *depths
    batch: [1, 1, 3]
    dtype: [bf16, fp16]
    dtype_d: [bf16, fp16, fp32]
    layout_a: [mk, km]
    layout_b: [nk, kn]
    epilogue: &epilogues
      [none, alpha+beta, bias, bias+relu, gelu, bias+gelu_tanh, alpha+silu, swiglu, beta+bias+swiglu]
  # FP8.
  - kernel: gemm
    sample: 70
    m: *rows
    n: *aligned
    k: [16, 131, 208, 528, 1000, 2064, 4096, 7168]
    batch: [1, 1, 2]
    dtype_a: [e4m3, e5m2]
    dtype_b: [e4m3, e5m2]
    dtype_d: [bf16, fp16, fp32]
    scale_a: [none, tensor, row]
    scale_b: [none, tensor, row]
    accumulation: [fast, promoted]
    gather: [no, no, yes]
    epilogue: *epilogues
  # Any size and alignment.
  - kernel: gemm
    sample: 150
    m: [1, 7, 17, 65, 130, 333, 777, 1024, 2049]
    n: [1, 10, 65, 250, 512, 1001, 1284, 3000]
    k: [1, 8, 65, 130, 300, 512, 1001, 2048]
    batch: [1, 1, 1, 3]
    dtype: [bf16, fp16]
    layout_a: [mk, mk, km]
    layout_b: [nk, nk, kn]
    lda: [0, 0, 2051, 2112]
    ldb: [0, 0, 3002, 3008]
    ldd: [0, 0, 3001, 3072]
    align_a_bytes: [16, 16, 16, 2, 8]
    align_b_bytes: [16, 16, 16, 2, 4]
    align_d_bytes: [16, 16, 2]
    gather: [no, no, yes]
    epilogue: [none, none, alpha+beta, bias+relu, swiglu]
configs: {random: 1, seed: 5}
