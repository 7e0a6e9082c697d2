kind: pipeline
version: 1
family: gemm  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {m: 4096, n: 4096, k: 4096}
parameters:
  tile_m: 128
  tile_n: 256
  cluster_m: 2
  cluster_n: 1
  ctas_per_sm: 1
  split_k: 1
  tile_k: 64
  math_warpgroups: 2
  dma_warps: 2
  stages: 4

# The steps are written for these values alone.
fixed: {dtype_a: bf16, dtype_b: bf16, dtype_d: bf16, layout_a: mk, layout_b: nk, gather: no, scale_a: none,
        scale_b: none, accumulation: fast, alpha: no, beta: no, bias: no, activation: none, zero_points: no,
        grouped: no, swap: no, reduction: none, schedule: cooperative, loader: tma, tma_operand: none,
        persistent: yes, store: tma, raster: m}

channels:
  ring:
    depth: stages
    bytes: stage_bytes
    writers: tma_warps
    readers: team
    peers: cluster_m * cluster_n
    peer_stride: 1
  lead: {depth: 0 < stagger, writers: 1, readers: team - 1, peers: 1}
stagings:
  staging: {depth: store_buffers, bytes: chunk_bytes, copies: math_warpgroups}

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
                  bytes: select(copy == 0, max(0, min(a_tile_rows, m - item.m * tile_m)) * (tile_k * 2), 0) + select(copy == dma_warps - 1, max(0, min(b_tile_rows, n - item.n * b_tile_rows)) * (tile_k * 2), 0)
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
              - mma:
                  flop: share(128 * (tile_m / 64) * wide * tile_k, team)
                  instructions: share(tile_m / 64 * (tile_k * 2 / 32), team)
                  smem_bytes: share(tile_m / 64 * (64 + wide) * (tile_k * 2), team)
                  reads: [ring]
                  call: multiply(accumulator, ring.slot(), member, step > 0)
              - wait: {for: mmas, in_flight: mma_depth}
              - if: mma_depth <= step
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
                      row: item.m * tile_m + (band * team + copy) * 64
                      column: item.n * b_tile_rows + chunk * 64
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
                      row: item.m * tile_m + (band * team + copy) * 64
                      column: item.n * b_tile_rows + out_wide / 64 * 64
                      map: d_tail_map
        locals:
          - Accumulator accumulator;
          - prepare(accumulator);
          - '[[maybe_unused]] Band recent;'
      - wait: stores

# The family's definitions that stand above, with their values here:
#   a_box_columns = 64 = slab_columns
#   a_box_rows = 128 = a_tile_rows / select(a_in_turns, 1, cluster_n) / a_boxes
#   a_boxes = 1 = ceil_div(a_tile_rows / select(a_in_turns, 1, cluster_n), 256)
#   a_bytes = 16384 = a_slot_rows * tile_k * 2
#   a_in_turns = 0 = not (a_tile_rows % (8 * cluster_n) == 0)
#   a_slot_rows = 128 = a_tile_rows
#   a_tile_rows = 128 = tile_m
#   b_box_columns = 64 = slab_columns
#   b_box_rows = 128 = b_tile_rows / select(b_in_turns, 1, cluster_m) / b_boxes
#   b_boxes = 1 = ceil_div(b_tile_rows / select(b_in_turns, 1, cluster_m), 256)
#   b_in_turns = 0 = not (b_tile_rows % (8 * cluster_m) == 0)
#   b_slot_rows = 256 = b_tile_rows
#   b_tile_rows = 256 = tile_n
#   chunk_bytes = 8192 = min(out_wide, 64) * 128
#   dma_registers = 40
#   math_registers = 232
#   out_bands = 1 = share(out_tall / 64, team)
#   out_wide = 256 = tile_n
#   slab_columns = 64 = select(tile_k * 2 % 128 == 0, 128, select(tile_k * 2 % 64 == 0, 64, 32)) / 2
#   slabs = 1 = tile_k / slab_columns
#   stage_bytes = 49152 = a_bytes + b_bytes
#   tail_width = 0 = out_wide % 64
#   team = 2 = math_warpgroups
#   tma_warps = 2 = dma_warps
#   wide = 256 = tile_n
