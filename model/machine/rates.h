#pragma once

#include <cstdint>
#include <span>

#include "base/traced.h"

namespace wsmodel {

/// How fast things go. `rate_fields` gives each one's meaning. Cycles are the SM's.
template <class Real>
struct RatesOf {
  Real clock_mhz = 0;
  Real clock_early_sag = 0;
  Real clock_early_us = 0;
  Real clock_sag_tensor = 0;
  Real clock_sag_fp8 = 0;
  Real clock_sag_smem = 0;
  Real clock_sag_dram = 0;
  Real clock_sag_sfu = 0;
  Real clock_settle_us = 0;
  Real overload_sag = 0;
  Real overload_delay_us = 0;
  Real overload_peak = 0;
  Real overload_settled = 0;
  Real sustained_mhz = 0;
  Real power_tensor = 0;
  Real power_fp8 = 0;
  Real power_smem = 0;
  Real power_dram = 0;
  Real power_sfu = 0;
  Real power_headroom = 0;
  Real sustained_gap_us = 0;
  Real power_delay_us = 0;

  Real launch_us = 0;
  Real cluster_launch_us = 0;
  Real cta_launch_ns = 0;
  Real prologue_cycles = 0;
  Real cluster_prologue_cycles = 0;
  Real item_cycles = 0;
  Real cold_issue_cycles = 0;
  Real cold_block_cycles = 0;
  Real warm_fetch_share = 0;

  Real tensor_flop_per_cycle = 0;
  Real smem_bytes_per_cycle = 0;
  Real mma_least_cycles = 0;
  Real mma_latency_cycles = 0;
  Real mma_slot_cycles = 0;
  Real mma_instruction_cycles = 0;
  Real mma_queue_cycles = 0;
  Real mma_queue_depth = 0;
  Real mma_lockstep = 0;
  Real tma_conflict_cycles_per_kb = 0;
  Real staging_conflict_cycles_per_kb = 0;
  Real alu_lanes_per_cycle = 0;
  Real sfu_lanes_per_cycle = 0;
  Real lane_issue_cycles = 0;
  Real dependent_cycles = 0;
  Real half_rate_cost = 0;
  Real lane_conflict = 0;
  Real mma_conflict = 0;
  Real lane_jitter = 0;
  Real grouped_item_cycles = 0;
  Real unequal_item_cycles = 0;
  Real unequal_first_item_cycles = 0;
  Real barrier_cycles = 0;
  Real wake_cycles = 0;
  Real cluster_signal_cycles = 0;
  Real sync_cycles = 0;
  Real fence_cycles = 0;
  Real dma_step_cycles = 0;
  Real math_step_cycles = 0;

  Real tma_issue_cycles = 0;
  Real tma_box_cycles = 0;
  Real sm_load_bytes_per_cycle = 0;
  Real empty_row_cycles = 0;
  Real gpc_load_bytes_per_cycle = 0;
  Real l2_latency_cycles = 0;
  Real latency_spread = 0;
  Real first_load_ns = 0;
  Real l2_bytes_per_cycle = 0;
  Real l2_merge_saving = 0;
  Real l2_first_merge_saving = 0;
  Real miss_merge_saving = 0;
  Real multicast_cost = 0;
  Real split_line_load_cost = 0;
  Real split_sector_load_cost = 0;
  Real split_line_merge_loss = 0;
  Real crowded_line_cycles = 0;
  Real crowd_miss_saving = 0;

  Real l2_usable_mb = 0;
  Real l2_eviction_spread = 0;
  Real l2_shared_cost = 0;
  Real l2_warm_mb = 0;
  Real l2_warm_spread = 0;
  Real l2_dirty_mb = 0;
  Real dram_latency_ns = 0;
  Real dram_knee_ns = 0;
  Real dram_gb_per_s = 0;
  Real dram_fairness = 0;
  Real dram_write_cost = 0;
  Real dram_split_sector_bytes = 0;
  Real dram_piece_bytes = 0;
  Real dram_fill_bytes = 0;
  Real dram_partial_line_cost = 0;
  Real dram_split_line_cost = 0;

  Real sm_store_bytes_per_cycle = 0;
  Real store_line_cycles = 0;
  Real write_piece_cycles = 0;
  Real direct_store_cost = 0;
  Real gpc_store_bytes_per_cycle = 0;
  Real l2_store_bytes_per_cycle = 0;
  Real split_line_store_cost = 0;
  Real l2_piece_cycles = 0;
  Real store_load_conflict = 0;
  Real store_blocking_cycles = 0;
  Real store_latency_cycles = 0;
  Real store_queue_cycles = 0;
  Real write_issue_cycles = 0;
  Real read_piece_cycles = 0;
  Real thread_latency_cycles = 0;

  Real copy_issue_cycles = 0;
  Real narrow_copy_cycles = 0;
  Real copy_step_cycles = 0;
  Real copy_block_cycles = 0;
  Real edge_copy_cycles = 0;
  Real real_edge_copy_cycles = 0;
  Real gather_cycles = 0;
  Real narrow_gather_cycles = 0;
  Real copy_crowding = 0;
  Real spin_crowding = 0;
  Real copy_port_cycles = 0;
  Real copy_queue_cycles = 0;
  Real copy_conflict_cycles_per_kb = 0;
  Real copy_stall_cycles_per_kb = 0;
  Real sm_copy_bytes_per_cycle = 0;
  Real split_line_copy_cost = 0;
  Real copy_window_bytes = 0;
  Real copy_latency_cycles = 0;
  Real plain_miss_cost = 0;

  Real peer_bytes_per_cycle = 0;
  Real tally_check_cycles = 0;
  Real tally_cycles = 0;
  Real tally_landing_share = 0;
  Real tally_write_back_cycles = 0;
  Real partial_write_bytes_per_cycle = 0;
  Real partial_loss = 0;

  Real closed_turn_sharing = 0;
  Real closed_tally_cycles = 0;
  Real closed_lead_share = 0;
  Real closed_staging_share = 0;
  Real closed_refill_share = 0;
  Real closed_transfer_share = 0;
  Real closed_tenant_share = 0;
  Real closed_first_meeting = 0;
  Real closed_meeting = 0;
  Real closed_l2_share = 0;
  Real closed_store_share = 0;
  Real closed_l2_knee = 0;
  Real closed_dram_knee = 0;
  Real closed_tail_share = 0;
  Real closed_miss_reach = 0;
  Real closed_write_back_share = 0;
  Real closed_dirty_share = 0;
  Real closed_corner = 0;
  Real closed_contention = 0;
  Real closed_straggler_contention = 0;
  Real closed_straggler_handing = 0;
  Real closed_lag_share = 0;
  Real closed_loss_share = 0;
  Real closed_round_share = 0;
  Real closed_imbalance = 0;
  Real closed_lane_exposure = 0;
  Real closed_lane_corner = 0;
  Real ode_fill_lags = 0;

  Real paper_load_elements_per_us = 0;
  Real paper_load_latency_us = 0;
  Real paper_math_volume_per_us = 0;
  Real paper_math_latency_us = 0;
  Real paper_epilogue_us = 0;
  Real paper_launch_us = 0;
};
using Rates = RatesOf<double>;

/// What a rate is fitted as, if at all.
enum class FittedBy : std::uint8_t {
  Nothing,
  Clock,       // It differs between Hopper GPUs, and every engine has the same formulas for it.
  Chip,        // It differs between them too: L2 and DRAM.
  Sm,          // It belongs to the SM, which they have in common.
  ClosedForm,  // It stands for something that the simulator works out.
  Paper,
};

struct RateField {
  const char* name;
  double Rates::*member;
  Traced RatesOf<Traced>::*traced_member;
  /// Whether zero makes sense: it does for a delay, and not for a bandwidth.
  bool may_be_zero;
  FittedBy fitted_by;
  const char* meaning;
};

std::span<const RateField> rate_fields();

}  // namespace wsmodel
