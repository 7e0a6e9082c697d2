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
  clock_mhz: 1905.4                       # SM clock in a light kernel
  clock_early_sag: 0.038063               # a cycle's relative growth as any kernel starts
  clock_early_us: 13.722                  # time constant with which that fades
  clock_sag_tensor: 0.068008              # a cycle's relative growth with every tensor core busy
  clock_sag_fp8: 0.025296                 # added to that if the operands are FP8
  clock_sag_smem: 0.032915                # the same for shared memory at its full rate
  clock_sag_l2: 0.042888                  # the same for L2
  clock_sag_dram: 0.031089                # the same for DRAM
  clock_settle_us: 1.826                  # time constant with which the clock follows the load
  overload_sag: 0.07778                   # the sag beyond which the regulator lowers the clock further
  overload_delay_us: 53.328               # until it reacts
  overload_peak: 1.8728                   # what it then adds, relative to the excess sag, for a while
  overload_recovery_us: 69.805            # time constant of that while
  overload_settled: 0.41256               # what it adds for good
  sustained_mhz: 1956.8                   # SM clock in light calls that follow each other without rest
  power_tensor: 0.44934                   # under the power limit, a cycle's growth with every tensor core busy
  power_fp8: 0.029604                     # added to that if the operands are FP8
  power_smem: 0.096762                    # the same for shared memory at its full rate
  power_l2: 0.098491                      # the same for L2
  power_dram: 0.16418                     # the same for DRAM
  power_headroom: 0.23992                 # of the sum of those, what fits under the limit
  launch_us: 0.76015                      # an empty kernel
  cluster_launch_us: 0.057013             # added to that by a cluster
  cta_launch_ns: 0.78191                  # from one CTA's entry to the next one's
  prologue_cycles: 394.83                 # from a CTA's entry to the start of its roles
  cluster_prologue_cycles: 85.853         # added to that for each doubling of the cluster
  relaunch_cycles: 338.79                 # from a CTA's exit to its successor's entry
  cluster_relaunch_cycles: 85.391         # added to that for each doubling of the cluster
  item_cycles: 182.83                     # a role's arithmetic to find its next tile
  shared_item_cycles: 144.55              # added to that if CTAs may share a tile in the workspace
  first_item_cycles: 222.58               # added to that in a new CTA
  cold_item_cycles: 142.42                # added again while the code is fetched from DRAM
  cold_issue_cycles: 0.54799              # added to an ALU instruction or a store the first time that it runs
  cold_block_cycles: 52.84                # added to each piece of an epilogue the first time
  cold_mma_cycles: 42.555                 # the same for each group of wgmma
  warm_fetch_share: 0.33671               # of the costs of a first time, what is left if the same call has just run
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 16                    # of one wgmma, however narrow
  mma_latency_cycles: 78.473              # from an MMA's last cycle until a wait sees it
  mma_issue_cycles: 106.55                # a warpgroup's time to open and commit a group of wgmma
  mma_queue_cycles: 81.235                # tensor work that a warpgroup may leave queued
  mma_queue_depth: 3.4949                 # wgmma that it may leave queued beside that
  mma_lockstep: 0.65142                   # how far warpgroups that share a slot interleave their wgmma, and so end together
  tma_conflict_cycles_per_kb: 3.1942      # that TMA's writes take from the tensor cores' reads of shared memory
  staging_conflict_cycles_per_kb: 31.417  # the same for an epilogue's staging
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  warp_issue_cycles: 2.5358               # between one warp's ALU instructions
  stream_issue_cycles: 1.9076             # the same if they do not wait for each other
  loop_issue_cycles: 1.6755               # the same inside the main loop
  barrier_cycles: 60.653                  # one mbarrier wait that need not block
  arrive_cycles: 20.961                   # one arrival
  wake_cycles: 72.999                     # from a phase's end until a blocked warp runs on
  cluster_signal_cycles: 137.88           # for an arrival to reach another CTA
  sync_cycles: 79.287                     # a warpgroup barrier
  fence_cycles: 77.894                    # a proxy fence
  branch_cycles: 72.47                    # a branch that is seldom taken
  dma_step_cycles: 39.173                 # a lone warp's time to go round its main loop
  math_step_cycles: 21.326                # a warpgroup's
  tma_issue_cycles: 66.132                # a warp's time to issue one box
  tma_box_cycles: 13.987                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 113.81         # loads by one SM
  sm_split_line_cost: 0.8802              # there, the relative extra for a row that straddles 128 B lines
  zero_fill_cost: 0.50718                 # the same for bytes beyond a row's end
  empty_row_cycles: 3.7019                # its time to fill a row that lies wholly beyond the edge
  gpc_load_bytes_per_cycle: 574.12        # loads by the SMs of one GPC
  gpc_knee_cycles: 356.51                 # queue at which that port's delay starts to grow
  l2_latency_cycles: 325.21               # a TMA load that hits, less its transfer
  multicast_latency_cycles: 37.977        # added to that by multicast
  latency_spread: 0.089879                # by which SMs near to L2 and far from it differ from the mean
  first_load_ns: 188.41                   # added to an SM's first loads, which find no tensor map or page table cached
  l2_bytes_per_cycle: 5082.3              # loads by all SMs
  l2_merge_saving: 0.54433                # on a box that is already on its way to the same GPC
  l2_first_merge_saving: 0.72158          # the same in the first wave, whose CTAs start together
  l2_copy_merge_saving: 0.50976           # the same for cp.async
  miss_merge_saving: 0.23645              # of what those leave, the share saved too while the box is on its way from DRAM
  merge_window_cycles: 383.03             # over which that saving fades once the first request has left the port
  multicast_cost: 0.99759                 # of a multicast byte at the GPC's port, relative to a plain one
  split_line_load_cost: 0.21614           # there and in L2, the relative extra for a row that straddles lines
  split_line_copy_fabric_cost: 0.6684     # the same for cp.async
  split_sector_load_cost: 1.5947          # the same for each byte fetched only because it shares a 32 B sector
  split_line_merge_loss: 0.65065          # the share of a merge's saving that straddling rows lose
  l2_usable_mb: 39.427                    # other data after which half of a tensor is gone
  l2_eviction_spread: 1.8916              # the relative range over which that loss sets in
  l2_shared_cost: 0.37448                 # extra room for a byte that SMs on both sides of L2 read
  l2_dirty_mb: 25.011                     # output that L2 holds before it writes back as fast as it takes in
  dram_latency_ns: 258.7                  # added by a miss
  dram_knee_ns: 801.59                    # queue at which DRAM's delay starts to grow
  dram_gb_per_s: 2994.8                   # streaming rate
  dram_write_cost: 0.13639                # relative extra for a byte written back
  dram_split_sector_bytes: 29.056         # added to a write-back for each sector that two tiles share
  dram_piece_bytes: 10.512                # the same for each piece that threads wrote
  dram_fill_bytes: 26.338                 # read at once for each sector that a store writes only in part
  dram_partial_line_cost: 0.12877         # the same for each byte that a stored row leaves unwritten in its lines
  dram_split_line_cost: 0.10813           # relative extra for reading rows that straddle lines
  sm_store_bytes_per_cycle: 31.976        # stores by one SM, in whole sectors
  store_box_cycles: 18.72                 # the TMA unit's fixed time for one stored box
  store_line_cycles: 2.1706               # its least time for each line that it touches
  write_piece_cycles: 1.1154              # the load unit's time for each contiguous piece that threads write
  direct_store_cost: 1.8967               # of their sectors at the GPC's port, relative to TMA's
  gpc_store_bytes_per_cycle: 253.28       # stores by the SMs of one GPC, in whole sectors
  l2_store_bytes_per_cycle: 2170.4        # stores by all SMs
  split_line_store_cost: 0.14397          # at the GPC's port, lines' worth added by each line that is written in part
  split_sector_store_cost: 0.32927        # in L2, sectors' worth added by each that a TMA store writes in part
  l2_piece_cycles: 0.0076709              # L2's time for each piece that threads write
  store_load_conflict: 0.11045            # of the GPC's time for stores, the share that delays its loads' requests
  store_blocking_cycles: 684.51           # the longest that a load's request waits behind them
  store_latency_cycles: 107.47            # until a wait sees that a TMA store has left its slot
  store_issue_cycles: 54.964              # a warp's time to issue one
  staging_fence_cycles: 62.86             # the proxy fence ahead of it
  store_drain_cycles: 426.48              # from leaving the SM until a store is visible to all
  store_queue_cycles: 170.31              # of threads' stores that may wait in the SM without stalling them
  write_issue_cycles: 30.351              # a warp's time for one guarded store
  write_band_cycles: 75.336               # its time to set up a band of them
  read_piece_cycles: 3.716                # the load unit's time for each contiguous piece that an epilogue reads
  thread_latency_cycles: 423.75           # a round of plain loads that hit in L2
  vector_latency_cycles: 228.56           # the same for a bias, scales or indices, which mostly hit in L1
  copy_issue_cycles: 10.196               # a warp's time to issue one cp.async
  narrow_copy_cycles: 6.9855              # added to that if a lane moves under 16 B, in a loop that is not unrolled
  copy_step_cycles: 40.533                # a warp's time to set up its copies of one stage
  copy_block_cycles: 88.042               # the same for one block
  copy_arrive_cycles: 50.826              # its time to signal from every lane
  edge_copy_cycles: 8.8096                # added to an instruction if any of its lanes may be predicated off
  real_edge_copy_cycles: 4.6247           # added again if it has rows to copy
  edge_block_cycles: 55.742               # added to a block if so
  gather_cycles: 18.761                   # added to an instruction by an address that comes through an index
  copy_crowding: 0.21093                  # relative growth of those times for each other warp that issues from the same scheduler
  spin_crowding: 0.12244                  # the same for each other warp there, which polls a barrier while it waits
  copy_port_cycles: 5.959                 # the load unit's least time for one cp.async
  copy_queue_cycles: 376.5                # of the load unit's work that may wait without stalling the warps
  copy_conflict_cycles_per_kb: 8.1529     # that its writes take from the tensor cores' reads of shared memory
  copy_stall_cycles_per_kb: 1.0595        # that they take from the tensor cores even if shared memory has time to spare
  sm_copy_bytes_per_cycle: 70.498         # cp.async loads by one SM
  split_line_copy_cost: 0.64887           # there, the relative extra for a row that straddles lines
  copy_window_bytes: 32277                # that one SM's cp.async keep in flight
  copy_latency_cycles: 292.2              # a cp.async that hits in L2, less its transfer
  copy_wait_cycles: 31.692                # added to that if the warp waits for it
  plain_load_cycles: 9.207                # a warp's time to issue and pack one plain load of an operand
  edge_load_cycles: 5.0362                # added to that at an edge, where each load has a branch
  plain_round_cycles: 387.11              # a round of those loads
  plain_miss_cost: 0.75438                # DRAM latencies that a round waits for if it misses
  peer_bytes_per_cycle: 19.236            # stores by one SM into others' shared memory
  peer_latency_cycles: 361.11             # until they have landed
  tally_check_cycles: 618.69              # a read of a tile's counter
  tally_cycles: 1151.5                    # an arrival at it, once the CTA's stores have left
  tally_queue_share: 1.0449               # of the loads' queue, what either waits behind
  tally_landing_share: 0.33996            # of the time until the SM's loads have landed, what an arrival waits
  tally_write_back_cycles: 420.13         # added to an arrival once L2 is full of dirty lines
  partial_write_bytes_per_cycle: 17.882   # one SM's writing of its sums
  partial_write_cost: 1.1116              # of those bytes at the GPC's port, relative to TMA's
  partial_bytes_per_cycle: 62.537         # its reading of other parts' sums
  partial_latency_cycles: 387.15          # a round of those reads
  partial_window_bytes: 30046             # that they keep in flight
  partial_loss: 2.3699                    # how much sooner than operands those sums leave L2
  closed_start_cycles: 75.54              # only the closed form and the ODE read this and those down to the paper's; added to a kernel's start
  closed_restart_cycles: 63.919           # added to the start of a CTA that takes another's place
  closed_turnover_cycles: 101.39          # from the last MMA of an item to its epilogue
  closed_turn_cycles: 90.266              # for warpgroups to change turns
  closed_turn_sharing: 0.6673             # of their reductions, what they cannot overlap
  closed_hand_off_cycles: 96.65           # added to a slot's round trip, as its warps wake
  closed_staging_cycles: 113.52           # that an epilogue waits for each reuse of a staging slot
  closed_cluster_cycles: 199.51           # of signals and skew in a reduction within the cluster
  closed_tally_cycles: 197.35             # that an arrival at a counter waits behind other traffic
  closed_promotion_lockstep: 0.19613      # how far warpgroups with ALU work between their MMAs interleave them
  closed_lead_share: 0.1552               # of a stagger's steps, what hides an epilogue
  closed_staging_share: 0.45863           # of staging's time at shared memory, what other MMAs lose
  closed_refill_share: 0.88427            # of the ring, what refills during an epilogue
  closed_transfer_share: 0.59361          # of a slot's transfer, what lengthens its round trip
  closed_tenant_share: 1.0574             # of another tenant's work, what one CTA waits for
  closed_first_meeting: 0.9137            # of the repeated requests in the first wave, the share that merge, relative to the simulator's
  closed_meeting: 1.0872                  # the same in later waves
  closed_copy_meeting: 0.97588            # the same for cp.async
  closed_l2_share: 0.8937                 # scales the time at L2 and the busiest GPC's port
  closed_store_share: 0.68156             # scales the stores' time at that port
  closed_l2_knee: 0.43372                 # of a latency, what adds in quadrature to the time at L2
  closed_dram_knee: 0.64953               # the same for DRAM
  closed_miss_reach: 0.77772              # steps that wait for DRAM, for each whose operand misses
  closed_copy_miss_reach: 0.84659         # the same for cp.async
  closed_write_back_share: 0.47514        # of the write-backs, what falls within the main loop
  closed_dirty_share: 0.70236             # scales the output that L2 holds at the end
  closed_corner: 0.053621                 # added to a wave if a CTA's path and the shared units take equally long
  closed_contention: 0.74693              # of the shared units' time, what a CTA meets once reductions have put the CTAs out of step
  closed_straggler_contention: 1.2978     # the same for the CTA that has fallen behind
  closed_straggler_handing: 0.29512       # of a hand-over of its sums, what that CTA pays
  closed_lag_share: 0.59358               # of the waves, by how many it lags
  closed_loss_share: 0.49131              # of the traffic meanwhile, what pushes sums out of L2
  closed_round_share: 0.78897             # scales the latencies of reading sums
  closed_streaming_share: 0.74554         # scales their transfer
  closed_visit_share: 0.84576             # scales a stream-K helper's hand-overs
  ode_fill_lags: 1.3                      # of a round trip's three lags, by how many the ODE's first stage would be late
  paper_load_elements_per_us: 53031       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.017468         # per operand and stage
  paper_math_volume_per_us: 3.2954e+06    # multiply-adds
  paper_math_latency_us: 0.0005           # per stage
  paper_epilogue_us: 2.5349               # per wave
  paper_launch_us: 3.6297                 # per kernel
