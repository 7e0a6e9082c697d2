#pragma once

#include <cstdint>
#include <span>

namespace wsmodel {

/// How fast things go. `rate_fields` gives each one's meaning. Cycles are the SM's. A rate with a value
/// here may be missing from a machine file, as it is from those written before the rate existed.
struct Rates {
  double clock_mhz = 0;
  double clock_early_sag = 0.0381;
  double clock_early_us = 13.7;
  double clock_sag_tensor = 0;
  double clock_sag_fp8 = 0.0253;
  double clock_sag_smem = 0;
  double clock_sag_l2 = 0;
  double clock_sag_dram = 0;
  double clock_settle_us = 0;
  double overload_sag = 0.0778;
  double overload_delay_us = 53.3;
  double overload_peak = 1.87;
  double overload_recovery_us = 69.8;
  double overload_settled = 0.413;
  double sustained_mhz = 1960;
  double power_tensor = 0.449;
  double power_fp8 = 0.0296;
  double power_smem = 0.0968;
  double power_l2 = 0.0985;
  double power_dram = 0.164;
  double power_headroom = 0.24;

  double launch_us = 0;
  double cluster_launch_us = 0;
  double cta_launch_ns = 0.782;
  double prologue_cycles = 395;
  double cluster_prologue_cycles = 85.9;
  double relaunch_cycles = 339;
  double cluster_relaunch_cycles = 85.4;
  double item_cycles = 0;
  double shared_item_cycles = 145;
  double first_item_cycles = 223;
  double cold_item_cycles = 142;
  double cold_issue_cycles = 0.548;
  double cold_block_cycles = 52.8;
  double cold_mma_cycles = 42.6;
  double warm_fetch_share = 0.337;

  double tensor_flop_per_cycle = 0;
  double smem_bytes_per_cycle = 0;
  double mma_least_cycles = 0;
  double mma_latency_cycles = 0;
  double mma_issue_cycles = 107;
  double mma_queue_cycles = 0;
  double mma_queue_depth = 3.49;
  double mma_lockstep = 0.651;
  double tma_conflict_cycles_per_kb = 3.19;
  double staging_conflict_cycles_per_kb = 31.4;
  double alu_lanes_per_cycle = 0;
  double sfu_lanes_per_cycle = 0;
  double warp_issue_cycles = 0;
  double stream_issue_cycles = 1.91;
  double loop_issue_cycles = 1.68;

  double barrier_cycles = 0;
  double arrive_cycles = 21;
  double wake_cycles = 73;
  double cluster_signal_cycles = 0;
  double sync_cycles = 0;
  double fence_cycles = 77.9;
  double branch_cycles = 72.5;
  double dma_step_cycles = 39.2;
  double math_step_cycles = 21.3;

  double tma_issue_cycles = 0;
  double tma_box_cycles = 0;
  double sm_load_bytes_per_cycle = 0;
  double sm_split_line_cost = 0.88;
  double zero_fill_cost = 0.507;
  double empty_row_cycles = 3.7;
  double gpc_load_bytes_per_cycle = 574;
  double gpc_knee_cycles = 357;
  double l2_latency_cycles = 0;
  double multicast_latency_cycles = 38;
  double latency_spread = 0.0899;
  double first_load_ns = 188;
  double l2_bytes_per_cycle = 0;
  double l2_merge_saving = 0;
  double l2_first_merge_saving = 0.722;
  double l2_copy_merge_saving = 0.51;
  double miss_merge_saving = 0.236;
  double merge_window_cycles = 383;
  double multicast_cost = 0.998;
  double split_line_load_cost = 0;
  double split_line_copy_fabric_cost = 0.668;
  double split_sector_load_cost = 1.59;
  double split_line_merge_loss = 0.651;

  double l2_usable_mb = 0;
  double l2_eviction_spread = 1.89;
  double l2_shared_cost = 0.374;
  double l2_dirty_mb = 0;
  double dram_latency_ns = 0;
  double dram_knee_ns = 802;
  double dram_gb_per_s = 0;
  double dram_write_cost = 0;
  double dram_split_sector_bytes = 29.1;
  double dram_piece_bytes = 10.5;
  double dram_fill_bytes = 26.3;
  double dram_partial_line_cost = 0.129;
  double dram_split_line_cost = 0.108;

  double sm_store_bytes_per_cycle = 0;
  double store_box_cycles = 18.7;
  double store_line_cycles = 2.17;
  double write_piece_cycles = 1.12;
  double direct_store_cost = 1.9;
  double gpc_store_bytes_per_cycle = 253;
  double l2_store_bytes_per_cycle = 0;
  double split_line_store_cost = 0;
  double split_sector_store_cost = 0;
  double l2_piece_cycles = 0.00767;
  double store_load_conflict = 0.11;
  double store_blocking_cycles = 685;
  double store_latency_cycles = 107;
  double store_issue_cycles = 55;
  double staging_fence_cycles = 62.9;
  double store_drain_cycles = 426;
  double store_queue_cycles = 170;
  double write_issue_cycles = 30.4;
  double write_band_cycles = 75.3;
  double read_piece_cycles = 3.72;
  double thread_latency_cycles = 424;
  double vector_latency_cycles = 229;

  double copy_issue_cycles = 10.2;
  double narrow_copy_cycles = 6.99;
  double copy_step_cycles = 40.5;
  double copy_block_cycles = 88;
  double copy_arrive_cycles = 50.8;
  double edge_copy_cycles = 8.81;
  double real_edge_copy_cycles = 4.62;
  double edge_block_cycles = 55.7;
  double gather_cycles = 18.8;
  double copy_crowding = 0.211;
  double spin_crowding = 0.122;
  double copy_port_cycles = 5.96;
  double copy_queue_cycles = 377;
  double copy_conflict_cycles_per_kb = 8.15;
  double copy_stall_cycles_per_kb = 1.06;
  double sm_copy_bytes_per_cycle = 70.5;
  double split_line_copy_cost = 0.649;
  double copy_window_bytes = 32300;
  double copy_latency_cycles = 292;
  double copy_wait_cycles = 31.7;
  double plain_load_cycles = 9.21;
  double edge_load_cycles = 5.04;
  double plain_round_cycles = 387;
  double plain_miss_cost = 0.754;

  double peer_bytes_per_cycle = 19.2;
  double peer_latency_cycles = 361;
  double tally_check_cycles = 619;
  double tally_cycles = 1150;
  double tally_queue_share = 1.04;
  double tally_landing_share = 0.34;
  double tally_write_back_cycles = 420;
  double partial_write_bytes_per_cycle = 17.9;
  double partial_write_cost = 1.11;
  double partial_bytes_per_cycle = 62.5;
  double partial_latency_cycles = 387;
  double partial_window_bytes = 30000;
  double partial_loss = 2.37;

  double closed_start_cycles = 75.5;
  double closed_restart_cycles = 63.9;
  double closed_turnover_cycles = 101;
  double closed_turn_cycles = 90.3;
  double closed_turn_sharing = 0.667;
  double closed_hand_off_cycles = 96.6;
  double closed_staging_cycles = 114;
  double closed_cluster_cycles = 200;
  double closed_tally_cycles = 197;
  double closed_promotion_lockstep = 0.196;
  double closed_lead_share = 0.155;
  double closed_staging_share = 0.459;
  double closed_refill_share = 0.884;
  double closed_transfer_share = 0.594;
  double closed_tenant_share = 1.06;
  double closed_first_meeting = 0.914;
  double closed_meeting = 1.09;
  double closed_copy_meeting = 0.976;
  double closed_l2_share = 0.894;
  double closed_store_share = 0.682;
  double closed_l2_knee = 0.434;
  double closed_dram_knee = 0.65;
  double closed_miss_reach = 0.778;
  double closed_copy_miss_reach = 0.847;
  double closed_write_back_share = 0.475;
  double closed_dirty_share = 0.702;
  double closed_corner = 0.0536;
  double closed_contention = 0.747;
  double closed_straggler_contention = 1.3;
  double closed_straggler_handing = 0.295;
  double closed_lag_share = 0.594;
  double closed_loss_share = 0.491;
  double closed_round_share = 0.789;
  double closed_streaming_share = 0.746;
  double closed_visit_share = 0.846;
  double ode_fill_lags = 1.3;

  double paper_load_elements_per_us = 0;
  double paper_load_latency_us = 0;
  double paper_math_volume_per_us = 0;
  double paper_math_latency_us = 0;
  double paper_epilogue_us = 0;
  double paper_launch_us = 0;
};

/// What a rate is fitted as, if at all.
enum class FittedBy : std::uint8_t {
  Nothing,
  Chip,        // It differs between Hopper GPUs: the clock, L2 and DRAM.
  Sm,          // It belongs to the SM, which they have in common.
  ClosedForm,  // It stands for something that the simulator works out.
  Paper,
};

struct RateField {
  const char* name;
  double Rates::*member;
  /// Whether zero makes sense: it does for a delay, and not for a bandwidth.
  bool may_be_zero;
  FittedBy fitted_by;
  const char* meaning;
};

std::span<const RateField> rate_fields();

}  // namespace wsmodel
