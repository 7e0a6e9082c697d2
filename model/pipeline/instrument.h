#pragma once

#include <string>
#include <vector>

#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// A pipeline with a `TakeStamp` after each step that takes time. It is printed and simulated like any other,
/// so that the two timelines have the same stamps.
struct Instrumented {
  Pipeline pipeline;
  /// By a stamp's label: what the role has done since its stamp before.
  std::vector<std::string> labels;

  /// Of each role's first stamp and its last.
  static constexpr int prologue = 0, exit = 1;
};

Instrumented instrument(const Pipeline& pipeline);

}  // namespace wsmodel
