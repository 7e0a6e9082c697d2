#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_sweep(const Arguments& arguments) {
  const SweepSummary summary =
      sweep(arguments.subject, arguments.output, arguments.measure, arguments.options);
  if (arguments.json) {
    print_json(summary, arguments.output);
  } else {
    print_line("wrote", fmt::format("{}: {} problems, {} rows, {} refused, {} failed", arguments.output,
                                    summary.problems, summary.rows, summary.refused, summary.failed));
    if (summary.speedup)
      print_line("speed",
                 fmt::format("first picks run at {:.3f}x the baseline (geometric mean)", *summary.speedup));
    if (summary.best_speedup)
      print_line("", fmt::format("the fastest configs, timed again, at {:.3f}x", *summary.best_speedup));
    if (summary.picks) print_picks(*summary.picks);
    if (summary.accuracy) print_accuracy({*summary.accuracy});
  }
  if (summary.failed > 0) {
    throw CheckFailed(
        fmt::format("{} kernels failed; the status column of {} says how", summary.failed, arguments.output));
  }
}

}  // namespace wsmodel::cli
