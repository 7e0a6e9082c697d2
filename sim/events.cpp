#include "sim/events.h"

#include <array>

namespace wsmodel::sim {

const char* name_of(State state) {
  constexpr std::array<const char*, state_count> names = {
      "issuing",      "computing", "epilogue", "wait_tensor", "wait_narrow_mma", "wait_reader", "wait_writer",
      "wait_latency", "wait_tma",  "wait_l2",  "wait_dram",   "wait_store",      "wait_peers"};
  return names.at(static_cast<int>(state));
}

}  // namespace wsmodel::sim
