# D = LayerNorm(A B^T). A tile spans whole rows. Its MATH warpgroups each hold a part of the columns, and add
# their rows' sums through shared memory. A fourth role stores the result, while they begin the next tile.
kind: pipeline
version: 1

sizes: {m: 32768, n: 512, k: 2048}
parameters:
  tile_m: [64, 128]
  tile_k: [32, 64]
  math_warpgroups: [1, 2, 3]
  stages: {from: 2, to: 8}
define:
  columns: ceil_div(n, 8 * math_warpgroups) * 8
  tile_n: columns * math_warpgroups
  outputs: tile_m * columns

tensors:
  a: {rows: m, columns: k, dtype: bf16}
  b: {rows: n, columns: k, dtype: bf16}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  ring: {depth: stages, bytes: (tile_m + tile_n) * tile_k * 2}
  sums: {depth: 1, bytes: math_warpgroups * tile_m * 8}
  result: {depth: 1, bytes: tile_m * tile_n * 2}

roles:
  loader:
    warps: 1
    registers: 32
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put: ring
              - load: {tensor: a, into: ring, columns: tile_k}
              - repeat: math_warpgroups
                as: part
                do:
                  - load: {tensor: b, into: ring, rows: columns, columns: tile_k, row: part * columns}
  storer:
    warps: 1
    registers: 32
    steps:
      - for_items:
          - get: result
          - store: {tensor: d, from: result}
          - wait: stores
          - consumed: result
  math:
    warps: 4
    copies: math_warpgroups
    registers: select(math_warpgroups == 3, 160, 232)
    steps:
      - for_items:
          - for_steps:
              - get: ring
              - mma: {m: tile_m, n: columns, k: tile_k, reads: ring}
              - wait: {for: mmas, in_flight: 1}
              - if: step > 0
                then: [consumed: ring]
          - wait: mmas
          - consumed: ring

          # Each row's sum and sum of squares, with two shuffles within a quad.
          - acquire: sums
          - alu: {independent_ops: 2 * outputs, stall_cycles: 60, writes: sums}
          - put: sums
          - get: {channel: sums, acquired: yes}
          - alu: {ops: 2 * math_warpgroups + 4, per_thread: yes, reads: sums}
          - consumed: sums
          - sfu: {ops: tile_m / 32, per_thread: yes, stall_cycles: 40}  # The reciprocal square roots.

          # Normalize, scale, shift and round.
          - acquire: result
          - alu: {independent_ops: 3 * outputs, smem_bytes: 2 * outputs, writes: result}
          - fence
          - put: result
