#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace wsmodel {

std::vector<std::string> split(std::string_view text, char separator);

/// The runs of letters, digits and underscores.
std::set<std::string> words_in(std::string_view text);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

std::string lower_case(std::string text);
std::string_view trimmed(std::string_view text);
std::string with_unix_newlines(std::string text);

/// The user's text in quotes, cut short and with control characters escaped, so that an error stays one line.
std::string quote(std::string_view text);

/// The text as one word of a command that a report prints, with `?` for each control character.
std::string shell_word(std::string text);

/// "a, b or c".
std::string one_of(const std::vector<std::string>& choices);

/// These throw `InputError` for `key` unless all of `text` is a number in range. `4_096` and `1e3` are
/// numbers.
std::int64_t parse_integer(const std::string& key, std::string_view text, std::int64_t least,
                           std::int64_t most);
double parse_real(const std::string& key, std::string_view text, double least, double most);

/// A source or data file of the project that the build put into the binary.
std::string_view embedded_file(std::string_view path);
std::vector<std::string> embedded_paths();

}  // namespace wsmodel
