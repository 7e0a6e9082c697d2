#include "sim/events.h"

#include <array>

namespace wsmodel::sim {

namespace {

constexpr std::array<std::pair<const char*, const char*>, state_count> descriptions = {{
    {"issuing", "its own barrier, TMA and scheduler instructions"},
    {"computing", "ALU or SFU work, before the main loop's end"},
    {"epilogue", "its own work after the main loop"},
    {"wait_tensor", "the tensor cores are busy"},
    {"wait_narrow_mma", "narrow MMAs hold the tensor cores below their rate"},
    {"wait_reader", "a slot is not yet released"},
    {"wait_writer", "another role has not yet filled a slot, or passed a turn"},
    {"wait_latency", "a load that met no queue"},
    {"wait_tma", "a load that queued at this SM's TMA or load unit"},
    {"wait_l2", "a load that queued at L2"},
    {"wait_dram", "a load that queued at DRAM"},
    {"wait_store", "a store has not yet left the SM"},
    {"wait_peers", "the sums of a split K are sent, counted or fetched"},
}};

}  // namespace

const char* name_of(State state) { return descriptions.at(static_cast<int>(state)).first; }
const char* meaning_of(State state) { return descriptions.at(static_cast<int>(state)).second; }

}  // namespace wsmodel::sim
