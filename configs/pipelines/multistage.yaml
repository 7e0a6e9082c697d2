# A GEMM that is not warp-specialized: one warpgroup loads some steps ahead of its own MMAs. Its output is staged
# where the ring was, which leaves room for several CTAs on an SM.
kind: pipeline
version: 2
family: gemm

sizes: {m: 4096, n: 4096, k: 4096}
parameters: {tile_m: 128, tile_n: 128, tile_k: 64, ctas_per_sm: 2, stages: 3}
fixed: {dtype_a: bf16, dtype_b: bf16, dtype_d: bf16, layout_a: mk, layout_b: nk, gather: no, scale_a: none,
        scale_b: none, accumulation: fast, alpha: no, beta: no, bias: no, activation: none, zero_points: no,
        grouped: no, swap: no, reduction: none, schedule: cooperative, loader: tma, tma_operand: none,
        persistent: yes, store: tma, raster: m, cluster_m: 1, cluster_n: 1, split_k: 1, math_warpgroups: 1,
        dma_warps: 1}
require: [tile_k == 64, tile_m <= 256, tile_n % 64 == 0]
define: {lead: stages - 1}

channels:
  ring: {depth: stages, bytes: stage_bytes}
stagings:
  staging: {depth: 2, bytes: chunk_bytes, over: ring}

roles:
  math:
    warps: 4
    locals:
      - '[[maybe_unused]] const int m = params.m, n = params.n;'
      - Epilogue epilogue(params);
    steps:
      - for_items:
          - for: step
            below: min(lead, item.steps)
            do:
              - acquire: ring
              - &put
                put:
                  channel: ring
                  bytes: (min(tile_m, m - item.row) + min(tile_n, n - item.column)) * 128
              - load: {tensor: a, into: ring, columns: 64}
              - load: {tensor: b, into: ring, columns: 64, offset_bytes: a_bytes}
          - for: step
            below: item.steps
            do:
              - get: ring
              - mma: {m: tile_m, n: tile_n, k: 64, reads: ring, call: 'multiply(accumulator, ring.slot(), 0, step > 0)'}
              - wait: {for: mmas, in_flight: 1}
              - if: step > 0
                then: [consumed: ring]
              - if: step + lead < item.steps
                then:
                  - acquire: ring
                  - *put
                  - load: {tensor: a, into: ring, columns: 64, column: (step + lead) * 64}
                  - load: {tensor: b, into: ring, columns: 64, column: (step + lead) * 64, offset_bytes: a_bytes}
          - wait: {for: mmas, call: settle(accumulator)}
          - consumed: ring
          - repeat: tile_m / 64
            as: band
            do:
              - repeat: tile_n / 64
                as: chunk
                do:
                  - wait: {for: stores, in_flight: 1}
                  - sync
                  - alu:
                      ops: 1024
                      half_rate_ops: 2048
                      writes: staging
                      call: stage_chunk<64>(epilogue, accumulator, band, chunk, staging.next_slot())
                  - fence
                  - sync
                  - store:
                      tensor: d
                      from: staging
                      rows: 64
                      columns: 64
                      row: item.row + band * 64
                      column: item.column + chunk * 64
          # The next item's loads go where these stores read.
          - wait: stores
          - sync
        locals:
          - Accumulator accumulator;
          - prepare(accumulator);
