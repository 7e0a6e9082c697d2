#include <fmt/format.h>

#include <filesystem>

#include "base/parallel.h"
#include "model/pipeline/loops.h"
#include "tests/properties/draw.h"

// No engine has a mode that a kind of work switches on.

namespace wsmodel::test {
namespace {

/// Puts `work` into the main loops of a role, ahead of the step that has this place in a depth-first walk.
/// Returns whether there is such a step.
bool insert_at(Steps& steps, int& place, const Work& work, bool in_loop) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (in_loop && place-- == 0) {
      steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(i), work);
      return true;
    }
    const auto within = [&](auto& kind) {
      if constexpr (requires { kind.body; })
        return insert_at(kind.body, place, work, in_loop || std::holds_alternative<ForSteps>(steps[i]));
      return false;
    };
    if (std::visit(within, static_cast<Step::variant&>(steps[i]))) return true;
  }
  return false;
}

void expect_a_slight_delay(const Problem& problem) {
  const Request request(problem, {}, h100());
  const Values values = request.pick(closed_form, request.least_for_solving()).values;
  const Pipeline& pipeline = request.family().pipeline;
  const bool has_main_loop = std::ranges::any_of(pipeline.roles, has_loops, &Role::body);
  std::map<Engine, double> before;
  for (const Engine engine : {Engine::Analytic, Engine::Ode, Engine::Sim})
    before[engine] = screen(engine, request.subject(), values).estimate.time_us;

  int tried = 0;
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    for (int place = 0;; place += 1 + place / 2, ++tried) {
      Pipeline changed = pipeline;
      const Work work = tried % 2 == 0 ? lane_work({.sfu = 1}) : lane_work({.full_rate = 1});
      if (int left = place; !insert_at(changed.roles[role].body, left, work, !has_main_loop)) break;
      const DemandModel demand(changed);
      for (const auto& [engine, us] : before) {
        if (engine == Engine::Sim && place != 2) continue;
        SCOPED_TRACE(fmt::format("{}, role {}, place {}, {}", problem.kernel, role, place, name_of(engine)));
        const double growth = screen(engine, {changed, demand, h100()}, values).estimate.time_us / us - 1;
        // Any change reorders the simulator's events, and moves the steps of the ODE's integrator.
        EXPECT_GE(growth, engine == Engine::Sim ? -0.02 : engine == Engine::Ode ? -0.001 : 0);
        EXPECT_LT(growth, 0.01);
      }
    }
  }
  EXPECT_GT(tried, 2) << problem.kernel;
}

TEST(Properties, OneMoreInstructionDelaysAKernelSlightly) {
  std::vector<Problem> problems = {gemm_problem(4096, 4096, 4096), gemm_problem(512, 512, 256),
                                   gemm_problem(2048, 2048, 2048, {{"dtype", "e4m3"}, {"scale", "block"}}),
                                   gemm_problem(16, 8192, 4096, {{"dtype_b", "int4"}}),
                                   attention_problem(2, 16, 2048, 128)};
  for (const auto& file : std::filesystem::directory_iterator("configs/pipelines")) {
    const Settings sizes = {{"m", 4096}, {"n", 4096}, {"k", 1024}};
    problems.push_back({file.path(), file.path().stem() == "cutlass" ? sizes : Settings{}});
  }
  parallel_for(problems.size(), [&](std::size_t i) { expect_a_slight_delay(problems[i]); });
}

}  // namespace
}  // namespace wsmodel::test
