#include "codegen/runtime/compiler.h"
#include "model/machine/conditions.h"
#include "sim/protocol/protocol.h"
#include "tests/properties/draw.h"

// What holds of the solver's configs on any problem. --gtest_random_seed draws other problems.

namespace wsmodel::test {
namespace {

void expect_legal(const Pipeline& pipeline, const Values& values) {
  for (const Rule& rule : pipeline.rules) {
    if (rule.source != Rule::Source::Advice) {
      EXPECT_NE(rule.holds.evaluate(values), 0) << rule.name;
    }
  }
}

void expect_above_the_floor(const Problem& problem, const Values& values) {
  for (const Conditions conditions : {Conditions{false, false}, {true, false}, {true, true}}) {
    const Machine machine = under(conditions, h100());
    const Request request(problem, {}, machine);
    for (const Engine engine : {Engine::Sim, Engine::Ode, Engine::Analytic}) {
      const Prediction p = request.describe(values, engine, estimate(engine, request.subject(), values));
      EXPECT_LT(p.floor_us, p.predicted_us) << p.engine << " " << p.l2 << " " << p.regime;
    }
  }
}

/// The seeds from this one on draw quantized and grouped problems.
constexpr int first_inference_seed = 16;

class SolversConfigs : public testing::TestWithParam<int> {};

TEST_P(SolversConfigs, AreLegalSoundAndAboveTheFloorAndCompile) {
  ProblemDraw draw(GetParam(), 8192);
  const Problem problem = GetParam() >= first_inference_seed ? draw.any_inference_gemm(GetParam() % 3)
                          : GetParam() % 2 == 0              ? draw.any_gemm()
                                                             : draw.any_attention();
  const Request request(problem, {}, h100());
  const Family& family = request.family();
  const Ranking ranking = request.rank({.top = 2}, Legality::Generatable);
  ASSERT_FALSE(ranking.candidates.empty());
  for (const Ranked& config : ranking.candidates) {
    const Prediction p = request.describe(config, Engine::Sim);
    SCOPED_TRACE(problem.kernel + " " + problem_flags(p) + " " + config_flags(p));
    expect_legal(family.pipeline, config.values);
    EXPECT_NO_THROW(sim::require_sound(family.pipeline, config.values));
    expect_above_the_floor(problem, config.values);
    if (lacks_nvrtc().empty()) {
      EXPECT_NO_THROW(compile_cuda(family.source(family.pipeline, config.values, "kernel")));
    }
  }
  SKIP_IF(lacks_nvrtc());
}

INSTANTIATE_TEST_SUITE_P(Seeded, SolversConfigs, testing::Range(0, first_inference_seed + 6));

}  // namespace
}  // namespace wsmodel::test
