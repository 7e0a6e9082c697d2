#pragma once

#include <string>

#include "codegen/runtime/gpu.h"

// Kernels inside another program, which has its own GPUs and streams. `Gpu` is for wsmodel's measurements.

namespace wsmodel {

/// Throws `MissingResource` unless the device with this ordinal is a Hopper.
std::string name_of_device(int device);

/// A kernel in a device's primary context, where it stays until the process ends, as CUDA graphs may hold it.
class LoadedKernel {
 public:
  LoadedKernel(int device, const std::string& cubin, const std::string& symbol, const LaunchShape& shape);

  [[nodiscard]] int registers() const { return registers_; }
  /// As `DeviceFunction` has it.
  [[nodiscard]] int resident_clusters(int sm_limit, int ctas_per_sm) const;
  [[nodiscard]] static EncodeTensorMap tensor_map_encoder();

  /// Makes the kernel's context current on this thread while it lasts.
  class Current {
   public:
    explicit Current(const LoadedKernel& kernel);
    ~Current();
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

   private:
    bool pushed_ = false;
  };

  /// With `programmatic`, its prologue may overlap the stream's previous kernel.
  void launch(const Current& current, unsigned clusters, void* parameter, void* stream,
              bool programmatic) const;

 private:
  LaunchShape shape_;
  void* context_ = nullptr;
  void* function_ = nullptr;
  int sms_ = 0;
  int registers_ = 0;
};

}  // namespace wsmodel
