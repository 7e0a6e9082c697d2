# Attention problems for the built-in H100's intervals. They are in neither the fit nor attention_held_out.yaml.
kind: sweep
version: 1
problems:
  - {kernel: attention, sample: 10, batch: [1, 2, 4], heads: [12, 22, 34], kv_heads: 2, seq: {from: 330, to: 6000, step: 210},
     head_dim: [64, 128, 256], causal: [no, yes], layout: [bhsd, bshd]}
  - {kernel: attention, sample: 3, batch: [5, 10], heads: 22, kv_heads: 11, seq: [1250, 2650], min_seq: [200, 700], head_dim: [64, 128],
     lengths: [padded, packed], causal: [no, yes]}
  - {kernel: attention, sample: 4, batch: [2, 7, 18, 36], heads: [28, 56], kv_heads: [4, 7], seq: 1,
     seq_kv: {from: 1850, to: 16000, step: 900}, head_dim: [64, 128], page_size: [0, 16, 64]}
  - {kernel: attention, sample: 3, batch: [1, 3], heads: [12, 22], seq: {from: 1408, to: 7000, step: 512}, head_dim: 128, dtype: e4m3,
     causal: [no, yes]}
configs: {best: 6, random: 4, seed: 7301}
