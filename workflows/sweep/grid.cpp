#include "workflows/sweep/grid.h"

#include <fmt/format.h>

#include <boost/range/adaptor/reversed.hpp>
#include <cmath>

#include "base/spelling.h"

namespace wsmodel {
namespace {

void for_each_in_range(const YamlNode& range, const std::function<void(const std::string&)>& visit) {
  constexpr double most_values = 10'000'000;
  constexpr double largest = 1e12;
  range.allow_only({"from", "to", "step", "times"});
  const std::optional<YamlNode> step = range.find("step");
  const std::optional<YamlNode> factor = range.find("times");
  if (step && factor) factor->fail("goes without step");
  const double from = range.at("from").real(factor ? 1e-9 : 0, largest);
  const double to = range.at("to").real(0, largest);
  if (to < from) range.fail(fmt::format("the range from {} to {} is empty", from, to));
  const double stride = factor ? factor->real(1.001, largest) : step ? step->real(1e-9, largest) : 1;
  // An end that rounding alone would miss is included.
  const double last =
      std::floor((factor ? std::log(to / from) / std::log(stride) : (to - from) / stride) + 1e-9);
  if (last >= most_values) range.fail(fmt::format("more than {:.0f} values", most_values));
  for (Int i = 0; i <= static_cast<Int>(last); ++i) {
    const auto steps = static_cast<double>(i);
    visit(fmt::format("{:.13g}", factor ? from * std::pow(stride, steps) : from + steps * stride));
  }
}

/// The symbols that the mapping's shorthands, or the rows, may set.
std::set<std::string> shared_names(const Pipeline& pipeline, const std::vector<YamlNode>& entries,
                                   const std::vector<Settings>& rows) {
  std::set<std::string> names;
  const auto note = [&](const Settings& settings) {
    for (const auto& entry : expand_shorthands(pipeline, settings)) names.insert(entry.first);
  };
  for (const YamlNode& entry : entries) {
    if (!pipeline.find(entry.key()))
      for_each_value(entry, [&](const std::string& text) { note({{entry.key(), text}}); });
  }
  for (const Settings& row : rows) note(row);
  return names;
}

}  // namespace

void for_each_value(const YamlNode& axis, const std::function<void(const std::string&)>& visit) {
  for (const YamlNode& value : axis.one_or_many()) {
    const auto located = [&](const std::string& text) {
      try {
        visit(text);
      } catch (const InputError& error) {
        value.fail(error.reason());
      }
    };
    value.is_mapping() ? for_each_in_range(value, located) : located(value.text());
  }
}

std::size_t times(std::size_t count, std::size_t more, const YamlNode& node, std::size_t most) {
  if (more > 0 && count > most / more) node.fail(fmt::format("more than {} combinations", most));
  return count * more;
}

Grid::Grid(const Pipeline& pipeline, SymbolKind kind, const YamlNode& node,
           const std::set<std::string>& other_keys, const std::vector<Settings>& rows, bool is_walked) {
  std::vector<std::string> keys = setting_names(pipeline, kind);
  keys.insert(keys.end(), other_keys.begin(), other_keys.end());
  std::vector<YamlNode> entries = node.entries(keys);
  std::erase_if(entries, [&](const YamlNode& entry) { return other_keys.contains(entry.key()); });
  for (const YamlNode& entry : entries) {
    if (!is_setting(pipeline, kind, entry.key())) {
      if (const auto meant = nearest(entry.key(), keys); meant && other_keys.contains(*meant))
        entry.fail("unknown key" + suggestion(entry.key(), keys));
      entry.locating_errors([&] { check_setting(pipeline, kind, entry.key(), ""); });
    }
    if (std::any_of(rows.begin(), rows.end(), [&](const Settings& row) { return row.contains(entry.key()); }))
      entry.fail("is a column of the CSV too");
  }
  const std::set<std::string> shared = shared_names(pipeline, entries, rows);
  if (!rows.empty()) axes_.push_back({.spelled = rows});
  for (const YamlNode& entry : entries) {
    Axis& axis = axes_.emplace_back();
    const std::optional<int> slot = pipeline.find(entry.key());
    if (slot && !shared.contains(entry.key()) && !pipeline.symbols[*slot].is_fixed)
      axis = {&pipeline.symbols[*slot], *slot};
    for_each_value(entry, [&](const std::string& text) {
      if (axis.symbol != nullptr) return axis.numbers.push_back(parse_setting(*axis.symbol, text));
      if (axis.spelled.size() == most_listed)
        throw InputError(fmt::format("more than {} values", most_listed));
      check_setting(pipeline, kind, entry.key(), text);
      axis.spelled.push_back({{entry.key(), text}});
    });
  }
  if (!is_walked) return;
  for (const Axis& axis : axes_) size_ = times(size_, axis.size(), node);
  expand_spelled(pipeline, node);
}

void Grid::expand_spelled(const Pipeline& pipeline, const YamlNode& node) {
  std::size_t count = 1;
  for (const Axis& axis : axes_)
    count = times(count, std::max<std::size_t>(1, axis.spelled.size()), node, most_listed);
  expanded_.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    Settings settings;
    std::size_t rest = index;
    for (const auto& axis : boost::adaptors::reverse(axes_)) {
      if (axis.symbol != nullptr) continue;
      const Settings& own = axis.spelled[rest % axis.size()];
      settings.insert(own.begin(), own.end());
      rest /= axis.size();
    }
    node.locating_errors([&] {
      for (const auto& [name, value] : expand_shorthands(pipeline, settings)) {
        const int slot = *pipeline.find(name);
        expanded_[index].emplace_back(slot, parse_setting(pipeline.symbols[slot], to_string(value)));
      }
    });
  }
}

SymbolSet Grid::given() const {
  SymbolSet slots;
  for (const Axis& axis : axes_) {
    if (axis.symbol != nullptr) slots.set(axis.slot);
  }
  for (const Assignments& own : expanded_) {
    for (const auto& each : own) slots.set(each.first);
  }
  return slots;
}

SymbolSet Grid::varying() const {
  SymbolSet slots;
  for (const Axis& axis : axes_) slots[axis.slot] = slots[axis.slot] || axis.numbers.size() > 1;
  const Assignments& first = expanded_.front();
  for (const Assignments& own : expanded_) {
    for (const auto& each : own)
      slots[each.first] = slots[each.first] || std::count(first.begin(), first.end(), each) == 0;
  }
  return slots;
}

void Grid::apply(std::size_t point, Binding& binding) const {
  const auto set = [&](int slot, Int value) {
    binding.values[slot] = value;
    binding.given.set(slot);
  };
  std::size_t spelled = 0;
  std::size_t unit = 1;
  for (const auto& axis : boost::adaptors::reverse(axes_)) {
    const std::size_t place = point % axis.size();
    point /= axis.size();
    if (axis.symbol != nullptr) {
      set(axis.slot, axis.numbers[place]);
    } else {
      spelled += place * unit;
      unit *= axis.size();
    }
  }
  for (const auto& [slot, value] : expanded_[spelled]) set(slot, value);
}

void Grid::check_complete(const Pipeline& pipeline) const {
  Binding common = bind_presets(pipeline, {});
  // A list of counts gives other sizes, or contradicts them, so each is tried.
  const Axis* lists = nullptr;
  for (const Axis& axis : axes_) {
    if (axis.symbol == nullptr) continue;
    common.values[axis.slot] = axis.numbers.front();
    common.given.set(axis.slot);
    if (axis.symbol->is_list) lists = &axis;
  }
  for (const Assignments& own : expanded_) {
    for (std::size_t i = 0; i < (lists != nullptr ? lists->size() : 1); ++i) {
      Binding binding = common;
      if (lists != nullptr) binding.values[lists->slot] = lists->numbers[i];
      for (const auto& [slot, value] : own) {
        binding.values[slot] = value;
        binding.given.set(slot);
      }
      complete_sizes(pipeline, binding);
    }
  }
}

Settings Grid::draw(std::mt19937_64& random) const {
  Settings settings;
  for (const Axis& axis : axes_) {
    const std::size_t place = random() % axis.size();
    if (axis.symbol != nullptr) {
      settings.emplace(axis.symbol->name, setting_of(*axis.symbol, axis.numbers[place]));
    } else {
      settings.insert(axis.spelled[place].begin(), axis.spelled[place].end());
    }
  }
  return settings;
}

}  // namespace wsmodel
