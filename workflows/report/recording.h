#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/pipeline/pipeline.h"
#include "sim/events.h"

namespace wsmodel {

/// Times are in microseconds from the kernel's entry.
struct Slice {
  std::string name;
  double begin_us;
  double end_us;
  /// As `file:line`, if the recording names lines.
  std::string place{};
};

/// Slices that do not overlap, in order.
struct Lane {
  std::string name;
  std::vector<Slice> slices;
};

/// Pairs of a time and the value from then on.
using Curve = std::vector<std::pair<double, double>>;

struct RingRecord {
  std::string name;
  /// Whether loads fill it, and not a role's own work.
  bool is_loaded;
  /// For each slot: when it is `filling`, and when `full`.
  std::vector<Lane> slots;
  /// How many slots are in each of those states.
  Curve filling;
  Curve full;
};

/// What the simulator shows of its first CTA.
///
///   dma 0    |issuing|wait_reader......|issuing|
///   math 0   |wait_latency|wait_tensor.........|
///   tensor                |math 0.....|math 1..|
///   ring 0   |filling.....|full..........|
class Recording final : public sim::Listener {
 public:
  /// With `names_lines`, a role's slices each lie in one line of the pipeline's file.
  Recording(const Pipeline& pipeline, const Values& values, bool names_lines = false);

  void on_span(const sim::Span& span) override;
  void on_slot(const sim::SlotUse& use, sim::SlotEvent event, double ns) override;
  void on_mmas(const sim::Who& who, double begin, double end) override;
  void on_clock(double ns, double mhz) override { clock_mhz.emplace_back(ns / 1e3, mhz); }

  /// The channels that hold data.
  [[nodiscard]] std::vector<RingRecord> rings() const;

  /// One for each instance of each role, with its states.
  std::vector<Lane> roles;
  /// Whose MMAs the tensor cores run.
  Lane tensor_cores = {"tensor cores", {}};
  Curve clock_mhz;

 private:
  Lane& lane_of(const sim::Who& who) { return roles[first_lanes_[who.role] + who.instance]; }

  const Pipeline& pipeline_;
  Values values_;
  std::string file_;
  std::vector<std::size_t> first_lanes_;
  /// By channel and slot.
  std::map<std::pair<ChannelId, int>, std::vector<std::pair<double, sim::SlotEvent>>> events_;
};

}  // namespace wsmodel
