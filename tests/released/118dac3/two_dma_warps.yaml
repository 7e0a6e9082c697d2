# The smallest warp-specialized GEMM: one warp loads A, another loads B, and one MATH warpgroup multiplies.
kind: pipeline
version: 1

sizes: {m: 4096, n: 4096, k: 4096}
parameters:
  tile_m: [64, 128]
  tile_n: {from: 64, to: 256, step: 64}
  tile_k: 64
  a_depth: {from: 2, to: 8}
  b_depth: {from: 2, to: 8}

grid: {raster_group: 16}
tensors:
  a: {rows: m, columns: k, dtype: bf16}
  b: {rows: n, columns: k, dtype: bf16}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  a_ring: {depth: a_depth, bytes: tile_m * tile_k * 2}
  b_ring: {depth: b_depth, bytes: tile_n * tile_k * 2}

roles:
  load_a:
    warps: 1
    steps:
      - for_items:
          - for_steps:
              - acquire: a_ring
              - put: a_ring
              - load: {tensor: a, into: a_ring, columns: tile_k}
  load_b:
    warps: 1
    steps:
      - for_items:
          - for_steps:
              - acquire: b_ring
              - put: b_ring
              - load: {tensor: b, into: b_ring, columns: tile_k}
  math:
    warps: 4
    steps:
      - for_items:
          - for_steps:
              - get: a_ring
              - get: b_ring
              - mma: {m: tile_m, n: tile_n, k: tile_k, reads: [a_ring, b_ring]}
              # This step's MMAs stay in flight, so the slots that are free are the last step's.
              - wait: {for: mmas, in_flight: 1}
              - if: step > 0
                then: [consumed: a_ring, consumed: b_ring]
          - wait: mmas
          - consumed: a_ring
          - consumed: b_ring
          - write: d
