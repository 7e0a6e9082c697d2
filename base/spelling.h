#pragma once

// Words as people type them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wsmodel {

/// Whether they differ only in letter case, spaces, hyphens and underscores.
bool is_same_word(std::string_view a, std::string_view b);

/// The index of the name that `text` is, or else of the first that is the same word.
std::optional<std::size_t> find_name(std::string_view text, const std::vector<std::string>& names);

/// The same for values, which have other names too, such as `torch.bfloat16` for `bf16` and `true` for `yes`.
std::optional<std::size_t> find_label(std::string_view text, const std::vector<std::string>& labels);

/// Throws `InputError` for `key` where `find_label` finds none.
std::size_t parse_label(const std::string& key, std::string_view text,
                        const std::vector<std::string>& labels);

/// The known word that a mistyped one is within a slip or two of.
std::optional<std::string> nearest(const std::string& word, const std::vector<std::string>& known);

/// To end an error with: the nearest word, or else the choices if they are few, or else nothing.
std::string suggestion(const std::string& word, const std::vector<std::string>& known);

}  // namespace wsmodel
