kind: machine
version: 2
name: 'h200'
calibration:
  gpu: 'NVIDIA H200'
  driver: '580.178.04 CUDA 13.0'
  date: '2026-12-30'
  method: 'cupti, cold and warm L2, burst and sustained'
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
  memory_mib: 143771
rates:
  clock_mhz: 1862.9                       # SM clock in a light kernel
  clock_early_sag: 0.037065               # a cycle's relative growth as any kernel starts
  clock_early_us: 10.929                  # time constant with which that fades
  clock_sag_tensor: 0.064058              # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.020646                 # added to that if the operands are FP8
  clock_sag_smem: 0.036728                # the same for shared memory at its full rate, and again for L2
  clock_sag_dram: 0.031378                # the same for DRAM
  clock_sag_sfu: 0.013612                 # the same for the SFUs, with the ALU work around them
  clock_settle_us: 1.2495                 # time constant with which the clock follows the load
  overload_sag: 0.068478                  # the sag beyond which the regulator lowers the clock further
  overload_delay_us: 56.208               # until it reacts, and the time constant with which it then relents
  overload_peak: 1.692                    # what it adds at first, relative to the excess sag
  overload_settled: 0.51307               # what it adds for good
  sustained_mhz: 1886.7                   # SM clock in light calls that follow each other without rest
  power_tensor: 0.42851                   # under the power limit, a cycle's growth with every tensor core busy
  power_fp8: 0.034038                     # added to that if the operands are FP8
  power_smem: 0.10518                     # the same for shared memory at its full rate, and again for L2
  power_dram: 0.15607                     # the same for DRAM
  power_sfu: 0.15577                      # the same for the SFUs
  power_headroom: 0.19889                 # of the sum of those, what fits under the limit
  sustained_gap_us: 1.8503                # for which the GPU idles between such calls
  power_delay_us: 15998                   # after which the power limit holds within a single call too
  launch_us: 0.50262                      # an empty kernel
  cluster_launch_us: 0.13104              # added to that by a cluster
  cta_launch_ns: 0.96937                  # from one CTA's entry to the next one's
  prologue_cycles: 595.94                 # from a CTA's entry until its roles look for their first tile
  cluster_prologue_cycles: 91.18          # added to that for each doubling of the cluster
  relaunch_cycles: 311.98                 # from a CTA's exit to its successor's entry
  item_cycles: 206.9                      # a role's arithmetic to find its next tile, and again to find its part of a shared one
  cold_issue_cycles: 0.42204              # added to an ALU instruction or a store the first time that it runs
  cold_block_cycles: 41.551               # added to each piece of an epilogue, and each group of wgmma, the first time
  warm_fetch_share: 0.31604               # of the costs of a first time, what is left if the same call has just run
  tensor_flop_per_cycle: 4092.5           # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128.01            # operand reads by one SM's tensor cores
  mma_least_cycles: 15.959                # of one wgmma, however narrow
  mma_latency_cycles: 73.7                # from an MMA's last cycle until a wait sees it
  mma_slot_cycles: 86.208                 # a warpgroup's time to make its descriptors of a slot that it has just got
  mma_instruction_cycles: 4.8303          # its time to issue one wgmma, or to open and commit a group of them
  mma_queue_cycles: 140.18                # tensor work that a warpgroup may leave queued
  mma_queue_depth: 3.9772                 # wgmma that it may leave queued beside that
  mma_lockstep: 0.6685                    # how far warpgroups that keep wgmma in flight interleave them, and so end together
  tma_conflict_cycles_per_kb: 2.8139      # that TMA's writes take from the tensor cores' reads of shared memory
  staging_conflict_cycles_per_kb: 30.395  # the same for an epilogue's staging
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  lane_issue_cycles: 1.1224               # between one warp's instructions on registers
  dependent_cycles: 3.1832                # added to one that waits for the result of the one before
  half_rate_cost: 1.4185                  # of the ALUs' time for a half-rate instruction, relative to a full-rate one
  lane_conflict: 0.64673                  # relative growth of all their times while the tensor core runs at its full rate
  mma_conflict: 0.053691                  # of the lanes' time meanwhile, the share that the tensor core loses
  lane_jitter: 0.32903                    # by which one step's lane work may be longer or shorter than the mean
  grouped_item_cycles: 505.97             # added to finding a tile if its group must be searched for
  unequal_item_cycles: 1247.4             # added to finding a tile if its length must be worked out
  first_search_cycles: 1207.7             # added to a CTA's first search of either kind, which reads their sizes
  barrier_cycles: 54.869                  # one mbarrier wait that need not block
  arrive_cycles: 20.851                   # one arrival
  wake_cycles: 64.376                     # from a phase's end until a blocked warp runs on
  cluster_signal_cycles: 121.23           # for an arrival to reach another CTA
  sync_cycles: 84.558                     # a warpgroup barrier
  fence_cycles: 68.45                     # a proxy fence
  branch_cycles: 97.767                   # a branch on a warp's vote, or one that is seldom taken
  step_cycles: 23.901                     # a role's time to go round its main loop
  tma_issue_cycles: 64.948                # a warp's time to issue one box, to load or to store
  tma_box_cycles: 13.804                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 122.95         # loads by one SM
  sm_split_line_cost: 0.86708             # there, the relative extra for a row that straddles 128 B lines
  zero_fill_cost: 0.50102                 # the same for bytes beyond a row's end
  empty_row_cycles: 3.9709                # its time to fill a row that lies wholly beyond the edge
  gpc_load_bytes_per_cycle: 666.3         # loads by the SMs of one GPC
  gpc_knee_cycles: 299.21                 # queue at which that port's delay starts to grow
  l2_latency_cycles: 258.35               # a TMA load that hits, less its transfer
  latency_spread: 0.096884                # by which SMs near to L2 and far from it differ from the mean
  first_load_ns: 163.5                    # added to an SM's first loads, which find no tensor map or page table cached
  l2_bytes_per_cycle: 6515.8              # loads by all SMs
  l2_merge_saving: 0.56301                # on a box that the same GPC asks for in the same wave and step
  l2_first_merge_saving: 0.73654          # the same in the first wave, whose CTAs start together
  split_line_cost: 0.2798                 # at the GPC's port and in L2, the relative extra for TMA's rows that straddle lines
  split_sector_load_cost: 1.552           # the same for each byte fetched only because it shares a 32 B sector
  split_line_merge_loss: 0.65975          # the share of a merge's saving that straddling rows lose
  l2_usable_mb: 43.033                    # other data after which half of a tensor is gone
  l2_eviction_spread: 1.8714              # the relative range over which that loss sets in
  l2_shared_cost: 0.34929                 # extra room for a byte that SMs on both sides of L2 read
  l2_warm_mb: 46.949                      # a call's data of which half is gone when the next call comes for it
  l2_warm_spread: 0.42418                 # the relative range over which that loss sets in
  l2_dirty_mb: 33.079                     # output that L2 holds before it writes back as fast as it takes in
  dram_latency_ns: 368.26                 # added by a miss
  dram_knee_ns: 1092.2                    # queue at which DRAM's delay starts to grow
  dram_gb_per_s: 4391                     # streaming rate
  dram_write_cost: 0.35454                # relative extra for a byte written back
  dram_piece_bytes: 9.7879                # added to a write-back for each piece that threads wrote
  dram_fill_bytes: 26.396                 # read at once, and written back again, for each sector that a store writes only in part
  dram_split_line_cost: 0.11662           # relative extra for rows that straddle lines, read or written
  sm_store_bytes_per_cycle: 32.489        # stores by one SM, in whole sectors
  store_line_cycles: 2.6125               # the TMA unit's least time for each line that it stores to
  write_piece_cycles: 1.224               # the load unit's time for each contiguous piece that threads write
  direct_store_cost: 1.9779               # of their sectors at the GPC's port, relative to TMA's
  gpc_store_bytes_per_cycle: 259.21       # stores by the SMs of one GPC, in whole sectors
  l2_store_bytes_per_cycle: 3250.4        # stores by all SMs
  l2_piece_cycles: 0.0074465              # L2's time for each piece that threads write
  store_blocking_cycles: 722.21           # the longest that a load's request waits behind the GPC's stores
  store_latency_cycles: 113.09            # until a wait sees that a TMA store has left its slot
  load_unit_queue_cycles: 205.25          # of the load unit's cp.async or stores, what may wait without stalling the warps
  write_issue_cycles: 29.538              # a warp's time for one guarded store
  write_band_cycles: 84.874               # its time to set up a band of them
  read_piece_cycles: 3.6917               # the load unit's time for each contiguous piece that an epilogue reads
  thread_latency_cycles: 465.87           # a round of plain loads that hit in L2, or the wait until a store is visible
  copy_issue_cycles: 9.4681               # a warp's time to issue one cp.async, or one plain load of an operand
  narrow_copy_cycles: 6.411               # added to that if a lane moves under 16 B, in a loop that is not unrolled
  copy_step_cycles: 58.785                # a warp's time to set up its copies of one stage, or to guard a block at an edge
  copy_block_cycles: 96.402               # the same for one block
  edge_copy_cycles: 8.9503                # added to an instruction if any of its lanes may be predicated off
  gather_cycles: 30.63                    # added to an instruction by an address that comes through an index
  narrow_gather_cycles: 12.761            # the same if a lane moves under 16 B, whose loop hides some of it
  copy_crowding: 0.2353                   # relative growth of those times for each other warp that issues from the same scheduler
  spin_crowding: 0.11931                  # the same for each other warp there, which polls a barrier while it waits
  copy_port_cycles: 5.9061                # the load unit's least time for one cp.async
  copy_conflict_cycles_per_kb: 8.2793     # that its writes take from the tensor cores' reads of shared memory
  copy_stall_cycles_per_kb: 1.2416        # that they take from the tensor cores even if shared memory has time to spare
  sm_copy_bytes_per_cycle: 59.78          # cp.async loads by one SM
  split_line_copy_cost: 0.64928           # there and in L2, the relative extra for a row that straddles lines
  copy_window_bytes: 32242                # that one SM's cp.async or reads of sums keep in flight
  copy_latency_cycles: 232.37             # a cp.async that hits in L2, less its transfer, or a read of a bias, scales or indices
  copy_wait_cycles: 31.06                 # added to that if the warp waits for it
  edge_load_cycles: 4.6757                # added again if it has rows to copy, and for the branch of each plain load there
  plain_round_cycles: 347.95              # a round of plain loads of an operand
  plain_miss_cost: 0.72141                # DRAM latencies that a round waits for if it misses
  peer_bytes_per_cycle: 17.988            # stores by one SM into others' shared memory
  peer_latency_cycles: 399.26             # until they have landed
  tally_check_cycles: 788.92              # a read of a tile's counter
  tally_cycles: 1149.6                    # an arrival at it, once the CTA's stores have left
  tally_queue_share: 1.8741               # of the loads' queue, what either waits behind
  tally_write_back_cycles: 546.81         # added to an arrival once L2 is full of dirty lines
  partial_write_bytes_per_cycle: 20.75    # one SM's writing of its sums
  partial_write_cost: 1.1509              # of those bytes at the GPC's port, relative to TMA's
  partial_bytes_per_cycle: 65.626         # its reading of other parts' sums
  partial_latency_cycles: 301.16          # a round of those reads
  partial_loss: 3.3689                    # how much sooner than operands those sums leave L2
  closed_turn_sharing: 0.6862             # only analytic and ode read those that begin so; of the reductions of warpgroups that take turns, what they cannot overlap
  closed_lead_share: 0.058875             # of a stagger's steps, what hides an epilogue
  closed_staging_share: 0.456             # of staging's time at shared memory, what other MMAs lose
  closed_tenant_share: 1.2663             # of another tenant's work, what one CTA waits for
  closed_merge_scale: 1.2008              # scales the share of repeated L2 requests that merge after the first wave
  closed_l2_share: 0.95529                # scales the time at L2 and the busiest GPC's port
  closed_store_share: 0.71829             # scales the stores' time at that port
  closed_l2_knee: 0.15075                 # of a latency, what adds in quadrature to the time at L2
  closed_dram_knee: 0.64066               # the same for DRAM
  closed_miss_reach: 0.76637              # steps that wait for DRAM, for each whose operand misses
  closed_write_back_share: 0.39193        # of the write-backs, what falls within the main loop
  closed_dirty_share: 0.44887             # scales the output that L2 holds at the end
  closed_corner: 0.010066                 # added to a wave if a CTA's path and the shared units take equally long
  closed_contention: 0.68095              # of the shared units' time, what a CTA meets once reductions have put the CTAs out of step
  closed_straggler_contention: 1.3238     # the same for the CTA that has fallen behind
  closed_straggler_handing: 0.29511       # of a hand-over of its sums, what that CTA pays
  closed_loss_share: 0.30322              # of the traffic meanwhile, what pushes sums out of L2
  closed_sums_scale: 0.63601              # scales the time to read and add sums
  closed_imbalance: 0.24227               # scales the wait for the CTA that happens to get the longest tiles
  closed_lane_exposure: 1.5945            # scales the other warpgroups' MMAs that run beside one's lane work
  closed_lane_corner: 0.11615             # added to a step if its path, its lanes and its MMAs take equally long
  paper_load_elements_per_us: 65687       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.023178         # per operand and stage
  paper_math_volume_per_us: 3.0454e+06    # multiply-adds
  paper_math_latency_us: 0.0012075        # per stage
  paper_epilogue_us: 2.8773               # per wave
  paper_launch_us: 0.55665                # per kernel
microbenchmarks:  # as measured; the fit starts from these
  barrier_pair_cycles: 66.584
  cluster_hand_off_cycles: 218.94
  cluster_launch_us: 0.672
  copy_issue_cycles: 25.877
  copy_round_trip_cycles: 467.65
  dram_gb_per_s: 4579.5
  dram_store_gb_per_s: 3667.9
  fence_and_sync_cycles: 72.299
  hand_off_cycles: 218.07
  idle_mhz: 1976
  l2_bytes_per_cycle: 4869
  l2_split_line_bytes_per_cycle: 3996.9
  l2_store_bytes_per_cycle: 2341.2
  l2_usable_mb: 57.554
  launch_us: 0.608
  load_025_for_016k_cycles_mhz: 1707
  load_025_for_064k_cycles_mhz: 1717.3
  load_025_for_160k_cycles_mhz: 1724.7
  load_025_for_640k_cycles_mhz: 1729.8
  load_050_for_016k_cycles_mhz: 1736.3
  load_050_for_064k_cycles_mhz: 1773.5
  load_050_for_160k_cycles_mhz: 1781.6
  load_050_for_640k_cycles_mhz: 1794.9
  load_100_for_016k_cycles_mhz: 1669.8
  load_100_for_064k_cycles_mhz: 1724
  load_100_for_160k_cycles_mhz: 1702.3
  load_100_for_640k_cycles_mhz: 1749.6
  merged_bytes_per_cycle: 11023
  multicast_bytes_per_cycle: 8085.9
  peer_bytes_per_cycle: 20.004
  prologue_cycles: 407
  sfu_beside_mma_cycles: 13.789
  sfu_cycles: 8.5062
  sm_copy_bytes_per_cycle: 110.51
  sm_load_bytes_per_cycle: 105.48
  sm_split_line_load_bytes_per_cycle: 48.439
  sm_store_bytes_per_cycle: 31.887
  store_round_trip_cycles: 105.72
  sustained_mhz: 1609.2
  tally_cycles: 951.21
  thread_latency_cycles: 323.9
  thread_read_bytes_per_cycle: 77.374
  thread_write_bytes_per_cycle: 32.256
  tma_issue_cycles: 109.65
  tma_miss_ns: 343
  tma_round_trip_cycles: 671.91
  wgmma_008_cycles: 18.172
  wgmma_008_tail_cycles: 128.14
  wgmma_016_cycles: 20.173
  wgmma_016_tail_cycles: 130.09
  wgmma_032_cycles: 24.173
  wgmma_032_tail_cycles: 135.13
  wgmma_048_cycles: 28.178
  wgmma_048_tail_cycles: 138.12
  wgmma_064_cycles: 32.191
  wgmma_064_tail_cycles: 143.08
  wgmma_096_cycles: 48.202
  wgmma_096_tail_cycles: 143.1
  wgmma_128_cycles: 64.224
  wgmma_128_tail_cycles: 143.07
  wgmma_192_cycles: 96.25
  wgmma_192_tail_cycles: 143.09
  wgmma_256_cycles: 128.29
  wgmma_256_tail_cycles: 143.07
residuals:  # 5% and 95% quantiles of measured over predicted time, on rows kept out of the fit
  analytic:
    tma: {low: 0.95465, high: 1.1273, count: 102}
    irregular: {low: 0.77878, high: 1.1755, count: 43}
    copies: {low: 0.72756, high: 1.236, count: 127}
    softmax: {low: 0.82186, high: 1.2423, count: 20}
    pooled: {low: 0.78289, high: 1.1898, count: 298}
  ode:
    tma: {low: 0.95707, high: 1.1215, count: 102}
    irregular: {low: 0.76126, high: 1.1874, count: 43}
    copies: {low: 0.64794, high: 1.2331, count: 127}
    softmax: {low: 0.82551, high: 1.279, count: 20}
    pooled: {low: 0.75817, high: 1.1894, count: 298}
  paper:
    tma: {low: 0.52314, high: 1.6507, count: 102}
    irregular: {low: 0.52124, high: 2.3014, count: 43}
    copies: {low: 0.60773, high: 4.296, count: 127}
    softmax: {low: 0.74777, high: 2.447, count: 20}
    pooled: {low: 0.5549, high: 3.1611, count: 298}
  sim:
    tma: {low: 0.94369, high: 1.0976, count: 102}
    irregular: {low: 0.81728, high: 1.2181, count: 43}
    copies: {low: 0.78686, high: 1.2481, count: 127}
    softmax: {low: 0.87035, high: 1.1895, count: 20}
    pooled: {low: 0.81966, high: 1.1793, count: 298}
calibrated_over:
  attention:
    time_us: [11.264, 5344.281]
    sizes:
      head_dim: [64, 256]
      heads: [20, 24]
      seq: [1, 2560]
    labels:
      accumulation: ['fast', 'promoted']
      causal: ['no', 'yes']
      causal_align: ['bottom_right']
      dtype: ['bf16', 'e4m3']
      dtype_o: ['bf16']
      l2: ['cold']
      layout: ['bhsd']
      lengths: ['fixed', 'padded']
      lse: ['no']
      order: ['longest_first', 'paired', 'rows']
      overlap: ['no', 'yes']
      persistent: ['no', 'yes']
      q_operand: ['registers', 'shared']
      reduction: ['none', 'stream_k', 'workspace']
      regime: ['burst', 'sustained']
      schedule: ['cooperative', 'pingpong']
  gemm:
    time_us: [2.336, 7883.321]
    sizes:
      k: [3, 12288]
      m: [3, 20480]
      n: [6, 15360]
    labels:
      accumulation: ['fast', 'promoted']
      activation: ['gelu', 'gelu_tanh', 'none', 'relu', 'silu', 'swiglu']
      alpha: ['no', 'yes']
      beta: ['no', 'yes']
      bias: ['no', 'yes']
      dtype_a: ['bf16', 'e4m3', 'fp16']
      dtype_b: ['bf16', 'e4m3', 'fp16', 'int2', 'int4']
      dtype_d: ['bf16', 'fp32']
      gather: ['no', 'yes']
      grouped: ['no', 'yes']
      l2: ['cold', 'warm']
      layout_a: ['km', 'mk']
      layout_b: ['kn', 'nk']
      loader: ['cp_async', 'cp_async_wait', 'tma']
      persistent: ['no', 'yes']
      raster: ['m', 'n']
      reduction: ['cluster', 'none', 'stream_k', 'workspace']
      regime: ['burst', 'sustained']
      scale_a: ['none', 'row', 'tensor']
      scale_b: ['none', 'row', 'tensor']
      schedule: ['cooperative', 'pingpong']
      store: ['direct', 'tma']
      swap: ['no', 'yes']
      tma_operand: ['a', 'b', 'none']
      zero_points: ['no']
