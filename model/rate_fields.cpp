#include <array>

#include "model/rates.h"

namespace wsmodel {
namespace {

constexpr bool delay = true;
constexpr bool rate = false;
constexpr FittedBy fixed = FittedBy::Nothing;
constexpr FittedBy fitted = FittedBy::Pipeline;
constexpr FittedBy paper = FittedBy::Paper;

#define FIELD(name, ...) \
  RateField { #name, &Rates::name, __VA_ARGS__ }

constexpr std::array fields = {
    FIELD(clock_mhz, rate, fitted, "SM clock in a light kernel"),
    FIELD(clock_sag_tensor, delay, fitted, "a cycle's relative growth with every tensor core busy"),
    FIELD(clock_sag_fp8, delay, fitted, "added to the first if the operands are FP8"),
    FIELD(clock_sag_smem, delay, fitted, "the same for shared memory at its full rate"),
    FIELD(clock_sag_l2, delay, fitted, "the same for L2"),
    FIELD(clock_sag_dram, delay, fitted, "the same for DRAM"),
    FIELD(clock_settle_us, rate, fitted, "time constant with which the clock follows the load"),
    FIELD(launch_us, delay, fitted, "launch, prologue and exit"),
    FIELD(cluster_launch_us, delay, fitted, "added to that by a cluster"),
    FIELD(relaunch_cycles, delay, fitted, "from a CTA's exit to the end of its successor's prologue"),
    FIELD(item_cycles, delay, fitted, "a role's arithmetic to find its next tile"),
    FIELD(tensor_flop_per_cycle, rate, fixed, "dense 16-bit rate of one SM"),
    FIELD(smem_bytes_per_cycle, rate, fixed, "operand reads by one SM's tensor cores"),
    FIELD(mma_least_cycles, delay, fixed, "of one wgmma, however narrow"),
    FIELD(mma_latency_cycles, delay, fitted, "from an MMA's last cycle until a wait sees it"),
    FIELD(mma_queue_cycles, delay, fitted, "tensor work that a warpgroup may leave queued"),
    FIELD(alu_lanes_per_cycle, rate, fixed, "per SM"),
    FIELD(sfu_lanes_per_cycle, rate, fixed, "per SM"),
    FIELD(warp_issue_cycles, delay, fitted, "between one warp's ALU instructions"),
    FIELD(stream_issue_cycles, delay, fitted, "the same if they do not wait for each other"),
    FIELD(cold_issue_cycles, delay, fitted, "added to either the first time, while the code is fetched"),
    FIELD(barrier_cycles, delay, fitted, "one mbarrier wait or arrival"),
    FIELD(cluster_signal_cycles, delay, fitted, "for an arrival to reach another CTA"),
    FIELD(sync_cycles, delay, fitted, "a warpgroup barrier or a proxy fence"),
    FIELD(tma_issue_cycles, delay, fitted, "a warp's time to issue one box"),
    FIELD(tma_box_cycles, delay, fitted, "the TMA unit's fixed time for one box"),
    FIELD(sm_load_bytes_per_cycle, rate, fitted, "TMA loads by one SM"),
    FIELD(sm_store_bytes_per_cycle, rate, fitted, "TMA stores by one SM"),
    FIELD(store_latency_cycles, delay, fitted, "until a wait sees that a TMA store has left its slot"),
    FIELD(copy_issue_cycles, delay, fitted, "a warp's time to issue one cp.async"),
    FIELD(copy_step_cycles, delay, fitted, "a warp's time to set up its copies of one stage"),
    FIELD(copy_block_cycles, delay, fitted, "a warp's time to set up its copies of one block"),
    FIELD(edge_copy_cycles, delay, fitted, "added to that if any of its lanes may be predicated off"),
    FIELD(gather_cycles, delay, fitted, "added to that by an address that comes through an index"),
    FIELD(copy_port_cycles, delay, fitted, "the load unit's least time for one cp.async"),
    FIELD(copy_conflict_cycles_per_kb, delay, fitted,
          "that cp.async's writes to shared memory take from the tensor core"),
    FIELD(sm_copy_bytes_per_cycle, rate, fitted, "cp.async loads by one SM"),
    FIELD(copy_window_bytes, rate, fitted, "that one SM's cp.async keep in flight"),
    FIELD(copy_latency_cycles, delay, fitted, "a cp.async that hits in L2, less its transfer"),
    FIELD(copy_wait_cycles, delay, fitted, "added to that if the warp waits for it"),
    FIELD(thread_latency_cycles, delay, fitted, "a round of plain loads that hit in L2"),
    FIELD(plain_load_cycles, delay, fitted, "a warp's time to issue and pack one plain load of an operand"),
    FIELD(edge_load_cycles, delay, fitted, "added to that at an edge, where each load has a branch"),
    FIELD(plain_miss_cost, delay, fitted,
          "DRAM latencies that a round of plain loads waits for if it misses"),
    FIELD(read_piece_cycles, delay, fitted,
          "the load unit's time for each contiguous piece that an epilogue reads"),
    FIELD(write_piece_cycles, delay, fitted, "the same for a piece that it writes"),
    FIELD(l2_piece_cycles, delay, fitted, "L2's time for such a written piece"),
    FIELD(peer_bytes_per_cycle, rate, fitted, "stores by one SM into others' shared memory"),
    FIELD(tally_cycles, delay, fitted, "a round trip to a tile's counter"),
    FIELD(partial_bytes_per_cycle, rate, fitted, "one SM's reading of other parts' sums"),
    FIELD(partial_latency_cycles, delay, fitted, "a round of those reads"),
    FIELD(partial_loss, delay, fitted, "the share of them that DRAM serves once the workspace outgrows L2"),
    FIELD(partial_write_bytes_per_cycle, rate, fitted, "its writing of its own"),
    FIELD(l2_latency_cycles, delay, fitted, "a TMA load that hits, less its transfer"),
    FIELD(l2_bytes_per_cycle, rate, fitted, "loads by all SMs"),
    FIELD(l2_merge_saving, delay, fitted, "on a box that the same GPC has just asked for"),
    FIELD(l2_first_merge_saving, delay, fitted, "the same in the first wave, whose CTAs start together"),
    FIELD(l2_copy_merge_saving, delay, fitted, "the same for cp.async, in any wave"),
    FIELD(l2_store_bytes_per_cycle, rate, fitted, "stores by all SMs"),
    FIELD(l2_usable_mb, delay, fitted, "traffic after which a line is gone"),
    FIELD(l2_dirty_mb, delay, fitted, "output that L2 holds before it writes back"),
    FIELD(split_line_load_cost, delay, fitted, "relative extra for a row that straddles 128 B lines"),
    FIELD(split_line_copy_cost, delay, fitted, "the same in the SM's load unit, for cp.async"),
    FIELD(split_line_store_cost, delay, fitted, "the same for a stored row"),
    FIELD(split_sector_store_cost, delay, fitted, "added in L2 if it also splits 32 B sectors"),
    FIELD(dram_latency_ns, delay, fitted, "added by a miss"),
    FIELD(dram_gb_per_s, rate, fitted, "streaming rate"),
    FIELD(dram_write_cost, delay, fitted, "relative extra for a byte written back"),
    FIELD(paper_load_elements_per_us, rate, paper, "only the paper engine reads this and the rest"),
    FIELD(paper_load_latency_us, delay, paper, "per operand and stage"),
    FIELD(paper_math_volume_per_us, rate, paper, "multiply-adds"),
    FIELD(paper_math_latency_us, delay, paper, "per stage"),
    FIELD(paper_epilogue_us, delay, paper, "per wave"),
    FIELD(paper_launch_us, delay, paper, "per kernel"),
};

#undef FIELD

static_assert(fields.size() * sizeof(double) == sizeof(Rates), "every rate needs an entry here");

}  // namespace

std::span<const RateField> rate_fields() { return fields; }

}  // namespace wsmodel
