#pragma once

#include <string>

#include "model/pipeline/pipeline.h"

namespace wsmodel::test {

struct Exploration {
  /// Empty if no interleaving has one.
  std::string fault;
  std::size_t states = 0;
};

/// Visits every state that a one-cluster kernel can reach, with loads landing in any order. It knows only
/// what an mbarrier does, and nothing of happens-before, so it can judge the protocol check.
Exploration explore(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::test
