#include "workflows/report/chrome_trace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace wsmodel {
namespace {

using Json = nlohmann::ordered_json;

/// Each event goes to the process and the thread that were begun last.
class TraceWriter {
 public:
  /// Viewers take a thread's number to be unique among all processes, and a process's own for its main
  /// thread.
  explicit TraceWriter(int processes) : thread_(processes) {}

  void begin_process(const std::string& name) {
    ++process_;
    add_name("process_name", process_, name);
  }
  void begin_thread(const std::string& name) { add_name("thread_name", ++thread_, name); }

  void add_slice(const std::string& name, double begin_us, double end_us,
                 const Json& arguments = Json::object()) {
    // A warp may enter just before the one that sets the origin, and viewers drop negative times.
    const double begin_ns = std::max(0.0, std::round(begin_us * 1e3));
    // Ending a nanosecond early keeps a viewer's rounding from making neighbours overlap.
    const double length_ns = std::max(0.0, std::round(end_us * 1e3) - begin_ns - 1);
    add({{"name", name},
         {"ph", "X"},
         {"pid", process_},
         {"tid", thread_},
         {"ts", begin_ns / 1e3},
         {"dur", length_ns / 1e3},
         {"args", arguments}});
  }

  void add_lane(const Lane& lane) {
    begin_thread(lane.name);
    for (const Slice& slice : lane.slices)
      add_slice(slice.place.empty() ? slice.name : slice.name + " " + slice.place, slice.begin_us,
                slice.end_us);
  }

  void add_counter(const std::string& name, const char* unit, const Curve& curve) {
    for (const auto& [us, value] : curve)
      add({{"name", name},
           {"ph", "C"},
           {"pid", process_},
           {"ts", std::round(us * 1e3) / 1e3},
           {"args", {{unit, std::llround(value)}}}});
  }

  [[nodiscard]] std::string text() const {
    const Json header = {{"kind", "trace"}, {"version", result_version}};
    return fmt::format("{{\"traceEvents\":[\n{}\n],\"otherData\":{}}}\n", fmt::join(events_, ",\n"),
                       header.dump());
  }

 private:
  void add(const Json& event) { events_.push_back(event.dump()); }
  void add_name(const char* kind, int thread, const std::string& name) {
    add({{"name", kind}, {"ph", "M"}, {"pid", process_}, {"tid", thread}, {"args", {{"name", name}}}});
  }

  int process_ = 0;
  int thread_;
  std::vector<std::string> events_;
};

}  // namespace

std::string chrome_trace(const std::vector<TraceTrack>& tracks) {
  TraceWriter trace(2);
  for (const auto& [side, spans] :
       {std::pair{"measured", &TraceTrack::measured}, std::pair{"simulated", &TraceTrack::simulated}}) {
    trace.begin_process(side);
    for (const TraceTrack& track : tracks) {
      trace.begin_thread(fmt::format("{} {}", track.role, track.copy));
      for (const TraceSpan& span : track.*spans)
        trace.add_slice(span.step, span.begin_us, span.end_us, {{"cycles", std::llround(span.cycles)}});
    }
  }
  return trace.text();
}

std::string chrome_trace(const Recording& recording) {
  const std::vector<RingRecord> rings = recording.rings();
  TraceWriter trace(1 + static_cast<int>(rings.size()));
  trace.begin_process("roles");
  for (const Lane& lane : recording.roles) trace.add_lane(lane);
  trace.add_lane(recording.tensor_cores);
  trace.add_counter("clock", "MHz", recording.clock_mhz);
  for (const RingRecord& ring : rings) {
    trace.begin_process(ring.name);
    for (const Lane& slot : ring.slots) trace.add_lane(slot);
    trace.add_counter("filling", "slots", ring.filling);
    trace.add_counter("full", "slots", ring.full);
  }
  return trace.text();
}

}  // namespace wsmodel
