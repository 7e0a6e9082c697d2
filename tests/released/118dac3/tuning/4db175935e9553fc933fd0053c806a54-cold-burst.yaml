kind: tuning
version: 1
description: 'attention --heads 4 --seq 512 --head-dim 64 --dtype bf16 --dtype-o bf16 --causal yes --tile 64x64 --math-warpgroups 1 --overlap yes --schedule cooperative --cluster-m 1 --k-stages 3 --v-stages 4 --q-stages 2'
machine: 'h100'
l2: cold
regime: burst
gpu: 'NVIDIA H100 80GB HBM3'
driver: '580.178.04 CUDA 13.0'
date: '2026-12-31'
measured_us: 5.000
problem:
  kernel: attention
  accumulation: fast
  batch: 1
  causal: yes
  causal_align: bottom_right
  dtype: bf16
  dtype_o: bf16
  head_dim: 64
  heads: 4
  kv_heads: 4
  layout: bhsd
  lengths: fixed
  lse: no
  min_seq: 512
  min_seq_kv: 512
  page_size: 0
  seq: 512
  seq_kv: 512
config:
  cluster_m: 1
  k_stages: 3
  math_warpgroups: 1
  order: rows
  overlap: yes
  packed_heads: 1
  persistent: yes
  q_operand: shared
  q_stages: 2
  reduction: none
  schedule: cooperative
  sms: 0
  split_k: 1
  tile_m: 64
  tile_n: 64
  v_stages: 4
