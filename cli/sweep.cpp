#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

constexpr int go_on_in_a_new_process = 75;

/// Returns in a child process, with the count of those before it. The parent ends as its last child does.
int become_worker() {
  std::signal(SIGCHLD, SIG_DFL);
  for (int earlier = 0;; ++earlier) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) return prctl(PR_SET_PDEATHSIG, SIGKILL), earlier;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (WIFSIGNALED(status))
      throw MissingResource(fmt::format("the measuring process ended ({}); the same command goes on",
                                        strsignal(WTERMSIG(status))));
    if (WEXITSTATUS(status) != go_on_in_a_new_process) std::_Exit(WEXITSTATUS(status));
  }
}

void report(const SweepSummary& summary, const Arguments& arguments) {
  if (arguments.json) {
    print_json(summary, arguments.output);
  } else {
    print_line("wrote", fmt::format("{}: {} problems, {} rows, {} refused, {} failed", arguments.output,
                                    summary.problems, summary.rows, summary.refused, summary.failed));
    if (arguments.html) print_line("wrote", *arguments.html);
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

}  // namespace

void run_sweep(const Arguments& arguments) {
  SweepOptions how = arguments.sweep;
  how.html = arguments.html.value_or("");
  // A fault or a hang takes the GPU from its process for good.
  if (how.measure && become_worker() > 0) how.restart = false;
  try {
    report(sweep_to_files(arguments.subject, arguments.output, how, arguments.options), arguments);
  } catch (const KernelLost& lost) {
    arguments.options.on_warning(fmt::format("{}; the sweep goes on without it", lost.what()));
    std::fflush(nullptr);
    std::_Exit(go_on_in_a_new_process);
  }
}

void run_merge(const Arguments& arguments) {
  report(merge_shards(arguments.files, arguments.output, arguments.html.value_or("")), arguments);
}

}  // namespace wsmodel::cli
