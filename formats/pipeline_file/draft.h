#pragma once

#include <map>
#include <set>
#include <string>

#include "base/yaml_node.h"
#include "kernels/family.h"

// What the readers of a pipeline file's sections share.

namespace wsmodel::pipeline_file {

constexpr std::int64_t format_version = 2;

/// Above any real size, and small enough for products of a few to stay exact in doubles and in 64 bits.
constexpr Int largest_amount = Int{1} << 40;
constexpr Int largest_count = Int{1} << 30;

/// The roles whose steps do something to one channel.
struct ChannelUsers {
  std::set<int> putting, copying, releasing, taking_part;
  /// By axis: the CTAs that a multicast into it reaches.
  std::array<Expr, 2> receivers = {1, 1};
};

/// A pipeline as far as its file has been read.
struct Draft {
  Pipeline pipeline;
  /// The built-in family that lends it its settings and its device functions, if any does.
  const Family* family = nullptr;
  std::map<std::string, Expr> aliases{};
  std::map<ChannelId, ChannelUsers> users{};
  std::map<StagingId, std::set<int>> stagers{};

  /// It may use no run-time symbol but those in `running`.
  [[nodiscard]] Expr formula(const YamlNode& node, const SymbolSet& running = {}) const;
  /// The same of a part of the node's text.
  [[nodiscard]] Expr formula(const YamlNode& node, const std::string& text, const SymbolSet& running) const;

  /// Adds a rule, unless it always holds. `what` has a `{}` for each figure, and follows the node's place.
  void require(const YamlNode& node, const Expr& holds, const std::string& what,
               std::vector<Expr> figures = {});
  /// A formula that is known before the kernel runs, and that must lie in a range wherever `guard` holds.
  Expr bounded(const YamlNode& node, Int least, Int most, const Expr& guard = 1);
  /// The same of a key that may be left out.
  Expr bounded_or(const YamlNode& mapping, const std::string& key, const Expr& fallback, Int least, Int most,
                  const Expr& guard = 1);
  /// Keeps `generate` from the configs in which `holds` fails.
  void limit_generator(const YamlNode& node, const Expr& holds, const std::string& what);

  /// Checks a name that generated code spells as it stands.
  void check_printed_name(const YamlNode& node, const std::string& name);

  /// The sum of these roles' instances, or of those that share an item.
  [[nodiscard]] Expr copies_of(const std::set<int>& roles, bool on_one_item) const;
};

/// A section's entries, which it may lack.
std::vector<YamlNode> entries_of(const YamlNode& root, const std::string& section);

/// Fails unless `name` suits a formula and generated code.
void check_name(const YamlNode& node, const std::string& name);

/// The index of the node's text among `choices`.
int choose(const YamlNode& node, const std::vector<std::string>& choices);

Int element_bytes_of(const YamlNode& dtype);

/// The index of the entry of `list` that has this name.
template <class Named>
std::optional<int> index_of(const std::vector<Named>& list, const std::string& name) {
  for (int i = 0; i < std::ssize(list); ++i) {
    if (list[i].name == name) return i;
  }
  return std::nullopt;
}

/// `sizes`, `fixed`, `parameters` and `define`.
void read_symbols(const YamlNode& root, Draft& draft);

void declare_register_tiles(const YamlNode& root, Draft& draft);
/// Once the steps are read: adds the rule that each role's live tiles fit its registers.
void check_register_tiles(const YamlNode& root, Draft& draft);

/// Adds the generator's rules that compare the steps with those of their family.
void limit_generated_steps(Draft& draft);

/// A role's steps. What the other roles do to the channels must be in `draft.users`, which this adds to.
Steps read_steps(const YamlNode& steps, int role, Draft& draft);

}  // namespace wsmodel::pipeline_file
