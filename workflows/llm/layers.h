#pragma once

#include "workflows/llm/architectures.h"
#include "workflows/llm/model_config.h"
#include "workflows/llm/quantization.h"

namespace wsmodel::llm {

/// The linear layers on one GPU, from the language model's part of the file. `config` has all else.
std::vector<LlmLayer> read_layers(const TextConfig& text, const ModelConfig& config,
                                  const Quantization& quantization);

/// Of the layer's weights in one block, and of one expert if it has several.
std::int64_t weight_bytes(const LlmLayer& layer);

/// One GPU's part. Throws `InputError` unless `tp` divides the whole.
std::int64_t part_of(std::int64_t whole, const std::string& what, std::int64_t tp);

}  // namespace wsmodel::llm
