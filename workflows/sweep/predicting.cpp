#include <mutex>

#include "base/parallel.h"
#include "workflows/sweep/work.h"

namespace wsmodel {

void predict_sweep(const SweepWork& work) {
  RowPicker picker(parse_engine(work.options.engine), Legality::Hardware);
  const std::size_t first = work.journal.done();
  const std::size_t total = work.own_count(work.plan.points);

  // Quick points go in batches, and any other alone.
  constexpr std::size_t batch_size = 1024;
  std::mutex mutex;
  std::size_t next = first;
  PointFinder scout(work.plan);
  const auto take = [&] {
    const std::lock_guard lock(mutex);
    const std::size_t begin = next;
    if (begin == total) return std::pair{begin, begin};
    const std::size_t end = std::min(total, begin + batch_size);
    const bool is_batch =
        picker.is_quick(scout.at(work.unit(begin))) && picker.is_quick(scout.at(work.unit(end - 1)));
    return std::pair{begin, next = is_batch ? end : begin + 1};
  };

  // The journal takes them in order.
  std::map<std::size_t, std::pair<std::string, std::size_t>> waiting;
  const auto hand_in = [&](std::size_t begin, std::size_t end, std::string lines) {
    const std::lock_guard lock(mutex);
    waiting[begin] = {std::move(lines), end - begin};
    while (!waiting.empty() && waiting.begin()->first == work.journal.done()) {
      work.journal.add(waiting.begin()->second.first, waiting.begin()->second.second);
      waiting.erase(waiting.begin());
      report_progress(work.options, "predicting", work.journal.done(), total);
    }
  };

  const auto run_worker = [&] {
    PointFinder points(work.plan);
    for (auto [begin, end] = take(); begin < end; std::tie(begin, end) = take()) {
      std::string lines;
      for (std::size_t own = begin; own < end; ++own) {
        const SweepPoint point = points.at(work.unit(own));
        for (const SweepRow& row : picker.rows_of(point))
          work.writer.append(work.unit(own), point, row, lines);
      }
      hand_in(begin, end, std::move(lines));
    }
  };
  constexpr std::size_t most_workers = 4096;
  parallel_for(std::min(total - first, most_workers), [&](std::size_t /*worker*/) {
    try {
      run_worker();
    } catch (...) {
      const std::lock_guard lock(mutex);
      next = total;
      throw;
    }
  });
}

}  // namespace wsmodel
