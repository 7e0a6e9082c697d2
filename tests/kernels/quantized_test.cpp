#include <limits>

#include "kernels/gemm/weight_types.h"
#include "model/machine/conditions.h"
#include "tests/support.h"
#include "wsmodel/gemm_arguments.h"

// Low-bit weights, block scales and groups, as far as no GPU is needed.

namespace wsmodel::test {
namespace {

namespace kernel = wsmodel::gemm;
using Arguments = wsmodel_gemm_arguments;

const Settings block_scaled = {{"dtype", "e4m3"}, {"scale", "block"}};

Int defined(const char* name, const Settings& settings) {
  const Request request(gemm_problem(16, 256, 256, settings), {}, h100());
  return gemm().pipeline.lookup(name)->evaluate(request.binding().values);
}

TEST(Quantized, TheFormulasKnowEveryWeightType) {
  for (const kernel::WeightType& type : kernel::weight_types()) {
    const Settings settings = {{"dtype_b", type.name}};
    EXPECT_EQ(defined("packed", settings), 1) << type.name;
    EXPECT_EQ(defined("weight_bits", settings), type.bits) << type.name;
    EXPECT_EQ(defined("weight_exponent_bits", settings), type.exponent_bits) << type.name;
    EXPECT_EQ(defined("weight_is_signed", settings), Int{type.is_signed}) << type.name;
  }
  for (const char* type : {"bf16", "fp16", "e4m3", "e5m2"})
    EXPECT_EQ(defined("weight_bits", {{"dtype", type}}), 0) << type;
}

TEST(Quantized, ARefusalNamesItsCause) {
  const std::vector<std::pair<Settings, std::string>> cases = {
      {{{"dtype_b", "int4"}, {"group_size", 48}}, "a multiple of 64, not 48"},
      {{{"group_size", 64}}, "are for a low-bit dtype_b"},
      {{{"dtype_b", "e2m1"}, {"zero_points", "yes"}}, "only integer weights"},
      {{{"dtype_a", "e4m3"}, {"dtype_b", "int4"}}, "need a 16-bit dtype_a"},
      {{{"dtype_a", "fp16"}, {"dtype_b", "e6m1"}}, "exceed fp16's range"},
      {{{"dtype_b", "int4"}, {"layout_b", "kn"}}, "a layout of their own"},
      {{{"dtype_b", "int4"}, {"activation", "swiglu"}}, "a multiple of 128, not 192"},
      {{{"dtype", "e4m3"}, {"scale_a", "block"}}, "for both of A and B"},
      {{{"dtype", "e4m3"}, {"scale_b", "block"}}, "for both of A and B"},
      {{{"scale", "block"}}, "in FP8"},
      {{{"dtype", "e4m3"}, {"scale", "block"}, {"activation", "swiglu"}}, "a multiple of 256, not 192"},
      {{{"skew", 50}}, "skew needs a number of groups"},
      {{{"grouped", "yes"}}, "groups is 0"},
      {{{"groups", 1025}}, "from 0 to 1024"},
      {{{"groups", 3}, {"group_rows", "8,8"}}, "has 2 counts, and groups is 3"},
      {{{"group_rows", "8,8"}, {"skew", 50}}, "and not both"},
      {{{"groups", 2}, {"batch", 2}}, "no batch"},
      {{{"groups", 2}, {"bias", "yes"}}, "beta or bias"}};
  for (const auto& each : cases) {
    EXPECT_THAT(message_of<InputError>([&] { predict(gemm_problem(16, 192, 256, each.first)); }),
                HasSubstr(each.second));
  }
}

TEST(Quantized, PipelinesWithOtherStepsRefuseThem) {
  for (const char* pipeline : {"cutlass", "configs/pipelines/round_robin.yaml"}) {
    for (const Settings& settings : {Settings{{"dtype_b", "int4"}}, block_scaled, Settings{{"groups", 4}}})
      EXPECT_THROW(predict({pipeline, gemm_problem(512, 512, 512, settings).settings}), InputError)
          << pipeline;
  }
}

TEST(Quantized, NoEngineBeatsTheFloor) {
  const std::vector<Settings> kinds = {{{"dtype_b", "int1"}},
                                       {{"dtype_b", "uint4"}, {"zero_points", "yes"}, {"group_size", 32}},
                                       block_scaled,
                                       {{"groups", 64}, {"skew", 100}},
                                       {{"groups", 8}, {"dtype_b", "e2m1"}}};
  for (const Conditions conditions : {Conditions{false, false}, {true, true}}) {
    const Machine machine = under(conditions, h100());
    for (const Settings& kind : kinds) {
      for (const Int m : {1, 100, 4096}) {
        const Request request(gemm_problem(m, 4096, 2048, kind), {}, machine);
        const Values values = request.rank({Engine::Analytic}, Legality::Generatable).candidates[0].values;
        for (const Engine engine : {Engine::Sim, Engine::Ode, Engine::Analytic}) {
          const Prediction p = request.describe(values, engine, estimate(engine, request.subject(), values));
          EXPECT_LT(p.floor_us, p.predicted_us) << problem_flags(p) << " " << p.engine << " " << p.l2;
        }
      }
    }
  }
}

TEST(Quantized, TheFloorReadsTheWeightsOfGroupsWithRowsAtTheirWidth) {
  constexpr Int side = 8192;
  const auto floor_us = [](const Settings& settings) {
    return predict(gemm_problem(2, side, side, settings), {}, {.engine = "analytic"}).floor_us;
  };
  const double one = floor_us({});
  const double bf16_us = floor_us({{"groups", 2}}) - one;
  EXPECT_GT(bf16_us, 0.8 * one);
  EXPECT_NEAR(floor_us({{"group_rows", "0,1,0,0,1,0"}}), one + bf16_us, 0.01 * one);
  EXPECT_NEAR(floor_us({{"dtype_b", "int8"}}) - floor_us({{"dtype_b", "int4"}}), bf16_us / 4, 0.01 * one);
}

TEST(Quantized, NarrowerWeightsDecodeNoSlower) {
  const auto decode_us = [](const char* type) {
    return predict(gemm_problem(8, 14336, 4096, {{"dtype_b", type}})).predicted_us;
  };
  const double plain = decode_us("bf16");
  double wider = plain;
  for (const char* type : {"int8", "int6", "int4", "int3", "int2", "int1"}) {
    const double own = decode_us(type);
    // Below 4 bits the ALUs set the time, and codes that span two words cost them more.
    EXPECT_LT(own, 1.15 * wider) << type;
    wider = own;
  }
  EXPECT_LT(decode_us("int4"), plain / 2);
}

TEST(Grouped, TheLoadSetsTheTime) {
  for (const char* engine : {"sim", "ode", "analytic"}) {
    const auto time_us = [&](Int m, const Settings& load, const Config& pins = {}) {
      return predict(gemm_problem(m, 2048, 2048, load), pins, {.engine = engine}).predicted_us;
    };
    // A skew leaves experts without rows, whose weights are not read.
    EXPECT_LT(time_us(128, {{"groups", 64}, {"skew", 200}}), time_us(128, {{"groups", 64}}) / 2) << engine;
    // One row too many costs a group a whole row of tiles.
    const Config tile = {{"tile", "128x128x64"}, {"cluster", "1x1"}, {"sms", 16}};
    const double even = time_us(512, {{"groups", 4}}, tile);
    EXPECT_EQ(time_us(512, {{"group_rows", "128,128,128,128"}}, tile), even) << engine;
    EXPECT_GT(time_us(512, {{"group_rows", "129,129,129,125"}}, tile), 1.4 * even) << engine;
  }
}

Values config_for(const Settings& settings) {
  const Request request(gemm_problem(64, 256, 256, settings), {}, h100());
  return request.rank({Engine::Analytic}, Legality::Generatable).candidates[0].values;
}

Arguments arguments(const std::function<void(Arguments&)>& change) {
  Arguments x{};
  x.size = sizeof(x), x.m = 64, x.n = 256, x.k = 256;
  change(x);
  return x;
}

std::string refusal(const Values& config, const std::function<void(Arguments&)>& change) {
  const Arguments given = arguments(change);
  return refusal_of(gemm(), config, &given, true);
}

TEST(Grouped, ALaunchTakesUpToTheGeneratedGroups) {
  const Values eight = config_for({{"groups", 8}});
  for (const Int groups : {-1, 0, 1, 7, 8, 9}) {
    EXPECT_EQ(refusal(eight, [&](Arguments& x) { x.groups = groups; }),
              1 <= groups && groups <= 8 ? "" : "bad_groups");
  }
  EXPECT_EQ(refusal(eight, [](Arguments& x) { x.groups = x.batch = 2; }), "bad_groups");
  EXPECT_EQ(refusal(config_for({}), [](Arguments& x) { x.groups = 1; }), "bad_groups");
}

TEST(Quantized, ALaunchRefusesWhatTheLayoutsCannotHold) {
  const Values packed = config_for({{"dtype_b", "int4"}, {"activation", "swiglu"}});
  EXPECT_EQ(refusal(packed, [](Arguments& x) { x.n = 128; }), "");
  EXPECT_EQ(refusal(packed, [](Arguments& x) { x.n = 192; }), "bad_halves");
  EXPECT_EQ(refusal(packed, [](Arguments& x) { x.ldb = 256; }), "bad_pitch");
  const Values scaled = config_for(block_scaled);
  for (const Int stride : {Int{-1}, Int{1} << 30, std::numeric_limits<Int>::min()})
    EXPECT_EQ(refusal(scaled, [&](Arguments& x) { x.scale_a_row_stride = stride; }), "bad_pitch");
}

}  // namespace
}  // namespace wsmodel::test
