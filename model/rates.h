#pragma once

#include <cstdint>
#include <span>

namespace wsmodel {

/// How fast things go. `rate_fields` gives each one's meaning. Cycles are the SM's. A rate with a value
/// here may be missing from a machine file, as it is from those written before the rate existed.
struct Rates {
  double clock_mhz = 0;
  double clock_sag_tensor = 0;
  double clock_sag_fp8 = 0.02;
  double clock_sag_smem = 0;
  double clock_sag_l2 = 0;
  double clock_sag_dram = 0;
  double clock_settle_us = 0;

  double launch_us = 0;
  double cluster_launch_us = 0;
  double relaunch_cycles = 800;
  double item_cycles = 0;

  double tensor_flop_per_cycle = 0;
  double smem_bytes_per_cycle = 0;
  double mma_least_cycles = 0;
  double mma_latency_cycles = 0;
  double mma_queue_cycles = 0;
  double alu_lanes_per_cycle = 0;
  double sfu_lanes_per_cycle = 0;
  double warp_issue_cycles = 0;
  double stream_issue_cycles = 2;
  double cold_issue_cycles = 2;

  double barrier_cycles = 0;
  double cluster_signal_cycles = 0;
  double sync_cycles = 0;

  double tma_issue_cycles = 0;
  double tma_box_cycles = 0;
  double sm_load_bytes_per_cycle = 0;
  double sm_store_bytes_per_cycle = 0;
  double store_latency_cycles = 200;
  double copy_issue_cycles = 20;
  double copy_step_cycles = 300;
  double copy_block_cycles = 100;
  double edge_copy_cycles = 20;
  double gather_cycles = 6;
  double copy_port_cycles = 4;
  double copy_conflict_cycles_per_kb = 3;
  double sm_copy_bytes_per_cycle = 64;
  double copy_window_bytes = 24000;
  double copy_latency_cycles = 400;
  double copy_wait_cycles = 200;
  double thread_latency_cycles = 400;
  double plain_load_cycles = 10;
  double edge_load_cycles = 10;
  double plain_miss_cost = 1.5;
  double read_piece_cycles = 1;
  double write_piece_cycles = 1.5;
  double l2_piece_cycles = 0.015;
  double peer_bytes_per_cycle = 24;
  double tally_cycles = 800;
  double partial_bytes_per_cycle = 48;
  double partial_latency_cycles = 600;
  double partial_loss = 0.5;
  double partial_write_bytes_per_cycle = 24;

  double l2_latency_cycles = 0;
  double l2_bytes_per_cycle = 0;
  double l2_merge_saving = 0;
  double l2_first_merge_saving = 0.8;
  double l2_copy_merge_saving = 0.1;
  double l2_store_bytes_per_cycle = 0;
  double l2_usable_mb = 0;
  double l2_dirty_mb = 0;
  double split_line_load_cost = 0;
  double split_line_copy_cost = 1;
  double split_line_store_cost = 0;
  double split_sector_store_cost = 0;

  double dram_latency_ns = 0;
  double dram_gb_per_s = 0;
  double dram_write_cost = 0;

  double paper_load_elements_per_us = 0;
  double paper_load_latency_us = 0;
  double paper_math_volume_per_us = 0;
  double paper_math_latency_us = 0;
  double paper_epilogue_us = 0;
  double paper_launch_us = 0;
};

/// Which fit, if any, sets a rate.
enum class FittedBy : std::uint8_t { Nothing, Pipeline, Paper };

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
