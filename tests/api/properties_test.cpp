#include <cmath>
#include <random>

#include "codegen/runtime/compiler.h"
#include "model/conditions.h"
#include "sim/protocol.h"
#include "tests/support.h"

// What holds of the solver's configs on any problem. --gtest_random_seed draws other problems.

namespace wsmodel::test {
namespace {

class ProblemDraw {
 public:
  explicit ProblemDraw(int index) : random_(GTEST_FLAG_GET(random_seed) * 1000 + index) {}

  Problem any_gemm() {
    const std::string dtype = one_of({"bf16", "fp16", "e4m3"});
    Settings s = {{"dtype", dtype},
                  {"epilogue", one_of({"none", "none", "alpha+beta", "bias+gelu", "swiglu"})}};
    if (dtype != "e4m3") s["layout_b"] = one_of({"nk", "kn"});
    if (one_in(4)) s["batch"] = size(2, 16);
    if (one_in(6)) s["gather"] = "yes";
    const Int unit = one_in(4) ? 1 : 16;
    const Int m = size(1, 8192);
    const Int n = 2 * unit * size(1, 8192 / unit);
    return gemm_problem(m, n, unit * size(1, 8192 / unit), s);
  }

  /// With low-bit weights, block scales or groups, by `kind`. The first two may have groups too.
  Problem any_inference_gemm(int kind) {
    Settings s = {{"epilogue", one_of({"none", "none", "swiglu"})}};
    if (kind == 0) {
      const std::string type = one_of({"int2", "uint4", "int4", "uint7", "int8", "e2m1", "e3m2", "e4m3"});
      s.insert({{"dtype_a", one_of({"bf16", "fp16"})},
                {"dtype_b", type},
                {"group_size", one_of({"0", "32", "64", "128"})},
                {"zero_points", type[0] != 'e' && one_in(2) ? "yes" : "no"}});
    }
    if (kind == 1) s.insert({{"dtype", "e4m3"}, {"scale", "block"}});
    if (kind == 2 || one_in(3)) s.insert({{"groups", size(1, 256)}, {"skew", one_of({"0", "100", "300"})}});
    if (one_in(4)) s["gather"] = "yes";
    const Int m = size(1, 8192);
    const Int n = 256 * size(1, 32);
    return gemm_problem(m, n, 16 * size(1, 512), s);
  }

  Problem any_attention() {
    const Int kv_heads = size(1, 8);
    const Int seq = size(1, 4096);
    const Int seq_kv = one_in(2) ? seq : size(1, 8192);
    Settings s = {{"dtype", one_of({"bf16", "fp16", "e4m3"})},
                  {"kv_heads", kv_heads},
                  {"seq_kv", seq_kv},
                  {"causal", one_of({"no", "yes"})},
                  {"lse", one_of({"no", "yes"})}};
    if (one_in(3)) s["min_seq_kv"] = size(1, seq_kv);
    if (one_in(4)) s["page_size"] = 8 * size(1, 32);
    const Int batch = size(1, 16);
    const Int heads = kv_heads * size(1, 8);
    return attention_problem(batch, heads, seq, Int{64} << random_() % 3, s);
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  const char* one_of(const std::vector<const char*>& labels) { return labels[random_() % labels.size()]; }

  /// Each doubling is as likely as the next.
  Int size(Int least, Int most) {
    const double share = static_cast<double>(random_() % 4096) / 4096;
    const auto low = static_cast<double>(least);
    return static_cast<Int>(low * std::pow(static_cast<double>(most + 1) / low, share));
  }

  std::mt19937_64 random_;
};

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
  ProblemDraw draw(GetParam());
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
