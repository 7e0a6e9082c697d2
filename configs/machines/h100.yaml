kind: machine
version: 2
name: 'h100'
calibration:
  gpu: 'NVIDIA H100 80GB HBM3'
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
  memory_mib: 81559
rates:
  clock_mhz: 1910.5                       # SM clock in a light kernel
  clock_early_sag: 0.038679               # a cycle's relative growth as any kernel starts
  clock_early_us: 11.105                  # time constant with which that fades
  clock_sag_tensor: 0.07464               # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.020073                 # added to that if the operands are FP8
  clock_sag_smem: 0.03666                 # the same for shared memory at its full rate, and again for L2
  clock_sag_dram: 0.030476                # the same for DRAM
  clock_sag_sfu: 0.013238                 # the same for the SFUs, with the ALU work around them
  clock_settle_us: 1.297                  # time constant with which the clock follows the load
  overload_sag: 0.069786                  # the sag beyond which the regulator lowers the clock further
  overload_delay_us: 55.849               # until it reacts, and the time constant with which it then relents
  overload_peak: 1.662                    # what it adds at first, relative to the excess sag
  overload_settled: 0.52232               # what it adds for good
  sustained_mhz: 1958.4                   # SM clock in light calls that follow each other without rest
  power_tensor: 0.41902                   # under the power limit, a cycle's growth with every tensor core busy
  power_fp8: 0.03319                      # added to that if the operands are FP8
  power_smem: 0.099679                    # the same for shared memory at its full rate, and again for L2
  power_dram: 0.16421                     # the same for DRAM
  power_sfu: 0.16008                      # the same for the SFUs
  power_headroom: 0.19394                 # of the sum of those, what fits under the limit
  sustained_gap_us: 1.8362                # for which the GPU idles between such calls
  power_delay_us: 15998                   # after which the power limit holds within a single call too
  launch_us: 0.74673                      # an empty kernel
  cluster_launch_us: 0.13529              # added to that by a cluster
  cta_launch_ns: 0.84984                  # from one CTA's entry to the next one's
  prologue_cycles: 600.64                 # from a CTA's entry until its roles look for their first tile
  cluster_prologue_cycles: 90.942         # added to that for each doubling of the cluster
  relaunch_cycles: 312.98                 # from a CTA's exit to its successor's entry
  item_cycles: 207.09                     # a role's arithmetic to find its next tile, and again to find its part of a shared one
  cold_issue_cycles: 0.42371              # added to an ALU instruction or a store the first time that it runs
  cold_block_cycles: 41.755               # added to each piece of an epilogue, and each group of wgmma, the first time
  warm_fetch_share: 0.31472               # of the costs of a first time, what is left if the same call has just run
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 15.958                # of one wgmma, however narrow
  mma_latency_cycles: 73.162              # from an MMA's last cycle until a wait sees it
  mma_slot_cycles: 85.058                 # a warpgroup's time to make its descriptors of a slot that it has just got
  mma_instruction_cycles: 4.7914          # its time to issue one wgmma, or to open and commit a group of them
  mma_queue_cycles: 139.73                # tensor work that a warpgroup may leave queued
  mma_queue_depth: 3.9563                 # wgmma that it may leave queued beside that
  mma_lockstep: 0.66861                   # how far warpgroups that keep wgmma in flight interleave them, and so end together
  tma_conflict_cycles_per_kb: 2.8146      # that TMA's writes take from the tensor cores' reads of shared memory
  staging_conflict_cycles_per_kb: 30.411  # the same for an epilogue's staging
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  lane_issue_cycles: 1.1179               # between one warp's instructions on registers
  dependent_cycles: 3.1863                # added to one that waits for the result of the one before
  half_rate_cost: 1.3998                  # of the ALUs' time for a half-rate instruction, relative to a full-rate one
  lane_conflict: 0.89326                  # relative growth of all their times while the tensor core runs at its full rate
  mma_conflict: 0.053623                  # of the lanes' time meanwhile, the share that the tensor core loses
  lane_jitter: 0.33424                    # by which one step's lane work may be longer or shorter than the mean
  grouped_item_cycles: 504.92             # added to finding a tile if its group must be searched for
  unequal_item_cycles: 1235.9             # added to finding a tile if its length must be worked out
  first_search_cycles: 1196.2             # added to a CTA's first search of either kind, which reads their sizes
  barrier_cycles: 53.846                  # one mbarrier wait that need not block
  arrive_cycles: 20.663                   # one arrival
  wake_cycles: 64.411                     # from a phase's end until a blocked warp runs on
  cluster_signal_cycles: 121.33           # for an arrival to reach another CTA
  sync_cycles: 84.672                     # a warpgroup barrier
  fence_cycles: 68.744                    # a proxy fence
  branch_cycles: 95.972                   # a branch on a warp's vote, or one that is seldom taken
  step_cycles: 23.732                     # a role's time to go round its main loop
  tma_issue_cycles: 63.848                # a warp's time to issue one box, to load or to store
  tma_box_cycles: 13.781                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 125.41         # loads by one SM
  sm_split_line_cost: 0.88373             # there, the relative extra for a row that straddles 128 B lines
  zero_fill_cost: 0.50104                 # the same for bytes beyond a row's end
  empty_row_cycles: 3.9698                # its time to fill a row that lies wholly beyond the edge
  gpc_load_bytes_per_cycle: 575.3         # loads by the SMs of one GPC
  gpc_knee_cycles: 330.97                 # queue at which that port's delay starts to grow
  l2_latency_cycles: 293.75               # a TMA load that hits, less its transfer
  latency_spread: 0.093317                # by which SMs near to L2 and far from it differ from the mean
  first_load_ns: 175.25                   # added to an SM's first loads, which find no tensor map or page table cached
  l2_bytes_per_cycle: 5199                # loads by all SMs
  l2_merge_saving: 0.57815                # on a box that the same GPC asks for in the same wave and step
  l2_first_merge_saving: 0.77206          # the same in the first wave, whose CTAs start together
  split_line_cost: 0.18149                # at the GPC's port and in L2, the relative extra for TMA's rows that straddle lines
  split_sector_load_cost: 1.5623          # the same for each byte fetched only because it shares a 32 B sector
  split_line_merge_loss: 0.65212          # the share of a merge's saving that straddling rows lose
  l2_usable_mb: 33.354                    # other data after which half of a tensor is gone
  l2_eviction_spread: 1.9477              # the relative range over which that loss sets in
  l2_shared_cost: 0.34834                 # extra room for a byte that SMs on both sides of L2 read
  l2_warm_mb: 43.424                      # a call's data of which half is gone when the next call comes for it
  l2_warm_spread: 0.42242                 # the relative range over which that loss sets in
  l2_dirty_mb: 27.231                     # output that L2 holds before it writes back as fast as it takes in
  dram_latency_ns: 308.22                 # added by a miss
  dram_knee_ns: 882.88                    # queue at which DRAM's delay starts to grow
  dram_gb_per_s: 3032.5                   # streaming rate
  dram_write_cost: 0.1608                 # relative extra for a byte written back
  dram_piece_bytes: 9.9435                # added to a write-back for each piece that threads wrote
  dram_fill_bytes: 28.105                 # read at once, and written back again, for each sector that a store writes only in part
  dram_split_line_cost: 0.11681           # relative extra for rows that straddle lines, read or written
  sm_store_bytes_per_cycle: 32.343        # stores by one SM, in whole sectors
  store_line_cycles: 2.6158               # the TMA unit's least time for each line that it stores to
  write_piece_cycles: 1.2238              # the load unit's time for each contiguous piece that threads write
  direct_store_cost: 2.0179               # of their sectors at the GPC's port, relative to TMA's
  gpc_store_bytes_per_cycle: 234.46       # stores by the SMs of one GPC, in whole sectors
  l2_store_bytes_per_cycle: 2309.3        # stores by all SMs
  l2_piece_cycles: 0.0074015              # L2's time for each piece that threads write
  store_blocking_cycles: 703.74           # the longest that a load's request waits behind the GPC's stores
  store_latency_cycles: 113.34            # until a wait sees that a TMA store has left its slot
  load_unit_queue_cycles: 200.35          # of the load unit's cp.async or stores, what may wait without stalling the warps
  write_issue_cycles: 29.803              # a warp's time for one guarded store
  write_band_cycles: 84.819               # its time to set up a band of them
  read_piece_cycles: 3.6059               # the load unit's time for each contiguous piece that an epilogue reads
  thread_latency_cycles: 450.84           # a round of plain loads that hit in L2, or the wait until a store is visible
  copy_issue_cycles: 9.8046               # a warp's time to issue one cp.async, or one plain load of an operand
  narrow_copy_cycles: 6.4813              # added to that if a lane moves under 16 B, in a loop that is not unrolled
  copy_step_cycles: 59.319                # a warp's time to set up its copies of one stage, or to guard a block at an edge
  copy_block_cycles: 97.346               # the same for one block
  edge_copy_cycles: 9.123                 # added to an instruction if any of its lanes may be predicated off
  gather_cycles: 30.898                   # added to an instruction by an address that comes through an index
  narrow_gather_cycles: 12.894            # the same if a lane moves under 16 B, whose loop hides some of it
  copy_crowding: 0.23735                  # relative growth of those times for each other warp that issues from the same scheduler
  spin_crowding: 0.12027                  # the same for each other warp there, which polls a barrier while it waits
  copy_port_cycles: 5.8984                # the load unit's least time for one cp.async
  copy_conflict_cycles_per_kb: 8.2001     # that its writes take from the tensor cores' reads of shared memory
  copy_stall_cycles_per_kb: 1.2414        # that they take from the tensor cores even if shared memory has time to spare
  sm_copy_bytes_per_cycle: 60.868         # cp.async loads by one SM
  split_line_copy_cost: 0.65069           # there and in L2, the relative extra for a row that straddles lines
  copy_window_bytes: 33000                # that one SM's cp.async or reads of sums keep in flight
  copy_latency_cycles: 251.81             # a cp.async that hits in L2, less its transfer, or a read of a bias, scales or indices
  copy_wait_cycles: 31.037                # added to that if the warp waits for it
  edge_load_cycles: 4.7013                # added again if it has rows to copy, and for the branch of each plain load there
  plain_round_cycles: 348.84              # a round of plain loads of an operand
  plain_miss_cost: 0.72043                # DRAM latencies that a round waits for if it misses
  peer_bytes_per_cycle: 17.885            # stores by one SM into others' shared memory
  peer_latency_cycles: 395.5              # until they have landed
  tally_check_cycles: 682.3               # a read of a tile's counter
  tally_cycles: 1340.4                    # an arrival at it, once the CTA's stores have left
  tally_queue_share: 1.8485               # of the loads' queue, what either waits behind
  tally_write_back_cycles: 546.39         # added to an arrival once L2 is full of dirty lines
  partial_write_bytes_per_cycle: 20.44    # one SM's writing of its sums
  partial_write_cost: 1.1618              # of those bytes at the GPC's port, relative to TMA's
  partial_bytes_per_cycle: 65.966         # its reading of other parts' sums
  partial_latency_cycles: 326.91          # a round of those reads
  partial_loss: 3.422                     # how much sooner than operands those sums leave L2
  closed_turn_sharing: 0.66519            # only analytic and ode read those that begin so; of the reductions of warpgroups that take turns, what they cannot overlap
  closed_lead_share: 0.058855             # of a stagger's steps, what hides an epilogue
  closed_staging_share: 0.46725           # of staging's time at shared memory, what other MMAs lose
  closed_tenant_share: 1.3717             # of another tenant's work, what one CTA waits for
  closed_merge_scale: 1.2472              # scales the share of repeated L2 requests that merge after the first wave
  closed_l2_share: 0.92734                # scales the time at L2 and the busiest GPC's port
  closed_store_share: 0.53917             # scales the stores' time at that port
  closed_l2_knee: 0.15067                 # of a latency, what adds in quadrature to the time at L2
  closed_dram_knee: 0.62914               # the same for DRAM
  closed_miss_reach: 0.75697              # steps that wait for DRAM, for each whose operand misses
  closed_write_back_share: 0.3963         # of the write-backs, what falls within the main loop
  closed_dirty_share: 0.46138             # scales the output that L2 holds at the end
  closed_corner: 0.010047                 # added to a wave if a CTA's path and the shared units take equally long
  closed_contention: 0.71368              # of the shared units' time, what a CTA meets once reductions have put the CTAs out of step
  closed_straggler_contention: 1.288      # the same for the CTA that has fallen behind
  closed_straggler_handing: 0.28965       # of a hand-over of its sums, what that CTA pays
  closed_loss_share: 0.32388              # of the traffic meanwhile, what pushes sums out of L2
  closed_sums_scale: 0.69321              # scales the time to read and add sums
  closed_imbalance: 0.24228               # scales the wait for the CTA that happens to get the longest tiles
  closed_lane_exposure: 1.5708            # scales the other warpgroups' MMAs that run beside one's lane work
  closed_lane_corner: 0.10979             # added to a step if its path, its lanes and its MMAs take equally long
  paper_load_elements_per_us: 1.1916e+05  # only the paper engine reads this and the rest
  paper_load_latency_us: 0.089376         # per operand and stage
  paper_math_volume_per_us: 3.2317e+06    # multiply-adds
  paper_math_latency_us: 0.00075144       # per stage
  paper_epilogue_us: 1.8081               # per wave
  paper_launch_us: 1.2276                 # per kernel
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
    tma: {low: 0.94962, high: 1.102, count: 333}
    irregular: {low: 0.71043, high: 1.2048, count: 63}
    copies: {low: 0.77171, high: 1.2629, count: 252}
    softmax: {low: 0.83981, high: 1.1839, count: 152}
    split_softmax: {low: 0.65982, high: 1.0964, count: 46}
    pooled: {low: 0.82983, high: 1.1944, count: 846}
  ode:
    tma: {low: 0.95169, high: 1.099, count: 333}
    irregular: {low: 0.70691, high: 1.2381, count: 63}
    copies: {low: 0.76941, high: 1.2555, count: 252}
    softmax: {low: 0.83627, high: 1.1879, count: 152}
    split_softmax: {low: 0.71821, high: 1.1418, count: 46}
    pooled: {low: 0.82128, high: 1.1934, count: 846}
  paper:
    tma: {low: 0.6056, high: 1.6334, count: 333}
    irregular: {low: 0.49123, high: 5.9223, count: 63}
    copies: {low: 0.72912, high: 3.519, count: 252}
    softmax: {low: 0.9089, high: 3.3891, count: 152}
    split_softmax: {low: 1.0602, high: 8.1142, count: 46}
    pooled: {low: 0.70021, high: 3.2361, count: 846}
  sim:
    tma: {low: 0.9344, high: 1.063, count: 333}
    irregular: {low: 0.76293, high: 1.2335, count: 63}
    copies: {low: 0.85682, high: 1.2417, count: 252}
    softmax: {low: 0.92784, high: 1.1352, count: 152}
    split_softmax: {low: 0.81405, high: 1.1562, count: 46}
    pooled: {low: 0.88908, high: 1.1643, count: 846}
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
      k: [3, 32512]
      m: [1, 65536]
      n: [6, 53248]
    labels:
      accumulation: ['fast', 'promoted']
      activation: ['gelu', 'gelu_tanh', 'none', 'relu', 'silu', 'swiglu']
      alpha: ['no', 'yes']
      beta: ['no', 'yes']
      bias: ['no', 'yes']
      dtype_a: ['bf16', 'e4m3', 'fp16']
      dtype_b: ['bf16', 'e2m3', 'e3m2', 'e4m3', 'fp16', 'int1', 'int2', 'int3', 'int4', 'int8', 'uint4', 'uint8']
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
