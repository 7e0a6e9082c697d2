#pragma once

#include <optional>
#include <vector>

#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// The ranks that `PickQuality` judges.
constexpr std::size_t judged_ranks = 5;

/// A measured row, as far as it bears on how good the solver's picks are.
struct Contender {
  /// 0 unless among the best.
  std::size_t rank = 0;
  bool climbed = false;
  double predicted_us = 0;
  double measured_us = 0;
  std::optional<double> retimed_us{};
};

/// With a grid, each point has its own rank 1. The first pick is the one predicted fastest; null if none is
/// ranked.
const Contender* first_pick_of(const std::vector<Contender>& rows);

/// Over the problems that have both a climb and a first pick, if any do.
std::optional<PickQuality> judge_picks(const std::vector<std::vector<Contender>>& problems);

}  // namespace wsmodel
