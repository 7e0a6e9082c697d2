# First picks: FP8 beside BF16 at 16K tokens, and decoding from a paged cache.
kind: sweep
version: 1
problems:
  - {<<: &long {kernel: attention, heads: 32, seq: 16384, head_dim: 128, causal: [no, yes]}, dtype: bf16}
  - {<<: *long, dtype: e4m3, accumulation: [fast, promoted]}
  - {kernel: attention, batch: 16, heads: 32, kv_heads: 8, seq: 1, seq_kv: 32768, head_dim: 128, page_size: [16, 64, 256]}
