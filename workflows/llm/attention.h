#pragma once

#include "model/machine/machine.h"
#include "workflows/llm/model_config.h"

namespace wsmodel::llm {

/// Gives a pass that has its `total_us` the attention of every block, and its cache.
void add_attention(const ModelConfig& config, std::int64_t context, const Machine& machine,
                   const Options& options, LlmPass& pass);

}  // namespace wsmodel::llm
