# Random problems of every family, each with one random legal config. They are checked, and their times mean little.
kind: sweep
version: 1
baseline: no
problems:
  # Aligned, so that TMA, multicast and the TMA store are all open.
  - kernel: gemm
    sample: 280
    m: [1, 2, 9, 31, 64, 127, 129, 250, 392, 650, 1111, 2100]
    n: [8, 40, 128, 200, 264, 520, 1032, 1800, 2568]
    k: [16, 48, 64, 144, 272, 640, 1040, 2576]
    batch: [1, 1, 1, 2, 5]
    dtype: [bf16, fp16, e4m3]
    accumulation: [fast, promoted]
    epilogue: [none, none, alpha+beta, bias+relu, gelu, bias+gelu_tanh, alpha+silu, beta+bias+swiglu]
    configs: {loader: tma, random: 1, seed: 9}
  # Any size, layout and alignment.
  - kernel: gemm
    sample: 380
    m: &any [1, 3, 17, 63, 65, 128, 191, 333, 520, 1025]
    n: [1, 2, 10, 66, 127, 256, 514, 1001, 1536]
    k: [1, 7, 8, 64, 65, 130, 511, 1024, 1999]
    batch: [1, 1, 1, 3]
    dtype: [bf16, fp16]
    dtype_d: [bf16, fp16, fp32]
    layout_a: [mk, mk, km]
    layout_b: [nk, nk, kn]
    lda: [0, 0, 2001, 2048]
    ldb: [0, 0, 2002, 2056]
    ldd: [0, 0, 1537, 1600]
    align_a_bytes: [16, 16, 16, 2, 8]
    align_b_bytes: [16, 16, 16, 2, 4]
    align_d_bytes: [16, 16, 4]
    gather: &seldom [no, no, no, yes]
    epilogue: &epilogues [none, none, bias, swiglu, alpha+beta+gelu]
  # FP8 with each kind of scale.
  - &fp8
    kernel: gemm
    sample: 160
    m: *any
    n: &columns [24, 136, 256, 512, 776, 1280]
    k: &depths [16, 64, 208, 528, 1024, 1504, 2064]
    batch: [1, 1, 2]
    dtype_a: [e4m3, e5m2]
    dtype_b: [e4m3, e5m2]
    scale_a: [none, tensor, row]
    scale_b: [none, tensor, row]
    accumulation: [fast, promoted]
    gather: *seldom
    epilogue: *epilogues
  - {<<: *fp8, sample: 140, scale_a: block, scale_b: block, accumulation: promoted}
  - {kernel: gemm, sample: 60, m: [4, 132, 333, 520], n: [256, 392, 1024], k: [400, 512, 1536], batch: [1, 2], dtype: e4m3,
     scale: block, configs: {scale_loader: tma, random: 1, seed: 9}}
  # Low-bit weights.
  - kernel: gemm
    sample: 340
    m: *any
    n: *columns
    k: *depths
    batch: [1, 1, 1, 2]
    dtype_a: [bf16, fp16]
    dtype_b: [int1, int2, int3, int4, int5, int6, int7, int8, uint1, uint2, uint3, uint4, uint5, uint6, uint7, uint8,
              e1m1, e2m0, e2m1, e3m0, e2m2, e2m3, e3m2, e3m3, e6m0, e1m6, e4m3, e5m2, e7m0]
    group_size: [0, 16, 32, 64, 128, 128, 192, 256]
    zero_points: [no, yes]
    gather: *seldom
    epilogue: *epilogues
  # Groups.
  - &groups
    kernel: gemm
    sample: 120
    m: [3, 50, 257, 900, 2500]
    n: *columns
    k: *depths
    groups: [1, 2, 7, 40, 256]
    skew: [0, 100, 400]
    dtype_d: [bf16, bf16, fp32]
    gather: *seldom
    epilogue: [none, swiglu]
  - {<<: *groups, sample: 80, dtype_a: e4m3, scale: [tensor, row, block]}
  - {<<: *groups, sample: 50, dtype_b: [int4, uint8, e2m1]}
  # Attention: fixed lengths, lengths on the device, and a paged cache.
  - &attention
    kernel: attention
    sample: 240
    batch: [1, 2, 5]
    heads: [2, 6, 12]
    kv_heads: [1, 2]
    seq: [1, 5, 63, 64, 130, 333, 700]
    seq_kv: [1, 31, 72, 128, 257, 900, 2500]
    head_dim: [64, 128, 256]
    dtype: [bf16, bf16, fp16, e4m3]
    causal: [no, yes]
    causal_align: [bottom_right, bottom_right, top_left]
    layout: [bhsd, bshd]
    lse: [no, yes]
  - {<<: *attention, sample: 150, lengths: [padded, packed], min_seq: [0, 1, 40], min_seq_kv: [0, 1, 60]}
  - {<<: *attention, sample: 110, seq: [1, 1, 4, 100], page_size: [8, 16, 24, 64, 256], min_seq_kv: [0, 20]}
  - {<<: *attention, sample: 120, dtype: [bf16, fp16], causal: yes, causal_align: [bottom_right, top_left],
     window: [1, 30, 128, 500, 1024], min_seq: [0, 1, 40], min_seq_kv: [0, 1, 60]}
configs: {random: 1, seed: 9}
