# A stand-in for the kernel that Triton makes of a plain matmul. Triton's warps load with cp.async some steps
# ahead of their MMAs. Here other warps do the loading. A spill's cost was fitted to triton_development.csv.
kind: pipeline
version: 1

sizes: {m: , n: , k: , element_bytes: 2}
parameters:
  tile_m: 128
  tile_n: 128
  tile_k: 64
  slots: 3
  warps: 4
  raster_group: 8
  ctas_per_sm: 1
  # What a lane loads at once.
  a_lane_bytes: 16
  b_lane_bytes: 16
  spills: 0  # Registers of each thread.
define:
  # Under 64 rows or four warps, Triton multiplies with mma.sync.
  slowness: select(tile_m < 64 or warps < 4, 2, 1)
  held: slots > 1

grid: {persistent: 0}
tensors:
  a: {rows: m, columns: k, element_bytes: element_bytes}
  b: {rows: n, columns: k, element_bytes: element_bytes}
  d: {rows: m, columns: n, element_bytes: 2}
channels:
  ring: {depth: slots, bytes: (tile_m + tile_n) * tile_k * element_bytes}

roles:
  load:
    warps: 1
    copies: 4
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - copy: {tensor: a, into: ring, columns: tile_k, lane_bytes: a_lane_bytes}
              - copy: {tensor: b, into: ring, columns: tile_k, lane_bytes: b_lane_bytes}
              - put_lanes: ring
      - wait: loads
  multiply:
    warps: round_up(warps, 4)
    steps:
      - for_items:
          - for_steps:
              - get: ring
              - alu: {ops: 72 * spills * warps * warp_size}
              - mma:
                  flop: slowness * tile_m * tile_n * tile_k * element_bytes
                  instructions: ceil_div(tile_m, 64) * tile_k * element_bytes / 32
                  smem_bytes: ceil_div(tile_m, 64) * (64 + tile_n) * tile_k * element_bytes
              - wait: {for: mmas, in_flight: held}
              - if: step >= held
                then: [consumed: ring]
          - wait: mmas
          - if: held
            then: [consumed: ring]
          - write: {tensor: d, piece_elements: tile_n, lane_elements: 8}
