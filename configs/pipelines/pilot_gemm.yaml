# A BF16 GEMM that was written apart from wsmodel's generator, step by step as its source has it. One thread
# loads by TMA, and the CTAs of a cluster each load a part of B for all. data/h100/pilot_gemm.csv has its times.
kind: pipeline
version: 1

sizes: {m: 4096, n: 4096, k: 4096}
parameters:
  tile_m: [64, 128, 256]
  tile_n: [64, 128, 192, 256]
  stages: {from: 2, to: 12}
  math_warpgroups: [1, 2]
  cluster_m: [1, 2]
define:
  rows: tile_m / math_warpgroups

# It has __cluster_dims__ even if cluster_m is 1.
grid: {steps: "ceil_div(k, 64)", raster_group: 8, as_clusters: 1}
tensors:
  a: {rows: m, columns: k, dtype: bf16}
  b: {rows: n, columns: k, dtype: bf16}
  d: {rows: m, columns: n, dtype: bf16}
channels:
  ring: {depth: stages, bytes: (tile_m + tile_n) * 128}
stagings:
  out: {depth: 2, bytes: 8192}
barriers:
  entry: cluster
  exit: cluster

roles:
  producer:
    warps: 1
    registers: select(math_warpgroups == 2, 40, 255)
    steps:
      - &enter
        if: cluster_m > 1
        then: [meet: entry]
      - for_items:
          - for_steps:
              - acquire: ring
              - put: ring
              - load: {tensor: a, into: ring, columns: 64, l2_promotion: 256}
              - load: {tensor: b, into: ring, columns: 64, l2_promotion: 256, multicast: cluster_m}
      - &leave
        if: cluster_m > 1
        then: [meet: exit]

  consumer:
    warps: 4
    copies: math_warpgroups
    registers: select(math_warpgroups == 2, 232, 255)
    signals: one_thread
    steps:
      - *enter
      - for_items:
          - for_steps:
              - get: ring
              - mma: {m: rows, n: tile_n, k: 64, reads: ring}
              - wait: {for: mmas, in_flight: 1}
              - if: step > 0
                then: [consumed: ring]
          - wait: mmas
          - consumed: ring
          - repeat: rows / 64
            as: band
            do:
              - repeat: tile_n / 64
                as: chunk
                do:
                  - wait: {for: stores, in_flight: 1}
                  - sync
                  # 16 conversions, and 4 stmatrix with their addresses.
                  - alu: {ops: 24, per_thread: yes, writes: out}
                  - fence
                  - sync
                  - store:
                      tensor: d
                      from: out
                      rows: 64
                      columns: 64
                      row: item.row + copy * rows + band * 64
                      column: item.column + chunk * 64
      - wait: stores
      - *leave
