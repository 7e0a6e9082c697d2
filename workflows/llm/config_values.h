#pragma once

#include "base/yaml_node.h"

// Values as Python writes them into a config.json, with null or [] for one that is not set.

namespace wsmodel::llm {

inline std::optional<YamlNode> entry(const YamlNode& node, const std::string& key) {
  std::optional<YamlNode> found = node.find(key);
  return found && !found->is_null() ? found : std::nullopt;
}

/// For a value whose key differs between the programs that write it.
inline std::optional<YamlNode> entry(const YamlNode& node, const std::string& key, const std::string& other) {
  std::optional<YamlNode> found = entry(node, key);
  return found ? found : entry(node, other);
}

inline bool flag(const YamlNode& node, const std::string& key, bool fallback = false) {
  const std::optional<YamlNode> found = entry(node, key);
  return found ? found->boolean() : fallback;
}

inline std::int64_t size_at(const YamlNode& node, const std::string& key) {
  return node.at(key).integer(1, 1 << 24);
}

inline std::vector<YamlNode> items(const std::optional<YamlNode>& list) {
  if (!list) return {};
  try {
    return list->one_or_many();
  } catch (const InputError&) {
    return {};  // It refuses only an empty list.
  }
}

}  // namespace wsmodel::llm
