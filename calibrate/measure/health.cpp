#include "calibrate/measure/health.h"

#include <fmt/format.h>

#include <thread>

#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/gpu.h"

namespace wsmodel {
namespace {

constexpr unsigned most_idle_percent = 10;

/// NVML's view of our GPU. A query that is missing or fails gives nothing.
class Nvml {
 public:
  /// Throws `MissingResource` without the library.
  explicit Nvml(const Gpu& gpu)
      : library_("NVML", {"libnvidia-ml.so.1"}), started_(status_of("nvmlInit_v2") == 0) {
    // NVML's own numbering ignores CUDA_VISIBLE_DEVICES.
    const bool found =
        started_ && (status_of("nvmlDeviceGetHandleByUUID", gpu.uuid().c_str(), &device_) == 0 ||
                     status_of("nvmlDeviceGetHandleByPciBusId_v2", gpu.pci_bus_id().c_str(), &device_) == 0);
    if (!found) device_ = nullptr;
  }
  ~Nvml() {
    if (started_) status_of("nvmlShutdown");
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  template <class T = unsigned, class... Arguments>
  std::optional<T> get(const char* function, Arguments... arguments) const {
    T value{};
    if (device_ == nullptr || status_of(function, device_, arguments..., &value) != 0) return std::nullopt;
    return value;
  }

  [[nodiscard]] std::optional<unsigned> compute_processes() const {
    if (device_ == nullptr) return std::nullopt;
    // Given no room for the list, it reports the length.
    unsigned count = 0;
    const int status =
        status_of("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, static_cast<void*>(nullptr));
    return status == 0 || status == abi::nvml_insufficient_size ? std::optional(count) : std::nullopt;
  }

 private:
  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    try {
      return library_.call(function, arguments...);
    } catch (const MissingResource&) {
      return -1;
    }
  }

  SharedLibrary library_;
  bool started_;
  void* device_ = nullptr;
};

/// A reading covers up to the last second, so a high one may be our own work, and is taken again.
std::optional<unsigned> settled_utilization(const Nvml& nvml) {
  constexpr int most_waits = 12;
  for (int waits = 0;; ++waits) {
    const auto rates = nvml.get<abi::NvmlUtilization>("nvmlDeviceGetUtilizationRates");
    if (!rates) return std::nullopt;
    if (rates->gpu_percent <= most_idle_percent || waits == most_waits) return rates->gpu_percent;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

bool is_below(const std::optional<unsigned>& value, const std::optional<unsigned>& usual, double share) {
  return value && usual && *value < share * *usual;
}

std::optional<std::string> clock_complaint(const GpuHealth& h) {
  if (is_below(h.application_mhz, h.default_application_mhz, 1)) {
    return fmt::format("the GPU's application clock is set to {} MHz, below its default of {}",
                       h.application_mhz.value_or(0), h.default_application_mhz.value_or(0));
  }
  // An idle GPU, or one at its power limit, lowers its clock by itself.
  const bool is_set = h.clock_reasons && (*h.clock_reasons & abi::nvml_clock_setting) != 0;
  const bool is_unexplained = h.clock_reasons == 0U;
  if (!(is_set || is_unexplained) || !is_below(h.sm_mhz, h.highest_sm_mhz, is_set ? 0.99 : 0.85))
    return std::nullopt;
  return fmt::format("the GPU's clock is {} {} MHz, below its highest of {}", is_set ? "locked at" : "only",
                     h.sm_mhz.value_or(0), h.highest_sm_mhz.value_or(0));
}

}  // namespace

GpuHealth read_gpu_health(bool idle) {
  const Gpu& gpu = Gpu::get();
  std::optional<Nvml> opened;
  try {
    opened.emplace(gpu);
  } catch (const MissingResource&) {
    return {};
  }
  const Nvml& nvml = *opened;
  GpuHealth health;
  health.compute_processes = nvml.compute_processes();
  if (idle) health.idle_utilization_percent = settled_utilization(nvml);
  health.clock_reasons = nvml.get<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons");
  // Older drivers know only this name.
  if (!health.clock_reasons)
    health.clock_reasons = nvml.get<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
  health.sm_mhz = nvml.get("nvmlDeviceGetClockInfo", abi::nvml_clock_sm);
  health.highest_sm_mhz = nvml.get("nvmlDeviceGetMaxClockInfo", abi::nvml_clock_sm);
  health.application_mhz = nvml.get("nvmlDeviceGetApplicationsClock", abi::nvml_clock_sm);
  health.default_application_mhz = nvml.get("nvmlDeviceGetDefaultApplicationsClock", abi::nvml_clock_sm);
  health.power_limit_mw = nvml.get("nvmlDeviceGetEnforcedPowerLimit");
  health.default_power_limit_mw = nvml.get("nvmlDeviceGetPowerManagementDefaultLimit");
  return health;
}

std::vector<std::string> complaints_about(const GpuHealth& health) {
  std::vector<std::string> complaints;
  if (const unsigned processes = health.compute_processes.value_or(0); processes > 1)
    complaints.push_back(fmt::format("the GPU is shared with {} other {}", processes - 1,
                                     processes == 2 ? "process" : "processes"));
  if (const unsigned percent = health.idle_utilization_percent.value_or(0); percent > most_idle_percent)
    complaints.push_back(fmt::format("the GPU is {}% busy with other work", percent));

  const unsigned long long reasons = health.clock_reasons.value_or(0);
  if ((reasons & (abi::nvml_software_thermal | abi::nvml_hardware_thermal)) != 0) {
    complaints.emplace_back("the GPU is slowed because it is too hot");
  } else if ((reasons & (abi::nvml_hardware_slowdown | abi::nvml_power_brake)) != 0) {
    complaints.emplace_back("the GPU is slowed by its hardware's protection, as on a weak power supply");
  }
  if (const auto complaint = clock_complaint(health)) complaints.push_back(*complaint);
  if (is_below(health.power_limit_mw, health.default_power_limit_mw, 1)) {
    complaints.push_back(fmt::format("the GPU's power limit is {} W, below its default of {}",
                                     health.power_limit_mw.value_or(0) / 1000,
                                     health.default_power_limit_mw.value_or(0) / 1000));
  }
  return complaints;
}

}  // namespace wsmodel
