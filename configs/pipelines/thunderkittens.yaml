# A GEMM in the style of ThunderKittens's load-compute-finish template. A producer warpgroup feeds consumer
# warpgroups of 64 rows each. They wait for each step's MMAs, and store a whole tile at once.
kind: pipeline
version: 1

sizes: {m: 4096, n: 4096, k: 4096}
parameters:
  consumers: [1, 2, 3]
  n_block: [1, 2, 4]  # Base tiles of 64 x 64 across a consumer.
  stages: {from: 2, to: 6}
  super_m: [4, 8, 12]
define:
  tile_m: 64 * consumers
  tile_n: 64 * n_block

grid: {steps: "ceil_div(k, 64)", raster_group: super_m}
tensors:
  a: {rows: m, columns: k, dtype: bf16}
  b: {rows: n, columns: k, dtype: bf16, transposed: yes}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  inputs: {depth: stages, bytes: (tile_m + tile_n) * 128}
stagings:
  finish: {bytes: 64 * tile_n * 2}

roles:
  producer:
    warps: 4
    registers: select(consumers == 3, 32, 40)
    steps:
      - for_items:
          - for_steps:
              - acquire: inputs
              - put: inputs
              - repeat: consumers
                as: i
                do:
                  - load: {tensor: a, into: inputs, rows: 64, columns: 64, row: item.row + 64 * i}
              - repeat: n_block
                as: j
                do:
                  - load: {tensor: b, into: inputs, rows: 64, columns: 64, row: item.column + 64 * j}
  consumer:
    warps: 4
    copies: consumers
    registers: select(consumers == 3, 160, 232)
    steps:
      - for_items:
          - for_steps:
              - get: inputs
              - mma: {m: 64, n: tile_n, k: 64, reads: inputs}
              - wait: mmas
              - consumed: inputs
          - alu: {ops: tile_n * 3 / 8, per_thread: yes, writes: finish}
          - fence
          - sync
          - store: {tensor: d, from: finish}
          - wait: stores
          - sync
