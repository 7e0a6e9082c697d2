#pragma once

#include "wsmodel/cover.h"

// The linear layers and the attention of a transformer, from its Hugging Face config.json.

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
};

/// As one GPU has it.
struct LlmLayer {
  /// qkv, output, gate_up, down or lm_head; with experts also router, experts_gate_up, experts_down,
  /// shared_router, shared_gate_up or shared_down. Where some blocks quantize it in another way, they have a
  /// layer of their own, such as down_2.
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
  /// The kernel that takes `us`. Absent where `us` is the work at the GPU's peak rates.
  std::optional<Prediction> kernel{};
};

struct LlmPass {
  /// prefill or decode.
  std::string phase;
  std::int64_t tokens = 0;
  /// One for each layer. In a prefill, the LM head runs on the last token alone.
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
  /// Those of a block's experts that the tokens are expected to reach.
  std::int64_t active_experts = 0;
  std::vector<LlmAttention> attention_layers{};
  /// Of the cached keys and values, on one GPU.
  double kv_bytes = 0;
  /// Whether the GPU's memory holds those and the weights. Absent if the machine does not state its memory.
  std::optional<bool> fits{};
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
  /// gptq, awq, fp8, compressed-tensors or modelopt. Empty if the model is not quantized.
  std::string quant_method{};
  std::optional<LlmExperts> experts{};
  /// Of the linear layers and the embedding, on one GPU.
  double weight_bytes = 0;
  /// Of one GPU. Absent if the machine does not state it.
  std::optional<double> memory_bytes{};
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
