kind: pipeline
version: 1
family: attention  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {heads: 8, kv_heads: 2, seq: 1, seq_kv: 32768, head_dim: 128, page_size: 16}
parameters:
  tile_m: 64
  math_warpgroups: 1
  tile_n: 224
  cluster_m: 1
  split_k: 8
  k_stages: 2
  v_stages: 2

# The steps are written for these values alone.
fixed: {dtype: e4m3, dtype_o: bf16, causal: no, causal_align: bottom_right, layout: bhsd, lengths: padded,
        lse: no, accumulation: promoted, overlap: no, q_operand: shared, schedule: cooperative,
        persistent: yes, reduction: workspace, order: rows}

channels:
  keys:
    depth: k_stages
    bytes: stage_bytes
    writers: 1
    readers: math_warpgroups
    peers: cluster_m
    peer_stride: 1
  values: {depth: v_stages, bytes: stage_bytes, writers: 1, readers: 1, peers: cluster_m, peer_stride: 1}
  transposed: {depth: 2, bytes: transposed_bytes, writers: 1, readers: math_warpgroups, peers: 1}
  queries:
    depth: q_stages
    bytes: math_warpgroups * band_bytes
    writers: 1
    readers: math_warpgroups
    peers: 1
stagings:
  totals: {depth: 1, bytes: 64 * head_dim * 4, copies: math_warpgroups}

roles:
  dma:
    warps: 1
    copies: 3
    registers: helper_registers
    steps:
      - for_items:
          - alu: {stall_cycles: 'select(item_index == 0, (1 + (0 < page_size)) * 500, 0)'}
          - if: copy == 0 and 0 < item.steps
            then:
              - acquire: queries
              - put:
                  channel: queries
                  bytes: math_warpgroups * (band_tokens * packed_heads) * slabs * slab_bytes
              - repeat: math_warpgroups
                as: band
                do:
                  - repeat: slabs
                    as: slab
                    do:
                      - load:
                          tensor: q
                          into: queries
                          rows: band_tokens * packed_heads
                          columns: slab_bytes
                          row: item.m * tile_m + band * 64
                          column: slab * slab_bytes
                          map: q_map
                          issuer: 0
                          edge_rows: zeros
                          call: load_queries(params, tile, band, slab, queries.slot(), queries.barrier())
          - if: copy == 1
            then:
              - for_steps:
                  - acquire: keys
                  - put: {channel: keys, bytes: stage_bytes}
                  - repeat: tile_n / cluster_m / box_tokens
                    as: box
                    do:
                      - alu:
                          call: const Run run = find_run(params, tile, item.first_step + step, rank_m, box)
                      - repeat: slabs
                        as: slab
                        do:
                          - load:
                              tensor: k
                              into: keys
                              rows: slab_bytes
                              columns: box_tokens
                              row: slab * slab_bytes
                              column: seq_kv - (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536) + (item.first_step + step) * tile_n + (rank_m * (tile_n / cluster_m / box_tokens) + box) * box_tokens
                              map: k_map
                              multicast: cluster_m
                              issuer: 1
                              call: load_tokens(params.k_map, run, slab, keys.slot(), keys.barrier())
          - if: copy == 2
            then:
              - for_steps:
                  - acquire: values
                  - put: {channel: values, bytes: stage_bytes}
                  - repeat: tile_n / cluster_m / box_tokens
                    as: box
                    do:
                      - alu:
                          call: const Run run = find_run(params, tile, item.first_step + step, rank_m, box)
                      - repeat: slabs
                        as: slab
                        do:
                          - load:
                              tensor: v
                              into: values
                              rows: slab_bytes
                              columns: box_tokens
                              row: slab * slab_bytes
                              column: seq_kv - (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536) + (item.first_step + step) * tile_n + (rank_m * (tile_n / cluster_m / box_tokens) + box) * box_tokens
                              map: v_map
                              multicast: cluster_m
                              issuer: 2
                              call: load_tokens(params.v_map, run, slab, values.slot(), values.barrier())
        locals:
          - const Tile tile = params.scheduler.locate(item);
      - if: 1 < cluster_m
        then:
          - if: copy == 1
            then:
              - repeat: k_stages
                as: lap
                do:
                  - acquire: keys
          - if: copy == 2
            then:
              - repeat: v_stages
                as: lap
                do:
                  - acquire: values
  transpose:
    warps: 4
    copies: 1
    registers: helper_registers
    steps:
      - alu: {call: write_ones(transposed.slot())}
      - for_items:
          - for_steps:
              - get: values
              - acquire: transposed
              - alu:
                  ops: stage_bytes / 8
                  half_rate_ops: stage_bytes / 4
                  smem_bytes: 2 * stage_bytes
                  reads: [values]
                  writes: transposed
                  call: transpose(values.slot(), transposed.slot())
              - fence
              - sync
              - put: transposed
              - consumed: values
  math:
    warps: 4
    copies: math_warpgroups
    registers: math_registers
    locals:
      - bool arrived_last = false;
    steps:
      - for_items:
          - alu: {independent_ops: 64 * head_dim / 2, call: clear(output)}
          - if: 0 < item.steps
            then:
              - get: queries
              - if: 1
                rare: yes
                then:
                  - get: keys
                  - mma:
                      flop: 2 * (64 * block_keys) * head_dim
                      instructions: head_dim / 32
                      smem_bytes: (64 + block_keys) * head_dim
                      density: 2
                      reads: [keys, queries]
                      call: multiply_keys(scores[0], queries.slot() + copy * band_bytes, keys.slot(), 0)
                  - wait: {for: mmas, call: 'settle(scores[0])'}
                  - consumed: keys
                  - alu: {call: 'softmax.mask(scores[0], item.first_step * tile_n)'}
                  - if: not (seq_kv % tile_n == 0) or min_seq_kv < seq_kv
                    one_in: ceil_div(seq_kv, tile_n)
                    then:
                      - alu:
                          half_rate_ops: select(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 < item.first_step * tile_n + block_keys, 2 * (64 * block_keys), 0)
                  - alu: {half_rate_ops: 64 * block_keys}
                  - sfu:
                      ops: 64 * block_keys
                      independent_ops: 64 * block_keys
                      half_rate_ops: 64 * block_keys * 7 / 8
                      votes: 2
                      call: softmax.weigh_first(weights[0], scores[0])
              - for_steps:
                  - if: 0 < step
                    then:
                      - get: keys
                      - mma:
                          flop: 2 * (64 * block_keys) * head_dim
                          instructions: head_dim / 32
                          smem_bytes: (64 + block_keys) * head_dim
                          density: 2
                          reads: [keys, queries]
                          call: multiply_keys(scores[0], queries.slot() + copy * band_bytes, keys.slot(), 0)
                      - get: transposed
                      - mma:
                          flop: 2 * (64 * block_keys) * value_columns
                          instructions: block_keys / 32 * output_parts
                          smem_bytes: block_keys * value_columns
                          density: 2
                          reads: [transposed]
                          call: multiply_values(output, weights[0], transposed.slot(), 0)
                      - wait: {for: mmas, in_flight: 1, call: 'settle(scores[0])'}
                      - consumed: keys
                      - wait: {for: mmas, call: settle(output)}
                      - consumed: transposed
                      - alu: {call: 'softmax.mask(scores[0], (item.first_step + step) * tile_n)'}
                      - if: not (seq_kv % tile_n == 0) or min_seq_kv < seq_kv
                        one_in: ceil_div(seq_kv, tile_n)
                        then:
                          - alu:
                              half_rate_ops: select(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 < (item.first_step + step) * tile_n + block_keys, 2 * (64 * block_keys), 0)
                      - sfu:
                          ops: 64 * block_keys
                          independent_ops: 64 * block_keys
                          half_rate_ops: 64 * block_keys * 7 / 8
                          votes: 1
                          call: softmax.weigh(weights[0], scores[0]), softmax.amend(weights[0], scores[0], output)
                      - alu: {call: softmax.collect_sums(output)}
                      - if: step % promotion_steps == 0
                        one_in: promotion_steps
                        then:
                          - alu:
                              independent_ops: 2 * (64 * head_dim)
                              smem_bytes: 2 * (64 * head_dim) * 4
                              writes: totals
                              call: promote(output, softmax, totals.slot(), step > promotion_steps)
              - consumed: queries
              - if: 1
                rare: yes
                then:
                  - get: transposed
                  - mma:
                      flop: 2 * (64 * block_keys) * value_columns
                      instructions: block_keys / 32 * output_parts
                      smem_bytes: block_keys * value_columns
                      density: 2
                      reads: [transposed]
                      call: multiply_values(output, weights[0], transposed.slot(), 0)
                  - wait: {for: mmas, call: settle(output)}
                  - alu: {call: softmax.collect_sums(output)}
                  - consumed: transposed
              - if: promotion_steps < item.steps
                then:
                  - alu: {independent_ops: 64 * head_dim, call: 'add_totals(output, softmax, totals.slot())'}
          - if: 1 < item.parts
            then:
              - tally: {only_if_last: yes, call: '__any_sync(~0u, others_have_arrived(params, item, copy))'}
              - write_sums:
                  bytes: min(64, ceil_div(max(0, seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens)) * packed_heads, 16) * 16) * (head_dim + 8) * 4
                  call: write_part(params, item, copy, tile, output, softmax)
              - if: arrived_last == 0
                then:
                  - tally: {call: '__any_sync(~0u, arrive(params, item, copy))'}
              - if: arrived_last
                then:
                  - add_sums:
                      bytes: min(64, ceil_div(max(0, seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens)) * packed_heads, 16) * 16) * (head_dim + 8) * 4
                      count: select(0 < min(64, ceil_div(max(0, seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens)) * packed_heads, 16) * 16), item.parts, 0)
                      rounds: head_dim / 2 / merged_at_once
                      call: merge_parts(params, item, copy, tile, output, softmax)
                  - alu:
                      independent_ops: 2 * (64 * head_dim) * select(0 < min(64, ceil_div(max(0, seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens)) * packed_heads, 16) * 16), item.parts, 0)
                      stall_cycles: 140 * (head_dim / 2 / merged_at_once) * select(0 < min(64, ceil_div(max(0, seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens)) * packed_heads, 16) * 16), item.parts, 0)
          - if: not (1 < item.parts) or arrived_last
            then:
              - if: 0 < item.steps
                then:
                  - write:
                      tensor: o
                      rows: 64
                      columns: head_dim
                      row: item.m * tile_m + copy * 64
                      column: 0
                      piece_elements: 16
                      lane_elements: 4
                      ops_per_element: 2
              - alu: {call: 'write_rows(params, tile, copy, output, softmax)'}
        locals:
          - const Tile tile = params.scheduler.locate(item);
          - Softmax softmax(params, tile, copy);
          - Output output;
          - Scores scores[1 + overlap];
          - Weights weights[1 + overlap];
          - '[[maybe_unused]] Queries own_queries;'

# The family's definitions that stand above, with their values here:
#   band_bytes = 8192 = 64 * head_dim
#   band_tokens = 16 = 64 / packed_heads
#   block_keys = 224 = tile_n
#   box_tokens = 16
#   helper_registers = 40
#   math_registers = 248
#   merged_at_once = 64 = select(64 < head_dim and head_dim / 2 + 64 + 48 <= math_registers, 64, 32)
#   output_parts = 1 = head_dim / output_width
#   promotion_steps = 9 = 2048 / tile_n
#   slab_bytes = 128 = min(head_dim, 128)
#   slabs = 1 = head_dim / slab_bytes
#   stage_bytes = 28672 = tile_n * head_dim
#   tile_tokens = 16 = math_warpgroups * band_tokens
#   transposed_bytes = 30720 = ceil_div(tile_n * value_columns, 1024) * 1024
#   value_columns = 136 = head_dim + output_parts * 8
