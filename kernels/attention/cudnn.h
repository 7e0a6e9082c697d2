#pragma once

#include <functional>
#include <vector>

#include "kernels/attention/device/reference.h"
#include "kernels/family.h"

namespace wsmodel::attention {

/// cuDNN's first plan for attention in 16 bits on contiguous sequences of equal length, if it has one. `next`
/// gives the operands of the next call, which differ from the recipe's only in their addresses.
std::vector<Baseline> cudnn_baselines(const Recipe& recipe, const std::function<Recipe()>& next);

}  // namespace wsmodel::attention
