#include "formats/sweep_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/yaml_node.h"
#include "formats/cutlass.h"
#include "formats/families.h"
#include "formats/options.h"
#include "model/machine/conditions.h"
#include "model/pipeline/binding.h"
#include "solver/space.h"

namespace wsmodel {
namespace {

bool is_correct(const CsvRow& row) {
  return parse_label("correct", cell(row, "correct", "yes"), {"yes", "no"}) == 0;
}

/// Enough to know a sweep's header by, or the CUTLASS profiler's.
const std::vector<std::string> known_columns = {"kind",       "kernel", "measured_us", "predicted_us",
                                                "retimed_us", "sm_mhz", "operation",   "runtime"};

Settings settings_in(const CsvRow& row, const Pipeline& pipeline, SymbolKind kind) {
  const std::vector<std::string> names = setting_names(pipeline, kind);
  Settings settings;
  for (const auto& [column, text] : row.cells) {
    const std::optional<std::size_t> name = find_name(column, names);
    if (name && (column == names[*name] || !row.cells.contains(names[*name]))) settings[names[*name]] = text;
  }
  return settings;
}

Values read_values(const Pipeline& pipeline, const CsvRow& row, const Limits& limits) {
  const Settings sizes = settings_in(row, pipeline, SymbolKind::Size);
  const Config knobs = settings_in(row, pipeline, SymbolKind::Knob);
  const Space space(pipeline, bind_settings(pipeline, limits, sizes, with_usual_knobs(pipeline, knobs)),
                    Legality::Hardware);
  for (const int slot : space.open()) {
    if (space.domain(slot).size() > 1) throw InputError(pipeline.symbols[slot].name, "missing");
  }
  for (const Rule* rule : space.rules()) {
    if (rule->holds.evaluate(space.base()) == 0)
      throw InputError("not legal on this machine: " + rule->explain(space.base()));
  }
  return space.base();
}

bool is_timed_by_cupti(const CsvRow& row) { return is_same_word(cell(row, "timer"), "cupti"); }

bool is_climbed(const CsvRow& row) { return lower_case(cell(row, "origin")) == "climb"; }

/// These columns matter only in a file with a climb, so any other may have what it likes in them.
Contender read_contender(const CsvRow& row, double measured_us, bool has_climb) {
  Contender contender = {.measured_us = measured_us};
  if (!has_climb) return contender;
  contender.rank = parse_integer("rank", cell(row, "rank", "0"), 0, 1'000'000);
  contender.climbed = is_climbed(row);
  contender.predicted_us = parse_real("predicted_us", cell(row, "predicted_us", "0"), 0, 1e12);
  if (row.cells.contains("retimed_us"))
    contender.retimed_us = parse_real("retimed_us", cell(row, "retimed_us"), 1e-3, 1e12);
  return contender;
}

void read_row(const CsvRow& row, const std::string& path, const Limits& limits, bool has_climb,
              SavedMeasurements& saved) {
  parse_label("kind", cell(row, "kind", sweep_results_kind), {sweep_results_kind});
  check_version(cell(row, "version", "1"), sweep_results_version);
  if (!row.cells.contains("measured_us") || !is_correct(row)) {
    ++saved.skipped;
    return;
  }
  const Conditions conditions = {parse_l2(cell(row, "l2", "cold")),
                                 parse_regime(cell(row, "regime", "burst"))};
  const Family& family = family_named_in(path, cell(row, "kernel"));
  saved.measurements.push_back({&family, read_values(family.pipeline, row, limits),
                                parse_real("measured_us", cell(row, "measured_us"), 1e-3, 1e12),
                                parse_real("sm_mhz", cell(row, "sm_mhz", "0"), 0, 1e6),
                                row.cells.contains("rank"), conditions});
  const int next_card = static_cast<int>(saved.cards.size());
  saved.measurements.back().card = saved.cards.try_emplace(cell(row, "date"), next_card).first->second;
  saved.rows.push_back(row);
  saved.contenders.push_back(read_contender(row, saved.measurements.back().time_us, has_climb));

  const std::string gpu = cell(row, "gpu");
  if (saved.measurements.size() > 1 && gpu != saved.provenance.gpu) {
    throw InputError(
        "gpu", fmt::format("{} differs from the earlier rows' {}", quote(gpu), quote(saved.provenance.gpu)));
  }
  saved.provenance = {gpu, cell(row, "driver"), cell(row, "date"), cell(row, "timer", "unknown timer")};
}

/// Such as "cold and warm L2, burst".
std::string conditions_among(const std::vector<Measurement>& measurements) {
  std::set<std::string> l2;
  std::set<std::string> regimes;
  for (const Measurement& m : measurements) {
    l2.insert(l2_name(m.conditions));
    regimes.insert(regime_name(m.conditions));
  }
  return fmt::format("{} L2, {}", fmt::join(l2, " and "), fmt::join(regimes, " and "));
}

}  // namespace

SavedMeasurements read_measurement_files(const std::vector<std::string>& paths, const Limits& limits) {
  if (paths.empty()) throw InputError("expected a CSV from `sweep --measure`");
  SavedMeasurements saved;
  std::vector<std::vector<CsvRow>> files;
  const auto add_column = [&](const std::string& column) {
    if (std::find(saved.columns.begin(), saved.columns.end(), column) == saved.columns.end())
      saved.columns.push_back(column);
  };
  bool has_cupti = false;
  for (const std::string& path : paths) {
    CsvTable table = parse_table(read_text_file(path), path, known_columns);
    const std::vector<CsvRow>& rows = files.emplace_back(std::move(table.rows));
    has_cupti = has_cupti || std::any_of(rows.begin(), rows.end(), is_timed_by_cupti);
    if (!rows.empty() && is_profiler_row(rows.front())) continue;
    for (const std::string& column : table.columns) add_column(column);
  }
  for (std::size_t file = 0; file < files.size(); ++file) {
    const bool has_climb = std::any_of(files[file].begin(), files[file].end(), is_climbed);
    for (const CsvRow& row : files[file]) {
      // Events add microseconds, so the two timers' rows do not mix.
      if (has_cupti && is_same_word(cell(row, "timer"), "cuda_events")) {
        ++saved.skipped;
        continue;
      }
      try {
        if (!is_profiler_row(row)) {
          read_row(row, paths[file], limits, has_climb, saved);
        } else if (const std::optional<CsvRow> converted = as_sweep_row(row, limits)) {
          read_row(*converted, paths[file], limits, false, saved);
          for (const auto& added : converted->cells) add_column(added.first);
        } else {
          ++saved.unmodelled;
        }
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}:{}: {}", paths[file], row.line, error.what()));
      }
    }
  }
  if (saved.measurements.empty() && saved.unmodelled > 0)
    throw InputError(
        fmt::format("{}: no row is of an sm90 GEMM that passed and is modelled", fmt::join(paths, ", ")));
  if (saved.measurements.empty())
    throw InputError(fmt::format("{}: no row has a measured_us; `sweep --measure` writes such rows",
                                 fmt::join(paths, ", ")));
  saved.provenance.method += ", " + conditions_among(saved.measurements);
  return saved;
}

SavedMeasurements read_measurements(const std::string& path, const Limits& limits) {
  return read_measurement_files({path}, limits);
}

SavedMeasurements load_measurement_files(const std::vector<std::string>& paths, const Machine& machine,
                                         const Options& options) {
  SavedMeasurements saved = read_measurement_files(paths, machine.limits);
  if (saved.skipped > 0)
    warn(options, fmt::format("{}: left out {} rows with no time, a wrong result or another timer",
                              fmt::join(paths, ", "), saved.skipped));
  if (saved.unmodelled > 0)
    warn(options,
         fmt::format("{}: left out {} of the profiler's rows, whose kernels failed or are not modelled",
                     fmt::join(paths, ", "), saved.unmodelled));
  return saved;
}

}  // namespace wsmodel
