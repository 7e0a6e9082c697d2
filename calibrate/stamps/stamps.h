#pragma once

#include <optional>
#include <vector>

#include "calibrate/measure/bench.h"
#include "model/pipeline/instrument.h"

namespace wsmodel {

/// The moment at which a role got past a step.
struct Moment {
  int label;
  /// Both from the first CTA's entry, on the CTA's own SM.
  double cycles;
  double ns;
};

/// One instance of a role in one CTA.
struct Track {
  int cta, role, copy;
  int sm;
  double entry_ns;
  std::vector<Moment> moments;
  /// Whether it took more stamps than there was room for.
  bool cut_short;
};

/// GPU memory for an instrumented kernel's stamps. Its address and layout are compiled into the kernel.
class StampBuffer {
 public:
  StampBuffer();

  /// The cubin of the trial's config of `instrumented`, which may spill. Threads may share this.
  [[nodiscard]] std::string compile(const Instrumented& instrumented, const Trial& trial) const;
  static constexpr const char* kernel_symbol = "traced_kernel";

  void clear() const { memory_.fill(0); }
  /// What the last call left.
  [[nodiscard]] std::vector<Track> read(const Trial& trial) const;

 private:
  DeviceBuffer memory_;
};

/// Where the stamps of each warp lie in the buffer.
struct StampLayout {
  unsigned first_cta_stamps, other_cta_stamps, ctas, warps;

  static StampLayout of(const Pipeline& pipeline, const Values& values);
  [[nodiscard]] std::size_t size() const { return first_of(ctas, 0); }
  [[nodiscard]] std::size_t first_of(unsigned cta, unsigned warp) const;
};

/// A stamp's label plus one, and the cycle count, the time or the SM that it read.
struct StampRecord {
  std::uint32_t label, reading;
};

std::string instrumented_source(const Instrumented& instrumented, const Trial& trial, const void* address);
std::vector<Track> decode_stamps(const Pipeline& pipeline, const Values& values,
                                 const std::vector<StampRecord>& records);

}  // namespace wsmodel
