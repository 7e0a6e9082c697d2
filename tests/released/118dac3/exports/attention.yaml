kind: pipeline
version: 1
family: attention  # Its settings, knobs, rules, tensors, grid and device functions.

# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.
sizes: {heads: 8, seq: 4096, head_dim: 128}
parameters:
  tile_m: 128
  math_warpgroups: 2
  tile_n: 128
  cluster_m: 1
  split_k: 1
  k_stages: 3
  v_stages: 3

# The steps are written for these values alone.
fixed: {dtype: bf16, dtype_o: bf16, causal: yes, causal_align: bottom_right, layout: bhsd, lengths: fixed,
        lse: no, accumulation: fast, overlap: yes, q_operand: registers, schedule: cooperative,
        persistent: yes, reduction: none, order: paired}

channels:
  keys:
    depth: k_stages
    bytes: stage_bytes
    writers: 1
    readers: math_warpgroups
    peers: cluster_m
    peer_stride: 1
  values:
    depth: v_stages
    bytes: stage_bytes
    writers: 1
    readers: math_warpgroups
    peers: cluster_m
    peer_stride: 1
  queries:
    depth: q_stages
    bytes: math_warpgroups * band_bytes
    writers: 1
    readers: math_warpgroups
    peers: 1

roles:
  dma:
    warps: 1
    copies: 3
    registers: helper_registers
    steps:
      - for_items:
          - alu: {stall_cycles: 'select(item_index == 0, (0 < page_size) * 500, 0)'}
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
                          columns: slab_bytes / 2
                          row: item.m * tile_m + band * 64
                          column: slab * (slab_bytes / 2)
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
                              rows: slab_bytes / 2
                              columns: box_tokens
                              row: slab * (slab_bytes / 2)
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
                              rows: slab_bytes / 2
                              columns: box_tokens
                              row: slab * (slab_bytes / 2)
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
  math:
    warps: 4
    copies: math_warpgroups
    registers: math_registers
    steps:
      - for_items:
          - alu: {independent_ops: 64 * head_dim / 2, call: clear(output)}
          - if: 0 < item.steps
            then:
              - get: queries
              - alu:
                  independent_ops: band_bytes / 16
                  smem_bytes: band_bytes
                  reads: [queries]
                  call: fetch_queries(own_queries, queries.slot() + copy * band_bytes)
              - if: 1
                rare: yes
                then:
                  - get: keys
                  - mma:
                      flop: 2 * (64 * block_keys) * head_dim
                      instructions: head_dim * 2 / 32
                      smem_bytes: block_keys * (head_dim * 2)
                      reads: [keys]
                      call: multiply_keys(scores[0], own_queries, keys.slot(), 0)
                  - mma:
                      flop: 2 * (64 * block_keys) * head_dim
                      instructions: head_dim * 2 / 32
                      smem_bytes: block_keys * (head_dim * 2)
                      reads: [keys]
                      call: multiply_keys(scores[1], own_queries, keys.slot(), 1)
                  - wait: {for: mmas, in_flight: 1, call: 'settle(scores[0])'}
                  - alu: {call: 'softmax.mask(scores[0], item.first_step * tile_n)'}
                  - if: 1
                    one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                    then:
                      - alu:
                          half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < item.first_step * tile_n + block_keys, 2 * (64 * block_keys), 0)
                  - alu: {half_rate_ops: 64 * block_keys}
                  - sfu:
                      ops: 64 * block_keys
                      independent_ops: 64 * block_keys * 2
                      half_rate_ops: 64 * block_keys * 4 / 8
                      votes: 2
                      call: softmax.weigh_first(weights[0], scores[0])
                  - wait: {for: mmas, call: 'settle(scores[1])'}
                  - consumed: keys
              - consumed: queries
              - for_steps:
                  - if: 0 < step
                    then:
                      - get: keys
                      - get: values
                      - if: head_dim * 2 <= 128
                        then:
                          - alu:
                              call: softmax.mask(scores[1], (item.first_step + (step - 1)) * tile_n + block_keys)
                          - if: 1
                            one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                            then:
                              - alu:
                                  half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < (item.first_step + (step - 1)) * tile_n + block_keys + block_keys, 2 * (64 * block_keys), 0)
                      - mma:
                          flop: 2 * (64 * block_keys) * head_dim
                          instructions: head_dim * 2 / 32
                          smem_bytes: block_keys * (head_dim * 2)
                          interleaved: head_dim * 2 <= 128
                          reads: [keys]
                          call: multiply_keys(scores[0], own_queries, keys.slot(), 0)
                      - mma:
                          flop: 2 * (64 * block_keys) * value_columns
                          instructions: block_keys * 2 / 32 * output_parts
                          smem_bytes: block_keys * value_columns * 2
                          joins: yes
                          interleaved: head_dim * 2 <= 128
                          reads: [values]
                          call: multiply_values(output, weights[0], values.slot(), 0)
                      - if: not (head_dim * 2 <= 128)
                        then:
                          - alu:
                              call: softmax.mask(scores[1], (item.first_step + (step - 1)) * tile_n + block_keys)
                          - if: 1
                            one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                            then:
                              - alu:
                                  half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < (item.first_step + (step - 1)) * tile_n + block_keys + block_keys, 2 * (64 * block_keys), 0)
                      - sfu:
                          ops: 64 * block_keys
                          independent_ops: 64 * block_keys * 2
                          half_rate_ops: 64 * block_keys * 4 / 8
                          votes: 1
                          call: softmax.weigh(weights[1], scores[1])
                      - wait:
                          for: mmas
                          call: settle(scores[0]), settle(output), softmax.amend(weights[1], scores[1], output)
                      - if: head_dim * 2 <= 128
                        then:
                          - alu: {call: 'softmax.mask(scores[0], (item.first_step + step) * tile_n)'}
                          - if: 1
                            one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                            then:
                              - alu:
                                  half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < (item.first_step + step) * tile_n + block_keys, 2 * (64 * block_keys), 0)
                      - mma:
                          flop: 2 * (64 * block_keys) * head_dim
                          instructions: head_dim * 2 / 32
                          smem_bytes: block_keys * (head_dim * 2)
                          interleaved: head_dim * 2 <= 128
                          reads: [keys]
                          call: multiply_keys(scores[1], own_queries, keys.slot(), 1)
                      - mma:
                          flop: 2 * (64 * block_keys) * value_columns
                          instructions: block_keys * 2 / 32 * output_parts
                          smem_bytes: block_keys * value_columns * 2
                          joins: yes
                          interleaved: head_dim * 2 <= 128
                          reads: [values]
                          call: multiply_values(output, weights[1], values.slot(), 1)
                      - if: not (head_dim * 2 <= 128)
                        then:
                          - alu: {call: 'softmax.mask(scores[0], (item.first_step + step) * tile_n)'}
                          - if: 1
                            one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                            then:
                              - alu:
                                  half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < (item.first_step + step) * tile_n + block_keys, 2 * (64 * block_keys), 0)
                      - sfu:
                          ops: 64 * block_keys
                          independent_ops: 64 * block_keys * 2
                          half_rate_ops: 64 * block_keys * 4 / 8
                          votes: 1
                          call: softmax.weigh(weights[0], scores[0])
                      - wait:
                          for: mmas
                          call: settle(scores[1]), settle(output), softmax.amend(weights[0], scores[0], output)
                      - consumed: keys
                      - consumed: values
              - if: 1
                rare: yes
                then:
                  - get: values
                  - mma:
                      flop: 2 * (64 * block_keys) * value_columns
                      instructions: block_keys * 2 / 32 * output_parts
                      smem_bytes: block_keys * value_columns * 2
                      reads: [values]
                      call: multiply_values(output, weights[0], values.slot(), 0)
                  - alu:
                      call: softmax.mask(scores[1], (item.first_step + (item.steps - 1)) * tile_n + block_keys)
                  - if: 1
                    one_in: ceil_div(seq_kv - min(seq, seq_kv) / 2, tile_n)
                    then:
                      - alu:
                          half_rate_ops: select(min(seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536, max(0, item.m / ceil_div(heads / kv_heads, packed_heads) * tile_tokens + copy * band_tokens + 1 + (seq_kv - (seq_kv - min_seq_kv) * (item.batch / kv_heads * 40503 % 65536) / 65536 - (seq - (seq - min_seq) * (item.batch / kv_heads * 40503 % 65536) / 65536)))) < (item.first_step + (item.steps - 1)) * tile_n + block_keys + block_keys, 2 * (64 * block_keys), 0)
                  - sfu:
                      ops: 64 * block_keys
                      independent_ops: 64 * block_keys * 2
                      half_rate_ops: 64 * block_keys * 4 / 8
                      votes: 1
                      call: softmax.weigh(weights[1], scores[1])
                  - wait: {for: mmas, call: 'settle(output), softmax.amend(weights[1], scores[1], output)'}
                  - mma:
                      flop: 2 * (64 * block_keys) * value_columns
                      instructions: block_keys * 2 / 32 * output_parts
                      smem_bytes: block_keys * value_columns * 2
                      reads: [values]
                      call: multiply_values(output, weights[1], values.slot(), 1)
                  - wait: {for: mmas, call: settle(output)}
                  - consumed: values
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
#   band_bytes = 16384 = 64 * (head_dim * 2)
#   band_tokens = 64 = 64 / packed_heads
#   block_keys = 64 = tile_n / 2
#   box_tokens = 128
#   helper_registers = 40
#   math_registers = 232
#   output_parts = 1 = head_dim / output_width
#   slab_bytes = 128 = min(head_dim * 2, 128)
#   slabs = 2 = head_dim * 2 / slab_bytes
#   stage_bytes = 32768 = tile_n * (head_dim * 2)
#   tile_tokens = 128 = math_warpgroups * band_tokens
#   value_columns = 128 = head_dim
