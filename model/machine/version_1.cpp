#include "model/machine/version_1.h"

#include <algorithm>

namespace wsmodel::version_1 {

void carry_over(const std::map<std::string, double>& retired, Rates& rates) {
  const std::array needed = {"partial_latency_cycles", "plain_round_cycles", "peer_latency_cycles",
                             "store_drain_cycles",     "first_item_cycles",  "closed_start_cycles"};
  if (!std::ranges::all_of(needed, [&](const char* name) { return retired.contains(name); })) return;
  rates.thread_latency_cycles = (rates.thread_latency_cycles + retired.at("partial_latency_cycles") +
                                 retired.at("plain_round_cycles") + retired.at("peer_latency_cycles")) /
                                4;
  // Every kernel pays these once, beyond what their successors charge.
  const double once = retired.at("store_drain_cycles") - rates.thread_latency_cycles +
                      retired.at("first_item_cycles") - rates.item_cycles + retired.at("closed_start_cycles");
  rates.launch_us += std::max(0.0, once) / rates.clock_mhz;
}

}  // namespace wsmodel::version_1
