#pragma once

#include "api/llm/model_config.h"
#include "model/machine.h"

namespace wsmodel::llm {

/// Gives a pass that has its `total_us` the attention of every block, and its cache.
void add_attention(const ModelConfig& config, std::int64_t context, const Machine& machine,
                   const Options& options, LlmPass& pass);

}  // namespace wsmodel::llm
