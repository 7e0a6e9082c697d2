#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/yaml_node.h"

namespace wsmodel::llm {

struct Architecture;

/// A language model's part of a config.json, as transformers' class for its `model_type` reads it. Saved
/// files leave out what equals that class's default, and the class ignores keys that are not its own.
class TextConfig {
 public:
  /// Throws `InputError` for an architecture that is not understood.
  explicit TextConfig(const YamlNode& root);

  [[nodiscard]] const YamlNode& node() const { return node_; }
  [[nodiscard]] std::string type() const;
  /// Whether the language model is part of a larger one.
  [[nodiscard]] bool is_nested() const { return is_nested_; }

  /// Whether the class has this key.
  [[nodiscard]] bool has(const std::string& key) const;
  /// The file's value, or else the class's. Nothing if that is null.
  [[nodiscard]] std::optional<std::int64_t> find(const std::string& key, std::int64_t least = 1,
                                                 std::int64_t most = 1 << 24) const;
  [[nodiscard]] std::int64_t size(const std::string& key, std::int64_t least = 1,
                                  std::int64_t most = 1 << 24) const;
  [[nodiscard]] bool flag(const std::string& key) const;

  [[nodiscard]] bool has_qkv_bias() const;
  /// For each block, the most keys that a query sees, or 0 for all.
  [[nodiscard]] std::vector<std::int64_t> windows() const;

 private:
  [[nodiscard]] std::vector<bool> sliding_blocks() const;

  bool is_nested_;
  YamlNode node_;
  const Architecture* architecture_;
};

}  // namespace wsmodel::llm
