#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/family.h"
#include "model/yaml_node.h"
#include "wsmodel/settings.h"

namespace wsmodel {

/// One problem, and which configs to take of it.
struct SweepEntry {
  Problem problem;
  /// Each combination of the pinned knobs; one empty config if there are none.
  std::vector<Config> grid;
  std::size_t best = 0;
  std::size_t random = 0;
  std::uint64_t seed = 1;
  /// Where the file leaves one out, the machine's conditions hold.
  std::optional<bool> warm_l2{};
  std::optional<bool> sustained{};
  bool baseline = true;
  /// Further configs that a measured search takes, for each point of the grid.
  std::size_t climb = 0;
  const Family* family = nullptr;
};

std::vector<SweepEntry> parse_sweep(const YamlNode& root);

}  // namespace wsmodel
