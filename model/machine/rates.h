#pragma once

#include <cstdint>
#include <span>

namespace wsmodel {

/// How fast things go. `rate_fields` gives each one's meaning. Cycles are the SM's. A rate with a value
/// here may be missing from a machine file, as it is from those written before the rate existed.
struct Rates {
  double clock_mhz = 0;
  double clock_early_sag = 0.0404;
  double clock_early_us = 11.6;
  double clock_sag_tensor = 0;
  double clock_sag_fp8 = 0.021;
  double clock_sag_smem = 0;
  double clock_sag_l2 = 0;
  double clock_sag_dram = 0;
  double clock_sag_sfu = 0.0117;
  double clock_settle_us = 0;
  double overload_sag = 0.0817;
  double overload_delay_us = 54.9;
  double overload_peak = 1.68;
  double overload_recovery_us = 64.7;
  double overload_settled = 0.481;
  double sustained_mhz = 1950;
  double power_tensor = 0.414;
  double power_fp8 = 0.0331;
  double power_smem = 0.099;
  double power_l2 = 0.103;
  double power_dram = 0.167;
  double power_sfu = 0.16;
  double power_headroom = 0.194;
  double sustained_gap_us = 1.84;

  double launch_us = 0;
  double cluster_launch_us = 0;
  double cta_launch_ns = 0.805;
  double prologue_cycles = 396;
  double cluster_prologue_cycles = 90.1;
  double relaunch_cycles = 318;
  double cluster_relaunch_cycles = 81.6;
  double item_cycles = 0;
  double shared_item_cycles = 153;
  double first_item_cycles = 224;
  double cold_item_cycles = 172;
  double cold_issue_cycles = 0.425;
  double cold_block_cycles = 42.7;
  double cold_mma_cycles = 46.3;
  double warm_fetch_share = 0.318;

  double tensor_flop_per_cycle = 0;
  double smem_bytes_per_cycle = 0;
  double mma_least_cycles = 0;
  double mma_latency_cycles = 0;
  double mma_issue_cycles = 110;
  double mma_queue_cycles = 0;
  double mma_queue_depth = 3.04;
  double mma_lockstep = 0.624;
  double tma_conflict_cycles_per_kb = 2.47;
  double staging_conflict_cycles_per_kb = 31.8;
  double alu_lanes_per_cycle = 0;
  double sfu_lanes_per_cycle = 0;
  double warp_issue_cycles = 0;
  double stream_issue_cycles = 1.94;
  double loop_issue_cycles = 1.62;
  double promotion_conflict = 0.45;
  double promotion_mma_conflict = 0.1;
  double half_rate_issue_cycles = 4.8;
  double sfu_issue_cycles = 7.49;
  double sfu_conversion_cost = 0.0716;
  double sfu_conflict = 0.591;
  double sfu_warp_conflict = 0.806;
  double vote_cycles = 108;
  double softmax_group_cycles = 71;
  double softmax_mma_cycles = 14.3;
  double softmax_queue_depth = 8.64;
  double softmax_switch_cycles = 10.5;
  double softmax_jitter = 0.341;
  double unpack_issue_cycles = 1.53;
  double unpack_lanes_per_cycle = 79.6;
  double unpack_conflict = 0.517;
  double unpack_step_instructions = 48.4;
  double unpack_dram_cost = 0.00949;
  double unpack_power_share = 0.0168;
  double unpacked_group_cycles = 19.1;
  double unpacked_mma_cycles = 3.29;
  double grouped_item_cycles = 500;
  double grouped_start_cycles = 1800;
  double unequal_item_cycles = 1120;
  double unequal_first_item_cycles = 880;
  double barrier_cycles = 0;
  double arrive_cycles = 21.5;
  double wake_cycles = 68.9;
  double cluster_signal_cycles = 0;
  double sync_cycles = 0;
  double fence_cycles = 76.4;
  double branch_cycles = 72.7;
  double dma_step_cycles = 34.7;
  double math_step_cycles = 19.5;

  double tma_issue_cycles = 0;
  double tma_box_cycles = 0;
  double sm_load_bytes_per_cycle = 0;
  double sm_split_line_cost = 0.875;
  double zero_fill_cost = 0.501;
  double empty_row_cycles = 3.98;
  double gpc_load_bytes_per_cycle = 607;
  double gpc_knee_cycles = 363;
  double l2_latency_cycles = 0;
  double multicast_latency_cycles = 40.4;
  double latency_spread = 0.0917;
  double first_load_ns = 172;
  double l2_bytes_per_cycle = 0;
  double l2_merge_saving = 0;
  double l2_first_merge_saving = 0.727;
  double l2_copy_merge_saving = 0.516;
  double miss_merge_saving = 0.161;
  double merge_window_cycles = 326;
  double multicast_cost = 1.04;
  double split_line_load_cost = 0;
  double split_line_copy_fabric_cost = 0.733;
  double split_sector_load_cost = 1.58;
  double split_line_merge_loss = 0.659;

  double l2_usable_mb = 0;
  double l2_eviction_spread = 1.98;
  double l2_shared_cost = 0.359;
  double l2_warm_mb = 44.7;
  double l2_warm_spread = 0.423;
  double l2_dirty_mb = 0;
  double dram_latency_ns = 0;
  double dram_knee_ns = 910;
  double dram_gb_per_s = 0;
  double dram_fairness = 0.775;
  double dram_write_cost = 0;
  double dram_split_sector_bytes = 26.9;
  double dram_piece_bytes = 10;
  double dram_fill_bytes = 27.6;
  double dram_partial_line_cost = 0.115;
  double dram_split_line_cost = 0.118;

  double sm_store_bytes_per_cycle = 0;
  double store_box_cycles = 18.2;
  double store_line_cycles = 2.65;
  double write_piece_cycles = 1.16;
  double direct_store_cost = 1.84;
  double gpc_store_bytes_per_cycle = 276;
  double l2_store_bytes_per_cycle = 0;
  double split_line_store_cost = 0;
  double split_sector_store_cost = 0;
  double l2_piece_cycles = 0.00754;
  double store_load_conflict = 0.0915;
  double store_blocking_cycles = 673;
  double store_latency_cycles = 112;
  double store_issue_cycles = 54.2;
  double staging_fence_cycles = 63.2;
  double store_drain_cycles = 471;
  double store_queue_cycles = 162;
  double write_issue_cycles = 31;
  double write_band_cycles = 84.7;
  double read_piece_cycles = 3.62;
  double thread_latency_cycles = 420;
  double vector_latency_cycles = 235;

  double copy_issue_cycles = 10;
  double narrow_copy_cycles = 6.62;
  double copy_step_cycles = 52;
  double copy_block_cycles = 94.1;
  double copy_arrive_cycles = 48.3;
  double edge_copy_cycles = 9.07;
  double real_edge_copy_cycles = 4.3;
  double edge_block_cycles = 47.1;
  double gather_cycles = 33;
  double narrow_gather_cycles = 13;
  double copy_crowding = 0.25;
  double spin_crowding = 0.12;
  double copy_port_cycles = 5.91;
  double copy_queue_cycles = 405;
  double copy_conflict_cycles_per_kb = 7.49;
  double copy_stall_cycles_per_kb = 1.23;
  double sm_copy_bytes_per_cycle = 65.9;
  double split_line_copy_cost = 0.608;
  double copy_window_bytes = 34700;
  double copy_latency_cycles = 254;
  double copy_wait_cycles = 30.8;
  double plain_load_cycles = 8.8;
  double edge_load_cycles = 5.08;
  double plain_round_cycles = 372;
  double plain_miss_cost = 0.74;

  double peer_bytes_per_cycle = 18.8;
  double peer_latency_cycles = 387;
  double tally_check_cycles = 626;
  double tally_cycles = 1210;
  double tally_queue_share = 1.37;
  double tally_landing_share = 0.386;
  double tally_write_back_cycles = 531;
  double partial_write_bytes_per_cycle = 17.4;
  double partial_write_cost = 1.03;
  double partial_bytes_per_cycle = 61.5;
  double partial_latency_cycles = 342;
  double partial_window_bytes = 30600;
  double partial_loss = 3.01;

  double closed_start_cycles = 64.5;
  double closed_restart_cycles = 58.1;
  double closed_turnover_cycles = 89.8;
  double closed_turn_cycles = 94.5;
  double closed_turn_sharing = 0.681;
  double closed_hand_off_cycles = 104;
  double closed_staging_cycles = 148;
  double closed_cluster_cycles = 186;
  double closed_tally_cycles = 177;
  double closed_promotion_lockstep = 0.167;
  double closed_lead_share = 0.135;
  double closed_staging_share = 0.382;
  double closed_refill_share = 0.867;
  double closed_transfer_share = 0.72;
  double closed_tenant_share = 1.12;
  double closed_first_meeting = 0.928;
  double closed_meeting = 1.14;
  double closed_copy_meeting = 0.922;
  double closed_l2_share = 0.883;
  double closed_store_share = 0.715;
  double closed_l2_knee = 0.383;
  double closed_dram_knee = 0.598;
  double closed_tail_share = 0.305;
  double closed_miss_reach = 0.714;
  double closed_copy_miss_reach = 0.803;
  double closed_write_back_share = 0.471;
  double closed_dirty_share = 0.715;
  double closed_corner = 0.0453;
  double closed_contention = 0.763;
  double closed_straggler_contention = 1.28;
  double closed_straggler_handing = 0.24;
  double closed_lag_share = 0.758;
  double closed_loss_share = 0.408;
  double closed_round_share = 0.769;
  double closed_streaming_share = 0.743;
  double closed_visit_share = 0.81;
  double closed_unpack_corner = 0.117;
  double closed_sfu_exposure = 3.39;
  double closed_softmax_cycles = 135;
  double closed_softmax_corner = 0.0855;
  double closed_softmax_hold = 0.668;
  double closed_unequal_item_share = 0.434;
  double closed_imbalance = 0.462;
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
