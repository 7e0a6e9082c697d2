#pragma once

// For a front end that reads its own arguments as wsmodel reads files.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wsmodel {

/// They take `4_096` and `1e3`, and throw `InputError` for `key` at `4k`, NaN and the like.
std::int64_t whole_number_of(const std::string& key, const std::string& text);
double number_of(const std::string& key, const std::string& text);

/// The known word that a mistyped one is within a slip or two of.
std::optional<std::string> likely_word(const std::string& word, const std::vector<std::string>& known);

}  // namespace wsmodel
