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
  power_limit_watts: 700
rates:
  clock_mhz: 1901                         # SM clock in a light kernel
  clock_early_sag: 0.039128               # a cycle's relative growth as any kernel starts
  clock_early_us: 10.851                  # time constant with which that fades
  clock_sag_tensor: 0.055491              # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.021308                 # added to that if the operands are FP8
  clock_sag_smem: 0.047912                # the same for shared memory at its full rate
  clock_sag_dram: 0.043643                # the same for DRAM
  clock_sag_sfu: 0.012838                 # the same for the SFUs, with the ALU work of a softmax around them
  clock_settle_us: 1.1918                 # time constant with which the clock follows the load
  overload_sag: 0.076257                  # the sag beyond which the regulator lowers the clock further
  overload_delay_us: 56.738               # until it reacts
  overload_peak: 1.7111                   # what it then adds, relative to the excess sag, for a while
  overload_settled: 0.47092               # what it adds for good
  sustained_mhz: 1882.5                   # SM clock in light calls that follow each other without rest
  power_tensor: 0.42322                   # under the power limit, a cycle's growth with every tensor core busy
  power_fp8: 0.034417                     # added to that if the operands are FP8
  power_smem: 0.1018                      # the same for shared memory at its full rate
  power_dram: 0.15242                     # the same for DRAM
  power_sfu: 0.15082                      # the same for the SFUs
  power_headroom: 0.21135                 # of the sum of those, what fits under the limit
  sustained_gap_us: 1.8495                # for which the GPU idles between such calls
  power_delay_us: 16000                   # after which the power limit holds within a single call too
  launch_us: 0.70295                      # an empty kernel
  cluster_launch_us: 0.12819              # added to that by a cluster
  cta_launch_ns: 1.1649                   # from one CTA's entry to the next one's
  prologue_cycles: 390.33                 # from a CTA's entry to the start of its roles
  cluster_prologue_cycles: 90.783         # added to that for each doubling of the cluster
  item_cycles: 183.82                     # a role's arithmetic to find its next tile
  cold_issue_cycles: 0.41606              # added to an ALU instruction or a store the first time that it runs
  cold_block_cycles: 41.967               # added to each piece of an epilogue the first time
  warm_fetch_share: 0.3164                # of the costs of a first time, what is left if the same call has just run
  tensor_flop_per_cycle: 4092.5           # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128.01            # operand reads by one SM's tensor cores
  mma_least_cycles: 16.001                # of one wgmma, however narrow
  mma_latency_cycles: 79.319              # from an MMA's last cycle until a wait sees it
  mma_slot_cycles: 100.15                 # a warpgroup's time to make its descriptors of a slot that it has just got
  mma_instruction_cycles: 2               # its time to issue one wgmma, or to open and commit a group of them
  mma_queue_cycles: 140.44                # tensor work that a warpgroup may leave queued
  mma_queue_depth: 3.0727                 # wgmma that it may leave queued beside that
  mma_lockstep: 0.63226                   # how far warpgroups that share a slot interleave their wgmma, and so end together
  tma_conflict_cycles_per_kb: 2.4251      # that TMA's writes take from the tensor cores' reads of shared memory
  staging_conflict_cycles_per_kb: 31.097  # the same for an epilogue's staging
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  lane_issue_cycles: 1                    # between one warp's instructions on registers
  dependent_cycles: 3.0599                # added to one that waits for the result of the one before
  half_rate_cost: 1.4999                  # of the ALUs' time for a half-rate instruction, relative to a full-rate one
  lane_conflict: 0.9857                   # relative growth of all their times while the tensor core runs at its full rate
  mma_conflict: 0.05362                   # of the lanes' time meanwhile, the share that the tensor core loses
  lane_jitter: 0.34249                    # by which one step's lane work may be longer or shorter than the mean
  grouped_item_cycles: 500.76             # added to finding a tile if its group must be searched for
  unequal_item_cycles: 932.3              # added to finding a tile if its length must be worked out
  unequal_first_item_cycles: 1961.8       # added to that in a new CTA
  barrier_cycles: 57.641                  # one mbarrier wait that need not block
  wake_cycles: 68.99                      # from a phase's end until a blocked warp runs on
  cluster_signal_cycles: 128.39           # for an arrival to reach another CTA
  sync_cycles: 87.274                     # a warpgroup barrier
  fence_cycles: 74.998                    # a proxy fence
  dma_step_cycles: 35.86                  # a lone warp's time to go round its main loop
  math_step_cycles: 20.225                # a warpgroup's
  tma_issue_cycles: 67.993                # a warp's time to issue one box
  tma_box_cycles: 12.382                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 121.13         # loads by one SM
  empty_row_cycles: 3.9819                # its time to fill a row that lies wholly beyond the edge
  gpc_load_bytes_per_cycle: 726.36        # loads by the SMs of one GPC
  l2_latency_cycles: 293.5                # a TMA load that hits, less its transfer
  latency_spread: 0.090402                # by which SMs near to L2 and far from it differ from the mean
  first_load_ns: 202.59                   # added to an SM's first loads, which find no tensor map or page table cached
  l2_bytes_per_cycle: 5085                # loads by all SMs
  l2_merge_saving: 0.5386                 # on a box that is already on its way to the same GPC
  l2_first_merge_saving: 0.68642          # the same in the first wave, whose CTAs start together
  miss_merge_saving: 0.1592               # of what those leave, the share saved too while the box is on its way from DRAM
  multicast_cost: 1.1589                  # of a multicast byte at the GPC's port, relative to a plain one
  split_line_load_cost: 0.2944            # there and in L2, the relative extra for a row that straddles lines
  split_sector_load_cost: 1.5264          # the same for each byte fetched only because it shares a 32 B sector
  split_line_merge_loss: 0.70494          # the share of a merge's saving that straddling rows lose
  crowded_line_cycles: 0.27345            # a request that is not merged, where all are for the same 4 kB
  crowd_miss_saving: 0.45                 # the share of that saved while the box is on its way from DRAM
  l2_usable_mb: 49.08                     # other data after which half of a tensor is gone
  l2_eviction_spread: 2.0073              # the relative range over which that loss sets in
  l2_shared_cost: 0.38462                 # extra room for a byte that SMs on both sides of L2 read
  l2_warm_mb: 47.019                      # a call's data of which half is gone when the next call comes for it
  l2_warm_spread: 0.43263                 # the relative range over which that loss sets in
  l2_dirty_mb: 28.779                     # output that L2 holds before it writes back as fast as it takes in
  dram_latency_ns: 332.8                  # added by a miss
  dram_knee_ns: 942.4                     # queue at which DRAM's delay starts to grow
  dram_gb_per_s: 4424.6                   # streaming rate
  dram_fairness: 0.77524                  # how nearly a saturated DRAM holds each GPC to an equal share
  dram_write_cost: 0.35731                # relative extra for a byte written back
  dram_split_sector_bytes: 107.64         # added to a write-back for each sector that two tiles share
  dram_piece_bytes: 9.9985                # the same for each piece that threads wrote
  dram_fill_bytes: 28.225                 # read at once for each sector that a store writes only in part
  dram_partial_line_cost: 0.22986         # the same for each byte that a stored row leaves unwritten in its lines
  dram_split_line_cost: 0.11668           # relative extra for reading rows that straddle lines, in runs of 256 B
  sm_store_bytes_per_cycle: 32.678        # stores by one SM, in whole sectors
  store_line_cycles: 2.6668               # its least time for each line that it touches
  write_piece_cycles: 1.1753              # the load unit's time for each contiguous piece that threads write
  direct_store_cost: 1.9149               # of their sectors at the GPC's port, relative to TMA's
  gpc_store_bytes_per_cycle: 277.69       # stores by the SMs of one GPC, in whole sectors
  l2_store_bytes_per_cycle: 2409.5        # stores by all SMs
  split_line_store_cost: 0.21639          # at the GPC's port, lines' worth added by each line that is written in part
  l2_piece_cycles: 0.0076397              # L2's time for each piece that threads write
  store_load_conflict: 0.091755           # of the GPC's time for stores, the share that delays its loads' requests
  store_blocking_cycles: 677.21           # the longest that a load's request waits behind them
  store_latency_cycles: 111.21            # until a wait sees that a TMA store has left its slot
  store_queue_cycles: 161.57              # of threads' stores that may wait in the SM without stalling them
  write_issue_cycles: 30.484              # a warp's time for one guarded store
  read_piece_cycles: 4.018                # the load unit's time for each contiguous piece that an epilogue reads
  thread_latency_cycles: 381.38           # a round of plain loads that hit in L2
  copy_issue_cycles: 9.4707               # a warp's time to issue one cp.async
  narrow_copy_cycles: 6.2707              # added to that if a lane moves under 16 B, in a loop that is not unrolled
  copy_step_cycles: 50.967                # a warp's time to set up its copies of one stage
  copy_block_cycles: 92.622               # the same for one block
  edge_copy_cycles: 8.6957                # added to an instruction if any of its lanes may be predicated off
  real_edge_copy_cycles: 4.1176           # added again if it has rows to copy
  gather_cycles: 30.824                   # added to an instruction by an address that comes through an index
  narrow_gather_cycles: 12.272            # the same if a lane moves under 16 B, whose loop hides some of it
  copy_crowding: 0.23743                  # relative growth of those times for each other warp that issues from the same scheduler
  spin_crowding: 0.11892                  # the same for each other warp there, which polls a barrier while it waits
  copy_port_cycles: 5.9232                # the load unit's least time for one cp.async
  copy_queue_cycles: 403.83               # of the load unit's work that may wait without stalling the warps
  copy_conflict_cycles_per_kb: 7.7208     # that its writes take from the tensor cores' reads of shared memory
  copy_stall_cycles_per_kb: 1.2386        # that they take from the tensor cores even if shared memory has time to spare
  sm_copy_bytes_per_cycle: 63.745         # cp.async loads by one SM
  split_line_copy_cost: 0.63899           # there, the relative extra for a row that straddles lines
  copy_window_bytes: 33589                # that one SM's cp.async keep in flight
  copy_latency_cycles: 253.65             # a cp.async that hits in L2, less its transfer
  plain_miss_cost: 0.7072                 # DRAM latencies that a round waits for if it misses
  peer_bytes_per_cycle: 18.758            # stores by one SM into others' shared memory
  tally_check_cycles: 691.42              # a read of a tile's counter
  tally_cycles: 948.01                    # an arrival at it, once the CTA's stores have left
  tally_landing_share: 0.38718            # of the time until the SM's loads have landed, what an arrival waits
  tally_write_back_cycles: 537.83         # added to an arrival once L2 is full of dirty lines
  partial_write_bytes_per_cycle: 18.235   # one SM's writing of its sums
  partial_loss: 2.7456                    # how much sooner than operands those sums leave L2
  closed_turn_sharing: 0.68842            # of their reductions, what they cannot overlap
  closed_tally_cycles: 163.02             # that an arrival at a counter waits behind other traffic
  closed_lead_share: 0.12695              # of a stagger's steps, what hides an epilogue
  closed_staging_share: 0.34235           # of staging's time at shared memory, what other MMAs lose
  closed_refill_share: 0.81729            # of the ring, what refills during an epilogue
  closed_transfer_share: 0.6777           # of a slot's transfer, what lengthens its round trip
  closed_tenant_share: 1.1517             # of another tenant's work, what one CTA waits for
  closed_first_meeting: 0.94721           # of the repeated requests in the first wave, the share that merge, relative to the simulator's
  closed_meeting: 1.2483                  # the same in later waves
  closed_l2_share: 0.85531                # scales the time at L2 and the busiest GPC's port
  closed_store_share: 0.75728             # scales the stores' time at that port
  closed_l2_knee: 0.38886                 # of a latency, what adds in quadrature to the time at L2
  closed_dram_knee: 0.60207               # the same for DRAM
  closed_tail_share: 0.29943              # scales the time for which the fullest GPCs read on alone
  closed_miss_reach: 0.81875              # steps that wait for DRAM, for each whose operand misses
  closed_write_back_share: 0.43777        # of the write-backs, what falls within the main loop
  closed_dirty_share: 0.72722             # scales the output that L2 holds at the end
  closed_corner: 0.044889                 # added to a wave if a CTA's path and the shared units take equally long
  closed_contention: 0.77589              # of the shared units' time, what a CTA meets once reductions have put the CTAs out of step
  closed_straggler_contention: 1.3835     # the same for the CTA that has fallen behind
  closed_straggler_handing: 0.25223       # of a hand-over of its sums, what that CTA pays
  closed_lag_share: 0.73031               # of the waves, by how many it lags
  closed_loss_share: 0.43486              # of the traffic meanwhile, what pushes sums out of L2
  closed_round_share: 0.72353             # scales the latencies of reading sums
  closed_imbalance: 0.28949               # scales the wait for the CTA that happens to get the longest tiles
  closed_lane_exposure: 1.6075            # scales the other warpgroups' MMAs that run beside one's lane work
  closed_lane_corner: 0.157               # added to a step if its path, its lanes and its MMAs take equally long
  ode_fill_lags: 1.3                      # of a round trip's three lags, by how many the ODE's first stage would be late
  paper_load_elements_per_us: 65390       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.022881         # per operand and stage
  paper_math_volume_per_us: 3.0378e+06    # multiply-adds
  paper_math_latency_us: 0.00020559       # per stage
  paper_epilogue_us: 2.8755               # per wave
  paper_launch_us: 0.55602                # per kernel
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
    tma: {low: 0.95109, high: 1.1158, count: 102}
    irregular: {low: 0.77414, high: 1.1725, count: 43}
    copies: {low: 0.73922, high: 1.2339, count: 127}
    softmax: {low: 0.77986, high: 1.2529, count: 24}
    pooled: {low: 0.78486, high: 1.1924, count: 298}
  ode:
    tma: {low: 0.95286, high: 1.1035, count: 102}
    irregular: {low: 0.72807, high: 1.1918, count: 43}
    copies: {low: 0.63754, high: 1.2519, count: 127}
    softmax: {low: 0.79147, high: 1.2833, count: 24}
    pooled: {low: 0.76143, high: 1.1847, count: 298}
  paper:
    tma: {low: 0.52287, high: 1.6506, count: 102}
    irregular: {low: 0.52162, high: 2.3028, count: 43}
    copies: {low: 0.60784, high: 4.2988, count: 127}
    softmax: {low: 0.74638, high: 2.6842, count: 24}
    pooled: {low: 0.55498, high: 3.1626, count: 298}
  sim:
    tma: {low: 0.94769, high: 1.0891, count: 102}
    irregular: {low: 0.87034, high: 1.2738, count: 43}
    copies: {low: 0.84047, high: 1.2781, count: 127}
    softmax: {low: 0.74501, high: 1.1319, count: 24}
    pooled: {low: 0.84682, high: 1.1888, count: 298}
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
