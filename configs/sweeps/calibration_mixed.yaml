# More measurements behind the built-in h100: the knobs and the kinds of kernel that its other sweeps have few of.
# No shape is in the sweeps on which accuracy is judged.
kind: sweep
version: 1
baseline: no
problems:
  # Rings from too shallow to ample.
  - &ring {kernel: gemm, m: [40, 200, 1280, 2304, 3328], n: [1664, 2944, 4480], k: [1536, 3584, 6144], sample: 4,
     configs: {<<: &plain {swap: no, cluster: 1x1, ctas_per_sm: 1, split_k: 1, schedule: cooperative, seed: 201}, loader: tma,
               tile: 64x96x64, mma_depth: [0, 1, 2], stages: [3, 4, 6, 9]}}
  - {<<: *ring, configs: {<<: *plain, loader: tma, tile: 128x112x64, mma_depth: [0, 1], stages: [2, 3, 4, 6], math_warpgroups: [1, 2], seed: 202}}
  - {<<: *ring, configs: {<<: *plain, loader: tma, tile: [64x32x64, 128x48x64, 128x192x64], mma_depth: [0, 1], stages: [2, 3, 5], seed: 203}}
  # Loaders and warps.
  - &warps {kernel: gemm, m: [1152, 1920, 3456], n: [1280, 2304, 3200], k: [640, 1280, 2816], epilogue: [none, bias+gelu, silu], sample: 4,
     configs: {<<: *plain, loader: [tma, cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], tile: 256x96x64, math_warpgroups: [1, 2], stages: 3, seed: 204}}
  - {<<: *warps, configs: {<<: *plain, loader: [tma, cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], tile: 192x96x64, math_warpgroups: [1, 3], stages: 4, seed: 205}}
  - {<<: *warps, dtype: e4m3, accumulation: promoted, epilogue: none,
     configs: {<<: *plain, loader: [tma, cp_async, cp_async_wait], dma_warps: [1, 2, 4, 8], tile: 128x112x128, math_warpgroups: [1, 2], stages: 4, seed: 206}}
  # Low-bit weights, block scales and groups.
  - &low_bit {kernel: gemm, sample: 8, m: [3, 7, 15, 30], n: {from: 5888, to: 42000, step: 1280}, k: &depths [2304, 3840, 4864, 6912],
     dtype_a: [bf16, fp16], dtype_b: [int4, uint4, int2, int5, uint6, int8, e2m1], zero_points: [no, yes], configs: {best: 8, random: 10, seed: 207}}
  - {<<: *low_bit, sample: 8, m: [56, 128, 240, 768, 2304], n: &columns {from: 3328, to: 18000, step: 1280}, group_size: [64, 128]}
  - &blocks {kernel: gemm, sample: 14, m: [6, 28, 72, 320, 768, 1536, 3072, 4608], n: {from: 2048, to: 15000, step: 1280}, k: *depths,
     dtype: e4m3, scale: block, configs: {best: 8, random: 14, seed: 208}}
  - &groups {kernel: gemm, sample: 8, groups: [8, 20, 48], m: [100, 600, 3000, 11000], skew: [0, 70, 130], n: [1536, 2560, 3840],
     k: [1024, 2304, 3072], gather: [no, no, yes], configs: {best: 7, random: 7, seed: 209}}
  - {<<: *groups, sample: 3, gather: no, dtype: e4m3, scale: [row, block]}
  # Every knob, on sides from a few rows to many waves.
  - &any {kernel: gemm, sample: 30, m: [3, 19, 88, 216, 456, 1096, 2184, 3656, 6280], n: [592, 1168, 2320, 4624, 9232],
     k: [208, 464, 1424, 3216, 7312], configs: {best: 6, random: 12, seed: 210}}
  - {<<: *any, sample: 12, dtype: e4m3, accumulation: [fast, promoted]}
  - {<<: *any, sample: 14, l2: warm, configs: {best: 4, random: 4, seed: 211}}
  - {<<: *any, sample: 12, k: [466, 1425, 3220], layout_a: [mk, km], layout_b: [nk, kn], epilogue: [none, bias+gelu, alpha+beta],
     configs: {best: 4, random: 4, seed: 212}}
  # The power limit.
  - {kernel: gemm, sample: 10, m: [12, 160, 832, 2432, 6016], n: [1152, 3456, 6528], k: [384, 2560, 9216], regime: sustained,
     configs: {best: 1, random: 1, seed: 213}}
