#include "base/parallel.h"
#include "workflows/sweep/problem_run.h"
#include "workflows/sweep/work.h"

namespace wsmodel {
namespace {

/// The shard's own.
std::vector<SweptProblem> problems_of(const SweepWork& work) {
  std::vector<SweptProblem> problems;
  PointFinder finder(work.plan);
  std::optional<std::uint64_t> mark;
  std::size_t units = 0;
  for (std::size_t i = 0; i < work.plan.points; ++i) {
    const SweepPoint point = finder.at(i);
    const std::uint64_t own = problem_mark(point);
    const bool is_new = std::exchange(mark, own) != own;
    units += is_new ? 1 : 0;
    if ((units - 1) % work.shard.count != work.shard.index) continue;
    if (is_new) problems.emplace_back();
    problems.back().points.push_back(point);
  }
  return problems;
}

void pick_rows(std::vector<SweptProblem>& problems, std::size_t first, RowPicker& picker,
               const Options& options) {
  std::vector<std::pair<SweptProblem*, const SweepPoint*>> points;
  for (std::size_t i = first; i < problems.size(); ++i) {
    for (const SweepPoint& point : problems[i].points) points.emplace_back(&problems[i], &point);
  }
  std::vector<std::vector<SweepRow>> picked(points.size());
  parallel_for(
      points.size(), [&](std::size_t i) { picked[i] = picker.rows_of(*points[i].second); },
      [&](std::size_t done, std::size_t total) { report_progress(options, "solving", done, total); });

  std::set<Values> taken;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto [swept, point] = points[i];
    if (point == swept->points.data()) taken.clear();
    if (point->choice->climb > 0 && !picked[i].empty() && picked[i].front().estimate)
      swept->climbs.push_back(*point);
    for (SweepRow& row : std::exchange(picked[i], {})) {
      if (!row.estimate || taken.insert(row.config.values).second) swept->rows.push_back(std::move(row));
    }
  }
}

}  // namespace

void measure_sweep(const SweepWork& work, const std::function<void()>& on_problem) {
  std::vector<SweptProblem> problems = problems_of(work);
  const std::size_t first = work.journal.done();
  RowPicker picker(parse_engine(work.options.engine), Legality::Generatable);
  pick_rows(problems, first, picker, work.options);

  Bench bench;
  for (std::size_t own = first; own < problems.size(); ++own) bench.compile_ahead(problems[own].trials());
  for (std::size_t own = first; own < problems.size(); ++own) {
    Losses losses(work.journal, work.unit(own));
    measure_problem(bench, problems[own], picker, losses, work.options);
    std::string lines;
    for (const SweepRow& row : problems[own].rows)
      work.writer.append(work.unit(own), problems[own].points.front(), row, lines);
    work.journal.add(lines, 1);
    on_problem();
    report_progress(work.options, "measuring", own + 1, problems.size());
  }
}

}  // namespace wsmodel
