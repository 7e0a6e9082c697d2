#pragma once

#include <string>

#include "codegen/runtime/gpu.h"

// Kernels inside another program, which has its own GPUs and streams. `Gpu` is for wsmodel's measurements.

namespace wsmodel {

/// Throws `MissingResource` unless the device with this ordinal is a Hopper.
std::string name_of_device(int device);

/// The SMs of the green context that a stream belongs to, or 0 if it has the whole GPU.
int green_sms(void* stream);

/// A kernel for every context of a device. It stays until the process ends, as CUDA graphs may hold it.
class LoadedKernel {
 public:
  LoadedKernel(int device, const std::string& cubin, const std::string& symbol, const LaunchShape& shape);

  [[nodiscard]] int registers() const { return registers_; }
  /// As `DeviceFunction` has it, on the whole device.
  [[nodiscard]] int resident_clusters(int sm_limit) const;
  [[nodiscard]] static EncodeTensorMap tensor_map_encoder();

  /// While it lasts, this thread has a context of the kernel's device: its own, or else the primary one.
  class Current {
   public:
    explicit Current(const LoadedKernel& kernel, bool must_be_primary = false);
    ~Current();
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

   private:
    bool pushed_ = false;
  };

  /// How many of the device's `clusters` run at once in the stream's context. Throws if none does.
  [[nodiscard]] int resident_clusters_on(const Current& current, void* stream, int clusters) const;
  /// It runs in the stream's context. With `programmatic`, its prologue may overlap the stream's previous
  /// kernel.
  void launch(const Current& current, unsigned clusters, void* parameter, void* stream,
              bool programmatic) const;

 private:
  LaunchShape shape_;
  int device_;
  void* primary_ = nullptr;
  void* kernel_ = nullptr;
  int sms_ = 0;
  int registers_ = 0;
};

}  // namespace wsmodel
