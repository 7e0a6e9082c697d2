#include "sim/simulate.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/files.h"
#include "sim/protocol/protocol.h"
#include "workflows/report/chrome_trace.h"
#include "workflows/report/page.h"
#include "workflows/request.h"
#include "wsmodel/explain.h"

namespace wsmodel {
namespace {

using Shares = std::vector<std::pair<std::string, double>>;

void sort_shares(Shares& shares) {
  std::ranges::stable_sort(shares, std::greater(), &Shares::value_type::second);
}

RoleTime shares_of(const Role& role, const Values& values, const std::array<double, sim::state_count>& ns) {
  RoleTime time = {role.name, role.instances.evaluate(values), {}};
  const double total = std::accumulate(ns.begin(), ns.end(), 0.0);
  for (int state = 0; state < sim::state_count; ++state) {
    if (ns[state] > 0) time.states.emplace_back(name_of(static_cast<sim::State>(state)), ns[state] / total);
  }
  sort_shares(time.states);
  return time;
}

Shares line_shares(const std::vector<TimelineSpan>& timeline, const std::string& role) {
  std::map<std::string, double> by_line;
  double total = 0;
  for (const TimelineSpan& span : timeline) {
    if (span.role != role) continue;
    total += span.end_us - span.begin_us;
    if (!span.line.empty()) by_line[span.line] += span.end_us - span.begin_us;
  }
  Shares shares;
  for (const auto& [line, us] : by_line) shares.emplace_back(line, us / total);
  sort_shares(shares);
  return shares;
}

void check_paths(const SimulationFiles& files) {
  for (const std::string& path : {files.trace, files.html}) {
    if (!path.empty()) check_writable(path);
  }
  if (files.trace.empty() || files.html.empty()) return;
  if (std::filesystem::weakly_canonical(std::filesystem::absolute(files.trace)) ==
      std::filesystem::weakly_canonical(std::filesystem::absolute(files.html)))
    throw InputError("html", "is the trace's file too");
}

}  // namespace

Simulation simulate_to_files(const Problem& problem, const Config& pins, const SimulationFiles& files,
                             const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  check_paths(files);
  const Pipeline& pipeline = request.family().pipeline;
  Ranked current = request.pick(options, Legality::Hardware);
  // The search has seen to a file's config.
  if (!request.family().is_from_file()) sim::require_sound(pipeline, current.values);

  Recording recording(pipeline, current.values, request.family().is_program());
  const sim::Result result = sim::simulate(pipeline, current.values, machine, {.listener = &recording});
  require_possible(Engine::Sim, request.subject(), current.values,
                   request.family().demand.evaluate(current.values), result.estimate);
  current.estimate = result.estimate;
  Simulation simulation = {request.describe(current, Engine::Sim), {}, {}, result.simulated_share};
  auto lane = recording.roles.begin();
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    if (pipeline.roles[role].instances.evaluate(current.values) == 0) continue;
    RoleTime& time =
        simulation.roles.emplace_back(shares_of(pipeline.roles[role], current.values, result.role_ns[role]));
    for (int copy = 0; copy < time.copies; ++copy) {
      for (const Slice& slice : (lane++)->slices)
        simulation.timeline.push_back(
            {time.role, copy, slice.name, slice.begin_us, slice.end_us, slice.place});
    }
    time.lines = line_shares(simulation.timeline, time.role);
  }
  if (!files.trace.empty()) write_text_file(files.trace, chrome_trace(recording));
  if (!files.html.empty()) write_text_file(files.html, report_page(request, current, simulation, recording));
  return simulation;
}

Simulation simulate(const Problem& problem, const Config& pins, const Options& options) {
  return simulate_to_files(problem, pins, {}, options);
}

}  // namespace wsmodel
