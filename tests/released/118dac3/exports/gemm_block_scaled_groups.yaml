kind: pipeline
version: 1
family: gemm  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {m: 2048, n: 1024, k: 2048, groups: 8}
parameters:
  tile_m: 128
  tile_n: 128
  cluster_m: 1
  cluster_n: 1
  ctas_per_sm: 1
  split_k: 1
  tile_k: 128
  math_warpgroups: 2
  dma_warps: 2
  stages: 6

# The steps are written for these values alone.
fixed: {dtype_a: e4m3, dtype_b: e4m3, dtype_d: bf16, layout_a: mk, layout_b: nk, gather: no, scale_a: block,
        scale_b: block, accumulation: promoted, alpha: no, beta: no, bias: no, activation: none,
        zero_points: no, grouped: yes, swap: no, reduction: none, schedule: cooperative, loader: tma,
        tma_operand: none, persistent: yes, store: tma, raster: m}

channels:
  ring:
    depth: stages
    bytes: stage_bytes
    writers: tma_warps
    readers: team
    copying_warps: dma_warps
    peers: cluster_m * cluster_n
    peer_stride: 1
  lead: {depth: 0 < stagger, writers: 1, readers: team - 1, peers: 1}
stagings:
  staging: {depth: store_buffers, bytes: chunk_bytes, copies: math_warpgroups}
  group_table: {depth: 1, bytes: 8 * groups, copies: 1}

roles:
  dma:
    warps: 1
    copies: dma_warps
    registers: dma_registers
    locals:
      - '[[maybe_unused]] const int m = params.m, n = params.n;'
      - RowIndices indices;
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put:
                  channel: ring
                  bytes: select(copy == 0, ceil_div(max(0, min(a_tile_rows, item.end_row - item.first_row)), a_box_rows) * a_box_rows * tile_k, 0) + select(copy == dma_warps - 1, max(0, min(b_tile_rows, n - item.n * b_tile_rows)) * tile_k, 0)
              - repeat: slabs
                as: slab
                do:
                  - if: a_in_turns == 0 or step % cluster_n == rank_n
                    then:
                      - repeat: a_boxes
                        as: box
                        do:
                          - if: item.first_row + (select(a_in_turns, 0, rank_n) * a_boxes + box) * a_box_rows < item.end_row
                            then:
                              - load:
                                  tensor: a
                                  into: ring
                                  rows: a_box_rows
                                  columns: a_box_columns
                                  row: item.first_row + (select(a_in_turns, 0, rank_n) * a_boxes + box) * a_box_rows
                                  column: ((item.first_step + step) * slabs + slab) * slab_columns
                                  batch: 0
                                  end_row: item.end_row
                                  offset_bytes: slab * a_slot_rows * 128 + (select(a_in_turns, 0, rank_n) * a_boxes + box) * a_box_rows * 128
                                  multicast: cluster_n
                                  issuer: 0
                                  in_turns: a_in_turns
                                  edge_rows: zeros
                                  call: 'load_group_rows(params, item.first_row + (a_transposed ? box : (a_in_turns ? 0 : rank_n) * a_boxes + box) * a_box_rows, ((item.first_step + step) * slabs + slab) * slab_columns, ring.slot() + slab * a_slot_rows * 128 + ((a_transposed ? box : (a_in_turns ? 0 : rank_n) * a_boxes + box) * a_box_rows + (a_transposed ? (a_in_turns ? 0 : rank_n) * a_box_columns : 0)) * 128, ring.barrier(), rank_m)'
                  - if: b_in_turns == 0 or step % cluster_m == rank_m
                    then:
                      - repeat: b_boxes
                        as: box
                        do:
                          - load:
                              tensor: b
                              into: ring
                              rows: b_box_rows
                              columns: b_box_columns
                              row: item.n * b_tile_rows + (select(b_in_turns, 0, rank_m) * b_boxes + box) * b_box_rows
                              column: ((item.first_step + step) * slabs + slab) * slab_columns
                              offset_bytes: a_bytes + slab * b_slot_rows * 128 + (select(b_in_turns, 0, rank_m) * b_boxes + box) * b_box_rows * 128
                              multicast: cluster_m
                              issuer: dma_warps - 1
                              in_turns: b_in_turns
              - repeat: slabs
                as: slab
                do:
                  - copy:
                      tensor: block_scales
                      into: ring
                      rows: tile_m
                      columns: 1
                      row: item.first_row
                      column: (item.first_step + step) * slabs + slab
                      batch: 0
                      end_row: item.end_row
                      blocks: 1
                      warp_rows: 1
                      lane_bytes: 4
                      for_threads: yes
                      call: copy_scales(params, item, indices, (item.first_step + step) * slabs + slab, ring.slot() + a_bytes + b_bytes + slab * slab_scale_bytes, copy)
              - put_lanes: ring
      - if: 1 < cluster_m * cluster_n
        then:
          - repeat: stages
            as: lap
            do:
              - acquire: ring
      - wait: loads
  math:
    warps: 4
    copies: math_warpgroups
    registers: math_registers
    team: team
    lead_steps: stagger
    locals:
      - 'const int member = pingpong ? 0 : copy;'
      - Epilogue epilogue(params);
      - BlockScales scales;
    steps:
      - for_items:
          - alu: {call: 'epilogue.locate(item, member)'}
          - alu: {independent_ops: 'share(tile_m * wide, team)', call: clear(accumulator)}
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
                      - alu:
                          independent_ops: 2560
                          stall_cycles: 90 / bands
                          smem_bytes: 1536
                          call: scales.read(ring.slot(), member, slab, band)
                      - mma:
                          flop: 128 * wide * slab_columns
                          instructions: slab_columns / 32
                          smem_bytes: (64 + wide) * slab_columns
                          density: 2
                          reads: [ring]
                          call: multiply_band(recent, ring.slot(), member, slab, band)
                      - wait: {for: mmas, call: settle(recent)}
                      - alu:
                          independent_ops: 64 * wide * 125 / 100
                          call: scales.promote(accumulator[band], recent)
              - consumed: ring
          - if: 0 < stagger
            then:
              - if: copy == 0
                rare: yes
                then:
                  - acquire: lead
                  - sync
                  - put: lead
          - repeat: out_bands
            as: band
            do:
              - repeat: out_wide / 64
                as: chunk
                do:
                  - wait: {for: stores, in_flight: store_buffers - 1}
                  - sync
                  - alu:
                      ops: 3072
                      writes: staging
                      call: stage_chunk<64>(epilogue, accumulator, band, chunk, staging.next_slot())
                  - fence
                  - sync
                  - store:
                      tensor: d
                      from: staging
                      rows: 64
                      columns: 64
                      row: item.first_row + (band * team + copy) * 64
                      column: item.n * b_tile_rows + chunk * 64
                      batch: 0
                      end_row: item.end_row
                      call: 'store_group_rows<64>(params, params.d_map, item, (grouped ? item.first_row : item.m * tile_m) + (swapped ? chunk * 64 : (band * team + (pingpong ? 0 : copy)) * 64), item.n * b_tile_rows + (swapped ? (band * team + (pingpong ? 0 : copy)) * 64 : chunk * 64), staging.slot())'
              - if: 0 < tail_width
                then:
                  - wait: {for: stores, in_flight: store_buffers - 1}
                  - sync
                  - alu:
                      ops: 64 * tail_width * 3 / 4
                      writes: staging
                      call: stage_chunk<tail_width>(epilogue, accumulator, band, out_wide / 64, staging.next_slot())
                  - fence
                  - sync
                  - store:
                      tensor: d
                      from: staging
                      rows: 64
                      columns: tail_width
                      row: item.first_row + (band * team + copy) * 64
                      column: item.n * b_tile_rows + out_wide / 64 * 64
                      batch: 0
                      end_row: item.end_row
                      map: d_tail_map
                      call: 'store_group_rows<tail_width>(params, params.d_tail_map, item, (grouped ? item.first_row : item.m * tile_m) + (swapped ? out_wide / 64 * 64 : (band * team + (pingpong ? 0 : copy)) * 64), item.n * b_tile_rows + (swapped ? (band * team + (pingpong ? 0 : copy)) * 64 : out_wide / 64 * 64), staging.slot())'
        locals:
          - Accumulator accumulator;
          - prepare(accumulator);
          - '[[maybe_unused]] Band recent;'
      - wait: stores

# The family's definitions that stand above, with their values here:
#   a_box_columns = 128 = slab_columns
#   a_box_rows = 128 = a_tile_rows / select(a_in_turns, 1, cluster_n) / a_boxes
#   a_boxes = 1 = ceil_div(a_tile_rows / select(a_in_turns, 1, cluster_n), 256)
#   a_bytes = 16384 = a_slot_rows * tile_k
#   a_in_turns = 0 = not (a_tile_rows % (8 * cluster_n) == 0)
#   a_slot_rows = 128 = a_tile_rows
#   a_tile_rows = 128 = tile_m
#   b_box_columns = 128 = slab_columns
#   b_box_rows = 128 = b_tile_rows / select(b_in_turns, 1, cluster_m) / b_boxes
#   b_boxes = 1 = ceil_div(b_tile_rows / select(b_in_turns, 1, cluster_m), 256)
#   b_in_turns = 0 = not (b_tile_rows % (8 * cluster_m) == 0)
#   b_slot_rows = 128 = b_tile_rows
#   b_tile_rows = 128 = tile_n
#   bands = 1 = share(tile_m / 64, team)
#   chunk_bytes = 8192 = min(out_wide, 64) * 128
#   dma_registers = 40
#   math_registers = 232
#   out_bands = 1 = share(out_tall / 64, team)
#   out_wide = 128 = tile_n
#   slab_columns = 128 = select(tile_k % 128 == 0, 128, select(tile_k % 64 == 0, 64, 32))
#   slabs = 1 = tile_k / slab_columns
#   stage_bytes = 33792 = a_bytes + b_bytes + ceil_div(slabs * 4 * (tile_m + 8), 1024) * 1024
#   tail_width = 0 = out_wide % 64
#   team = 2 = math_warpgroups
#   tma_warps = 2 = dma_warps
#   wide = 128 = tile_n
