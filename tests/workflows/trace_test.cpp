#include <nlohmann/json.hpp>

#include "calibrate/stamps/trace_comparison.h"
#include "tests/support.h"
#include "workflows/report/chrome_trace.h"

namespace wsmodel::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Optional;

enum Label : int { Prologue, Exit, Load, Add };

/// A track on a 2 GHz clock, from each step's length in microseconds.
Track track_of(int cta, int copy, const std::vector<std::pair<Label, double>>& steps) {
  Track track = {cta, 0, copy, 0, 0, {}, steps.back().first != Exit};
  double us = 0;
  for (const auto& [label, length] : steps) {
    us += length;
    track.moments.push_back({label, 2000 * us, 1000 * us});
  }
  return track;
}

Trace compare(const std::vector<Track>& measured, const std::vector<Track>& simulated, double share = 1) {
  Instrumented instrumented = {Pipeline("small"), {"prologue", "exit", "load", "add"}};
  instrumented.pipeline.roles = {{"math", 2, 4, 40, {}}};
  return compare_stamps(instrumented, measured, {simulated, share});
}

TEST(TraceComparison, AStepHasItsMeanCyclesAndTheTimeThatItAddsToOneCopy) {
  const Trace trace = compare({track_of(0, 0, {{Prologue, 1}, {Load, 2}, {Load, 4}, {Exit, 1}}),
                               track_of(0, 1, {{Prologue, 1}, {Load, 3}, {Load, 3}, {Exit, 1}})},
                              {track_of(0, 0, {{Prologue, 2}, {Load, 1}, {Load, 1}, {Exit, 1}}),
                               track_of(0, 1, {{Prologue, 2}, {Load, 1}, {Load, 1}, {Exit, 1}})});
  EXPECT_THAT(trace.steps, ElementsAre(FieldsAre("math", "prologue", 2, 2, 2000, 4000, -1),
                                       FieldsAre("math", "load", 4, 4, 6000, 2000, 4),
                                       FieldsAre("math", "exit", 2, 2, 2000, 2000, 0)));
  EXPECT_THAT(trace.tracks.at(0).measured.at(2), FieldsAre("load", 3, 7, 8000));
  EXPECT_THAT(trace.notes, IsEmpty());
}

TEST(TraceComparison, SkippedWavesAreNoDifference) {
  const Trace trace = compare({track_of(0, 0, {{Prologue, 1}, {Load, 3}, {Load, 3}, {Load, 3}, {Exit, 1}})},
                              {track_of(0, 0, {{Prologue, 1}, {Load, 2}, {Exit, 1}})}, 0.25);
  EXPECT_THAT(trace.steps.at(1), FieldsAre("math", "load", 3, 1, 6000, 4000, 3));
  EXPECT_THAT(trace.notes, ElementsAre(HasSubstr("ran 25% of the steps")));
}

TEST(TraceComparison, AStepOfOneSideCountsWhole) {
  const Trace trace = compare({track_of(0, 0, {{Prologue, 1}, {Load, 3}, {Exit, 1}})},
                              {track_of(0, 0, {{Prologue, 1}, {Add, 2}, {Exit, 1}})});
  EXPECT_THAT(trace.steps.at(1), FieldsAre("math", "load", 1, 0, 6000, std::nullopt, 3));
  EXPECT_THAT(trace.steps.at(3), FieldsAre("math", "add", 0, 1, std::nullopt, 4000, -2));
  EXPECT_THAT(trace.notes, ElementsAre(HasSubstr("the steps of math 0 differ")));
}

TEST(TraceComparison, BothSidesStopWhereTheMeasuredTrackIsCutShort) {
  const Trace trace = compare({track_of(0, 0, {{Prologue, 1}, {Load, 3}})},
                              {track_of(0, 0, {{Prologue, 1}, {Load, 2}, {Load, 9}, {Exit, 1}})});
  EXPECT_THAT(trace.steps, ElementsAre(testing::_, FieldsAre("math", "load", 1, 1, 6000, 4000, 1)));
  EXPECT_FALSE(trace.measured_ctas.end);
  EXPECT_THAT(trace.simulated_ctas.end, Optional(FieldsAre(13, 13, 13)));
  EXPECT_THAT(trace.notes,
              ElementsAre(HasSubstr("no room for all stamps of math 0"), HasSubstr("ends leave out")));
}

TEST(TraceComparison, ACtaLastsFromItsFirstPrologueToItsLastExit) {
  const std::vector<Track> first = {track_of(0, 0, {{Prologue, 2}, {Exit, 8}}),
                                    track_of(0, 1, {{Prologue, 1}, {Exit, 3}})};
  std::vector<Track> all = first;
  all.push_back(track_of(1, 0, {{Prologue, 3}, {Exit, 17}}));
  all.push_back(track_of(2, 0, {{Prologue, 8}, {Exit, 4}}));
  const Trace trace = compare(all, first);
  EXPECT_EQ(trace.tracks.size(), 2U);
  EXPECT_THAT(trace.measured_ctas,
              FieldsAre(3, Optional(FieldsAre(1, 3, 8)), Optional(FieldsAre(10, 12, 20))));
  EXPECT_THAT(trace.notes, ElementsAre("3 CTAs took stamps on the GPU, and 1 in the simulator"));
}

TEST(TraceComparison, AKernelWithoutStampsIsAFailure) {
  EXPECT_THROW(compare({}, {track_of(0, 0, {{Prologue, 1}, {Exit, 1}})}), CheckFailed);
}

TEST(ChromeTrace, HasAProcessForEachSideAndAThreadForEachTrack) {
  const auto file =
      nlohmann::json::parse(chrome_trace({{"dma",
                                           0,
                                           {{"prologue", -0.032, 1, 1800}, {"load \"a\"", 1, 3.5, 4400.4}},
                                           {{"prologue", 0, 2, 3600}}},
                                          {"math", 1, {}, {{"exit", 2, 2, 0}}}}));
  EXPECT_EQ(file["otherData"]["kind"], "trace");
  std::map<int, std::string> processes;
  std::map<int, std::string> threads;
  std::vector<std::tuple<std::string, double, double, int>> spans;
  for (const auto& event : file["traceEvents"]) {
    const std::string name = event["name"];
    if (name == "process_name") processes[event["pid"]] = event["args"]["name"];
    if (name == "thread_name") threads[event["tid"]] = event["args"]["name"];
    if (event["ph"] != "X") continue;
    spans.emplace_back(processes.at(event["pid"]) + "/" + threads.at(event["tid"]) + "/" + name, event["ts"],
                       event["dur"], event["args"]["cycles"]);
  }
  EXPECT_EQ(threads.size(), 4U);
  EXPECT_THAT(spans, ElementsAre(FieldsAre("measured/dma 0/prologue", 0, DoubleEq(0.999), 1800),
                                 FieldsAre("measured/dma 0/load \"a\"", 1, DoubleEq(2.499), 4400),
                                 FieldsAre("simulated/dma 0/prologue", 0, DoubleEq(1.999), 3600),
                                 FieldsAre("simulated/math 1/exit", 2, 0, 0)));
}

}  // namespace
}  // namespace wsmodel::test
