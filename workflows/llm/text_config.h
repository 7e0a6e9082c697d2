#pragma once

#include "model/expr/expr.h"
#include "workflows/llm/architectures.h"

namespace wsmodel::llm {

/// A language model's part of a config.json, as its architecture's row reads it. Saved files leave out what
/// equals the default of transformers' class, and that class ignores keys that are not its own.
///
/// A key is read only when a formula needs it, so one that no block uses may hold anything.
class TextConfig {
 public:
  /// Throws `InputError` for an architecture that is not understood, or a key that its row refuses.
  TextConfig(const YamlNode& root, Int tp, Int ep);

  [[nodiscard]] const YamlNode& node() const { return node_; }
  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] const YamlNode& block_file() const { return block_file_; }
  /// Whether the language model is or was part of a larger one.
  [[nodiscard]] bool is_nested() const { return is_nested_; }
  [[nodiscard]] Int blocks() const { return blocks_; }

  /// A formula of block.yaml's names, in one block.
  [[nodiscard]] Int value(const std::string& formula, Int block = 0) const;
  /// Blames the key, under the name that the file has for it.
  [[noreturn]] void fail(const std::string& key, const std::string& reason) const;

 private:
  [[nodiscard]] Expr parse(const std::string& formula) const;
  [[nodiscard]] Int evaluate(const Expr& formula, Int block) const;
  [[nodiscard]] Int exact_quotient(const Expr& share, Int block, const std::string& hint = "") const;
  [[nodiscard]] std::string key_behind(const Expr& formula) const;
  [[nodiscard]] Int named(const std::string& name, Int block) const;
  [[nodiscard]] Int key_value(const std::string& key, Int block) const;
  [[nodiscard]] std::optional<YamlNode> stated(const std::string& key, Int block) const;
  [[nodiscard]] Int count_blocks() const;
  void check_keys() const;

  YamlNode block_file_;
  YamlNode node_;
  Architecture architecture_;
  bool is_nested_;
  std::map<std::string, YamlNode> file_;
  /// By key, block.yaml's `values`.
  std::map<std::string, YamlNode> forms_;
  std::map<std::string, Int> constants_;
  Int blocks_ = 1;
  mutable std::map<std::string, Expr> parsed_;
  mutable std::map<std::pair<std::string, Int>, Int> known_;
};

}  // namespace wsmodel::llm
