kind: machine
version: 2
name: 'h100'
calibration:
  gpu: 'NVIDIA H100 80GB HBM3'
  driver: '580.178.04 CUDA 13.0'
  date: '2026-12-25'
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
  memory_mib: 81559
  power_limit_watts: 700
rates:
  clock_mhz: 1923.7                       # SM clock in a light kernel
  clock_early_sag: 0.041776               # a cycle's relative growth as any kernel starts
  clock_early_us: 11.502                  # time constant with which that fades
  clock_sag_tensor: 0.071572              # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.020551                 # added to that if the operands are FP8
  clock_sag_smem: 0.042857                # the same for shared memory, or L2, at its full rate
  clock_sag_dram: 0.031886                # the same for DRAM
  clock_sag_sfu: 0.01276                  # the same for the SFUs, with the ALU work around them
  clock_settle_us: 1.2859                 # time constant with which the clock follows the load
  overload_sag: 0.081116                  # the sag beyond which the regulator lowers the clock further
  overload_delay_us: 53.454               # until it reacts, and the time constant with which it then settles
  overload_peak: 1.7272                   # what it adds at first, relative to the excess sag
  overload_settled: 0.485                 # what it adds for good
  sustained_mhz: 1967                     # SM clock in light calls that follow each other without rest
  power_tensor: 0.45492                   # under the power limit, a cycle's growth with every tensor core busy
  power_fp8: 0.03381                      # added to that if the operands are FP8
  power_smem: 0.096368                    # the same for shared memory, or L2, at its full rate
  power_dram: 0.18301                     # the same for DRAM
  power_sfu: 0.15949                      # the same for the SFUs
  power_headroom: 0.22263                 # of the sum of those, what fits under the limit
  sustained_gap_us: 1.6508                # for which the GPU idles between such calls
  power_delay_us: 16000                   # after which the power limit holds within a single call too
  launch_us: 0.8607                       # an empty kernel
  cluster_launch_us: 0.13632              # added to that by a cluster
  cta_launch_ns: 0.82401                  # from one CTA's entry to the next one's
  prologue_cycles: 385.48                 # from a CTA's entry to the start of its roles, and from its exit to its successor's entry
  cluster_prologue_cycles: 91.145         # added to that, and to a relaunch, for each doubling of the cluster
  item_cycles: 177.95                     # a role's arithmetic to find its next tile; paid again in a new CTA, for cold code, and for a part of a shared tile
  cold_issue_cycles: 0.42755              # added to an ALU instruction or a store the first time that it runs
  cold_block_cycles: 42.63                # added to each piece of an epilogue, and each group of wgmma, the first time
  warm_fetch_share: 0.31402               # of the costs of a first time, what is left if the same call has just run
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 16                    # of one wgmma, however narrow
  mma_latency_cycles: 80.641              # from an MMA's last cycle until a wait sees it
  mma_slot_cycles: 100.54                 # a warpgroup's time to make its descriptors of a slot that it has just got
  mma_instruction_cycles: 2               # its time to issue one wgmma, or to open and commit a group of them
  mma_queue_cycles: 137.05                # tensor work that a warpgroup may leave queued
  mma_queue_depth: 3.0117                 # wgmma that it may leave queued beside that
  mma_lockstep: 0.6312                    # how far warpgroups that keep wgmma in flight interleave them, and so end together
  tma_conflict_cycles_per_kb: 2.2696      # that TMA's writes take from the tensor cores' reads of shared memory
  staging_conflict_cycles_per_kb: 32.027  # the same for an epilogue's staging
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  lane_issue_cycles: 1                    # between one warp's instructions on registers
  dependent_cycles: 3.1338                # added to one that waits for the result of the one before
  half_rate_cost: 1.4999                  # of the ALUs' time for a half-rate instruction, relative to a full-rate one
  lane_conflict: 0.94642                  # relative growth of all their times while the tensor core runs at its full rate
  mma_conflict: 0.05357                   # of the lanes' time meanwhile, the share that the tensor core loses
  lane_jitter: 0.34654                    # by which one step's lane work may be longer or shorter than the mean
  grouped_item_cycles: 500.87             # added to finding a tile if its group must be searched for
  unequal_item_cycles: 938.71             # added to finding a tile if its length must be worked out
  unequal_first_item_cycles: 1904.5       # added in a new CTA that must read the lengths, or the groups' ends
  barrier_cycles: 55.733                  # one mbarrier wait that need not block, or an arrival from every lane
  wake_cycles: 73.8                       # from a phase's end until a blocked warp runs on
  cluster_signal_cycles: 132.41           # for an arrival to reach another CTA
  sync_cycles: 88.683                     # a warpgroup barrier, or a branch on a warp's vote
  fence_cycles: 75.927                    # a proxy fence
  dma_step_cycles: 33.833                 # a lone warp's time to go round its main loop, or to see that its copies have landed
  math_step_cycles: 20.346                # a warpgroup's time to go round its main loop, and any warp's for one arrival
  tma_issue_cycles: 64.602                # a warp's time to issue one box, to load or to store
  tma_box_cycles: 11.7                    # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 140            # loads by one SM
  empty_row_cycles: 3.9851                # its time to fill a row that lies wholly beyond the edge
  gpc_load_bytes_per_cycle: 604.97        # loads by the SMs of one GPC
  l2_latency_cycles: 326.16               # a TMA load that hits, less its transfer; requests merge within that time
  latency_spread: 0.090274                # by which SMs near to L2 and far from it differ from the mean
  first_load_ns: 166.39                   # added to an SM's first loads, which find no page table cached
  l2_bytes_per_cycle: 4671.7              # loads by all SMs
  l2_merge_saving: 0.58086                # on a box that is already on its way to the same GPC
  l2_first_merge_saving: 0.72973          # the same for TMA in the first wave, whose CTAs start together
  miss_merge_saving: 0.15977              # of what those leave, the share saved too while the box is on its way from DRAM
  multicast_cost: 1.0421                  # of a multicast byte at the GPC's port, relative to a plain one
  split_line_load_cost: 0.18064           # there and in L2, the relative extra for a row of TMA's that straddles 128 B lines
  split_sector_load_cost: 1.25            # there, the extra for a byte that is fetched only because it shares a 32 B sector
  split_line_merge_loss: 0.67             # the share of a merge's saving that straddling rows lose
  crowded_line_cycles: 0.27               # a request that is not merged, where all are for the same 4 kB
  crowd_miss_saving: 0.45                 # the share of that saved while the box is on its way from DRAM
  l2_usable_mb: 36.167                    # other data after which half of a tensor is gone
  l2_eviction_spread: 2.0509              # the relative range over which that loss sets in
  l2_shared_cost: 0.36106                 # extra room for a byte that SMs on both sides of L2 read
  l2_warm_mb: 44.796                      # a call's data of which half is gone when the next call comes for it
  l2_warm_spread: 0.42571                 # the relative range over which that loss sets in
  l2_dirty_mb: 22.5                       # output that L2 holds before it writes back as fast as it takes in
  dram_latency_ns: 294.76                 # added by a miss
  dram_knee_ns: 905.54                    # queue at which DRAM's delay starts to grow
  dram_gb_per_s: 3044.4                   # streaming rate
  dram_fairness: 0.76214                  # how nearly a saturated DRAM holds each GPC to an equal share
  dram_write_cost: 0.18151                # relative extra for a byte written back
  dram_split_sector_bytes: 118.99         # added to a write-back for each sector that two tiles share
  dram_piece_bytes: 9.9759                # the same for each piece that threads wrote
  dram_fill_bytes: 27.827                 # read at once for each sector that a store writes only in part
  dram_partial_line_cost: 0.23557         # bytes of DRAM's time for each byte that a stored row leaves unwritten in its lines
  dram_split_line_cost: 0.11782           # relative extra for reading rows that straddle lines, in runs of 256 B
  sm_store_bytes_per_cycle: 31.549        # stores by one SM, in whole sectors
  store_line_cycles: 2.5643               # the TMA unit's least time for each line that it stores to
  write_piece_cycles: 1.2697              # the load unit's time for each contiguous piece that threads write
  direct_store_cost: 1.8163               # of their sectors at the GPC's port, relative to TMA's
  gpc_store_bytes_per_cycle: 267.91       # stores by the SMs of one GPC, in whole sectors
  l2_store_bytes_per_cycle: 2179          # stores by all SMs
  split_line_store_cost: 0.22136          # at the GPC's port, lines' worth added by each line that is written in part
  l2_piece_cycles: 0.0075071              # L2's time for each piece that threads write
  store_load_conflict: 0.091891           # of the GPC's time for stores, the share that delays its loads' requests
  store_blocking_cycles: 682.71           # the longest that a load's request waits behind them
  store_latency_cycles: 112.76            # until a wait sees that a TMA store has left its slot
  store_queue_cycles: 163.87              # of threads' stores that may wait in the SM without stalling them
  write_issue_cycles: 32.149              # a warp's time for one guarded store
  read_piece_cycles: 3.6409               # the load unit's time for each contiguous piece that an epilogue reads
  thread_latency_cycles: 360.92           # a round trip from an SM's threads: plain loads that hit in L2, or stores until others see them
  copy_issue_cycles: 10.064               # a warp's time to issue one cp.async or plain load
  narrow_copy_cycles: 6.5515              # added to that if a lane moves under 16 B, in a loop that is not unrolled
  copy_step_cycles: 50.122                # a warp's time to set up its copies of one stage, or the predicates of a block at an edge
  copy_block_cycles: 95.891               # its time to set up one block of copies, or one band of guarded stores
  edge_copy_cycles: 8.9863                # added to an instruction if any of its lanes may be predicated off
  real_edge_copy_cycles: 4.3231           # added again if it has rows to copy, and to each plain load at an edge
  gather_cycles: 31.528                   # added to an instruction by an address that comes through an index
  narrow_gather_cycles: 12.959            # the same if a lane moves under 16 B, whose loop hides some of it
  copy_crowding: 0.2505                   # relative growth of those times for each other warp that issues from the same scheduler
  spin_crowding: 0.12256                  # the same for each other warp there, which polls a barrier while it waits
  copy_port_cycles: 5.9051                # the load unit's least time for one cp.async
  copy_queue_cycles: 405.37               # of the load unit's work that may wait without stalling the warps
  copy_conflict_cycles_per_kb: 7.5033     # that its writes take from the tensor cores' reads of shared memory
  copy_stall_cycles_per_kb: 1.2348        # that they take from the tensor cores even if shared memory has time to spare
  sm_copy_bytes_per_cycle: 64.387         # cp.async and plain loads by one SM
  split_line_copy_cost: 0.7037            # there and in L2, the relative extra for a row that straddles lines
  copy_window_bytes: 32000                # that one SM's threads keep in flight
  copy_latency_cycles: 255.59             # a cp.async that hits in L2, less its transfer, or a load of a bias, scales or indices
  plain_miss_cost: 0.73541                # DRAM latencies that a round of plain loads waits for if it misses
  peer_bytes_per_cycle: 18.158            # stores by one SM into others' shared memory
  tally_check_cycles: 639.25              # a read of a tile's counter
  tally_cycles: 1242                      # an arrival at it, once the CTA's stores have left
  tally_landing_share: 0.39183            # of the time until the SM's loads have landed, what an arrival waits
  tally_write_back_cycles: 512.08         # added to an arrival once L2 is full of dirty lines
  partial_write_bytes_per_cycle: 17.042   # one SM's writing of its sums
  partial_loss: 2.8923                    # how much sooner than operands those sums leave L2
  closed_turn_sharing: 0.67894            # only the closed form and the ODE read this and those down to the paper's; of their reductions, what warpgroups that take turns cannot overlap
  closed_tally_cycles: 177.16             # that an arrival at a counter waits behind other traffic
  closed_lead_share: 0.10254              # of a stagger's steps, what hides an epilogue
  closed_staging_share: 0.40877           # of staging's time at shared memory, what other MMAs lose
  closed_refill_share: 0.8702             # of the ring, what refills during an epilogue
  closed_transfer_share: 0.71291          # of a slot's transfer, what lengthens its round trip
  closed_tenant_share: 1.2782             # of another tenant's work, what one CTA waits for
  closed_first_meeting: 0.93179           # scales the share of TMA's repeated requests that merge in the first wave
  closed_meeting: 1.1664                  # the same in later waves
  closed_l2_share: 0.88647                # scales the time at L2 and the busiest GPC's port
  closed_store_share: 0.72964             # scales the stores' time at that port
  closed_l2_knee: 0.38582                 # of a latency, what adds in quadrature to the time at L2
  closed_dram_knee: 0.5981                # the same for DRAM
  closed_tail_share: 0.29857              # scales the time for which the fullest GPCs read on alone
  closed_miss_reach: 0.79815              # steps that wait for DRAM, for each whose operand misses
  closed_write_back_share: 0.42575        # of the write-backs, what falls within the main loop
  closed_dirty_share: 0.70854             # scales the output that L2 holds at the end
  closed_corner: 0.039494                 # added to a wave if a CTA's path and the shared units take equally long
  closed_contention: 0.77576              # of the shared units' time, what a CTA meets once reductions have put the CTAs out of step
  closed_straggler_contention: 1.3174     # the same for the CTA that has fallen behind
  closed_straggler_handing: 0.24506       # of a hand-over of its sums, what that CTA pays
  closed_lag_share: 0.70801               # of the waves, by how many it lags
  closed_loss_share: 0.44597              # of the traffic while a tile's sums wait, what pushes them out of L2
  closed_round_share: 0.75625             # scales the time to hand over sums and to read them
  closed_imbalance: 0.26888               # scales the wait for the CTA that happens to get the longest tiles
  closed_lane_exposure: 1.4981            # scales the other warpgroups' MMAs that run beside one's lane work
  closed_lane_corner: 0.12996             # added to a step if its path, its lanes and its MMAs take equally long
  ode_fill_lags: 1.3                      # of a round trip's three lags, by how many the ODE's first stage would be late
  paper_load_elements_per_us: 93473       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.069872         # per operand and stage
  paper_math_volume_per_us: 3.2214e+06    # multiply-adds
  paper_math_latency_us: 0.00018786       # per stage
  paper_epilogue_us: 1.8473               # per wave
  paper_launch_us: 1.1471                 # per kernel
microbenchmarks:  # as measured; the fit starts from these
  barrier_pair_cycles: 66.584
  cluster_hand_off_cycles: 218.94
  cluster_launch_us: 0.928
  copy_issue_cycles: 25.877
  copy_round_trip_cycles: 463.32
  dram_gb_per_s: 3167
  dram_store_gb_per_s: 2941.9
  fence_and_sync_cycles: 72.299
  hand_off_cycles: 218.07
  idle_mhz: 1980.2
  l2_bytes_per_cycle: 3893.3
  l2_split_line_bytes_per_cycle: 3414.7
  l2_store_bytes_per_cycle: 2059.7
  l2_usable_mb: 49.874
  launch_us: 0.864
  load_025_for_016k_cycles_mhz: 1705.4
  load_025_for_064k_cycles_mhz: 1710.7
  load_025_for_160k_cycles_mhz: 1717.8
  load_025_for_640k_cycles_mhz: 1727.3
  load_050_for_016k_cycles_mhz: 1729.5
  load_050_for_064k_cycles_mhz: 1769.6
  load_050_for_160k_cycles_mhz: 1774
  load_050_for_640k_cycles_mhz: 1777.1
  load_100_for_016k_cycles_mhz: 1647.8
  load_100_for_064k_cycles_mhz: 1712.2
  load_100_for_160k_cycles_mhz: 1678.6
  load_100_for_640k_cycles_mhz: 1719.7
  merged_bytes_per_cycle: 10389
  multicast_bytes_per_cycle: 7589
  peer_bytes_per_cycle: 20.002
  prologue_cycles: 407
  sm_copy_bytes_per_cycle: 110.88
  sm_load_bytes_per_cycle: 106.72
  sm_split_line_load_bytes_per_cycle: 48.464
  sm_store_bytes_per_cycle: 31.887
  store_round_trip_cycles: 105.72
  sustained_mhz: 1581.9
  tally_cycles: 1137.3
  thread_latency_cycles: 316.23
  thread_read_bytes_per_cycle: 79.042
  thread_write_bytes_per_cycle: 32.256
  tma_issue_cycles: 109.65
  tma_miss_ns: 264.75
  tma_round_trip_cycles: 746.73
  wgmma_008_cycles: 18.171
  wgmma_008_tail_cycles: 128.15
  wgmma_016_cycles: 20.172
  wgmma_016_tail_cycles: 130.09
  wgmma_032_cycles: 24.174
  wgmma_032_tail_cycles: 134.14
  wgmma_048_cycles: 28.176
  wgmma_048_tail_cycles: 138.13
  wgmma_064_cycles: 32.178
  wgmma_064_tail_cycles: 143.12
  wgmma_096_cycles: 48.178
  wgmma_096_tail_cycles: 143.12
  wgmma_128_cycles: 64.178
  wgmma_128_tail_cycles: 143.12
  wgmma_192_cycles: 96.176
  wgmma_192_tail_cycles: 143.13
  wgmma_256_cycles: 128.18
  wgmma_256_tail_cycles: 143.12
residuals:  # 5% and 95% quantiles of measured over predicted time, on rows kept out of the fit
  analytic:
    tma: {low: 0.94283, high: 1.1088, count: 284}
    straddling: {low: 0.90928, high: 1.1791, count: 312}
    irregular: {low: 0.7728, high: 1.1769, count: 63}
    copies: {low: 0.79501, high: 1.2472, count: 289}
    softmax: {low: 0.8858, high: 1.182, count: 152}
    split_softmax: {low: 0.66183, high: 1.0979, count: 46}
    pooled: {low: 0.85193, high: 1.1791, count: 1146}
  ode:
    tma: {low: 0.94354, high: 1.1051, count: 284}
    straddling: {low: 0.90349, high: 1.1743, count: 312}
    irregular: {low: 0.78004, high: 1.2016, count: 63}
    copies: {low: 0.79422, high: 1.2527, count: 289}
    softmax: {low: 0.88177, high: 1.1839, count: 152}
    split_softmax: {low: 0.69567, high: 1.1158, count: 46}
    pooled: {low: 0.84995, high: 1.1832, count: 1146}
  paper:
    tma: {low: 0.57569, high: 1.7362, count: 284}
    straddling: {low: 0.53807, high: 2.5365, count: 312}
    irregular: {low: 0.49165, high: 5.8143, count: 63}
    copies: {low: 0.51319, high: 3.5072, count: 289}
    softmax: {low: 0.88267, high: 3.3895, count: 152}
    split_softmax: {low: 1.059, high: 7.8906, count: 46}
    pooled: {low: 0.5908, high: 3.084, count: 1146}
  sim:
    tma: {low: 0.94098, high: 1.0794, count: 284}
    straddling: {low: 0.91055, high: 1.1867, count: 312}
    irregular: {low: 0.84326, high: 1.2337, count: 63}
    copies: {low: 0.86265, high: 1.2473, count: 289}
    softmax: {low: 0.9131, high: 1.1395, count: 152}
    split_softmax: {low: 0.79765, high: 1.1411, count: 46}
    pooled: {low: 0.8892, high: 1.1767, count: 1146}
calibrated_over:
  attention:
    time_us: [8.416, 36333.27]
    sizes:
      head_dim: [64, 256]
      heads: [4, 132]
      seq: [1, 16384]
    labels:
      accumulation: ['fast', 'promoted']
      causal: ['no', 'yes']
      causal_align: ['bottom_right']
      dtype: ['bf16', 'e4m3', 'fp16']
      dtype_o: ['bf16', 'fp16']
      l2: ['cold']
      layout: ['bhsd', 'bshd']
      lengths: ['fixed', 'packed', 'padded']
      lse: ['no']
      order: ['longest_first', 'paired', 'rows']
      overlap: ['no', 'yes']
      persistent: ['no', 'yes']
      q_operand: ['registers', 'shared']
      reduction: ['none', 'stream_k', 'workspace']
      regime: ['burst', 'sustained']
      schedule: ['cooperative', 'pingpong']
  gemm:
    time_us: [2.176, 42879.094]
    sizes:
      k: [3, 480040]
      m: [1, 490376]
      n: [6, 479552]
    labels:
      accumulation: ['fast', 'promoted']
      activation: ['gelu', 'gelu_tanh', 'none', 'relu', 'silu', 'swiglu']
      alpha: ['no', 'yes']
      beta: ['no', 'yes']
      bias: ['no', 'yes']
      dtype_a: ['bf16', 'e4m3', 'fp16']
      dtype_b: ['bf16', 'e2m1', 'e2m3', 'e3m2', 'e4m3', 'fp16', 'int1', 'int2', 'int3', 'int4', 'int5', 'int8', 'uint4', 'uint6', 'uint8']
      dtype_d: ['bf16', 'fp16', 'fp32']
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
      scale_a: ['block', 'none', 'row', 'tensor']
      scale_b: ['block', 'none', 'row', 'tensor']
      schedule: ['cooperative', 'pingpong']
      store: ['direct', 'tma']
      swap: ['no', 'yes']
      tma_operand: ['a', 'b', 'none']
      zero_points: ['no', 'yes']
