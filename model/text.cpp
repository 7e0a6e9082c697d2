#include "model/text.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>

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
