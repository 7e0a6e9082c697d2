#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/workflows/llm/models.h"

namespace wsmodel::test {
namespace {

TEST(LlmAttention, GlobalBlocksGoOnGrowingWhereAWindowStopsTheOthers) {
  const auto with = [](Int context) {
    return pass_of("gemma2", {.decode = {16}, .context = context}, R"("attn_logit_softcapping": null)");
  };
  const LlmPass within = with(4096);
  const LlmPass beyond = with(8192);
  ASSERT_EQ(within.attention_layers.size(), 1U);
  ASSERT_EQ(beyond.attention_layers.size(), 2U);
  const double us = within.attention_layers[0].us;
  EXPECT_TRUE(within.attention && !beyond.attention);
  EXPECT_NEAR(beyond.attention_layers[0].us, 2 * us, 0.1 * us);
  EXPECT_EQ(beyond.attention_layers[0].lower_bound_for, "");
  EXPECT_EQ(beyond.attention_layers[1].us, us);
  EXPECT_EQ(beyond.attention_layers[1].lower_bound_for, "");
  EXPECT_NEAR(beyond.with_attention_us.value_or(0),
              beyond.total_us + 13 * (us + beyond.attention_layers[0].us), 1e-6);
  EXPECT_EQ(beyond.kv_bytes, 1.5 * within.kv_bytes);
  EXPECT_GE(with(4097).with_attention_us, within.with_attention_us);
}

TEST(LlmAttention, AWindowedPrefillGrowsWithItsQueriesAlone) {
  const auto us = [](Int tokens, Int context, const std::string& window) {
    const LlmAttention own =
        pass_of("mistral", {.prefill = {tokens}, .context = context}, "\"sliding_window\": " + window)
            .attention_layers.at(0);
    EXPECT_EQ(own.lower_bound_for, "");
    return own.us;
  };
  const double windowed_us = us(8192, 4096, "1024");
  EXPECT_NEAR(us(8192, 65536, "1024") / windowed_us, 1, 0.05);
  EXPECT_NEAR(us(32768, 4096, "1024") / windowed_us, 4, 0.4);
  EXPECT_LT(windowed_us, us(8192, 4096, "null") / 4);
  const double flop_per_us = 4096 * 132 * std::max(h100().rates.clock_mhz, h100().rates.sustained_mhz);
  EXPECT_GT(windowed_us, 4.0 * 8192 * 1024 * 32 * 128 / flop_per_us);
}

TEST(LlmAttention, EachVariantHasItsKernel) {
  const auto kernel = [](const std::string& type, const LlmOptions& what) {
    const LlmAttention own = pass_of(type, what).attention_layers.at(0);
    EXPECT_EQ(own.lower_bound_for, "") << type;
    return split(own.kernel.value_or(Prediction()).problem.kernel, '@').at(0);
  };
  const LlmOptions short_decode = {.decode = {1}, .context = 100};
  EXPECT_EQ(kernel("gemma3_text", short_decode), "attention");
  EXPECT_EQ(kernel("gemma2", short_decode), "attend_softcap");
  EXPECT_EQ(kernel("gemma2", {.decode = {1}, .context = 4000}), "attend_softcap_split");
  EXPECT_EQ(kernel("gpt_oss", short_decode), "attend_sinks");
  EXPECT_EQ(kernel("bloom", short_decode), "attend_alibi");
  EXPECT_EQ(kernel("phi3", short_decode), "attend_plain");
}

TEST(LlmAttention, ADecodeOnHeadsOfAnotherSizeTakesLittleMoreThanReadingThem) {
  const LlmPass pass = pass_of("phi3", {.decode = {33}, .context = 4000});
  const double ratio = (pass.with_attention_us.value_or(0) - pass.total_us) / pass.kv_read_us.value_or(1);
  EXPECT_GT(ratio, 1);
  EXPECT_LT(ratio, 1.3);
}

TEST(LlmAttention, WhatNoKernelDoesIsNamedAndStillCounts) {
  const LlmPass pass = pass_of("llama", {.decode = {4}, .context = 1000}, R"("head_dim": 320)");
  EXPECT_EQ(pass.attention_layers.at(0).lower_bound_for, "attention with heads of 320");
  EXPECT_NEAR(pass.with_attention_us.value_or(0) - pass.total_us,
              4.0 * 1000 * 32 * 2 * 32 * 320 * 2 / h100().rates.dram_gb_per_s / 1e3, 1e-6);
  EXPECT_EQ(pass_of("minicpm3", {.decode = {1}, .context = 100}).attention_layers.at(0).lower_bound_for,
            "attention on latents of 256 + 32");
}

TEST(LlmAttention, AChunkStartsAnew) {
  const auto chunked = [](const LlmOptions& what) {
    return pass_of("llama4_text", what, R"("attention_chunk_size": 512, "num_hidden_layers": 4)")
        .attention_layers.at(1);
  };
  const auto us = [](Int batch, Int seq, Int keys) {
    const Settings more = {{"kv_heads", 8}, {"seq_kv", keys}, {"causal", seq > 1 ? "yes" : "no"}};
    return predict(attention_problem(batch, 40, seq, 128, more), {}, sustained_closed_form).predicted_us;
  };
  const LlmAttention prefill = chunked({.prefill = {1600}, .context = 612});
  EXPECT_NEAR(prefill.us, us(1, 412, 512) + us(2, 512, 512) + us(1, 164, 164), 1e-6);
  EXPECT_EQ(prefill.lower_bound_for, "");
  EXPECT_THAT(prefill.blocks, testing::ElementsAre(0, 1, 2));
  EXPECT_NEAR(chunked({.decode = {8}, .context = 1324}).us, us(8, 1, 300), 1e-6);
  EXPECT_NEAR(chunked({.decode = {8}, .context = 1024}).us, us(8, 1, 512), 1e-6);
}

TEST(LlmAttention, APrefillExpandsTheLatentsAndADecodeAttendsToThem) {
  const LlmPrediction model = predict_llm(
      deepseek, {.prefill = {100}, .decode = {132}, .context = 1024, .tp = 8}, sustained_closed_form);
  const auto problems = [&](const LlmPass& pass) {
    std::vector<std::string> found;
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
      const LlmLayer& layer = model.layers[i];
      if (layer.phase != pass.phase) continue;
      found.push_back(fmt::format("{} {}x{}x{}x{}", layer.name, layer.batch,
                                  to_string(pass.kernels[i].problem.settings.at("m")), layer.n, layer.k));
    }
    return found;
  };
  const LlmPass& decode = model.passes.at(1);
  EXPECT_THAT(problems(model.passes.at(0)), testing::ElementsAre("kv_b 0x1124x4096x512"));
  EXPECT_THAT(problems(decode), testing::ElementsAre("absorb_k 16x132x512x128", "absorb_v 16x132x128x512"));
  EXPECT_EQ(model.passes.at(0).attention_layers.at(0).lower_bound_for, "");
  const Problem whole = {"mla_decode", {{"batch", 132}, {"heads", 16}, {"pages", 16}}};
  EXPECT_EQ(decode.attention_layers.at(0).us, predict(whole, {}, sustained_closed_form).predicted_us);
  // Every GPU caches all of each latent.
  EXPECT_EQ(decode.kv_bytes, 132.0 * 1024 * 61 * 576 * 2);
}

TEST(LlmAttention, LatentDecodesTakeAboutWhatWasMeasured) {
  const std::vector<std::string> lines = split(read_text_file("data/h100/mla_decode.csv"), '\n');
  ASSERT_GT(lines.size(), 2U);
  for (std::size_t i = 1; i < lines.size() && !lines[i].empty(); ++i) {
    const std::vector<std::string> cells = split(lines[i], ',');
    const Scratch scratch;
    const std::string path =
        scratch.write("c.json", file_of("youtu", "\"num_attention_heads\": " + cells[1]));
    const LlmPass pass = predict_llm(path, {.decode = {std::stoi(cells[0])}, .context = std::stoi(cells[2])},
                                     {.engine = "analytic"})
                             .passes.at(0);
    EXPECT_NEAR(pass.attention_layers.at(0).us / std::stod(cells[3]), 1, 0.2) << lines[i];
  }
}

TEST(LlmAttention, AnIndexerScoresAllKeysAndAttentionReadsAFew) {
  const auto with = [](Int context) {
    return pass_of("glm_moe_dsa", {.decode = {8}, .context = context},
                   R"("num_hidden_layers": 3, "index_topk_pattern": "FSS")");
  };
  const LlmPass all = with(2048);
  ASSERT_EQ(all.attention_layers.size(), 1U);
  EXPECT_EQ(all.attention_layers[0].lower_bound_for, "");
  const LlmPass few = with(100'000);
  ASSERT_EQ(few.attention_layers.size(), 2U);
  EXPECT_EQ(few.attention_layers[1].us, all.attention_layers[0].us);
  EXPECT_THAT(few.attention_layers[1].lower_bound_for, HasSubstr("indexer"));
  EXPECT_NEAR(few.attention_layers[0].us - few.attention_layers[1].us,
              8 * 1e5 * 128 / h100().rates.dram_gb_per_s / 1e3, 1e-6);
  EXPECT_EQ(few.kv_bytes, 8 * 1e5 * 2 * (3 * 576 + 128));
}

TEST(LlmAttention, ABlockMayHaveNone) {
  const auto with = [](const std::string& pattern) {
    return pass_of("nemotron_h", {.decode = {1}, .context = 10},
                   R"("hybrid_override_pattern": ")" + pattern + '"');
  };
  EXPECT_THAT(with("--").attention_layers, testing::IsEmpty());
  const LlmPass pass = with("-*E*");
  EXPECT_THAT(pass.attention_layers.at(0).blocks, testing::ElementsAre(1, 3));
  EXPECT_EQ(pass.kv_bytes, 2 * 10 * 2 * 2 * 8 * 128);
  EXPECT_FALSE(pass.attention);
}

TEST(LlmAttention, ALinearBlockKeepsAStateThatDoesNotGrow) {
  const auto with = [](Int context) {
    return pass_of("qwen3_5_text", {.decode = {8}, .context = context}, R"("num_hidden_layers": 3)");
  };
  const LlmPass pass = with(100'000);
  const double state = 8 * (4 * 32 * 128 * 128 + 2 * 3 * 8192);
  EXPECT_EQ(pass.kv_bytes, 3 * state);
  EXPECT_EQ(pass.pass_us, with(100).pass_us);
  EXPECT_THAT(pass.attention_layers.at(0).lower_bound_for, HasSubstr("linear_attention"));
  EXPECT_NEAR(pass.attention_layers.at(0).us * h100().rates.dram_gb_per_s * 1e3 / (2 * state), 1, 0.01);
}

}  // namespace
}  // namespace wsmodel::test
