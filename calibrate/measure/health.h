#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wsmodel {

/// What NVML says of a GPU. A virtual machine may withhold any of it.
struct GpuHealth {
  /// Ours too. They are counted, since their ids may belong to another namespace.
  std::optional<unsigned> compute_processes{};
  /// Read only while we run nothing.
  std::optional<unsigned> idle_utilization_percent{};
  /// NVML's bits for why the clock is below its highest.
  std::optional<unsigned long long> clock_reasons{};
  std::optional<unsigned> sm_mhz{};
  std::optional<unsigned> highest_sm_mhz{};
  std::optional<unsigned> application_mhz{};
  std::optional<unsigned> default_application_mhz{};
  std::optional<unsigned> power_limit_mw{};
  std::optional<unsigned> default_power_limit_mw{};
};

/// `idle` says that we have nothing running. Throws `MissingResource` without a GPU, but not without NVML.
GpuHealth read_gpu_health(bool idle);

/// A sentence for each reason to distrust times measured now.
std::vector<std::string> complaints_about(const GpuHealth& health);

inline std::vector<std::string> gpu_complaints(bool idle) { return complaints_about(read_gpu_health(idle)); }

}  // namespace wsmodel
