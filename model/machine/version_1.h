#pragma once

#include <array>

namespace wsmodel::version_1 {

/// Only version 1 of a machine file has these. The rates of instructions now stand for them.
inline constexpr std::array retired_rates = {
    "mma_issue_cycles",         "warp_issue_cycles",
    "stream_issue_cycles",      "loop_issue_cycles",
    "promotion_conflict",       "promotion_mma_conflict",
    "half_rate_issue_cycles",   "sfu_issue_cycles",
    "sfu_conversion_cost",      "sfu_conflict",
    "sfu_warp_conflict",        "vote_cycles",
    "softmax_group_cycles",     "softmax_mma_cycles",
    "softmax_queue_depth",      "softmax_switch_cycles",
    "softmax_jitter",           "unpack_issue_cycles",
    "unpack_lanes_per_cycle",   "unpack_conflict",
    "unpack_step_instructions", "unpack_dram_cost",
    "unpack_power_share",       "unpacked_group_cycles",
    "unpacked_mma_cycles",      "closed_promotion_lockstep",
    "closed_unpack_corner",     "closed_sfu_exposure",
    "closed_softmax_cycles",    "closed_softmax_corner",
    "closed_softmax_hold",
};

}  // namespace wsmodel::version_1
