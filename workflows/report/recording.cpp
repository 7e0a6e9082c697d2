#include "workflows/report/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "model/pipeline/resources.h"

namespace wsmodel {
namespace {

void extend(Lane& lane, Slice slice) {
  Slice* const last = lane.slices.empty() ? nullptr : &lane.slices.back();
  if (last != nullptr && last->name == slice.name && last->place == slice.place &&
      last->end_us == slice.begin_us) {
    last->end_us = slice.end_us;
  } else {
    lane.slices.push_back(std::move(slice));
  }
}

std::vector<Slice> slices_of(std::vector<std::pair<double, sim::SlotEvent>> events) {
  std::stable_sort(events.begin(), events.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Slice> slices;
  sim::SlotEvent state = sim::SlotEvent::Released;
  double since = 0;
  for (const auto& [us, event] : events) {
    // Of several writers, the first begins the filling.
    if (event == state) continue;
    if (state == sim::SlotEvent::Acquired && event == sim::SlotEvent::Filled)
      slices.push_back({"filling", since, us});
    if (state == sim::SlotEvent::Filled) slices.push_back({"full", since, us});
    state = event, since = us;
  }
  return slices;
}

Curve count_of(const std::vector<Lane>& slots, const std::string& state) {
  std::map<double, double> changes = {{0, 0}};
  for (const Lane& slot : slots) {
    for (const Slice& slice : slot.slices) {
      if (slice.name == state) ++changes[slice.begin_us], --changes[slice.end_us];
    }
  }
  Curve curve;
  double count = 0;
  for (const auto& [us, change] : changes) curve.emplace_back(us, count += change);
  return curve;
}

}  // namespace

Recording::Recording(const Pipeline& pipeline, const Values& values, bool names_lines)
    : pipeline_(pipeline),
      values_(values),
      file_(names_lines ? std::filesystem::path(pipeline.file).filename() : "") {
  for (const Role& role : pipeline.roles) {
    first_lanes_.push_back(roles.size());
    for (Int copy = 0; copy < role.instances.evaluate(values); ++copy)
      roles.push_back({fmt::format("{} {}", role.name, copy), {}});
  }
}

void Recording::on_span(const sim::Span& span) {
  if (span.who.cta != 0) return;
  extend(lane_of(span.who), {name_of(span.state), span.begin / 1e3, span.end / 1e3,
                             file_.empty() || span.line == 0 ? "" : fmt::format("{}:{}", file_, span.line)});
}

void Recording::on_slot(const sim::SlotUse& use, sim::SlotEvent event, double ns) {
  if (use.cta == 0) events_[{use.channel, use.slot}].emplace_back(ns / 1e3, event);
}

void Recording::on_mmas(const sim::Who& who, double begin, double end) {
  if (who.cta == 0) extend(tensor_cores, {lane_of(who).name, begin / 1e3, end / 1e3});
}

std::vector<RingRecord> Recording::rings() const {
  std::vector<RingRecord> records;
  for (ChannelId id = 0; id < std::ssize(pipeline_.channels); ++id) {
    const Channel& channel = pipeline_.channels[id];
    if ((channel.depth * channel.slot_bytes).evaluate(values_) == 0) continue;
    std::vector<Lane> slots;
    for (int slot = 0; slot < channel.depth.evaluate(values_); ++slot) {
      const auto events = events_.find({id, slot});
      slots.push_back({fmt::format("{} {}", channel.name, slot),
                       events == events_.end() ? std::vector<Slice>{} : slices_of(events->second)});
    }
    records.push_back({channel.name, is_loaded_into(pipeline_, id), slots, count_of(slots, "filling"),
                       count_of(slots, "full")});
  }
  return records;
}

}  // namespace wsmodel
