#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

constexpr int timeline_width = 96;

char glyph_of(const std::string& state) {
  static const std::map<std::string, char> glyphs = {
      {"issuing", 'i'},         {"computing", 'c'},   {"epilogue", 'e'},    {"wait_tensor", '#'},
      {"wait_narrow_mma", 'm'}, {"wait_reader", '.'}, {"wait_writer", 'w'}, {"wait_latency", '~'},
      {"wait_tma", 't'},        {"wait_l2", 'L'},     {"wait_dram", 'D'},   {"wait_store", 's'},
      {"wait_peers", 'p'}};
  return glyphs.at(state);
}

/// Each character is the state in which the role spent most of that stretch.
std::string timeline_row(const std::vector<TimelineSpan>& spans, const std::string& role, int copy,
                         double end_us) {
  const double cell_us = end_us / timeline_width;
  std::vector<std::map<char, double>> cells(timeline_width);
  for (const TimelineSpan& span : spans) {
    if (span.role != role || span.copy != copy) continue;
    for (auto i = static_cast<int>(span.begin_us / cell_us); i < timeline_width && i * cell_us < span.end_us;
         ++i) {
      cells[i][glyph_of(span.state)] +=
          std::min(span.end_us, (i + 1) * cell_us) - std::max(span.begin_us, i * cell_us);
    }
  }
  std::string row;
  for (const auto& cell : cells) {
    const auto most = std::max_element(cell.begin(), cell.end(),
                                       [](const auto& a, const auto& b) { return a.second < b.second; });
    if (most != cell.end()) row += most->first;
  }
  return row;
}

}  // namespace

void run_simulate(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request();
  const auto path_for = [&](const char* key, const std::optional<std::string>& path) {
    if (path && path->empty()) throw InputError(key, "expected a file name");
    if (path) arguments.protect_inputs(key, *path);
    return path.value_or("");
  };
  const SimulationFiles files = {path_for("trace", arguments.trace), path_for("html", arguments.html)};
  const Simulation simulation = simulate_to_files(problem, pins, files, arguments.options);
  if (arguments.json) return print_json(simulation, files);

  print_prediction(simulation.prediction);
  print_line("protocol", "no deadlock and no race, in any interleaving");
  if (!files.trace.empty()) print_line("wrote", files.trace + ", which Perfetto opens");
  if (!files.html.empty()) print_line("wrote", files.html);
  if (simulation.simulated_share < 1) {
    print_line("note", fmt::format("{:.2g}% of the work was simulated, and the time is extrapolated",
                                   100 * simulation.simulated_share));
  }
  double end_us = 0;
  for (const TimelineSpan& span : simulation.timeline) end_us = std::max(end_us, span.end_us);
  fmt::print("\nCTA 0, over {:.2f} us\n", end_us);
  for (const RoleTime& role : simulation.roles) {
    for (int copy = 0; copy < role.copies; ++copy) {
      print_line(fmt::format("{} {}", role.role, copy),
                 timeline_row(simulation.timeline, role.role, copy, end_us));
    }
  }
  fmt::print("\nTime by state, over all CTAs\n");
  for (const RoleTime& role : simulation.roles) {
    std::string label = role.role;
    for (const auto& [state, share] : role.states) {
      print_line(label, fmt::format("{:5.1f}%  {} {:<16}{}", 100 * share, glyph_of(state), state,
                                    state_meaning(state)));
      label.clear();
    }
  }
  if (!simulation.roles.back().lines.empty()) fmt::print("\nTime by source line, in CTA 0\n");
  for (const RoleTime& role : simulation.roles) {
    std::string label = role.role;
    for (const auto& [line, share] : role.lines) {
      if (share >= 0.005)
        print_line(std::exchange(label, ""), fmt::format("{:5.1f}%  {}", 100 * share, line));
    }
  }
}

}  // namespace wsmodel::cli
