#pragma once

#include "workflows/llm/module_set.h"
#include "wsmodel/settings.h"

namespace wsmodel::llm {

/// The side of a block of FP8 weights that share a scale.
constexpr std::int64_t scale_block = 128;

/// Of a cached key or value.
struct CacheType {
  std::int64_t bits = 16;
  bool is_fp8 = false;
};

/// A model's quantization_config.
struct Quantization {
  struct Rule {
    ModuleSet modules;
    /// As `LlmLayer::quantization`.
    Settings settings{};
  };

  /// Empty if the model is not quantized.
  std::string method{};
  /// The first that names a module decides. A module that none names is not quantized.
  std::vector<Rule> rules{};
  CacheType cache{};
  std::string file{};

  /// `paths` are the names that one module may go by.
  [[nodiscard]] Settings settings_of(const std::vector<std::string>& paths) const;
};

/// Throws `InputError` for what no kernel does. `implied_method` holds if the config names none.
Quantization read_quantization(const YamlNode& config, const std::string& implied_method = "");

/// Whether packed weights may have a scale for each `size` columns.
bool is_group_size(std::int64_t size);

}  // namespace wsmodel::llm
