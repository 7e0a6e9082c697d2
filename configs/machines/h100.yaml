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
  clock_mhz: 1856.8                       # SM clock in a light kernel
  clock_sag_tensor: 0.11393               # a cycle's relative growth with every tensor core busy
  clock_sag_smem: 0.02949                 # the same for shared memory at its full rate
  clock_sag_l2: 0.0097382                 # the same for L2
  clock_sag_dram: 0.014009                # the same for DRAM
  clock_settle_us: 8.7967                 # time constant with which the clock follows the load
  launch_us: 1.7066                       # launch, prologue and exit
  cluster_launch_us: 0.12531              # added to that by a cluster
  item_cycles: 386.14                     # a role's arithmetic to find its next tile
  tensor_flop_per_cycle: 4096             # dense 16-bit rate of one SM
  smem_bytes_per_cycle: 128               # operand reads by one SM's tensor cores
  mma_least_cycles: 32                    # of one wgmma, however narrow
  mma_latency_cycles: 131.52              # from an MMA's last cycle until a wait sees it
  mma_queue_cycles: 525.34                # tensor work that a warpgroup may leave queued
  alu_lanes_per_cycle: 128                # per SM
  sfu_lanes_per_cycle: 16                 # per SM
  warp_issue_cycles: 4.6331               # between one warp's ALU instructions
  barrier_cycles: 96.413                  # one mbarrier wait or arrival
  cluster_signal_cycles: 168.21           # for an arrival to reach another CTA
  sync_cycles: 41.231                     # a warpgroup barrier or a proxy fence
  tma_issue_cycles: 33.135                # a warp's time to issue one box
  tma_box_cycles: 10.234                  # the TMA unit's fixed time for one box
  sm_load_bytes_per_cycle: 84.935         # TMA loads by one SM
  sm_store_bytes_per_cycle: 31.518        # TMA stores by one SM
  l2_latency_cycles: 180.14               # a TMA load that hits, less its transfer
  l2_bytes_per_cycle: 4794.8              # loads by all SMs
  l2_merge_saving: 0.17706                # on a box that the same GPC has just asked for
  l2_store_bytes_per_cycle: 1918.5        # stores by all SMs
  l2_usable_mb: 25.103                    # traffic after which a line is gone
  l2_dirty_mb: 19.344                     # output that L2 holds before it writes back
  split_line_load_cost: 0.69078           # relative extra for a row that straddles 128 B lines
  split_line_store_cost: 0.61281          # the same for a stored row
  split_sector_store_cost: 0.82932        # added in L2 if it also splits 32 B sectors
  dram_latency_ns: 239.73                 # added by a miss
  dram_gb_per_s: 3009.4                   # streaming rate
  dram_write_cost: 0.14782                # relative extra for a byte written back
  paper_load_elements_per_us: 40088       # only the paper engine reads this and the rest
  paper_load_latency_us: 0.001875         # per operand and stage
  paper_math_volume_per_us: 3.0118e+06    # multiply-adds
  paper_math_latency_us: 0.0025984        # per stage
  paper_epilogue_us: 0.2978               # per wave
  paper_launch_us: 2.3581                 # per kernel
