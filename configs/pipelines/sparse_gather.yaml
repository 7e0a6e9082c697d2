# Each output row sums `neighbours` rows of a table, which an index names, as in a graph layer or an embedding
# bag. Only some of the indices are valid, and a few of those take a costly path, so the lanes diverge.
kind: pipeline
version: 1

sizes:
  m: 65536
  n: 128  # The width of a row.
  neighbours: 32
  valid_lanes: 20  # Of a warp's 32.
  costly_lanes: 3  # Of the valid ones.
parameters:
  tile_m: [32, 64, 128]
  gather_warps: [1, 2, 4, 8]
  reduce_warps: [4, 8]
  stages: {from: 2, to: 6}

grid: {steps: neighbours}
tensors:
  table: {rows: m, columns: neighbours * n, dtype: bf16, follows: m}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  rows: {depth: stages, bytes: tile_m * n * 2}

roles:
  gather:
    warps: 1
    copies: gather_warps
    steps:
      - for_items:
          - for_steps:
              - acquire: rows
              - diverge: valid_lanes
                then:
                  - copy: {tensor: table, into: rows, columns: n, gathered: 1}
              - put_lanes: rows
      - wait: loads
  reduce:
    warps: reduce_warps
    steps:
      - for_items:
          - for_steps:
              - get: rows
              - diverge: valid_lanes
                then:
                  - alu: {independent_ops: tile_m * n * valid_lanes / 32, smem_bytes: tile_m * n * 2, reads: rows}
                  # A warp runs each side of a branch that any of its lanes takes.
                  - diverge: costly_lanes
                    then:
                      - sfu: {ops: tile_m * n * costly_lanes / 32}
              - consumed: rows
          - write: d
