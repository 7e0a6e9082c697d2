#include "workflows/sweep/lines.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "formats/sweep_results.h"
#include "model/machine/conditions.h"

namespace wsmodel {
namespace {

constexpr std::array origin_names = {"best", "random", "grid", "climb"};

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

void add_cell(std::string_view cell, std::string& text) {
  text += ',';
  if (cell.find_first_of(",\"\r\n") == std::string_view::npos && cell.find_first_of("=+-@") != 0) {
    text += cell;
    return;
  }
  // A row stays one line.
  std::string flat(cell);
  std::replace_if(
      flat.begin(), flat.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  text += csv_cell(flat);
}

void add_number(const std::optional<double>& value, int decimals, std::string& text) {
  std::array<char, 330> digits;  // Room for any double.
  text += ',';
  if (value)
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), *value, std::chars_format::fixed, decimals).ptr);
}

void add_integer(Int value, std::string& text) {
  const fmt::format_int digits(value);
  text += ',';
  text.append(digits.data(), digits.size());
}

}  // namespace

std::optional<MarkedLine> parse_marked(std::string_view line) {
  MarkedLine marked;
  const char* next = line.data();
  const char* const end = next + line.size();
  const auto take = [&](auto& number, int base) {
    const auto [after, error] = std::from_chars(next, end, number, base);
    if (error != std::errc() || after == end || *after != ':') return false;
    next = after + 1;
    return true;
  };
  if (!take(marked.unit, 10) || !take(marked.problem, 16) || !take(marked.config, 16) || end - next < 2 ||
      next[1] != ',')
    return std::nullopt;
  marked.outcome = static_cast<Outcome>(*next);
  marked.cells = {next + 2, end};
  return marked;
}

LineWriter::LineWriter(const SweepPlan& plan, Engine engine, bool measured)
    : engine_(name_of(engine)), measured_(measured) {
  std::map<std::string, const Family*> families;
  for (const SweepBlock& block : plan.blocks) {
    families[block.family->pipeline.name] = block.family;
    for (const std::string& name : block.machines->names()) add_once(machine_values_, name);
  }
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    for (const auto& [name, family] : families) {
      for (const int slot : family->pipeline.slots_of(kind))
        add_once(symbols_, family->pipeline.symbols[slot].name);
    }
  }
  for (const auto& [name, family] : families) {
    std::vector<int>& slots = slots_[family];
    for (const std::string& symbol : symbols_) {
      const int slot = family->pipeline.find(symbol).value_or(-1);
      const bool is_setting =
          slot >= builtin::SlotCount && family->pipeline.symbols[slot].kind != SymbolKind::Runtime;
      slots.push_back(is_setting ? slot : -1);
    }
  }
  const std::vector<std::string> columns = split(header(), ',');
  for (const std::string& symbol : symbols_) {
    if (std::count(columns.begin(), columns.end(), symbol) > 1)
      throw InputError(
          fmt::format("the setting {} has the name of one of this sweep's columns; rename it", symbol));
  }
}

std::string LineWriter::header() const {
  std::string text = "kernel";
  for (const std::string& symbol : symbols_) text += "," + symbol;
  text += ",rank,origin,predicted_us,low_us,high_us,bound,status";
  if (measured_)
    text +=
        ",measured_us,baseline_us,correct,spread,sm_mhz,retimed_us,retimed_baseline_us,baseline,timer,gpu,"
        "driver,date";
  text += ",l2,regime,machine";
  for (const std::string& name : machine_values_) text += ",machine_" + name;
  return text + ",engine,kind,version";
}

void LineWriter::append_findings(const SweepRow& row, std::string& text) const {
  const Validation v = row.result.value_or(Validation{});
  add_number(v.measured_us, 3, text);
  add_number(v.baseline_us, 3, text);
  add_cell(!row.result ? "" : v.correct ? "true" : "false", text);
  add_number(v.spread, 3, text);
  add_number(v.sm_mhz, 0, text);
  add_number(row.retimed_us, 3, text);
  add_number(row.retimed_baseline_us, 3, text);
  for (const std::string& cell : {v.baseline.value_or(""), v.timer, v.gpu, v.driver}) add_cell(cell, text);
  add_cell(row.result ? fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr))) : "", text);
}

void LineWriter::append(std::size_t unit, const SweepPoint& point, const SweepRow& row,
                        std::string& text) const {
  const Pipeline& pipeline = point.family->pipeline;
  const Machine& machine = point.on->machine;
  const Outcome outcome = row.status == "ok" ? Outcome::Ok : row.result ? Outcome::Failed : Outcome::Refused;
  text += fmt::format(FMT_COMPILE("{}:{:x}:{:x}:{}"), unit, problem_mark(point),
                      row.estimate ? config_mark(point, row.config.values) : 0, static_cast<char>(outcome));
  add_cell(pipeline.name, text);
  for (const int slot : slots_.at(point.family)) {
    if (slot < 0 || !row.config.given[slot]) {
      text += ',';
    } else if (const std::vector<std::string>& labels = pipeline.symbols[slot].labels; !labels.empty()) {
      (text += ',') += labels.at(row.config.values[slot]);
    } else if (pipeline.symbols[slot].is_list) {
      (text += ',') += to_string(setting_of(pipeline.symbols[slot], row.config.values[slot]));
    } else {
      add_integer(row.config.values[slot], text);
    }
  }
  row.rank > 0 ? add_integer(static_cast<Int>(row.rank), text) : add_cell("", text);
  add_cell(origin_names.at(static_cast<std::size_t>(row.origin)), text);
  add_number(row.estimate ? std::optional(row.estimate->time_us) : std::nullopt, 3, text);
  add_number(row.interval ? std::optional(row.interval->low_us) : std::nullopt, 3, text);
  add_number(row.interval ? std::optional(row.interval->high_us) : std::nullopt, 3, text);
  add_cell(row.estimate ? name_of(row.estimate->bound) : "", text);
  add_cell(row.status, text);
  if (measured_) append_findings(row, text);
  add_cell(l2_name(machine.conditions), text);
  add_cell(regime_name(machine.conditions), text);
  add_cell(machine.name, text);
  for (const std::string& name : machine_values_) {
    const auto value = point.on->values.find(name);
    add_cell(value == point.on->values.end() ? "" : fmt::format("{}", value->second), text);
  }
  add_cell(engine_, text);
  add_cell(sweep_results_kind, text);
  add_integer(sweep_results_version, text);
  text += '\n';
}

}  // namespace wsmodel
