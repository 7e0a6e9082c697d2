# BF16 activations times 4-bit weights, in three roles. One loads, one widens the weights to BF16 in shared
# memory, and one multiplies.
kind: pipeline
version: 1

sizes: {m: 1024, n: 8192, k: 8192}
parameters:
  tile_m: [64, 128]
  tile_n: [64, 128]
  tile_k: [64, 128]
  math_warpgroups: [1, 2]
  dequantize_warps: [4, 8]
  stages: {from: 2, to: 8}
  widened_stages: [2, 3, 4]
define:
  weights: tile_n * tile_k

grid: {raster_group: 16}
tensors:
  a: {rows: m, columns: k, dtype: bf16}
  packed: {rows: n, columns: "ceil_div(k, 2)", dtype: uint8}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  a_ring: {depth: stages, bytes: tile_m * tile_k * 2}
  packed_ring: {depth: stages, bytes: weights / 2}
  widened: {depth: widened_stages, bytes: weights * 2}

roles:
  loader:
    warps: 1
    steps:
      - for_items:
          - for_steps:
              - acquire: packed_ring
              - put: packed_ring
              - load: {tensor: packed, into: packed_ring, columns: tile_k / 2}
              - acquire: a_ring
              - put: a_ring
              - load: {tensor: a, into: a_ring, columns: tile_k}
  dequantizer:
    warps: dequantize_warps
    steps:
      - for_items:
          - for_steps:
              - get: packed_ring
              - acquire: widened
              # A shift, a mask and a fused multiply-add for each pair of weights.
              - alu: {independent_ops: weights * 3 / 2, smem_bytes: weights * 5 / 2, reads: packed_ring, writes: widened}
              - consumed: packed_ring
              - fence  # wgmma reads through another proxy than threads write through.
              - put: widened
  math:
    warps: 4
    copies: math_warpgroups
    steps:
      - for_items:
          - for_steps:
              - get: a_ring
              - get: widened
              - mma: {m: tile_m / math_warpgroups, n: tile_n, k: tile_k, reads: [a_ring, widened]}
              - wait: {for: mmas, in_flight: 1}
              - if: step > 0
                then: [consumed: a_ring, consumed: widened]
          - wait: mmas
          - consumed: a_ring
          - consumed: widened
          - write: {tensor: d, ops_per_element: 1}
