#pragma once

#include "wsmodel/llm.h"

namespace wsmodel {

struct ModelConfig {
  /// Without passes.
  LlmPrediction model;
  /// For each block, the most keys that a query sees, or 0 for all.
  std::vector<std::int64_t> windows{};
  /// On one GPU.
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_dim = 0;
  /// Of a cached key or value.
  std::int64_t kv_bits = 16;
};

/// Reads a Hugging Face config.json. Throws `InputError` for an architecture that it does not understand.
ModelConfig read_model_config(const std::string& path, const LlmOptions& what);

Problem problem_of(const LlmPrediction& model, const LlmLayer& layer, std::int64_t tokens);

}  // namespace wsmodel
