#pragma once

#include <random>
#include <set>

#include "base/yaml_node.h"
#include "model/pipeline/binding.h"

namespace wsmodel {

/// Of a sweep, and so of any of its parts.
constexpr std::size_t most_points = 100'000'000;
/// Of what has to be in memory at once.
constexpr std::size_t most_listed = 200'000;

/// Visits one value, or each of a list, with each range such as `{from: 1, to: 64, times: 2}` written out.
/// `visit` may throw `InputError`.
void for_each_value(const YamlNode& axis, const std::function<void(const std::string&)>& visit);

/// The product, which `node` is blamed for if it exceeds `most`.
std::size_t times(std::size_t count, std::size_t more, const YamlNode& node, std::size_t most = most_points);

/// Every combination of a mapping's settings or knobs, with its last key varying fastest. None is stored.
class Grid {
 public:
  /// One point, which sets nothing.
  Grid() = default;
  /// `rows` are the slowest axis, if there are any. Without `is_walked`, it only serves `draw`.
  Grid(const Pipeline& pipeline, SymbolKind kind, const YamlNode& node,
       const std::set<std::string>& other_keys, const std::vector<Settings>& rows = {},
       bool is_walked = true);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool sets_nothing() const { return axes_.empty(); }
  /// The symbols that some point sets.
  [[nodiscard]] SymbolSet given() const;
  /// The symbols that may differ between points.
  [[nodiscard]] SymbolSet varying() const;
  void apply(std::size_t point, Binding& binding) const;
  /// Throws `InputError` if a point lacks a size that has no default.
  void check_complete(const Pipeline& pipeline) const;
  /// Each axis uniformly.
  [[nodiscard]] Settings draw(std::mt19937_64& random) const;

 private:
  /// Either one symbol's values, or settings that bear on others, as shorthands do.
  struct Axis {
    const Symbol* symbol = nullptr;
    int slot = 0;
    std::vector<Int> numbers{};
    std::vector<Settings> spelled{};

    [[nodiscard]] std::size_t size() const { return symbol != nullptr ? numbers.size() : spelled.size(); }
  };
  using Assignments = std::vector<std::pair<int, Int>>;

  void expand_spelled(const Pipeline& pipeline, const YamlNode& node);

  std::vector<Axis> axes_;
  /// For each combination of the spelled axes.
  std::vector<Assignments> expanded_ = std::vector<Assignments>(1);
  std::size_t size_ = 1;
};

}  // namespace wsmodel
