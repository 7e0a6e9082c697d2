kind: machine
version: 1
name: 'h100'
calibration:
  gpu: 'NVIDIA H100 80GB HBM3'
  driver: '580.178.04 CUDA 13.0'
  date: '2026-12-25'
  method: 'cupti, cold L2, burst'
limits:
  sms: 132
  sms_in_large_clusters: 120
  gpcs: 8
  warp_size: 32
  max_threads_per_cta: 1024
  registers_per_sm: 65536
  max_registers_per_thread: 255
  max_smem_bytes: 232448
  max_cluster_ctas: 8
  larger_gpcs: 2
rates:
  clock_mhz: 1875.8                       # SM clock in a light kernel
  clock_sag_tensor: 0.12954               # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.015956                 # added to the first if the operands are FP8
  clock_sag_smem: 0.032003                # the same for shared memory at its full rate
  clock_sag_l2: 0.015967                  # the same for L2
  clock_sag_dram: 0.022301                # the same for DRAM
  clock_settle_us: 14.65                  # time constant with which the clock follows the load
  launch_us: 1.2632                       # launch, prologue and exit
  cluster_launch_us: 0.27176              # added to that by a cluster
  relaunch_cycles: 473.5                  # from a CTA's exit to the end of its successor's prologue
  item_cycles: 544.87                     # a role's arithmetic to find its next tile
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 32                    # of one wgmma, however narrow
  mma_latency_cycles: 50.747              # from an MMA's last cycle until a wait sees it
  mma_queue_cycles: 622.69                # tensor work that a warpgroup may leave queued
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  warp_issue_cycles: 3.695                # between one warp's ALU instructions
  stream_issue_cycles: 2.2999             # the same if they do not wait for each other
  cold_issue_cycles: 0.73909              # added to either the first time, while the code is fetched
  barrier_cycles: 64.31                   # one mbarrier wait or arrival
  cluster_signal_cycles: 409.8            # for an arrival to reach another CTA
  sync_cycles: 67.3                       # a warpgroup barrier or a proxy fence
  tma_issue_cycles: 29.057                # a warp's time to issue one box
  tma_box_cycles: 10.194                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 66.182         # TMA loads by one SM
  sm_store_bytes_per_cycle: 14.446        # TMA stores by one SM
  store_latency_cycles: 140.72            # until a wait sees that a TMA store has left its slot
  copy_issue_cycles: 17.691               # a warp's time to issue one cp.async
  copy_step_cycles: 215.19                # a warp's time to set up its copies of one stage
  copy_block_cycles: 154.23               # a warp's time to set up its copies of one block
  edge_copy_cycles: 17.508                # added to that if any of its lanes may be predicated off
  gather_cycles: 14.843                   # added to that by an address that comes through an index
  copy_port_cycles: 6.1213                # the load unit's least time for one cp.async
  sm_copy_bytes_per_cycle: 76.957         # cp.async loads by one SM
  copy_window_bytes: 32822                # that one SM's cp.async keep in flight
  copy_latency_cycles: 202.01             # a cp.async that hits in L2, less its transfer
  copy_wait_cycles: 110                # added to that if the warp waits for it
  thread_latency_cycles: 388.78           # a round of plain loads that hit in L2
  plain_load_cycles: 9.1161               # a warp's time to issue and pack one plain load of an operand
  read_piece_cycles: 4.695                # the load unit's time for each contiguous piece that an epilogue reads
  write_piece_cycles: 2.9757              # the same for a piece that it writes
  l2_piece_cycles: 0.026536               # L2's time for such a written piece
  peer_bytes_per_cycle: 15.06             # stores by one SM into others' shared memory
  tally_cycles: 1497.2                    # a round trip to a tile's counter
  partial_bytes_per_cycle: 66.613         # one SM's reading of other parts' sums
  partial_latency_cycles: 242.32          # a round of those reads
  partial_loss: 1.1826                    # the share of them that DRAM serves once the workspace outgrows L2
  partial_write_bytes_per_cycle: 77.013   # its writing of its own
  l2_latency_cycles: 184.13               # a TMA load that hits, less its transfer
  l2_bytes_per_cycle: 3972.1              # loads by all SMs
  l2_merge_saving: 0.71767                # on a box that the same GPC has just asked for
  l2_first_merge_saving: 0.66251          # the same in the first wave, whose CTAs start together
  l2_copy_merge_saving: 0.42           # the same for cp.async, in any wave
  l2_store_bytes_per_cycle: 2533.2        # stores by all SMs
  l2_usable_mb: 18.358                    # traffic after which a line is gone
  l2_dirty_mb: 28.485                     # output that L2 holds before it writes back
  split_line_load_cost: 0.485             # relative extra for a row that straddles 128 B lines
  split_line_copy_cost: 0.75175           # the same in the SM's load unit, for cp.async
  split_line_store_cost: 0.14629          # the same for a stored row
  split_sector_store_cost: 0.39133        # added in L2 if it also splits 32 B sectors
  dram_latency_ns: 223.69                 # added by a miss
  dram_gb_per_s: 3003.1                   # streaming rate
  dram_write_cost: 0.25555                # relative extra for a byte written back
  paper_load_elements_per_us: 53853       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.019401         # per operand and stage
  paper_math_volume_per_us: 3.295e+06     # multiply-adds
  paper_math_latency_us: 0.002       # per stage
  paper_epilogue_us: 2.524                # per wave
  paper_launch_us: 3.6187                 # per kernel
