#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wsmodel/error.h"

namespace YAML {
class Node;
}

namespace wsmodel {

/// A YAML (or JSON) value that knows its file, line and key, and puts them in every error.
class YamlNode {
 public:
  /// The text's single document.
  static YamlNode parse(const std::string& text, const std::string& file);
  static YamlNode read(const std::string& path);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_mapping() const;
  [[nodiscard]] bool is_null() const;

  /// A mapping's values, in file order. A key may appear once.
  [[nodiscard]] std::vector<YamlNode> entries() const;
  /// The same, with each key that is the same word as one of `names` spelled as that is.
  [[nodiscard]] std::vector<YamlNode> entries(const std::vector<std::string>& names) const;
  /// These three go by the same word too.
  [[nodiscard]] std::optional<YamlNode> find(const std::string& key) const;
  [[nodiscard]] YamlNode at(const std::string& key) const;
  void allow_only(const std::vector<std::string>& keys) const;
  /// A word, as the key of an entry that has no value.
  [[nodiscard]] YamlNode as_key() const;

  /// A list's values, or this value alone if it is no list.
  [[nodiscard]] std::vector<YamlNode> one_or_many() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  /// Its index.
  [[nodiscard]] std::size_t label(const std::vector<std::string>& labels) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double real(double least, double most) const;

  /// Checks `kind` and `version` where the file has them; a file written by hand may leave them out.
  void check_format(const std::vector<std::string>& kinds, std::int64_t newest_version) const;

  [[noreturn]] void fail(const std::string& reason) const;

  /// Runs `action`, and gives any `InputError` the place of its key: an entry of this node, or this node.
  template <class Action>
  decltype(auto) locating_errors(Action action) const {
    try {
      return action();
    } catch (const InputError& error) {
      relocate(error);
    }
  }

 private:
  YamlNode(const YAML::Node& node, std::string file, std::string key, int line);
  [[noreturn]] void relocate(const InputError& error) const;

  std::shared_ptr<const YAML::Node> node_;
  std::string file_;
  std::string key_;
  int line_;
};

/// Quoted, so that it reads back as text.
std::string yaml_string(const std::string& text);

/// Throws `InputError` for a version that this build does not read.
void check_version(const std::string& text, std::int64_t newest_version);

}  // namespace wsmodel
