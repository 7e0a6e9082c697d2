#include <fmt/format.h>

#include <numeric>
#include <random>
#include <set>

#include "tests/workflows/llm/models.h"
#include "workflows/llm/expert_load.h"
#include "workflows/llm/model_config.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
/// A name, N, K, calls and experts.
using Row = std::tuple<std::string, Int, Int, Int, Int>;

const std::string qwen3 = "configs/models/qwen3_30b_a3b_fp8.json";

LlmPrediction read_model(const std::string& text, const LlmOptions& what = {}) {
  const Scratch scratch;
  return read_model_config(scratch.write("config.json", text), what).model;
}

LlmPrediction qwen2(const std::string& more, const LlmOptions& what = {}) {
  return read_model(R"({"model_type": "qwen2_moe", "hidden_size": 2048, "intermediate_size": 8192,
      "moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632, "num_attention_heads": 16,
      "num_key_value_heads": 16, "num_hidden_layers": 8, "vocab_size": 1000, "num_experts_per_tok": 4, )" +
                        more + "}",
                    what);
}

std::vector<Row> rows_of(const LlmPrediction& model) {
  std::vector<Row> rows;
  rows.reserve(model.layers.size());
  for (const LlmLayer& own : model.layers) rows.emplace_back(own.name, own.n, own.k, own.calls, own.experts);
  return rows;
}

TEST(LlmExperts, EachGpuHasAPartOfEveryExpertAndTheWholeRouter) {
  EXPECT_EQ(rows_of(read_model_config(mixtral, {.tp = 2}).model),
            (std::vector<Row>{{"qkv", 3072, 4096, 32, 0},
                              {"output", 4096, 2048, 32, 0},
                              {"router", 8, 4096, 32, 0},
                              {"experts_gate_up", 14336, 4096, 32, 8},
                              {"experts_down", 4096, 7168, 32, 8},
                              {"lm_head", 16000, 4096, 1, 0}}));
}

TEST(LlmExperts, ExpertParallelismGivesEachGpuFewerAndWiderExperts) {
  const auto on = [](Int tp, Int ep) { return read_model_config(mixtral, {.tp = tp, .ep = ep}).model; };
  EXPECT_EQ(rows_of(on(4, 4)).at(3), (Row{"experts_gate_up", 28672, 4096, 32, 2}));
  EXPECT_EQ(rows_of(on(4, 2)).at(4), (Row{"experts_down", 4096, 7168, 32, 4}));
  EXPECT_EQ(on(4, 4).weight_bytes, on(4, 1).weight_bytes);
  EXPECT_THAT(own_expert_rows(on(4, 4), 400), ElementsAre(100, 100));
  // Four pairs of GPUs each bring 400 tokens.
  EXPECT_EQ(rows_of(on(2, 8)).at(0), rows_of(on(2, 1)).at(0));
  EXPECT_THAT(own_expert_rows(on(2, 8), 400), ElementsAre(400));
  EXPECT_THAT(on(1, 8).left_out, testing::Contains("communication: the all-to-alls to and from the experts"));
  EXPECT_THAT(message_of<InputError>([&] { on(4, 6); }), HasSubstr("ep: 6 must divide tp 4"));
  EXPECT_THAT(message_of<InputError>([&] { on(1, 3); }), HasSubstr("ep: 3 does not divide num_experts 8"));
  EXPECT_THAT(message_of<InputError>([&] { read_model_config(llama, {.ep = 2}); }),
              HasSubstr("ep: this model has no experts"));
}

TEST(LlmExperts, TheBusiestGpuHasAsManyActiveAsUnderRandomTokens) {
  std::mt19937 random(1);
  std::vector<int> experts(256);
  std::iota(experts.begin(), experts.end(), 0);
  for (const Int tokens : {1, 4, 16, 64}) {
    constexpr int trials = 200;
    double most = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::set<int> chosen;
      for (Int token = 0; token < tokens; ++token)
        std::sample(experts.begin(), experts.end(), std::inserter(chosen, chosen.end()), 8, random);
      std::array<double, 8> active{};
      for (const int expert : chosen) ++active.at(expert % 8);
      most += std::ranges::max(active) / trials;
    }
    EXPECT_NEAR(static_cast<double>(llm::busiest_share(llm::expert_rows({256, 8, 0}, tokens), 256, 8).size()),
                most, 1);
  }
}

TEST(LlmExperts, QwenHasASharedExpertAndSomeDenseBlocks) {
  const LlmPrediction model =
      qwen2(R"("num_experts": 60, "decoder_sparse_step": 2, "mlp_only_layers": [0, 3])");
  EXPECT_EQ(rows_of(model), (std::vector<Row>{{"qkv", 6144, 2048, 8, 0},
                                              {"output", 2048, 2048, 8, 0},
                                              {"router", 60, 2048, 3, 0},
                                              {"experts_gate_up", 2816, 2048, 3, 60},
                                              {"experts_down", 2048, 1408, 3, 60},
                                              {"shared_router", 1, 2048, 3, 0},
                                              {"shared_gate_up", 11264, 2048, 3, 0},
                                              {"shared_down", 2048, 5632, 3, 0},
                                              {"gate_up", 16384, 2048, 5, 0},
                                              {"down", 2048, 8192, 5, 0},
                                              {"lm_head", 1000, 2048, 1, 0}}));
  EXPECT_THAT(model.layers.at(3).blocks, ElementsAre(1, 5, 7));
  EXPECT_TRUE(model.layers.at(0).bias);
  EXPECT_FALSE(qwen2(R"("num_local_experts": 60, "qkv_bias": false)").layers.at(0).bias);
  EXPECT_EQ(qwen2(R"("num_experts": 0)").layers.size(), 5U);
  EXPECT_FALSE(qwen2(R"("num_experts": 60, "decoder_sparse_step": 9)").experts);
}

TEST(LlmExperts, RefusesCountsThatCannotBe) {
  const auto refusal = [](const std::string& more, const LlmOptions& what = {}) {
    return message_of<InputError>([&] { qwen2(more, what); });
  };
  EXPECT_THAT(refusal(R"("num_experts": 3)"), HasSubstr("num_experts_per_tok"));
  EXPECT_THAT(refusal(R"("num_experts": 1025)"), AllOf(HasSubstr("num_experts"), HasSubstr("1024")));
  EXPECT_THAT(refusal(R"("num_experts": 60, "kv_lora_rank": 512)"), HasSubstr("MLA"));
  EXPECT_THAT(refusal(R"("num_experts": 60)", {.skew = -1}), HasSubstr("skew"));
  EXPECT_THAT(refusal(R"("num_experts": 0)", {.skew = 50}), HasSubstr("skew: this model has no experts"));
}

TEST(LlmExperts, EveryChoiceIsARowAndNoExpertHasATokenTwice) {
  for (const auto& [count, per_token] : {std::pair<Int, Int>{8, 2}, {60, 4}, {128, 8}, {4, 4}, {1024, 1}}) {
    for (const Int skew : {0, 30, 100, 400}) {
      for (const Int tokens : {1, 2, 7, 64, 1000, 1 << 24}) {
        SCOPED_TRACE(fmt::format("{} of {}, skew {}, {} tokens", per_token, count, skew, tokens));
        const std::vector<Int> rows = llm::expert_rows({count, per_token, skew}, tokens);
        EXPECT_EQ(std::reduce(rows.begin(), rows.end()), tokens * per_token);
        EXPECT_LE(std::ssize(rows), count);
        EXPECT_THAT(rows, testing::Each(AllOf(testing::Ge(1), testing::Le(tokens))));
      }
    }
  }
  EXPECT_EQ(llm::expert_rows({8, 2, 0}, 4096), std::vector<Int>(8, 1024));
  EXPECT_THAT(llm::expert_rows({4, 1, 100}, 2500), ElementsAre(1200, 600, 400, 300));
}

TEST(LlmExperts, AsManyAreActiveAsRandomTokensReach) {
  std::mt19937 random(1);
  std::vector<int> experts(128);
  std::iota(experts.begin(), experts.end(), 0);
  for (const Int tokens : {1, 4, 16, 64}) {
    constexpr int trials = 500;
    double reached = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::set<int> chosen;
      for (Int token = 0; token < tokens; ++token)
        std::sample(experts.begin(), experts.end(), std::inserter(chosen, chosen.end()), 8, random);
      reached += static_cast<double>(chosen.size()) / trials;
    }
    EXPECT_NEAR(static_cast<double>(llm::expert_rows({128, 8, 0}, tokens).size()), reached, 1);
  }
  EXPECT_LT(llm::expert_rows({128, 8, 100}, 16).size(), llm::expert_rows({128, 8, 0}, 16).size());
}

TEST(LlmExperts, TheirTimeIsThatOfGroupedGemms) {
  const LlmPrediction model = predict_llm(mixtral, {.prefill = {512}, .decode = {1}}, sustained_closed_form);
  const auto us = [](Int m, Int n, Int k, const Settings& more = {}) {
    return predict(gemm_problem(m, n, k, more), {}, sustained_closed_form).predicted_us;
  };
  const auto block = [&](Int tokens, const std::string& rows) {
    return us(tokens, 6144, 4096) + us(tokens, 4096, 4096) + us(tokens, 8, 4096) +
           us(2 * tokens, 28672, 4096, {{"group_rows", rows}, {"gather", "yes"}}) +
           us(2 * tokens, 4096, 14336, {{"group_rows", rows}});
  };
  EXPECT_NEAR(model.passes.at(0).block_us, block(512, "128,128,128,128,128,128,128,128"), 1e-6);
  EXPECT_NEAR(model.passes.at(1).total_us, 32 * block(1, "1,1,0,0,0,0,0,0") + us(1, 32000, 4096), 1e-6);
  EXPECT_EQ(model.passes.at(1).active_experts, 2);
  // One token reads a quarter of the experts.
  EXPECT_LT(model.passes.at(1).kernels.at(3).predicted_us, model.passes.at(0).kernels.at(3).predicted_us / 3);
}

TEST(LlmExperts, TheCommandReportsTheLoadAndTheWeights) {
  const std::string command = "llm " + qwen3 + " --decode 1 --skew 100 --engine analytic";
  EXPECT_THAT(
      run_wsmodel(command).out,
      AllOf(HasSubstr("with a skew of 100%"), HasSubstr("on 8 of 128 experts"), HasSubstr("8x1536x2048"),
            HasSubstr("e4m3 by block"), HasSubstr("\nquantize "), HasSubstr("\nrouting ")));
  EXPECT_THAT(run_wsmodel(command + " --json").out,
              AllOf(HasSubstr("\"active_experts\": 8"), HasSubstr("\"quant_method\": \"fp8\"")));
}

}  // namespace
}  // namespace wsmodel::test
