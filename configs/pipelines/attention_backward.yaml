# Attention's backward pass, causal, laid out as in FlashAttention-3. A CTA keeps a block of keys and values,
# and goes through the queries that see them. It sums dK and dV in registers, and a warp of its own adds each
# block of dQ to its sum in global memory. `batch` counts heads too.
kind: pipeline
version: 2

sizes: {batch: 16, seq: 8192, d: 128}
parameters: {block_q: [32, 64, 80, 96, 128], block_k: 128, stages: [1, 2]}
define: {scores: 64 * block_q, blocks: "ceil_div(seq, block_q)"}

grid: {m: seq, tile_m: block_k, batch: batch, persistent: 0}
tensors:
  q: {rows: seq, columns: d, dtype: bf16}
  do: {rows: seq, columns: d, dtype: bf16}
  k: {rows: seq, columns: d, dtype: bf16}
  v: {rows: seq, columns: d, dtype: bf16}
  dq: {rows: seq, columns: d, dtype: fp32}
  dk: {rows: seq, columns: d, dtype: bf16}
  dv: {rows: seq, columns: d, dtype: bf16}
channels:
  kv: {depth: 1, bytes: 2 * block_k * d * 2}
  qs: {depth: stages, bytes: block_q * d * 2}
  dos: {depth: stages, bytes: block_q * d * 2}
  dss: {depth: 2, bytes: block_q * block_k * 2}
  dqs: {depth: 1, bytes: block_q * d * 4}
stagings:
  out: {depth: 2, bytes: 64 * d * 2, over: kv}
barriers: {done: cta}
# Of one warpgroup, whose rows are 64 of the keys.
register_tiles:
  s: {rows: 64, columns: block_q}
  dp: {rows: 64, columns: block_q}
  p: {rows: 64, columns: block_q, dtype: bf16}
  ds: {rows: 64, columns: block_q, dtype: bf16}
  dq: {rows: d / 2, columns: block_q}
  dk: {rows: 64, columns: d}
  dv: {rows: 64, columns: d}

roles:
  load:
    warps: 1
    registers: 24
    steps:
      - for_items:
          - acquire: kv
          - put: kv
          - load: {tensor: k, into: kv, columns: d}
          - load: {tensor: v, into: kv, columns: d}
          - for: block
            from: item.row / block_q
            below: blocks
            do:
              - acquire: qs
              - put: qs
              - load: {tensor: q, into: qs, rows: block_q, columns: d, row: block * block_q, column: 0}
              - acquire: dos
              - put: dos
              - load: {tensor: do, into: dos, rows: block_q, columns: d, row: block * block_q, column: 0}
  dq_store:
    warps: 1
    registers: 24
    steps:
      - for_items:
          - for: block
            from: item.row / block_q
            below: blocks
            do:
              - get: dqs
              - store: {tensor: dq, from: dqs, add: yes, rows: block_q, columns: d, row: block * block_q, column: 0}
              - wait: stores
              - consumed: dqs
  math:
    warps: 4
    copies: 2
    registers: 240
    steps:
      - for_items:
          - get: kv
          - for: block
            from: item.row / block_q
            below: blocks
            do:
              - get: qs
              - mma: {m: 64, n: block_q, k: d, reads: [kv, qs], writes: s}
              - get: dos
              - mma: {m: 64, n: block_q, k: d, reads: [kv, dos], writes: dp}
              - wait: {for: mmas, in_flight: 1}
              - sfu: {ops: scores, independent_ops: scores, reads: s, writes: s}
              - wait: mmas
              - acquire: dss
              - alu: {independent_ops: 2 * scores, reads: [s, dp], writes: dp}
              - alu: {half_rate_ops: scores / 2, reads: s, writes: p}
              - alu: {half_rate_ops: scores / 2, smem_bytes: 2 * scores, reads: dp, writes: [ds, dss]}
              - mma: {m: 64, n: d, k: block_q, a_in_registers: yes, reads: [p, dos], writes: dv}
              - fence
              - put: dss
              - get: {channel: dss, acquired: yes}
              - mma: {m: 64, n: "round_up(block_q * d / 128, 8)", k: block_k, reads: [dss, kv], writes: dq}
              - wait: {for: mmas, in_flight: 1}
              - consumed: dos
              - mma: {m: 64, n: d, k: block_q, a_in_registers: yes, reads: [ds, qs], writes: dk}
              - wait: {for: mmas, in_flight: 1}
              - consumed: dss
              - acquire: dqs
              - alu: {independent_ops: block_q * d / 8, smem_bytes: 2 * block_q * d, reads: dq, writes: dqs}
              - fence
              - put: dqs
              - wait: mmas
              - consumed: qs
          # Once both warpgroups are through with K and V, their place stages dK and dV.
          - meet: done
          - alu: {half_rate_ops: 64 * d / 2, smem_bytes: 64 * d * 2, reads: dk, writes: out}
          - fence
          - sync
          - store: {tensor: dk, from: out, columns: d}
          - alu: {half_rate_ops: 64 * d / 2, smem_bytes: 64 * d * 2, reads: dv, writes: out}
          - fence
          - sync
          - store: {tensor: dv, from: out, columns: d}
          - wait: stores
          - sync
          - consumed: kv
