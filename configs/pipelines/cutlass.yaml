# CUTLASS's warp-specialized sm90 GEMMs, as the collective builders of release 4.2 make them. It is built in
# under the name `cutlass`, and `--cutlass NAME` sets its types, layouts and knobs.
kind: pipeline
version: 1
family: gemm
fixed: {gather: no, swap: no, ctas_per_sm: 1, loader: tma, tma_operand: none, dma_warps: 1, stagger: 0, groups: 0}
waive: [tma_serves_d, spill_free, box_rows]
require: [not packed, not block_scaled]

sizes:
  layout_d: [mn, nm]
  source_c: [no, yes]  # Whether the kernel has a type for C, and so buffers for it.
parameters:
  tile_m: [64, 128, 256]
  tile_n: [16, 32, 64, 96, 128, 160, 192, 208, 224, 256]
  tile_k: [64, 128]
  cluster_m: [1, 2]
  cluster_n: [1, 2]
  reduction: [none]
  split_k: [1]
  math_warpgroups: [2]
  # The tile order runs along the whole of the shorter side.
  raster: select(ceil_div(m, tile_m * cluster_m) * cluster_m < ceil_div(n, tile_n * cluster_n) * cluster_n, 0, 1)
  raster_group: select(raster, ceil_div(n, tile_n * cluster_n), ceil_div(m, tile_m * cluster_m))

define:
  # The epilogue leaves in pieces of 64 rows for each warpgroup, and up to 32 columns.
  piece_columns: select(tile_n % 32 == 0, 32, select(tile_n % 16 == 0, 16, 8))
  pieces: tile_n / piece_columns
  piece_bytes: 64 * piece_columns * output_bytes
  # With C, the ring that would load it holds D too, unless their sizes differ.
  buffers: select(source_c, max(3, min(4, bands * pieces)), min(2, bands * pieces))

tensors:
  d_by_columns: {rows: m, columns: n, element_bytes: output_bytes, transposed: yes}
channels:
  ring: {depth: stages, bytes: stage_bytes}
stagings:
  staging: {depth: buffers, bytes: piece_bytes, copies: stores_by_tma * team}
barriers:
  main_loop: turns
  epilogue: turns

roles:
  producer:
    warps: 1
    registers: dma_registers
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put: ring
              - repeat: slabs
                as: slab
                do:
                  - load:
                      tensor: a
                      into: ring
                      multicast: cluster_n
                      edge_rows: zeros
                      columns: slab_columns
                      column: &column ((item.first_step + step) * slabs + slab) * slab_columns
                  - load: {tensor: b, into: ring, multicast: cluster_m, edge_rows: zeros, columns: slab_columns, column: *column}
      - repeat: stages
        do: [acquire: ring]

  consumer:
    warps: 4
    copies: math_warpgroups
    registers: math_registers
    takes_turns: pingpong
    signals: each_warp
    steps:
      - for_items:
          - if: pingpong and item_index % 2 != copy
            then:
              - skip: {channel: ring, count: item.steps}
            else:
              - if: pingpong
                then: [await_turn: main_loop]
              - for_steps:
                  - get: ring
                  - mma: {m: 64 * bands, n: tile_n, k: tile_k, element_bytes: input_bytes, reads: ring}
                  - wait: {for: mmas, in_flight: mma_depth}
                  - if: promoted
                    then:
                      - alu: {independent_ops: 64 * bands * tile_n}
                  - if: mma_depth <= step
                    then: [consumed: ring]
              - if: pingpong
                then: [pass_turn: main_loop]
              - wait: mmas
              - repeat: mma_depth
                as: lap
                do: [{if: lap < item.steps, then: [consumed: ring]}]

              # Each part of a split tile hands its sums on, and the last adds them.
              - if: in_workspace
                then:
                  - if: 1 < item.parts
                    then:
                      - write_sums: 64 * bands * tile_n * 4
                      - tally
                      - if: arrived_last
                        then: [add_sums: 64 * bands * tile_n * 4]

              - if: pingpong
                then: [await_turn: epilogue]
              - if: item.parts == 1 or arrived_last
                then:
                  - repeat: pieces
                    as: chunk
                    do:
                      - repeat: bands
                        as: band
                        do:
                          - if: beta
                            then:
                              - read: &piece
                                  tensor: d
                                  rows: 64
                                  columns: piece_columns
                                  row: item.row + 64 * (band * team + copy % team)
                                  column: item.column + chunk * piece_columns
                          - if: stores_by_tma
                            then:
                              # A product with alpha for each element, a conversion for two, and an stmatrix for eight.
                              - alu: {independent_ops: 64 * piece_columns * 13 / 8, writes: staging}
                              - fence
                              - sync
                              - if: layout_d == mn
                                then:
                                  - store: {<<: *piece, from: staging}
                                else:
                                  - store: {<<: *piece, from: staging, tensor: d_by_columns}
                              - wait: {for: stores, in_flight: "min(2, buffers) - 1"}
                              - sync
                            else:
                              - write: {<<: *piece, ops_per_element: 1, lane_elements: 1}
              - if: pingpong
                then:
                  - wait: stores
                  - pass_turn: epilogue
      - wait: stores
