#include "model/engines/estimate.h"

#include <algorithm>
#include <array>
#include <utility>

namespace wsmodel {
namespace {

constexpr std::array<std::pair<const char*, const char*>, bound_count> descriptions = {{
    {"tensor", "the tensor cores are busy"},
    {"narrow_mma", "MMAs too narrow for the tensor core to reach its rate"},
    {"alu", "register-level work in the main loop"},
    {"issue", "a warp's own barrier and issue instructions"},
    {"tma", "one SM's TMA or load unit cannot load faster"},
    {"l2", "L2 bandwidth, shared by all SMs"},
    {"dram", "DRAM bandwidth"},
    {"latency", "too few loads are in flight to cover their latency"},
    {"epilogue", "reducing, converting and storing the output"},
    {"launch", "launch and prologue"},
}};

}  // namespace

const char* name_of(Bound bound) { return descriptions.at(static_cast<int>(bound)).first; }
const char* name_of(Phase phase) {
  constexpr std::array<const char*, phase_count> names = {"launch", "fill", "steady", "epilogue", "idle"};
  return names.at(static_cast<int>(phase));
}

void Phases::spread_over(double total) {
  double sum = 0;
  for (double& part : *this) sum += part = std::max(0.0, part);
  const double scale = sum > 0 ? total / sum : 0;
  for (double& part : *this) part *= scale;
}

const char* meaning_of(Bound bound) { return descriptions.at(static_cast<int>(bound)).second; }

}  // namespace wsmodel
