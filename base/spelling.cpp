#include "base/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

struct Alias {
  std::string_view other, own;
};

constexpr std::array<Alias, 19> aliases = {{{"bfloat16", "bf16"},
                                            {"float16", "fp16"},
                                            {"f16", "fp16"},
                                            {"half", "fp16"},
                                            {"float32", "fp32"},
                                            {"f32", "fp32"},
                                            {"float", "fp32"},
                                            {"float8_e4m3fn", "e4m3"},
                                            {"fp8_e4m3", "e4m3"},
                                            {"float8_e5m2", "e5m2"},
                                            {"fp8_e5m2", "e5m2"},
                                            {"true", "yes"},
                                            {"on", "yes"},
                                            {"y", "yes"},
                                            {"1", "yes"},
                                            {"false", "no"},
                                            {"off", "no"},
                                            {"n", "no"},
                                            {"0", "no"}}};

bool is_joint(char c) { return c == '_' || c == '-' || c == ' '; }

/// Insertions, deletions, replacements and exchanges of neighbours.
std::size_t edits_between(const std::string& a, const std::string& b) {
  // Each by the length of a's prefix, for the last three prefixes of b.
  std::vector<std::size_t> older(a.size() + 1);
  std::vector<std::size_t> old = older;
  std::vector<std::size_t> edits = older;
  std::iota(edits.begin(), edits.end(), 0);
  for (std::size_t j = 1; j <= b.size(); ++j) {
    older.swap(old), old.swap(edits);
    edits[0] = j;
    for (std::size_t i = 1; i <= a.size(); ++i) {
      edits[i] = std::min({old[i] + 1, edits[i - 1] + 1, old[i - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        edits[i] = std::min(edits[i], older[i - 2] + 1);
    }
  }
  return edits.back();
}

}  // namespace

bool is_same_word(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  // A leading hyphen is a sign.
  if (a.starts_with('-') != b.starts_with('-')) return false;
  for (;; a.remove_prefix(1), b.remove_prefix(1)) {
    while (!a.empty() && is_joint(a[0])) a.remove_prefix(1);
    while (!b.empty() && is_joint(b[0])) b.remove_prefix(1);
    if (a.empty() || b.empty()) return a.empty() && b.empty();
    if (lower(a[0]) != lower(b[0])) return false;
  }
}

std::optional<std::size_t> find_name(std::string_view text, const std::vector<std::string>& names) {
  auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end())
    found =
        std::find_if(names.begin(), names.end(), [&](const auto& name) { return is_same_word(text, name); });
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<std::size_t> find_label(std::string_view text, const std::vector<std::string>& labels) {
  if (const std::optional<std::size_t> found = find_name(text, labels)) return found;
  constexpr std::string_view module = "torch.";
  if (is_same_word(text.substr(0, module.size()), module)) text.remove_prefix(module.size());
  for (const Alias& alias : aliases) {
    if (is_same_word(text, alias.other)) return find_name(alias.own, labels);
  }
  return find_name(text, labels);
}

std::size_t parse_label(const std::string& key, std::string_view text,
                        const std::vector<std::string>& labels) {
  if (const std::optional<std::size_t> found = find_label(text, labels)) return *found;
  throw InputError(key, fmt::format("expected {}, not {}", one_of(labels), quote(text)));
}

std::optional<std::string> nearest(const std::string& word, const std::vector<std::string>& known) {
  if (const std::optional<std::size_t> same = find_name(word, known)) return known[*same];
  std::optional<std::string> best;
  std::size_t fewest = std::min<std::size_t>(3, word.size() / 2 + 1);
  for (const std::string& other : known) {
    if (word.size() >= other.size() + fewest) continue;
    const std::size_t edits = edits_between(lower_case(word), lower_case(other));
    if (edits < fewest) fewest = edits, best = other;
  }
  return best;
}

std::string suggestion(const std::string& word, const std::vector<std::string>& known) {
  constexpr std::size_t most_listed = 40;
  if (const std::optional<std::string> meant = nearest(word, known)) return "; did you mean " + *meant + "?";
  return known.empty() || known.size() > most_listed ? "" : "; expected " + one_of(known);
}

}  // namespace wsmodel
