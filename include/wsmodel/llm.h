#pragma once

#include "wsmodel/cover.h"

// A pass through a transformer, from its Hugging Face config.json.

namespace wsmodel {

struct LlmOptions {
  /// Tokens in a prompt, and sequences that are decoded together.
  std::vector<std::int64_t> prefill{};
  std::vector<std::int64_t> decode{};
  /// Keys that each decoded sequence attends to, or 0 if unknown; and keys that are cached before a prefill.
  std::int64_t context = 0;
  /// Tensor-parallel GPUs.
  std::int64_t tp = 1;
  /// bf16 or fp16, in place of the file's.
  std::string dtype{};
  /// Of the experts' load, in percent: expert i draws tokens in proportion to (i + 1)^(-skew / 100).
  std::int64_t skew = 0;
  /// The parts into which the experts are dealt. If it divides `tp`, tp / ep GPUs share each expert. If it is
  /// a multiple, there are `ep` GPUs, and each `tp` of them have tokens of their own.
  std::int64_t ep = 1;
};

/// What a layer's input has a row for. In a prefill, the keys include the context.
enum class LlmRows : std::uint8_t { Tokens, Sequences, Keys };

/// As one GPU has it.
struct LlmLayer {
  /// Such as qkv, experts_down or lm_head; docs/llm.md has them all. Where some blocks shape or quantize it
  /// in another way, they have a layer of their own, such as down_2.
  std::string name;
  std::int64_t n = 0;
  std::int64_t k = 0;
  bool bias = false;
  /// In one pass through the model.
  std::int64_t calls = 1;
  /// The blocks that have it.
  std::vector<std::int64_t> blocks{};
  /// The GEMM's settings for its types and scales. Empty if it is not quantized.
  Settings quantization{};
  /// If not 0, a grouped GEMM over this many weights of n x k, with a row for each choice of each token.
  std::int64_t experts = 0;
  /// Whether those rows are read from the tokens through an index.
  bool gathers = false;
  /// If not 0, a batch of this many GEMMs, one for each head.
  std::int64_t batch = 0;
  /// prefill or decode, if only one of them runs it.
  std::string phase{};
  LlmRows rows = LlmRows::Tokens;
  /// A checkpoint's names for its parts within a block, with # for an expert's number.
  std::vector<std::string> modules{};

  [[nodiscard]] bool runs_in(const std::string& pass) const { return phase.empty() || phase == pass; }
};

struct LlmExperts {
  std::int64_t count = 0;
  std::int64_t per_token = 0;
  /// As in `LlmOptions`.
  std::int64_t skew = 0;
};

/// The attention of the blocks that attend to the same keys.
struct LlmAttention {
  std::vector<std::int64_t> blocks{};
  /// The most keys that a query sees, or 0 if no window hides any.
  std::int64_t window = 0;
  /// Of one block.
  double us = 0;
  /// If no kernel does this work, what it is. `us` is then a lower bound.
  std::string lower_bound_for{};
  /// The kernel that takes `us`, or the most of it. Absent where `us` is the work at the GPU's peak rates.
  std::optional<Prediction> kernel{};
  /// attention, sliding_attention, chunked_attention, latent_attention or linear_attention.
  std::string name{};
  /// What it works on, such as "16x1 on 4096 keys".
  std::string work{};
};

/// Small kernels of one sort, such as norms; or the gaps between all kernels.
struct LlmStep {
  std::string name;
  std::int64_t calls = 0;
  /// Of the mean call.
  double bytes = 0;
  double us = 0;
};

struct LlmPass {
  /// prefill or decode.
  std::string phase;
  std::int64_t tokens = 0;
  /// One for each layer, which is empty if this phase does not run it. In a prefill, the LM head runs on the
  /// last token alone.
  std::vector<Prediction> kernels{};
  /// The mean block's linear layers, and all their calls.
  double block_us = 0;
  double total_us = 0;
  /// With a context: the least time in which DRAM delivers the keys and values. It is not in the total.
  std::optional<double> kv_read_us{};
  /// One block's, if one kernel does all the attention of every block.
  std::optional<Prediction> attention{};
  /// `total_us`, and all of `attention_layers`. Absent in a decode without a context.
  std::optional<double> with_attention_us{};
  /// Those of a block's experts that the tokens are expected to reach, on the busiest GPU.
  std::int64_t active_experts = 0;
  std::vector<LlmAttention> attention_layers{};
  /// Of the cached keys and values and any recurrent state, on one GPU.
  double kv_bytes = 0;
  /// Whether the GPU's memory holds those and the weights. Absent if the machine does not state its memory.
  std::optional<bool> fits{};
  std::vector<LlmStep> steps{};
  /// The whole pass: the linear layers, `attention_layers` and `steps`.
  double pass_us = 0;
};

struct LlmPrediction {
  std::string model_type;
  std::string dtype;
  std::int64_t blocks = 0;
  std::int64_t tp = 1;
  std::vector<LlmLayer> layers{};
  std::vector<LlmPass> passes{};
  /// The work that no total includes.
  std::vector<std::string> left_out{};
  /// gptq, awq, fp8, compressed-tensors, modelopt or mxfp4. Empty if the model is not quantized.
  std::string quant_method{};
  std::optional<LlmExperts> experts{};
  /// Of the linear layers and the embedding, on one GPU.
  double weight_bytes = 0;
  /// Of one GPU. Absent if the machine does not state it.
  std::optional<double> memory_bytes{};
  /// As in `LlmOptions`.
  std::int64_t ep = 1;
  /// What a token adds to one GPU's cache, while no window is full.
  double kv_bytes_per_token = 0;
  /// Those of `Prediction::outside_calibration` that hold for every linear layer.
  std::vector<std::string> outside_calibration{};
};

/// A layer's type and scales in a few words, such as "uint4 by 128 with zeros".
std::string weights_of(const LlmPrediction& model, const LlmLayer& layer);

/// `path` is a config.json, or its folder. With no token count, it takes a prefill of 2048 and a decode of 1.
LlmPrediction predict_llm(const std::string& path, const LlmOptions& what = {},
                          const Options& options = {.regime = "sustained"});

struct LlmKernels {
  /// Its shapes are each layer at token counts up to the passes' largest.
  Cover cover;
  std::vector<std::string> files;
};

/// Writes at most `kernels` CUDA files that serve those shapes, the dispatch functions `name`_linear and
/// `name`_run, and a CMake file. 0 stands for six, or for three more than the model has kinds of layer.
LlmKernels write_llm_kernels(const LlmPrediction& model, const std::string& folder, std::size_t kernels = 0,
                             const std::string& name = "llm",
                             const Options& options = {.regime = "sustained"});

}  // namespace wsmodel
