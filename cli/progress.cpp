#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cmath>

namespace wsmodel::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct Report {
  std::size_t done = 0;
  Clock::time_point time{};
};

std::string duration_text(double seconds) {
  const long long whole = std::llround(std::ceil(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  const long long minutes = (whole + 30) / 60;
  return minutes < 100 ? fmt::format("{} min", minutes)
                       : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

void show_progress(const std::string& task, std::size_t done, std::size_t total) {
  static std::string current;
  // The pace counts from the first report, as a sweep that is taken up again starts part of the way.
  static Report first;
  static Report shown;
  const Report now = {done, Clock::now()};
  if (task != current || done <= shown.done) current = task, first = now, shown = {};

  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  const bool is_due = is_terminal ? now.time - shown.time > std::chrono::milliseconds(100)
                                  : done * 10 / total > shown.done * 10 / total;
  if (!is_due && done < total) return;
  shown = now;
  std::string line = fmt::format("{} {}/{}", task, done, total);
  if (first.done < done && done < total) {
    const double pace =
        std::chrono::duration<double>(now.time - first.time).count() / static_cast<double>(done - first.done);
    line += fmt::format(", {} left", duration_text(pace * static_cast<double>(total - done)));
  }
  fmt::print(stderr, "{}{}", is_terminal ? "\r\033[K" + line : line, is_terminal && done < total ? "" : "\n");
}

}  // namespace wsmodel::cli
