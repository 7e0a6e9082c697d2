#include "calibrate/stamps/trace_comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "calibrate/measure/statistics.h"

namespace wsmodel {
namespace {

std::vector<TraceSpan> spans_of(const Track& track, const std::vector<std::string>& labels) {
  std::vector<TraceSpan> spans;
  Moment before = {0, 0, track.entry_ns};
  for (const Moment& moment : track.moments) {
    spans.push_back(
        {labels.at(moment.label), before.ns / 1e3, moment.ns / 1e3, moment.cycles - before.cycles});
    before = moment;
  }
  return spans;
}

/// The spans of one step on one side.
struct Total {
  std::size_t count = 0;
  double cycles = 0;
  double us = 0;

  void add(const TraceSpan& span) {
    ++count;
    cycles += span.cycles;
    us += span.end_us - span.begin_us;
  }
  [[nodiscard]] std::optional<double> mean_cycles() const {
    return count == 0 ? std::nullopt : std::optional(cycles / static_cast<double>(count));
  }
};

/// Spans that only one side ran, such as those of skipped waves, say nothing of a step that both have.
double difference_us(const Total& measured, const Total& simulated) {
  if (measured.count == 0 || simulated.count == 0) return measured.us - simulated.us;
  return measured.us -
         simulated.us * static_cast<double>(measured.count) / static_cast<double>(simulated.count);
}

/// Adds the role's steps in the order in which they first occur.
void compare_steps(const std::string& role, Trace& trace) {
  std::vector<std::string> order;
  std::map<std::string, std::pair<Total, Total>> totals;
  const auto totals_of = [&](const TraceSpan& span) -> std::pair<Total, Total>& {
    if (!totals.contains(span.step)) order.push_back(span.step);
    return totals[span.step];
  };
  int copies = 0;
  for (const TraceTrack& track : trace.tracks) {
    if (track.role != role) continue;
    ++copies;
    for (const TraceSpan& span : track.measured) totals_of(span).first.add(span);
    for (const TraceSpan& span : track.simulated) totals_of(span).second.add(span);
  }
  for (const std::string& step : order) {
    const auto& [measured, simulated] = totals[step];
    trace.steps.push_back({role, step, measured.count, simulated.count, measured.mean_cycles(),
                           simulated.mean_cycles(), difference_us(measured, simulated) / copies});
  }
}

std::optional<TimeSpread> spread_of(const std::vector<double>& us) {
  if (us.empty()) return std::nullopt;
  return TimeSpread{quantile(us, 0), quantile(us, 0.5), quantile(us, 1)};
}

CtaTimes cta_times(const std::vector<Track>& tracks) {
  struct Life {
    double start_ns, end_ns;
    bool cut_short;
  };
  std::map<int, Life> lives;
  for (const Track& track : tracks) {
    if (track.moments.empty()) continue;
    const Life own = {track.moments.front().ns, track.moments.back().ns, track.cut_short};
    Life& life = lives.try_emplace(track.cta, own).first->second;
    life = {std::min(life.start_ns, own.start_ns), std::max(life.end_ns, own.end_ns),
            life.cut_short || own.cut_short};
  }
  std::vector<double> starts;
  std::vector<double> ends;
  for (const auto& [cta, life] : lives) {
    starts.push_back(life.start_ns / 1e3);
    if (!life.cut_short) ends.push_back(life.end_ns / 1e3);
  }
  return {lives.size(), spread_of(starts), spread_of(ends)};
}

std::vector<std::string> notes_on(const Trace& trace, const std::vector<Track>& measured) {
  std::vector<std::string> notes;
  if (trace.simulated_share < 1) {
    notes.push_back(fmt::format(
        "the simulator ran {:.3g}% of the steps, so its tracks are shorter and its CTAs end early",
        100 * trace.simulated_share));
  }
  std::vector<std::string> cut;
  std::vector<std::string> uneven;
  for (std::size_t i = 0; i < trace.tracks.size(); ++i) {
    const TraceTrack& track = trace.tracks[i];
    const std::string name = fmt::format("{} {}", track.role, track.copy);
    if (measured[i].cut_short) cut.push_back(name);
    if (!std::ranges::equal(track.measured, track.simulated, {}, &TraceSpan::step, &TraceSpan::step))
      uneven.push_back(name);
  }
  if (!cut.empty()) {
    notes.push_back(fmt::format("there was no room for all stamps of {}, so both sides stop where it ran out",
                                fmt::join(cut, ", ")));
  }
  if (!uneven.empty() && trace.simulated_share >= 1) {
    notes.push_back(fmt::format(
        "the steps of {} differ between the sides, as when another CTA is the last at a shared tile",
        fmt::join(uneven, ", ")));
  }
  if (std::ranges::any_of(measured, &Track::cut_short))
    notes.emplace_back("the measured ends leave out the CTAs that had no room for all their stamps");
  if (trace.measured_ctas.count != trace.simulated_ctas.count) {
    notes.push_back(fmt::format("{} CTAs took stamps on the GPU, and {} in the simulator",
                                trace.measured_ctas.count, trace.simulated_ctas.count));
  }
  return notes;
}

}  // namespace

Trace compare_stamps(const Instrumented& instrumented, const std::vector<Track>& measured,
                     const SimulatedStamps& simulated) {
  if (measured.empty()) throw CheckFailed("the kernel left no stamps");
  const std::vector<Role>& roles = instrumented.pipeline.roles;
  Trace trace;
  trace.simulated_share = simulated.simulated_share;
  for (std::size_t i = 0; i < measured.size() && measured[i].cta == 0; ++i) {
    TraceTrack track = {roles.at(measured[i].role).name, measured[i].copy,
                        spans_of(measured[i], instrumented.labels),
                        spans_of(simulated.tracks.at(i), instrumented.labels)};
    if (measured[i].cut_short)
      track.simulated.resize(std::min(track.simulated.size(), track.measured.size()));
    trace.tracks.push_back(std::move(track));
  }
  for (const Role& role : roles) compare_steps(role.name, trace);
  trace.measured_ctas = cta_times(measured);
  trace.simulated_ctas = cta_times(simulated.tracks);
  trace.notes = notes_on(trace, measured);
  return trace;
}

}  // namespace wsmodel
