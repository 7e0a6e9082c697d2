#include "base/text.h"
#include "calibrate/score/accuracy.h"
#include "workflows/sweep/output.h"

namespace wsmodel {
namespace {

std::optional<double> number(const CsvRow& row, const std::string& column) {
  return row.cells.contains(column) ? std::optional(parse_real(column, cell(row, column), 0, 1e18))
                                    : std::nullopt;
}

Contender contender_of(const CsvRow& row) {
  return {static_cast<std::size_t>(number(row, "rank").value_or(0)), cell(row, "origin") == "climb",
          number(row, "predicted_us").value_or(0), number(row, "measured_us").value_or(0),
          number(row, "retimed_us")};
}

}  // namespace

void summarize_measured(const std::map<std::uint64_t, std::vector<CsvRow>>& problems, SweepSummary& summary) {
  if (problems.empty()) return;
  std::vector<Comparison> comparisons;
  std::vector<std::vector<Contender>> contenders;
  std::vector<double> speedups;
  std::vector<double> best_speedups;
  for (const auto& [problem, rows] : problems) {
    std::vector<Contender>& field = contenders.emplace_back();
    double best_us = unlimited_us;
    for (const CsvRow& row : rows)
      best_us = std::min(best_us, field.emplace_back(contender_of(row)).measured_us);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Contender& own = field[i];
      Comparison& c =
          comparisons.emplace_back(Comparison{own.predicted_us, own.measured_us, own.rank > 0, best_us});
      if (const std::optional<double> low_us = number(rows[i], "low_us"))
        c.in_interval = *low_us <= own.measured_us && own.measured_us <= number(rows[i], "high_us");
      const std::optional<double> baseline_us = number(rows[i], "retimed_baseline_us");
      if (baseline_us && own.retimed_us) best_speedups.push_back(*baseline_us / *own.retimed_us);
    }
    const Contender* first = first_pick_of(field);
    if (first == nullptr) continue;
    if (const std::optional<double> baseline_us = number(rows[first - field.data()], "baseline_us"))
      speedups.push_back(*baseline_us / first->measured_us);
  }
  summary.accuracy = summarize(cell(problems.begin()->second.front(), "engine"), comparisons);
  summary.speedup = geometric_mean(speedups);
  summary.best_speedup = geometric_mean(best_speedups);
  summary.picks = judge_picks(contenders);
}

}  // namespace wsmodel
