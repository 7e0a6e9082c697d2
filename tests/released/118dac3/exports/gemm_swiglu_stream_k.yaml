kind: pipeline
version: 1
family: gemm  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {m: 700, n: 2048, k: 8191}
parameters:
  tile_m: 128
  tile_n: 128
  cluster_m: 1
  cluster_n: 1
  ctas_per_sm: 1
  split_k: 16
  tile_k: 64
  math_warpgroups: 1
  dma_warps: 8
  stages: 6

# The steps are written for these values alone.
fixed: {dtype_a: bf16, dtype_b: bf16, dtype_d: bf16, layout_a: mk, layout_b: nk, gather: no, scale_a: none,
        scale_b: none, accumulation: fast, alpha: no, beta: no, bias: yes, activation: swiglu,
        zero_points: no, grouped: no, swap: no, reduction: stream_k, schedule: cooperative, loader: cp_async,
        tma_operand: none, persistent: yes, store: tma, raster: m}

channels:
  ring:
    depth: stages
    bytes: stage_bytes
    writers: 0
    readers: team
    copying_warps: dma_warps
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
      - RowIndices indices;
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - repeat: slabs
                as: slab
                do:
                  - copy:
                      tensor: a
                      into: ring
                      rows: a_slot_rows
                      columns: slab_columns
                      row: item.m * tile_m
                      column: ((item.first_step + step) * slabs + slab) * slab_columns
                      blocks: 1
                      warp_rows: ceil_div(ceil_div(a_tile_rows, dma_warps), 8) * 8
                      lane_bytes: a_align
                      call: copy_a(params, item, indices, (item.first_step + step) * slabs + slab, ring.slot() + slab * a_slot_rows * 128, copy)
                  - copy:
                      tensor: b
                      into: ring
                      rows: b_slot_rows
                      columns: slab_columns
                      row: item.n * b_tile_rows
                      column: ((item.first_step + step) * slabs + slab) * slab_columns
                      blocks: 1
                      warp_rows: ceil_div(ceil_div(b_tile_rows, dma_warps), 8) * 8
                      lane_bytes: b_align
                      call: copy_b(params, item, 0, (item.first_step + step) * slabs + slab, ring.slot() + a_bytes + slab * halves * b_slot_rows * 128, copy)
                  - copy:
                      tensor: b
                      into: ring
                      rows: b_slot_rows
                      columns: slab_columns
                      row: item.n * b_tile_rows
                      column: ((item.first_step + step) * slabs + slab) * slab_columns
                      layer: 1
                      blocks: 1
                      warp_rows: ceil_div(ceil_div(b_tile_rows, dma_warps), 8) * 8
                      lane_bytes: b_align
                      call: copy_b(params, item, 1, (item.first_step + step) * slabs + slab, ring.slot() + a_bytes + (slab * halves + 1) * b_slot_rows * 128, copy)
              - put_lanes: {channel: ring, after_plain_stores: a_align < 4 or b_align < 4}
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
      - bool arrived_last = false;
    steps:
      - for_items:
          - alu: {call: 'epilogue.locate(item, member)'}
          - alu: {ops: 1024, call: epilogue.prefetch()}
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
              - fence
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
          - if: 1 < item.parts
            then:
              - tally: {only_if_last: yes, call: 'others_have_arrived(params, item, member)'}
              - if: arrived_last == 0 or 1 < item.part
                then:
                  - write_sums:
                      bytes: share(tile_m * wide * 4, team)
                      call: write_sums(params, item, member, accumulator)
              - if: arrived_last == 0
                then:
                  - tally: {call: 'arrive(params, item, member)'}
              - if: arrived_last
                then:
                  - add_sums:
                      bytes: share(tile_m * wide * 4, team)
                      count: item.parts - 1 + (1 < item.part)
                      rounds: ceil_div(bands * wide / 8, max(2, (math_registers - bands * wide / 2 - 32) / 4))
                      call: add_sums(params, item, member, accumulator)
          - if: not (1 < item.parts) or arrived_last
            then:
              - repeat: out_bands
                as: band
                do:
                  - repeat: out_wide / 64
                    as: chunk
                    do:
                      - wait: {for: stores, in_flight: store_buffers - 1}
                      - sync
                      - read:
                          tensor: c
                          rows: 64
                          columns: 64
                          row: item.m * tile_m + (band * team + copy) * 64
                          column: item.n * b_tile_rows + chunk * 64
                          piece_elements: 512
                          round_columns: 64
                          cached: yes
                      - alu:
                          ops: 3072
                          independent_ops: 69632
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
                      - read:
                          tensor: c
                          rows: 64
                          columns: tail_width
                          row: item.m * tile_m + (band * team + copy) * 64
                          column: item.n * b_tile_rows + out_wide / 64 * 64
                          piece_elements: 512
                          round_columns: 64
                          cached: yes
                      - alu:
                          ops: 64 * tail_width * 3 / 4
                          independent_ops: 64 * tail_width * 17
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
#   a_align = 2
#   a_slot_rows = 128 = a_tile_rows
#   a_tile_rows = 128 = tile_m
#   b_align = 2
#   b_slot_rows = 64 = b_tile_rows
#   b_tile_rows = 64 = tile_n / 2
#   bands = 2 = share(tile_m / 64, team)
#   chunk_bytes = 8192 = min(out_wide, 64) * 128
#   dma_registers = 56
#   math_registers = 248
#   out_bands = 2 = share(out_tall / 64, team)
#   out_wide = 64 = tile_n / 2
#   slab_columns = 64 = select(tile_k * 2 % 128 == 0, 128, select(tile_k * 2 % 64 == 0, 64, 32)) / 2
#   slabs = 1 = tile_k / slab_columns
#   stage_bytes = 32768 = a_bytes + b_bytes
#   tail_width = 0 = out_wide % 64
#   team = 1 = math_warpgroups
#   wide = 128 = tile_n
