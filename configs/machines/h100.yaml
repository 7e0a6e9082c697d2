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
  clock_mhz: 1881                         # SM clock in a light kernel
  clock_sag_tensor: 0.11555               # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.016495                 # added to the first if the operands are FP8
  clock_sag_smem: 0.041566                # the same for shared memory at its full rate
  clock_sag_l2: 0.024901                  # the same for L2
  clock_sag_dram: 0.0092626               # the same for DRAM
  clock_settle_us: 14.608                 # time constant with which the clock follows the load
  launch_us: 1.2519                       # launch, prologue and exit
  cluster_launch_us: 0.23113              # added to that by a cluster
  relaunch_cycles: 188.97                 # from a CTA's exit to the end of its successor's prologue
  item_cycles: 609.2                      # a role's arithmetic to find its next tile
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 32                    # of one wgmma, however narrow
  mma_latency_cycles: 27.709              # from an MMA's last cycle until a wait sees it
  mma_queue_cycles: 697.96                # tensor work that a warpgroup may leave queued
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  warp_issue_cycles: 3.0463               # between one warp's ALU instructions
  stream_issue_cycles: 2.4226             # the same if they do not wait for each other
  cold_issue_cycles: 0.57085              # added to either the first time, while the code is fetched
  barrier_cycles: 72.975                  # one mbarrier wait or arrival
  cluster_signal_cycles: 497.88           # for an arrival to reach another CTA
  sync_cycles: 54.701                     # a warpgroup barrier or a proxy fence
  tma_issue_cycles: 35.751                # a warp's time to issue one box
  tma_box_cycles: 16.998                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 75.203         # TMA loads by one SM
  sm_store_bytes_per_cycle: 14.327        # TMA stores by one SM
  store_latency_cycles: 138.54            # until a wait sees that a TMA store has left its slot
  copy_issue_cycles: 21.899               # a warp's time to issue one cp.async
  copy_step_cycles: 77.461                # a warp's time to set up its copies of one stage
  copy_block_cycles: 208.33               # a warp's time to set up its copies of one block
  edge_copy_cycles: 11.7                  # added to that if any of its lanes may be predicated off
  gather_cycles: 15.117                   # added to that by an address that comes through an index
  copy_port_cycles: 6.0558                # the load unit's least time for one cp.async
  copy_conflict_cycles_per_kb: 3.7724     # that cp.async's writes to shared memory take from the tensor core
  sm_copy_bytes_per_cycle: 78.383         # cp.async loads by one SM
  copy_window_bytes: 33473                # that one SM's cp.async keep in flight
  copy_latency_cycles: 85.457             # a cp.async that hits in L2, less its transfer
  copy_wait_cycles: 126.19                # added to that if the warp waits for it
  thread_latency_cycles: 425.84           # a round of plain loads that hit in L2
  plain_load_cycles: 9.0736               # a warp's time to issue and pack one plain load of an operand
  edge_load_cycles: 5.3184                # added to that at an edge, where each load has a branch
  plain_miss_cost: 0.85308                # DRAM latencies that a round of plain loads waits for if it misses
  read_piece_cycles: 4.6018               # the load unit's time for each contiguous piece that an epilogue reads
  write_piece_cycles: 3.0152              # the same for a piece that it writes
  l2_piece_cycles: 0.025523               # L2's time for such a written piece
  peer_bytes_per_cycle: 14.087            # stores by one SM into others' shared memory
  tally_cycles: 1664.4                    # a round trip to a tile's counter
  partial_bytes_per_cycle: 68.493         # one SM's reading of other parts' sums
  partial_latency_cycles: 149.03          # a round of those reads
  partial_loss: 2.0872                    # the share of them that DRAM serves once the workspace outgrows L2
  partial_write_bytes_per_cycle: 54.709   # its writing of its own
  l2_latency_cycles: 133.61               # a TMA load that hits, less its transfer
  l2_bytes_per_cycle: 4003.8              # loads by all SMs
  l2_merge_saving: 0.69407                # on a box that the same GPC has just asked for
  l2_first_merge_saving: 0.6421           # the same in the first wave, whose CTAs start together
  l2_copy_merge_saving: 0.49932           # the same for cp.async, in any wave
  l2_store_bytes_per_cycle: 2249.9        # stores by all SMs
  l2_usable_mb: 17.241                    # traffic after which a line is gone
  l2_dirty_mb: 35.95                      # output that L2 holds before it writes back
  split_line_load_cost: 0.60408           # relative extra for a row that straddles 128 B lines
  split_line_copy_cost: 0.77656           # the same in the SM's load unit, for cp.async
  split_line_store_cost: 0.10435          # the same for a stored row
  split_sector_store_cost: 0.37613        # added in L2 if it also splits 32 B sectors
  dram_latency_ns: 244.5                  # added by a miss
  dram_gb_per_s: 2994.8                   # streaming rate
  dram_write_cost: 0.24676                # relative extra for a byte written back
  paper_load_elements_per_us: 53031       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.017468         # per operand and stage
  paper_math_volume_per_us: 3.2954e+06    # multiply-adds
  paper_math_latency_us: 0.0005           # per stage
  paper_epilogue_us: 2.5349               # per wave
  paper_launch_us: 3.6297                 # per kernel
