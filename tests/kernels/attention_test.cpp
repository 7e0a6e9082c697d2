#include <numeric>
#include <set>

#include "base/parallel.h"
#include "codegen/runtime/compiler.h"
#include "codegen/signature/call.h"
#include "kernels/attention/device/params.h"
#include "kernels/attention/terms.h"
#include "model/schedule/item_lists.h"
#include "sim/protocol/protocol.h"
#include "sim/simulate.h"
#include "tests/support.h"
#include "wsmodel/attention_arguments.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

const std::vector<Problem>& awkward_attention() {
  static const std::vector<Problem> problems = {
      attention_problem(1, 2, 200, 128, {{"seq_kv", 72}, {"causal", "yes"}}),
      attention_problem(3, 14, 333, 64,
                        {{"kv_heads", 2}, {"seq_kv", 900}, {"causal", "yes"}, {"causal_align", "top_left"}}),
      attention_problem(9, 8, 700, 256,
                        {{"min_seq", 0}, {"lengths", "packed"}, {"causal", "yes"}, {"dtype", "fp16"}}),
      attention_problem(5, 8, 1, 128,
                        {{"kv_heads", 2}, {"seq_kv", 3000}, {"min_seq_kv", 1}, {"page_size", 16}}),
      attention_problem(2, 40, 520, 128, {{"seq_kv", 2300}, {"dtype", "e4m3"}})};
  return problems;
}

std::vector<Values> drawn(const Problem& problem, std::size_t count) {
  std::mt19937_64 random(3);
  return Request(problem, {}, h100()).draw(count, random);
}

TEST(AttentionKernel, RandomConfigsNeitherDeadlockNorRace) {
  for (const Problem& problem : awkward_attention()) {
    const std::vector<Values> configs = drawn(problem, 20);
    ASSERT_EQ(configs.size(), 20U);
    parallel_for(configs.size(), [&](std::size_t i) {
      EXPECT_NO_THROW(sim::require_sound(attention_family().pipeline, configs[i]));
    });
  }
}

TEST(AttentionKernel, TheDeviceDealsTheItemsThatAreSimulated) {
  const Pipeline& pipeline = attention_family().pipeline;
  for (const Problem& problem : awkward_attention()) {
    for (const Values& values : drawn(problem, 12)) {
      const auto at = [&](const char* name) { return pipeline.value_of(name, values); };
      std::vector<int> queries;
      std::vector<int> keys;
      for (Int i = 0; i < at("batch"); ++i) {
        queries.push_back(static_cast<int>(attention::length_of(i, at("min_seq"), at("seq")).value()));
        keys.push_back(static_cast<int>(attention::length_of(i, at("min_seq_kv"), at("seq_kv")).value()));
      }
      wsmodel_attention_arguments x{};
      x.batch = at("batch"), x.heads = at("heads"), x.kv_heads = at("kv_heads"), x.seq = at("seq"),
      x.seq_kv = at("seq_kv");
      x.q_lengths = queries.data(), x.kv_lengths = keys.data();
      x.size = sizeof x;
      ParamBytes params;
      const CompiledSignature signature(attention_family().signature(pipeline, values));
      Call(signature, &x)
          .pack([](auto...) { return 0; },
                static_cast<int>(pipeline.schedule.resident_clusters().evaluate(values)), params);
      const auto& device = reinterpret_cast<const attention::Scheduler&>(params);
      const ItemLists simulated(pipeline.schedule, values);
      const auto fields = [](const WorkItem& item) {
        return std::array{item.batch, item.m, item.first_step, item.steps, item.parts, item.part};
      };
      const int clusters = simulated.scheduler().split_plan.clusters;
      std::vector<std::array<int, 6>> on_device;
      std::vector<std::array<int, 6>> in_simulator;
      for (int cluster = 0; cluster < clusters; ++cluster) {
        for (int i = 0; i < simulated.count(cluster); ++i) {
          const ClusterShape rank = {static_cast<int>(at("cluster_m")) - 1, 0, 0};
          const WorkItem item = at("persistent") != 0
                                    ? device.item(simulated.reduction(), cluster, rank, i)
                                    : device.item(simulated.reduction(), cluster + i * clusters, rank, 0);
          on_device.push_back(fields(item));
          in_simulator.push_back(fields(simulated.item(cluster, rank, i)));
        }
      }
      // The parts of a split are numbered within a wave, which such a launch does not have.
      if (at("persistent") == 0 && at("split_k") > 1) {
        std::sort(on_device.begin(), on_device.end());
        std::sort(in_simulator.begin(), in_simulator.end());
      }
      ASSERT_EQ(on_device, in_simulator);
    }
  }
}

TEST(AttentionKernel, FirstPicksCompileWithNoSpillOrSerialization) {
  SKIP_IF(lacks_nvrtc());
  parallel_for(awkward_attention().size(), [&](std::size_t i) {
    const std::string source = generate(awkward_attention()[i], {}, "k", closed_form).source;
    EXPECT_EQ(message_of<CheckFailed>([&] { compile_cuda(source); }), "(nothing was thrown)")
        << source.substr(0, 600);
  });
}

TEST(AttentionKernel, ManySmallPagesInAStepDoNotSpill) {
  SKIP_IF(lacks_nvrtc());
  const Config config = {{"tile", "128x208"}, {"overlap", "no"}, {"split_k", 3}, {"reduction", "stream_k"}};
  const std::string source =
      generate(attention_problem(4, 8, 489, 64, {{"page_size", 8}}), config, "k", closed_form).source;
  EXPECT_EQ(message_of<CheckFailed>([&] { compile_cuda(source); }), "(nothing was thrown)");
}

TEST(AttentionKernel, AnExportReadsBackToTheSamePrediction) {
  for (const Problem& problem : awkward_attention()) {
    for (const Values& values : drawn(problem, 2)) {
      const Scratch scratch;
      const Config config = settings_of(attention_family().pipeline, SymbolKind::Knob, values);
      const Problem read = {
          scratch.write("exported.yaml", export_pipeline(problem, config, closed_form).text), {}};
      for (const char* engine : {"analytic", "sim"})
        EXPECT_EQ(predict(read, {}, {.engine = engine}).predicted_us,
                  predict(problem, config, {.engine = engine}).predicted_us)
            << engine;
      EXPECT_THAT(generate(read, {}, "k", closed_form).source, HasSubstr("softmax.weigh("));
    }
  }
}

TEST(AttentionKernel, BadProblemsAndConfigsAreRefusedWithTheirCause) {
  const auto refusal = [](const Settings& more, const Config& pins = {}) {
    return message_of<InputError>(
        [&] { predict(attention_problem(1, 8, 512, 128, more), pins, closed_form); });
  };
  EXPECT_THAT(refusal({{"head_dim", 96}}), HasSubstr("head_dim is 96, and must be 64, 128 or 256"));
  EXPECT_THAT(refusal({{"kv_heads", 3}}), HasSubstr("kv_heads 3 does not divide heads 8"));
  EXPECT_THAT(refusal({{"min_seq", 513}}), HasSubstr("513 is more than seq"));
  EXPECT_THAT(refusal({{"page_size", 12}}), HasSubstr("page_size 12 is no multiple of 8"));
  EXPECT_THAT(refusal({{"window", 100}}), HasSubstr("a window needs causal"));
  EXPECT_THAT(refusal({{"causal_align", "top_left"}}), HasSubstr("needs causal"));
  EXPECT_THAT(refusal({{"head_dim", 256}}, {{"tile", "128x64"}, {"k_stages", 4}, {"v_stages", 4}}),
              HasSubstr("shared memory"));
}

TEST(AttentionKernel, ALaunchRefusesWhatItCannotRun) {
  const Values paged = drawn(awkward_attention()[3], 1).at(0);
  alignas(16) std::array<int, 8> memory{};
  const auto status = [&](const std::function<void(wsmodel_attention_arguments&)>& change) {
    wsmodel_attention_arguments given{};
    given.size = sizeof(given), given.batch = 2, given.heads = 8, given.seq = 4, given.seq_kv = 40;
    given.q = given.k = given.v = given.o = memory.data();
    given.block_table = memory.data(), given.block_table_stride = 3, given.pages = 6;
    change(given);
    return refusal_of(attention_family(), paged, &given);
  };
  EXPECT_EQ(status([](auto& /*x*/) {}), "");
  EXPECT_EQ(status([](auto& x) { x.size = 8; }), "bad_struct");
  EXPECT_EQ(status([](auto& x) { x.kv_heads = 3; }), "bad_size");
  EXPECT_EQ(status([](auto& x) { x.batch = x.seq = 1 << 30; }), "bad_size");
  EXPECT_EQ(status([&](auto& x) { x.k = &memory[1]; }), "bad_pointer");
  EXPECT_EQ(status([](auto& x) { x.q_strides[2] = 132; }), "bad_stride");
  EXPECT_EQ(status([](auto& x) { x.o_strides[2] = 128; }), "bad_stride");
  EXPECT_EQ(status([](auto& x) { x.scale = -1; }), "bad_scale");
  EXPECT_EQ(status([](auto& x) { x.block_table_stride = 2; }), "bad_pages");
  float lse = 0;
  EXPECT_EQ(status([&](auto& x) { x.lse = &lse; }), "bad_option");
  EXPECT_EQ(status([&](auto& x) { x.q_starts = memory.data(); }), "bad_option");
}

const Config usual_attention = {{"tile_m", 128},
                                {"tile_n", 128},
                                {"overlap", "yes"},
                                {"schedule", "cooperative"},
                                {"q_operand", "registers"},
                                {"cluster_m", 1},
                                {"persistent", "yes"},
                                {"split_k", 1},
                                {"order", "rows"},
                                {"k_stages", 2},
                                {"v_stages", 2}};

TEST(AttentionModel, ACausalMaskSavesNearlyHalfOnceTheTilesAreDealtEvenly) {
  for (const char* engine : {"analytic", "sim"}) {
    const auto us = [&](const char* causal, const char* order) {
      return predict(attention_problem(1, 16, 4096, 128, {{"causal", causal}}),
                     override_settings("attention", usual_attention, {{"order", order}}), {.engine = engine})
          .predicted_us;
    };
    EXPECT_NEAR(us("yes", "paired") / us("no", "rows"), 0.56, 0.05) << engine;
    EXPECT_GT(us("yes", "rows"), 1.1 * us("yes", "paired")) << engine;
  }
}

TEST(AttentionModel, TheSoftmaxBindsNarrowHeadsAndDramBindsDecode) {
  for (const char* engine : {"analytic", "sim"}) {
    const auto bound = [&](const Problem& problem, const Config& pins) {
      return predict(problem, pins, {.engine = engine}).bound;
    };
    EXPECT_EQ(bound(attention_problem(1, 8, 2048, 64), usual_attention), "alu") << engine;
    EXPECT_EQ(
        bound(attention_problem(1, 8, 2048, 256), {{"tile", "128x64"}, {"overlap", "no"}, {"split_k", 1}}),
        "tensor")
        << engine;
    EXPECT_EQ(bound(attention_problem(16, 32, 1, 128, {{"kv_heads", 8}, {"seq_kv", 4096}}), {}), "dram")
        << engine;
  }
}

TEST(AttentionModel, ADecodeOfOneSequenceSplitsItsKeysAndPacksItsHeads) {
  const Prediction p =
      predict(attention_problem(1, 32, 1, 128, {{"kv_heads", 8}, {"seq_kv", 32768}}), {}, closed_form);
  EXPECT_GE(std::get<Int>(p.config.at("split_k")), 12);
  EXPECT_EQ(std::get<Int>(p.config.at("packed_heads")), 4);
  EXPECT_GT(p.predicted_us, p.floor_us);
}

TEST(AttentionModel, ADecodeLeavesAFewSmsIdleRatherThanHelpWithEveryTile) {
  const Prediction p = predict(attention_problem(16, 16, 1, 128, {{"kv_heads", 4}, {"seq_kv", 9000}}));
  EXPECT_EQ(to_string(p.config.at("reduction")), "workspace");
}

TEST(AttentionModel, SamplingUnequalTilesChangesLittle) {
  const Problem problem = attention_problem(24, 12, 1024, 128, {{"causal", "yes"}, {"min_seq", 200}});
  const Values values =
      Request(problem, override_settings("attention", usual_attention, {{"order", "paired"}}), h100())
          .space(Legality::Generatable)
          .base();
  const sim::Result whole =
      sim::simulate(attention_family().pipeline, values, h100(), {.step_budget = 10'000'000});
  const sim::Result sampled =
      sim::simulate(attention_family().pipeline, values, h100(), {.step_budget = 1000});
  EXPECT_LT(sampled.simulated_share, 0.6 * whole.simulated_share);
  EXPECT_NEAR(sampled.estimate.time_us / whole.estimate.time_us, 1, 0.05);
}

TEST(AttentionModel, SmtAndEnumerationFindTheSameOptimum) {
  const Problem problem = attention_problem(2, 12, 1500, 256, {{"causal", "yes"}});
  const Solution by_smt = solve(problem, {}, {.method = "smt"}, closed_form);
  EXPECT_TRUE(by_smt.optimal);
  EXPECT_EQ(by_smt.objective_us, solve(problem, {}, {.method = "enumerate"}, closed_form).objective_us);
}

TEST(AttentionCommands, CausalIsAFlagAndACsvOfShapesIsASweep) {
  const std::string problem = "attention --heads 4 --seq 256 --head-dim 64 --causal --lse --tile 128x128";
  EXPECT_THAT(run_wsmodel("predict " + problem).out, HasSubstr("--causal yes --lse yes"));
  const Outcome simulated = run_wsmodel("simulate " + problem);
  EXPECT_EQ(simulated.status, 0) << simulated.err;
  EXPECT_THAT(simulated.out, AllOf(HasSubstr("math"), testing::Not(HasSubstr("transpose"))));
  const Scratch scratch;
  EXPECT_THAT(
      run_wsmodel("sweep configs/shapes/attention.csv --engine analytic -o " + scratch.path("rows.csv")).out,
      HasSubstr("12 problems, 12 rows, 0 refused"));
}

TEST(Attention, ALongDecodeThatKeepsDramBusyIsBoundByIt) {
  const Problem problem = attention_problem(1, 7, 1, 256, {{"kv_heads", 1}, {"seq_kv", 1'000'003}});
  const Prediction found = predict(problem, {});
  EXPECT_LT(found.predicted_us, 1.15 * found.floor_us);
  EXPECT_EQ(found.bound, "dram");
}

}  // namespace
}  // namespace wsmodel::test
