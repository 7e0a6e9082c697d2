#include "model/text.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

template <class Number>
Number parse_number(const std::string& key, std::string_view text, Number least, Number most,
                    const char* kind) {
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error == std::errc() && end == last && value >= least && value <= most) return value;
  throw InputError(key, fmt::format("expected {} from {} to {}, not {}", kind, least, most, quote(text)));
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  boost::algorithm::replace_all(text, from, to);
  return text;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string with_unix_newlines(std::string text) {
  return replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown;
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < ' ' || byte > '~' ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::string one_of(const std::vector<std::string>& choices) {
  std::string text;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (i > 0) text += i + 1 == choices.size() ? " or " : ", ";
    text += choices[i];
  }
  return text;
}

std::optional<std::string> nearest(const std::string& word, const std::vector<std::string>& known) {
  std::optional<std::string> best;
  std::size_t fewest = std::min<std::size_t>(3, word.size() / 2 + 1);
  for (const std::string& other : known) {
    // By the length of the word's prefix: the edits that turn it into the part of `other` seen so far.
    std::vector<std::size_t> edits(word.size() + 1);
    std::iota(edits.begin(), edits.end(), 0);
    for (const char c : other) {
      std::size_t diagonal = edits[0]++;
      for (std::size_t i = 1; i < edits.size(); ++i)
        diagonal = std::exchange(
            edits[i], std::min({edits[i] + 1, edits[i - 1] + 1, diagonal + (word[i - 1] == c ? 0 : 1)}));
    }
    if (edits.back() < fewest) fewest = edits.back(), best = other;
  }
  return best;
}

std::int64_t parse_integer(const std::string& key, std::string_view text, std::int64_t least,
                           std::int64_t most) {
  // pandas writes whole numbers so in a column that has gaps.
  if (text.size() > 2 && text.ends_with(".0")) text.remove_suffix(2);
  return parse_number(key, text, least, most, "a whole number");
}

double parse_real(const std::string& key, std::string_view text, double least, double most) {
  return parse_number(key, text, least, most, "a number");
}

}  // namespace wsmodel
