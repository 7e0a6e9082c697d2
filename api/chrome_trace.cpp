#include "api/chrome_trace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace wsmodel {
namespace {

using Json = nlohmann::ordered_json;

Json name_event(const char* kind, int process, int thread, const std::string& name) {
  return {{"name", kind}, {"ph", "M"}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}};
}

Json span_event(int process, int thread, const TraceSpan& span) {
  // A warp may enter just before the one that sets the origin, and viewers drop negative times.
  const double begin_ns = std::max(0.0, std::round(span.begin_us * 1e3));
  // Ending a nanosecond early keeps a viewer's rounding from making neighbours overlap.
  const double length_ns = std::max(0.0, std::round(span.end_us * 1e3) - begin_ns - 1);
  return {{"name", span.step},
          {"ph", "X"},
          {"pid", process},
          {"tid", thread},
          {"ts", begin_ns / 1e3},
          {"dur", length_ns / 1e3},
          {"args", {{"cycles", std::llround(span.cycles)}}}};
}

}  // namespace

std::string chrome_trace(const std::vector<TraceTrack>& tracks) {
  std::vector<std::string> events;
  int process = 0;
  // Viewers take a thread's number to be unique among all processes, and a process's own for its main thread.
  int thread = 2;
  for (const auto& [side, spans] :
       {std::pair{"measured", &TraceTrack::measured}, std::pair{"simulated", &TraceTrack::simulated}}) {
    ++process;
    events.push_back(name_event("process_name", process, process, side).dump());
    for (const TraceTrack& track : tracks) {
      const std::string name = fmt::format("{} {}", track.role, track.copy);
      events.push_back(name_event("thread_name", process, ++thread, name).dump());
      for (const TraceSpan& span : track.*spans) events.push_back(span_event(process, thread, span).dump());
    }
  }
  const Json header = {{"kind", "trace"}, {"version", result_version}};
  return fmt::format("{{\"traceEvents\":[\n{}\n],\"otherData\":{}}}\n", fmt::join(events, ",\n"),
                     header.dump());
}

}  // namespace wsmodel
