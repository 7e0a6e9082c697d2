// Numbers as people and spreadsheets write them.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

template <class Number>
std::optional<Number> read_plain(std::string_view text) {
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Less its padding, a plus sign, and the underscores between digits.
std::string bare(std::string_view text) {
  text = trimmed(text);
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  std::string kept;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_' || i == 0 || i + 1 == text.size() || !is_digit(text[i - 1]) || !is_digit(text[i + 1]))
      kept += text[i];
  }
  return kept;
}

/// Such as 4096.0 and 4.096e3. It moves the point by hand, as a double would round a long number.
std::optional<std::int64_t> read_decimal(const std::string& text) {
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  const std::optional<int> exponent = e == text.size() ? 0 : read_plain<int>(bare(text.substr(e + 1)));
  if (!exponent || *exponent < -30 || *exponent > 30 || !read_plain<double>(text)) return std::nullopt;
  std::string digits = text.substr(0, e);
  int shift = *exponent;
  if (const std::size_t point = digits.find('.'); point != std::string::npos)
    shift -= static_cast<int>(digits.erase(point, 1).size() - point);
  for (; shift < 0 && digits.size() > 1 && digits.back() == '0'; ++shift) digits.pop_back();
  return shift < 0 ? std::nullopt : read_plain<std::int64_t>(digits.append(shift, '0'));
}

/// Whether it is like 16.000, whose point separates thousands in much of the world.
bool may_group_thousands(const std::string& text) {
  const std::size_t point = text.find('.');
  return point >= 1 && point <= 3 && text.size() == point + 4 && text[0] != '0' &&
         std::count_if(text.begin(), text.end(), is_digit) + 1 == std::ssize(text);
}

/// Throws if the text could be read in two ways.
void refuse_ambiguous(const std::string& key, const std::string& text) {
  if (text.empty() || !is_digit(text[0])) return;
  const std::size_t power = std::string_view("kmg").find(lower_case(text).back());
  const std::optional<double> count = read_plain<double>(trimmed(text.substr(0, text.size() - 1)));
  if (power != std::string::npos && count) {
    const auto times = [&](double unit) { return *count * std::pow(unit, static_cast<double>(power + 1)); };
    throw InputError(
        key, fmt::format("{} is ambiguous; write {:.15g} or {:.15g}", quote(text), times(1000), times(1024)));
  }
  if (text.find(',') != std::string::npos && text.find_first_not_of("0123456789,.") == std::string::npos)
    throw InputError(
        key,
        quote(text) + " has a comma; write one number, with a decimal point and no separator of thousands");
}

template <class Number>
Number within(const std::string& key, std::string_view text, std::optional<Number> value, Number least,
              Number most, const char* kind) {
  if (value && *value >= least && *value <= most) return *value;
  refuse_ambiguous(key, bare(text));
  throw InputError(key, fmt::format("expected {} from {} to {}, not {}", kind, least, most, quote(text)));
}

}  // namespace

std::int64_t parse_integer(const std::string& key, std::string_view text, std::int64_t least,
                           std::int64_t most) {
  std::optional<std::int64_t> value = read_plain<std::int64_t>(text);
  if (!value) {
    const std::string number = bare(text);
    if (may_group_thousands(number))
      throw InputError(key,
                       quote(text) + " is ambiguous; write a whole number, with no separator of thousands");
    value = read_decimal(number);
  }
  return within(key, text, value, least, most, "a whole number");
}

double parse_real(const std::string& key, std::string_view text, double least, double most) {
  return within(key, text, read_plain<double>(bare(text)), least, most, "a number");
}

}  // namespace wsmodel
