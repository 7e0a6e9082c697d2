#pragma once

#include <vector>

#include "sim/program.h"
#include "sim/shapes.h"

namespace wsmodel::sim {

/// By instruction: how many loads from there on are simulated as one. A step may load a hundred small boxes,
/// as it does from small pages, and those that follow each other travel much as one box of their size does.
std::vector<int> load_groups(const Program& program, const std::vector<TensorShape>& tensors);

}  // namespace wsmodel::sim
