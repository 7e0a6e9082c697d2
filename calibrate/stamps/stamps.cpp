#include "calibrate/stamps/stamps.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "codegen/runtime/compiler.h"

namespace wsmodel {
namespace {

// As in stamps.cuh, plus one.
constexpr std::uint32_t timer_label = 0xFFFF;
constexpr std::size_t stamps_at_entry = 3;

constexpr unsigned first_cta_stamps = 1 << 14;
constexpr unsigned most_warps = 32;
constexpr std::size_t stamps_of_other_ctas = 1 << 20;
constexpr std::size_t capacity = std::size_t{most_warps} * first_cta_stamps + stamps_of_other_ctas;

/// The counters are 32 bits wide, and wrap.
double since(std::uint32_t reading, std::uint32_t origin) {
  return static_cast<std::int32_t>(reading - origin);
}

/// Only some stamps read the timer, so the others' times follow from the cycles between those.
void decode_run(std::span<const StampRecord> run, std::uint32_t origin_ns, Track& track) {
  const std::uint32_t entry_cycles = run[0].reading;
  track.entry_ns = since(run[1].reading, origin_ns);
  track.sm = static_cast<int>(run[2].reading);
  Moment timed = {0, 0, track.entry_ns};
  std::size_t first_untimed = 0;
  for (const StampRecord& record : run.subspan(stamps_at_entry)) {
    if (record.label == 0) break;
    if (record.label != timer_label) {
      track.moments.push_back({static_cast<int>(record.label) - 1, since(record.reading, entry_cycles), 0});
      continue;
    }
    const double ns_per_cycle = (since(record.reading, origin_ns) - timed.ns) /
                                std::max(1.0, track.moments.back().cycles - timed.cycles);
    for (; first_untimed < track.moments.size(); ++first_untimed) {
      Moment& moment = track.moments[first_untimed];
      moment.ns = timed.ns + (moment.cycles - timed.cycles) * ns_per_cycle;
    }
    timed = track.moments.back();
    // An earlier call may have left a longer run.
    if (timed.label == Instrumented::exit) break;
  }
  track.cut_short = timed.label != Instrumented::exit;
  const double ns_per_cycle = (timed.ns - track.entry_ns) / std::max(1.0, timed.cycles);
  for (Moment& moment : std::span(track.moments).subspan(first_untimed))
    moment.ns = timed.ns + (moment.cycles - timed.cycles) * ns_per_cycle;
}

}  // namespace

StampLayout StampLayout::of(const Pipeline& pipeline, const Values& values) {
  const Schedule& schedule = pipeline.schedule;
  const auto warps = static_cast<unsigned>(pipeline.value_of("threads", values) / 32);
  constexpr unsigned stamps_of_one_item = 32;
  const auto resident =
      static_cast<unsigned>((schedule.allowed_sms() * schedule.ctas_per_sm).evaluate(values));
  const unsigned ctas = schedule.persistent.evaluate(values) != 0
                            ? resident
                            : stamps_of_other_ctas / warps / stamps_of_one_item;
  return {wsmodel::first_cta_stamps,
          static_cast<unsigned>(stamps_of_other_ctas / (std::size_t{ctas} * warps)), ctas, warps};
}

std::size_t StampLayout::first_of(unsigned cta, unsigned warp) const {
  if (cta == 0) return std::size_t{warp} * first_cta_stamps;
  return std::size_t{warps} * first_cta_stamps + (std::size_t{cta - 1} * warps + warp) * other_cta_stamps;
}

std::string instrumented_source(const Instrumented& instrumented, const Trial& trial, const void* address) {
  const StampLayout layout = StampLayout::of(instrumented.pipeline, trial.values);
  return fmt::format(
             "#define WSMODEL_STAMP_ADDRESS {}ull\n#define WSMODEL_FIRST_CTA_STAMPS {}\n"
             "#define WSMODEL_OTHER_CTA_STAMPS {}\n#define WSMODEL_STAMPED_CTAS {}\n",
             address, layout.first_cta_stamps, layout.other_cta_stamps, layout.ctas) +
         trial.family->source(instrumented.pipeline, trial.values, "traced");
}

std::vector<Track> decode_stamps(const Pipeline& pipeline, const Values& values,
                                 const std::vector<StampRecord>& records) {
  const StampLayout layout = StampLayout::of(pipeline, values);
  std::vector<Track> tracks;
  for (unsigned cta = 0; cta < layout.ctas && records.at(layout.first_of(cta, 0)).label != 0; ++cta) {
    Int first_warp = 0;
    for (int role = 0; role < std::ssize(pipeline.roles); ++role) {
      const Role& description = pipeline.roles[role];
      for (int copy = 0; copy < description.instances.evaluate(values); ++copy) {
        const auto warp = static_cast<unsigned>(first_warp + copy * description.warps.evaluate(values));
        const std::span run = std::span(records).subspan(
            layout.first_of(cta, warp), cta == 0 ? layout.first_cta_stamps : layout.other_cta_stamps);
        decode_run(run, records[1].reading,
                   tracks.emplace_back(Track{static_cast<int>(cta), role, copy, 0, 0, {}, false}));
      }
      first_warp += 4 * description.warpgroups().evaluate(values);
    }
  }
  return tracks;
}

StampBuffer::StampBuffer() : memory_(capacity * sizeof(StampRecord)) {}

std::string StampBuffer::compile(const Instrumented& instrumented, const Trial& trial) const {
  return compile_cuda(instrumented_source(instrumented, trial, memory_.data()), Spills::Allowed);
}

std::vector<Track> StampBuffer::read(const Trial& trial) const {
  std::vector<StampRecord> records(StampLayout::of(trial.family->pipeline, trial.values).size());
  Gpu::get().finish();
  Gpu::get().call("cuMemcpyDtoH_v2", records.data(), memory_.data(), records.size() * sizeof(StampRecord));
  return decode_stamps(trial.family->pipeline, trial.values, records);
}

}  // namespace wsmodel
