kind: pipeline
version: 1
family: gemm  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {m: 16, n: 4096, k: 4096}
parameters:
  tile_m: 16
  tile_n: 64
  cluster_m: 1
  cluster_n: 1
  ctas_per_sm: 1
  split_k: 2
  tile_k: 128
  math_warpgroups: 1
  dma_warps: 2
  stages: 16

# The steps are written for these values alone.
fixed: {dtype_a: bf16, dtype_b: uint4, dtype_d: bf16, layout_a: mk, layout_b: nk, gather: no, scale_a: none,
        scale_b: none, accumulation: fast, alpha: no, beta: no, bias: no, activation: none, zero_points: yes,
        grouped: no, swap: yes, reduction: cluster, schedule: cooperative, loader: tma, tma_operand: none,
        persistent: yes, store: direct, raster: m}

channels:
  ring:
    depth: stages
    bytes: stage_bytes
    writers: tma_warps
    readers: team
    peers: cluster_m * cluster_n
    peer_stride: 1
  lead: {depth: 0 < stagger, writers: 1, readers: team - 1, peers: 1}
  partials:
    depth: 1
    bytes: team * inbox_bytes
    writers: team
    readers: team
    peers: split_k
    peer_stride: cluster_m * cluster_n

roles:
  dma:
    warps: 1
    copies: dma_warps
    registers: dma_registers
    locals:
      - '[[maybe_unused]] const int m = params.m, n = params.n;'
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put:
                  channel: ring
                  bytes: select(copy == 0, max(0, min(a_tile_rows, m - item.m * tile_m)) * (tile_k * 2), 0) + select(copy == dma_warps - 1, select(item.n * b_tile_rows < n, code_bytes + scale_bytes, 0), 0)
              - if: not (1 < cluster_m) or step % cluster_m == rank_m
                then:
                  - load:
                      tensor: codes
                      into: ring
                      rows: b_tile_rows
                      columns: tile_k * 4 / 16
                      row: item.n * b_tile_rows
                      column: (item.first_step + step) * (tile_k * 4 / 16)
                      map: codes_map
                      offset_bytes: a_bytes
                      multicast: cluster_m
                      issuer: dma_warps - 1
                      in_turns: 1 < cluster_m
                  - load:
                      tensor: scales
                      into: ring
                      rows: b_tile_rows
                      columns: stage_groups * 2
                      row: item.n * b_tile_rows
                      column: select(group_size, (item.first_step + step) * tile_k / max(1, group_size), 0) * 2
                      map: scales_map
                      offset_bytes: a_bytes + code_bytes
                      multicast: cluster_m
                      issuer: dma_warps - 1
                      in_turns: 1 < cluster_m
              - repeat: slabs
                as: slab
                do:
                  - if: a_in_turns == 0 or step % cluster_n == rank_n
                    then:
                      - repeat: a_boxes
                        as: box
                        do:
                          - load:
                              tensor: a
                              into: ring
                              rows: a_box_rows
                              columns: a_box_columns
                              row: item.m * tile_m + (select(a_in_turns, 0, rank_n) * a_boxes + box) * a_box_rows
                              column: ((item.first_step + step) * slabs + slab) * slab_columns
                              offset_bytes: slab * a_slot_rows * 128 + (select(a_in_turns, 0, rank_n) * a_boxes + box) * a_box_rows * 128
                              multicast: cluster_n
                              issuer: 0
                              in_turns: a_in_turns
      - if: 1 < cluster_m * cluster_n
        then:
          - repeat: stages
            as: lap
            do:
              - acquire: ring
  math:
    warps: 4
    copies: math_warpgroups
    registers: math_registers
    team: team
    lead_steps: stagger
    locals:
      - 'const int member = pingpong ? 0 : copy;'
      - Epilogue epilogue(params);
      - Weights weights;
    steps:
      - for_items:
          - alu: {call: 'epilogue.locate(item, member)'}
          - for_steps:
              - if: 0 < stagger
                then:
                  - if: 0 < copy and step == max(0, item.steps - stagger)
                    rare: yes
                    then:
                      - get: lead
                      - sync
                      - consumed: lead
              - get: ring
              - repeat: slabs
                as: slab
                do:
                  - repeat: bands
                    as: band
                    do:
                      - repeat: 4 / group_slices
                        as: part
                        do:
                          - alu:
                              unpack_ops: 128 * (group_slices * 15 + 4 * select(0 < group_size and group_size < 64, 2, 1))
                              smem_bytes: 64 * (16 * group_slices) * 4 / 8 + 256
                              call: weights.unpack(ring.slot(), member, slab, band, part)
                          - mma:
                              flop: 128 * wide * (16 * group_slices)
                              instructions: group_slices
                              smem_bytes: wide * (16 * group_slices) * 2
                              reads: [ring]
                              call: weights.multiply(accumulator, ring.slot(), slab, band, part, step > 0)
                          - wait: {for: mmas, in_flight: 1}
                          - if: slab + band + part == 0 and 0 < step
                            one_in: slabs * bands * (4 / group_slices)
                            then:
                              - consumed: ring
          - if: 0 < stagger
            then:
              - if: copy == 0
                rare: yes
                then:
                  - acquire: lead
                  - sync
                  - put: lead
          - wait: {for: mmas, call: settle(accumulator)}
          - repeat: mma_depth
            as: lap
            do:
              - if: lap < item.steps
                then:
                  - consumed: ring
          - acquire: partials
          - sync
          - put: {channel: partials, bytes: 'ceil_div(fragments - rank_k, split_k) * split_k * 512'}
          - scatter:
              channel: partials
              units: fragments
              unit_bytes: 512
              call: scatter(accumulator, partials.slot(), partials.barrier(), member, rank_k)
          - get: {channel: partials, acquired: yes}
          - alu:
              ops: share(out_tall * out_wide, team) * (20 + split_k) / (2 * split_k)
              reads: [partials]
              call: add_and_store(epilogue, partials.slot(), member, rank_k)
          - repeat: out_bands
            as: band
            do:
              - write:
                  tensor: d
                  rows: out_wide
                  columns: 64
                  row: item.m * tile_m
                  column: item.n * b_tile_rows + (band * team + copy) * 64
                  piece_elements: 8
                  sharers: split_k
                  swapped: 1
                  lane_elements: 1
          - if: item_index + 1 < items
            then:
              - sync
              - consumed: partials
        locals:
          - Accumulator accumulator;
          - prepare(accumulator);
          - '[[maybe_unused]] Band recent;'

# The family's definitions that stand above, with their values here:
#   a_box_columns = 64 = slab_columns
#   a_box_rows = 16 = a_tile_rows / select(a_in_turns, 1, cluster_n) / a_boxes
#   a_boxes = 1 = ceil_div(a_tile_rows / select(a_in_turns, 1, cluster_n), 256)
#   a_bytes = 4096 = a_slot_rows * tile_k * 2
#   a_in_turns = 0 = not (a_tile_rows % (8 * cluster_n) == 0)
#   a_slot_rows = 16 = a_tile_rows
#   a_tile_rows = 16 = tile_m
#   b_tile_rows = 64 = tile_n
#   bands = 1 = share(tile_n / 64, team)
#   code_bytes = 4096 = tile_n * tile_k * 4 / 8
#   dma_registers = 255
#   fragments = 8 = share(out_tall / 16 * (out_wide / 8), team)
#   group_slices = 4 = select(bands * slabs % 2 == 0, 4, 2)
#   inbox_bytes = 4096 = ceil_div(fragments, split_k) * split_k * 512
#   math_registers = 255
#   out_bands = 1 = share(out_tall / 64, team)
#   out_tall = 64 = tile_n
#   out_wide = 16 = tile_m
#   scale_bytes = 256 = tile_n * stage_groups * 2 * 2
#   slab_columns = 64 = select(tile_k * 2 % 128 == 0, 128, select(tile_k * 2 % 64 == 0, 64, 32)) / 2
#   slabs = 2 = tile_k / slab_columns
#   stage_bytes = 9216 = a_bytes + b_bytes
#   stage_groups = 1 = select(group_size, ceil_div(tile_k, group_size), 1)
#   team = 1 = math_warpgroups
#   tma_warps = 2 = dma_warps
#   wide = 16 = tile_m
