#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "codegen/device/tensor_map.h"
#include "codegen/runtime/driver.h"
#include "model/machine/machine.h"
#include "wsmodel/error.h"

namespace wsmodel {

/// The first visible GPU, through the CUDA driver. All work goes to its one stream.
class Gpu {
 public:
  /// Makes the GPU current on this thread. Throws `MissingResource` unless it is a Hopper.
  static Gpu& get();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string driver_version() const;
  /// As NVML spells them. Each is empty if the driver does not say.
  [[nodiscard]] std::string uuid() const;
  [[nodiscard]] std::string pci_bus_id() const;
  /// `known` with every limit that the device reports.
  [[nodiscard]] Limits limits(Limits known) const;
  [[nodiscard]] int sms() const;
  [[nodiscard]] std::size_t l2_bytes() const;
  [[nodiscard]] void* stream() const { return stream_; }
  [[nodiscard]] EncodeTensorMap tensor_map_encoder() const;

  /// Waits for the stream. The watchdog: throws `GpuLost` if that takes longer than its patience.
  void finish();
  /// The same, for the work up to a recorded event.
  void wait_for(void* event);
  void set_patience(std::chrono::duration<double> patience) { patience_ = patience; }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) {
    check(driver_.call(function, arguments...), function);
  }
  /// For destructors. Freeing anything would block behind a hung kernel.
  template <class Handle>
  void release(const char* function, Handle handle) const noexcept {
    if (!lost_) driver_.call(function, handle);
  }

 private:
  Gpu();
  void make_current();
  void check(int status, const char* function);
  void poll(const char* query, void* handle);
  [[nodiscard]] int attribute(int id) const;

  const SharedLibrary& driver_ = driver::library();
  int device_ = 0;
  void* context_ = nullptr;
  void* stream_ = nullptr;
  std::string name_;
  std::chrono::duration<double> patience_ = std::chrono::seconds(60);
  bool lost_ = false;
};

/// Gives the thread back the CUDA context that it had before `Gpu::get`, which is the host's current device.
class ContextKeeper {
 public:
  ContextKeeper() = default;
  ~ContextKeeper();
  ContextKeeper(const ContextKeeper&) = delete;
  ContextKeeper& operator=(const ContextKeeper&) = delete;
};

class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::size_t bytes);

  [[nodiscard]] char* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  void fill(unsigned char byte) const;
  /// Waits for the stream, and copies the buffer's start.
  template <class T>
  [[nodiscard]] T read() const {
    T value;
    Gpu::get().finish();
    Gpu::get().call("cuMemcpyDtoH_v2", &value, data(), sizeof(T));
    return value;
  }

 private:
  std::shared_ptr<char> data_;
  std::size_t size_;
};

/// A kernel of a loaded cubin.
class DeviceFunction {
 public:
  DeviceFunction(const std::string& cubin, const std::string& symbol);
  /// Another kernel of the same cubin.
  [[nodiscard]] DeviceFunction sibling(const std::string& symbol) const;

  [[nodiscard]] int registers() const;
  void allow_smem(unsigned bytes) const;
  /// How many clusters of this shape run at once, on at most `sm_limit` SMs unless that is 0.
  [[nodiscard]] int resident_clusters(LaunchShape shape, int sm_limit = 0) const;

  template <class... Arguments>
  void launch(const LaunchShape& shape, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments) + 1> pointers = {&arguments...};
    launch_packed(shape, pointers.data());
  }

 private:
  void launch_packed(const LaunchShape& shape, void** arguments) const;

  std::shared_ptr<void> module_;
  void* function_ = nullptr;
};

}  // namespace wsmodel
