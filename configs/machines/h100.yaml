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
rates:
  clock_mhz: 1856                         # SM clock in a light kernel
  clock_sag_tensor: 0.13843               # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.014486                 # added to the first if the operands are FP8
  clock_sag_smem: 0.033996                # the same for shared memory at its full rate
  clock_sag_l2: 0.014117                  # the same for L2
  clock_sag_dram: 0.016717                # the same for DRAM
  clock_settle_us: 16.556                 # time constant with which the clock follows the load
  launch_us: 1.2736                       # launch, prologue and exit
  cluster_launch_us: 0.31171              # added to that by a cluster
  relaunch_cycles: 452.55                 # from a CTA's exit to the end of its successor's prologue
  item_cycles: 503.68                     # a role's arithmetic to find its next tile
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 32                    # of one wgmma, however narrow
  mma_latency_cycles: 46.75               # from an MMA's last cycle until a wait sees it
  mma_queue_cycles: 588.77                # tensor work that a warpgroup may leave queued
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  warp_issue_cycles: 4.3174               # between one warp's ALU instructions
  stream_issue_cycles: 1.2216             # the same if they do not wait for each other
  cold_issue_cycles: 1.2967               # added to either the first time, while the code is fetched
  barrier_cycles: 66.684                  # one mbarrier wait or arrival
  cluster_signal_cycles: 266.89           # for an arrival to reach another CTA
  sync_cycles: 73.86                      # a warpgroup barrier or a proxy fence
  tma_issue_cycles: 30.802                # a warp's time to issue one box
  tma_box_cycles: 6.762                   # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 68.331         # TMA loads by one SM
  sm_store_bytes_per_cycle: 14.067        # TMA stores by one SM
  store_latency_cycles: 204.95            # until a wait sees that a TMA store has left its slot
  copy_issue_cycles: 12.216               # a warp's time to issue one cp.async
  copy_step_cycles: 295.7                 # a warp's time to set up its copies of one stage
  copy_block_cycles: 135.98               # a warp's time to set up its copies of one block
  edge_copy_cycles: 20.524                # added to that if any of its lanes may be predicated off
  gather_cycles: 20.765                   # added to that by an address that comes through an index
  copy_port_cycles: 6.8267                # the load unit's least time for one cp.async
  sm_copy_bytes_per_cycle: 29.08          # cp.async loads by one SM
  copy_window_bytes: 24000                # that one SM's cp.async keep in flight
  copy_latency_cycles: 146.37             # a cp.async that hits in L2, less its transfer
  copy_wait_cycles: 63.963                # added to that if the warp waits for it
  thread_latency_cycles: 448.16           # a round of plain loads that hit in L2
  plain_load_cycles: 11.112               # a warp's time to issue and pack one plain load of an operand
  read_piece_cycles: 3.6153               # the load unit's time for each contiguous piece that an epilogue reads
  write_piece_cycles: 2.254               # the same for a piece that it writes
  l2_piece_cycles: 0.026023               # L2's time for such a written piece
  peer_bytes_per_cycle: 15.323            # stores by one SM into others' shared memory
  tally_cycles: 1222.7                    # a round trip to a tile's counter
  partial_bytes_per_cycle: 64.497         # one SM's reading of other parts' sums
  partial_latency_cycles: 237.64          # a round of those reads
  partial_loss: 1.1004                    # the share of them that DRAM serves once the workspace outgrows L2
  partial_write_bytes_per_cycle: 119.73   # its writing of its own
  l2_latency_cycles: 318.04               # a TMA load that hits, less its transfer
  l2_bytes_per_cycle: 4008.8              # loads by all SMs
  l2_merge_saving: 0.80154                # on a box that the same GPC has just asked for
  l2_first_merge_saving: 0.90425          # the same in the first wave, whose CTAs start together
  l2_copy_merge_saving: 0.11621           # the same for cp.async, in any wave
  l2_store_bytes_per_cycle: 2951.1        # stores by all SMs
  l2_usable_mb: 24.266                    # traffic after which a line is gone
  l2_dirty_mb: 23.391                     # output that L2 holds before it writes back
  split_line_load_cost: 0.48706           # relative extra for a row that straddles 128 B lines
  split_line_copy_cost: 0.68528           # the same in the SM's load unit, for cp.async
  split_line_store_cost: 0.15624          # the same for a stored row
  split_sector_store_cost: 0.40595        # added in L2 if it also splits 32 B sectors
  dram_latency_ns: 199.16                 # added by a miss
  dram_gb_per_s: 3056.8                   # streaming rate
  dram_write_cost: 0.22325                # relative extra for a byte written back
  paper_load_elements_per_us: 63822       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.035902         # per operand and stage
  paper_math_volume_per_us: 3.0956e+06    # multiply-adds
  paper_math_latency_us: 0.00075          # per stage
  paper_epilogue_us: 2.5972               # per wave
  paper_launch_us: 2.9646                 # per kernel
