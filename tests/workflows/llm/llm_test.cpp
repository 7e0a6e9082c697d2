#include "wsmodel/llm.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/workflows/llm/models.h"

namespace wsmodel::test {
namespace {

using Shapes = std::vector<std::pair<Int, Int>>;

LlmPrediction edited(const std::string& from, const std::string& to, LlmOptions what = {}) {
  const Scratch scratch;
  scratch.write("config.json", replace_all(read_text_file(llama), from, to));
  what.decode = {1};
  return predict_llm(scratch.path(""), what, sustained_closed_form);
}

Shapes shapes_of(const LlmPrediction& model) {
  Shapes shapes;
  for (const LlmLayer& layer : model.layers) shapes.emplace_back(layer.n, layer.k);
  return shapes;
}

TEST(Llm, TensorParallelismDividesEachLayerAndRepeatsKvHeads) {
  const auto on = [](Int tp) {
    return shapes_of(predict_llm(llama, {.decode = {1}, .tp = tp}, sustained_closed_form));
  };
  EXPECT_EQ(on(1), (Shapes{{6144, 4096}, {4096, 4096}, {28672, 4096}, {4096, 14336}, {128256, 4096}}));
  EXPECT_EQ(on(4), (Shapes{{1536, 4096}, {4096, 1024}, {7168, 4096}, {4096, 3584}, {32064, 4096}}));
  EXPECT_EQ(on(16).front(), (std::pair<Int, Int>{(2 + 2) * 128, 4096}));
  EXPECT_THAT(message_of<InputError>([&] { on(3); }), HasSubstr("3 does not divide num_attention_heads 32"));
}

TEST(Llm, TheTotalIsEveryCallAndSaysWhatItLeavesOut) {
  const LlmPrediction model =
      predict_llm(llama, {.prefill = {512}, .decode = {16}, .context = 1000, .tp = 2}, sustained_closed_form);
  const auto us = [](Int m, Int n, Int k) {
    return predict(gemm_problem(m, n, k), {}, sustained_closed_form).predicted_us;
  };
  const auto block = [&](Int m) {
    return us(m, 3072, 4096) + us(m, 4096, 2048) + us(m, 14336, 4096) + us(m, 4096, 7168);
  };
  EXPECT_NEAR(model.passes.at(0).total_us, 32 * block(512) + us(1, 64128, 4096), 1e-6);
  EXPECT_NEAR(model.passes.at(1).total_us, 32 * block(16) + us(16, 64128, 4096), 1e-6);
  EXPECT_NEAR(model.passes.at(1).kv_read_us.value_or(0),
              16 * 1000 * 32 * 2 * 512 * 2 / h100().rates.dram_gb_per_s / 1e3, 1e-6);
  EXPECT_THAT(model.left_out, testing::ElementsAre("communication: two all-reduces in each block",
                                                   "the all-gather of logits", "sampling"));
  EXPECT_THAT(run_wsmodel("llm " + llama + " --decode 1 --engine analytic").out,
              HasSubstr("cold L2, sustained"));
  EXPECT_THAT(run_wsmodel("llm " + llama + " --decode 1 --engine analytic --regime burst").out,
              HasSubstr("cold L2, burst"));
}

TEST(Llm, ThePassAddsTheSmallKernelsAndTheGaps) {
  const LlmPass pass = predict_llm(llama, {.prefill = {4096}}, sustained_closed_form).passes.at(0);
  using Step = std::tuple<std::string, Int, double>;
  std::vector<Step> steps;
  double us = pass.with_attention_us.value_or(0);
  for (const LlmStep& step : pass.steps) {
    steps.emplace_back(step.name, step.calls,
                       std::round(step.bytes * static_cast<double>(step.calls) / 4096 / 2));
    us += step.us * static_cast<double>(step.calls);
  }
  EXPECT_THAT(steps,
              testing::ElementsAre(Step{"embedding", 1, 2 * 4096}, Step{"norms", 65, (64 * 4 + 3) * 4096},
                                   Step{"rotary", 32, 32 * 2 * 5120}, Step{"cache_write", 32, 32 * 2 * 2048},
                                   Step{"activations", 32, 32 * 3 * 14336}, Step{"gaps", 32 * 10 + 3, 0}));
  EXPECT_NEAR(pass.pass_us, us, 1e-6);
  const std::string command = "llm " + llama + " --prefill 4096 --engine analytic";
  EXPECT_THAT(run_wsmodel(command).out, AllOf(HasSubstr(fmt::format("{:.3f} ms in all", us / 1e3)),
                                              HasSubstr("add 0.537 GB to the weights, for 16.6 GB in all")));
}

TEST(Llm, ASmallKernelStreamsAsFastAsAMeasuredNorm) {
  // The first two rows of data/h100/memory_bound.csv.
  const double bytes = 2.0 * 32768 * 8192;
  for (const double measured_us : {365.6, 360.9})
    EXPECT_NEAR(llm::streaming_us(bytes, bytes, h100()) / measured_us, 1, 0.08);
}

TEST(Llm, EachBlockHasItsAttentionOrTheReasonWhyNot) {
  const LlmPrediction model =
      predict_llm(llama, {.prefill = {512}, .decode = {16}, .context = 1000, .tp = 2}, sustained_closed_form);
  const auto us = [](Int batch, Int seq, const Settings& more) {
    return predict(attention_problem(batch, 16, seq, 128, with({{"kv_heads", 4}}, more)), {},
                   sustained_closed_form)
        .predicted_us;
  };
  const auto added = [](const LlmPass& pass) { return pass.with_attention_us.value_or(0) - pass.total_us; };
  EXPECT_NEAR(added(model.passes.at(0)), 32 * us(1, 512, {{"causal", "yes"}, {"seq_kv", 1512}}), 1e-6);
  EXPECT_NEAR(added(model.passes.at(1)), 32 * us(16, 1, {{"seq_kv", 1000}}), 1e-6);
  EXPECT_THAT(model.left_out, testing::Not(testing::Contains(HasSubstr("attention"))));
  EXPECT_THAT(predict_llm(llama, {.decode = {1}}, sustained_closed_form).left_out,
              testing::Contains("attention in a decode without a context"));
}

TEST(Llm, ReadsTheVariantsOfConfigJson) {
  EXPECT_EQ(shapes_of(edited("\"num_key_value_heads\": 8", "\"head_dim\": 64, \"num_key_value_heads\": null"))
                .front()
                .first,
            3 * 32 * 64);
  EXPECT_EQ(edited("\"torch_dtype\": \"bfloat16\"", "\"dtype\": \"float16\"").dtype, "fp16");
  EXPECT_TRUE(edited("llama", "qwen2").layers.front().bias);
  const Scratch scratch;
  const std::string nested =
      scratch.write("c.json", "{\"model_type\": \"llava\", \"text_config\": " + read_text_file(llama) + "}");
  EXPECT_EQ(predict_llm(nested, {.decode = {1}}, sustained_closed_form).blocks, 32);
}

TEST(Llm, RefusesWhatItDoesNotUnderstand) {
  const auto refusal = [](const std::string& from, const std::string& to) {
    return message_of<InputError>([&] { edited(from, to); });
  };
  EXPECT_THAT(refusal("llama", "mpt"),
              HasSubstr("config.json:2: model_type: the architecture 'mpt' is not understood"));
  EXPECT_THAT(refusal("{", "{\"num_local_experts\": 8,"), HasSubstr("experts"));
  EXPECT_THAT(refusal("bfloat16", "float32"), HasSubstr("--dtype"));
  EXPECT_THAT(refusal("vocab_size", "vocab_sise"), HasSubstr("did you mean vocab_size?"));
  EXPECT_THAT(refusal("\"num_key_value_heads\": 8", "\"num_key_value_heads\": 12"),
              HasSubstr("12 does not divide"));
  EXPECT_THAT(refusal("{", "{\"use_bidirectional_attention\": true,"), HasSubstr("not causal"));
  EXPECT_THAT(refusal("{", "{\"quantization\": {\"bits\": 4},"), HasSubstr("quantization: this kind"));
}

TEST(Llm, NeverReplacesAnotherCMakeFile) {
  const Scratch scratch;
  scratch.write("CMakeLists.txt", "project(mine)");
  EXPECT_THAT(message_of<InputError>([&] { write_llm_kernels(edited("llama", "llama"), scratch.path("")); }),
              HasSubstr("is not wsmodel's"));
}

TEST(Llm, TheWrittenFilesSayWhatTheyLeaveToTheCaller) {
  const Scratch scratch;
  const auto header = [&](const std::string& type, const std::string& more, Int ep = 1) {
    const std::string path =
        scratch.write("c.json", file_of(type, R"("hidden_size": 256, "vocab_size": 512, )" + more));
    write_llm_kernels(predict_llm(path, {.decode = {1}, .ep = ep}, sustained_closed_form), scratch.path("k"),
                      4, "net", sustained_closed_form);
    return read_text_file(scratch.path("k/net.h"));
  };
  EXPECT_THAT(header("youtu", R"("intermediate_size": 256)"),
              AllOf(HasSubstr("net_kv_b"), testing::Not(HasSubstr("absorb"))));
  EXPECT_THAT(header("gpt_oss", R"("num_local_experts": 8)"), HasSubstr("whose bias the caller adds"));
  EXPECT_THAT(message_of<InputError>([&] { header("gpt_oss", R"("num_local_experts": 8)", 2); }),
              HasSubstr("ep: kernels are written only"));
}

/// Builds tests/gpu/llm_caller.cu with a small model's kernels, and runs it if there is a GPU.
void check_written_kernels(const std::string& config, std::size_t kernels, const std::string& definitions) {
  const Scratch scratch;
  const LlmKernels written = write_llm_kernels(
      predict_llm(scratch.write("c.json", config), {.prefill = {300}, .decode = {20}}, sustained_closed_form),
      scratch.path("kernels"), kernels, "net", sustained_closed_form);
  EXPECT_EQ(written.files.size(), kernels + 3);
  scratch.write("CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.22)
      set(CMAKE_CUDA_ARCHITECTURES 90)
      project(caller CXX CUDA)
      add_subdirectory(kernels)
      add_executable(caller {0}/tests/gpu/llm_caller.cu)
      target_include_directories(caller PRIVATE {0})
      target_compile_definitions(caller PRIVATE {1})
      target_link_libraries(caller net))",
                                              std::filesystem::current_path().string(), definitions));
  const Outcome built =
      shell(fmt::format("cd {} && cmake -S . -B b && cmake --build b -j 4", scratch.path("")));
  ASSERT_EQ(built.status, 0) << built.out << built.err;
  if (!lacks_gpu().empty()) return;
  const Outcome outcome = shell(scratch.path("b/caller"));
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

TEST(Llm, TheWrittenKernelsBuildAndOnGpuAreCorrect) {
  SKIP_IF(lacks_nvcc());
  check_written_kernels(R"({"model_type": "qwen2", "hidden_size": 512, "intermediate_size": 4096,
      "num_attention_heads": 8, "num_key_value_heads": 2, "num_hidden_layers": 2, "vocab_size": 1000})",
                        3, "");
}

TEST(Llm, TheWrittenKernelsOfQuantizedExpertsBuildAndOnGpuAreCorrect) {
  SKIP_IF(lacks_nvcc());
  check_written_kernels(R"({"model_type": "qwen2_moe", "hidden_size": 512, "moe_intermediate_size": 384,
      "shared_expert_intermediate_size": 1024, "num_experts": 6, "num_experts_per_tok": 2,
      "num_attention_heads": 8, "num_key_value_heads": 4, "num_hidden_layers": 2, "vocab_size": 1000,
      "quantization_config": {"quant_method": "compressed-tensors", "config_groups": {
        "packed": {"targets": ["re:.*[qkv]_proj", "re:model.layers.0.mlp.experts.*down"],
                   "weights": {"num_bits": 4, "group_size": 128, "symmetric": false}},
        "by_tensor": {"targets": ["re:.*o_proj"],
                      "weights": {"type": "float"}, "input_activations": {"type": "float"}},
        "by_row": {"targets": ["re:model.layers.1.mlp.experts.*down"],
                   "weights": {"type": "float", "strategy": "channel"},
                   "input_activations": {"type": "float", "strategy": "token"}},
        "by_block": {"targets": ["re:model.layers.0.mlp.experts.*(gate|up)_proj"],
                     "weights": {"type": "float", "strategy": "block", "block_structure": "128x128"},
                     "input_activations": {"type": "float", "group_size": 128}}}}})",
                        8, "MIXED");
}

TEST(Llm, AMachineThatIsNotCalibratedIsNamed) {
  const auto notes = [](const std::string& machine) {
    return predict_llm(llama, {.decode = {1}}, {.machine = machine, .engine = "analytic"})
        .outside_calibration;
  };
  EXPECT_THAT(notes("h20"), testing::Contains("machine h20 is not calibrated: it has published figures"));
  EXPECT_THAT(notes("h100"), testing::IsEmpty());
}

}  // namespace
}  // namespace wsmodel::test
