#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace wsmodel {

/// CUPTI cannot give trustworthy times.
class TraceFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A kernel, a memset or a copy on the GPU.
struct GpuActivity {
  std::uint32_t correlation;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::string name;
};

/// Records the GPU's activities through CUPTI while it lives. One may exist at a time.
class ActivityTrace {
 public:
  ActivityTrace();

  /// Everything since the last call. The GPU must be idle.
  std::vector<GpuActivity> take();

 private:
  // These undo what the constructor has done, also if it fails halfway.
  std::shared_ptr<void> subscription_;
  std::vector<std::shared_ptr<void>> enabled_;
};

/// Throws `TraceFailed`, naming the cause, unless `status` is CUPTI's success.
void check_cupti(int status, const char* function);

/// For each call between a gate kernel and a closing kernel, the microseconds from its first activity's start
/// to its last one's end. Throws `TraceFailed` unless there are `calls` of them, all with real stamps.
std::vector<double> call_durations_us(std::vector<GpuActivity> activities, std::size_t calls);

/// The same for `calls` alike that follow each other between one gate kernel and one closing kernel.
std::vector<double> back_to_back_durations_us(std::vector<GpuActivity> activities, std::size_t calls);

}  // namespace wsmodel
