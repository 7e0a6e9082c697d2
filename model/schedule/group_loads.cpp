#include "model/schedule/group_loads.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

constexpr Int most_rows = Int{1} << 30;

// A load is its rows, plus `shape_unit` times a list's number or a distribution's.
constexpr Int shape_unit = Int{1} << 31;
constexpr Int skew_unit = 2 * most_groups;
constexpr Int first_list = Int{1} << 21;
constexpr Int list_numbers = Int{1} << 28;

std::mutex lists_mutex;
std::map<Int, std::vector<Int>> lists;

/// It comes from the content, so that a resumed sweep finds the same one.
Int number_of(const std::vector<Int>& counts) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const Int count : counts) hash = (hash ^ static_cast<std::uint64_t>(count)) * 0x100000001B3;
  const std::lock_guard lock(lists_mutex);
  for (auto number = first_list + static_cast<Int>(hash % list_numbers);; ++number) {
    if (lists.try_emplace(number, counts).first->second == counts) return number;
  }
}

std::vector<double> weights_of(Int shape) {
  if (shape >= first_list) return {counts_of(shape).begin(), counts_of(shape).end()};
  const Int skew = shape / skew_unit;
  std::vector<double> weights(shape % skew_unit);
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = std::pow(static_cast<double>(i + 1), static_cast<double>(skew) / -100);
  return weights;
}

}  // namespace

Int parse_counts(const std::string& key, const std::string& text) {
  std::string items = replace_all(text, "+", ",");
  for (const char* bracket : {"[", "]"}) items = replace_all(items, bracket, "");
  if (lower_case(std::string(trimmed(items))) == "none") return 0;
  std::vector<Int> counts;
  for (const std::string& item : split(items, ','))
    counts.push_back(parse_integer(key, trimmed(item), 0, most_rows));
  if (std::ssize(counts) > most_groups)
    throw InputError(key, fmt::format("has {} counts, and the most is {}", counts.size(), most_groups));
  const Int rows = std::reduce(counts.begin(), counts.end());
  if (rows == 0) throw InputError(key, "has no rows, so there is nothing to predict");
  if (rows > most_rows)
    throw InputError(key, fmt::format("has {} rows, and the most is {}", rows, most_rows));
  return number_of(counts);
}

std::string counts_text(Int list) {
  return list == 0 ? "none" : fmt::format("{}", fmt::join(counts_of(list), "+"));
}

const std::vector<Int>& counts_of(Int list) {
  const std::lock_guard lock(lists_mutex);
  return lists[list];
}

Expr group_load(const Expr& rows, const Expr& groups, const Expr& skew, const Expr& list) {
  return rows + shape_unit * select(list, list, groups + skew_unit * skew);
}

const std::vector<Int>& rows_of_groups(Int load) {
  thread_local Int latest = 0;
  thread_local std::vector<Int> rows;
  if (load == latest) return rows;
  const std::vector<double> weights = weights_of(std::max<Int>(0, load) / shape_unit);
  const double scale = static_cast<double>(load % shape_unit) / std::reduce(weights.begin(), weights.end());
  rows.clear();
  double exact_end = 0;
  for (Int start = 0; const double weight : weights) {
    exact_end += weight * scale;
    rows.push_back(std::llround(exact_end) - start);
    start += rows.back();
  }
  latest = load;
  return rows;
}

Int count_group_tiles(Int load, Int tile_rows) {
  Int tiles = 0;
  for (const Int rows : rows_of_groups(load)) tiles += apply(Op::CeilDivide, rows, tile_rows);
  return tiles;
}

}  // namespace wsmodel
