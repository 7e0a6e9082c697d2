#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "model/machine/conditions.h"
#include "sim/sampling/sample.h"
#include "sim/simulate.h"
#include "tests/properties/draw.h"

// The simulator's sample against the whole simulation. WSMODEL_CASES sets how many cases are drawn.

namespace wsmodel::test {
namespace {

constexpr Int no_budget = Int{1} << 40;

/// Draws until it has a kernel that is sampled, and that takes seconds at most to simulate whole.
double error_of_case(int index) {
  ProblemDraw draw(index, Int{1} << 18);
  const Machine machine = under({draw.one_in(6), draw.one_in(6)}, h100());
  const Int budget = sim::Options{}.step_budget;
  for (;;) {
    const Request request(draw.any(index), {}, machine);
    std::optional<Values> values = first_pick(request);
    if (values && index / 8 % 2 == 1) {
      const std::vector<Values> random = request.draw(1, draw.random(), request.least_for_solving());
      if (!random.empty()) values = random.front();
    }
    if (!values) continue;
    const Pipeline& pipeline = request.family().pipeline;
    const double effort = sim::sample_effort(pipeline, *values, no_budget, false);
    if (effort < static_cast<double>(budget) || effort > 10.0 * static_cast<double>(budget)) continue;
    const sim::Result sampled = sim::simulate(pipeline, *values, machine);
    if (sampled.simulated_share == 1) continue;
    const sim::Result whole = sim::simulate(pipeline, *values, machine, {.step_budget = no_budget});
    const double error = sampled.estimate.time_us / whole.estimate.time_us - 1;
    EXPECT_EQ(whole.simulated_share, 1);
    EXPECT_LE(std::abs(error), 0.05) << "case " << index << ": " << flags_of(request, *values);
    return std::abs(error);
  }
}

TEST(Properties, ASampleIsCloseToTheWholeSimulation) {
  std::vector<double> errors(case_count(16));
  parallel_for(errors.size(), [&](std::size_t i) { errors[i] = error_of_case(static_cast<int>(i)); });
  const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size());
  fmt::print("{} samples are {:.2f}% from the whole on average, and {:.2f}% at worst\n", errors.size(),
             100 * mean, 100 * *std::max_element(errors.begin(), errors.end()));
  EXPECT_LE(mean, 0.01);
}

}  // namespace
}  // namespace wsmodel::test
