# First picks for long causal, paged and ragged attention.
kind: sweep
version: 1
problems:
  - {<<: &causal {kernel: attention, head_dim: 128, causal: yes, kv_heads: 8}, heads: 64, seq: 80000, page_size: 16}
  - {<<: *causal, heads: 32, seq: 131072, page_size: [0, 16]}
  - {<<: *causal, heads: 16, seq: 65536, dtype: [fp16, e4m3]}
  - {<<: *causal, heads: 32, seq: 4096, seq_kv: 200000, page_size: 64}
  - {<<: *causal, batch: 6, heads: 16, seq: 40000, min_seq: 2000, lengths: packed}
  - {<<: *causal, heads: 8, seq: 100000, head_dim: 64}
  - {kernel: attention, batch: 64, heads: 32, kv_heads: 8, seq: 1, seq_kv: 32768, min_seq_kv: 100, head_dim: 128}
