#pragma once

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel {

// begin generated host text
/// The driver's CUdevResource, when it describes SMs.
struct SmResource {
  static constexpr int type = 1;
  unsigned before[24];  // NOLINT(modernize-avoid-c-arrays): generated files do without <array>.
  unsigned sms;
  unsigned after[11];  // NOLINT(modernize-avoid-c-arrays)
};

/// The part of a GPU that a stream's kernels run on. For the whole GPU it is all zeros.
struct GreenContext {
  void* handle = nullptr;
  int sms = 0;
};

/// cuStreamGetGreenCtx and cuGreenCtxGetDevResource.
struct GreenContexts {
  int (*of_stream)(void* stream, void** context) = nullptr;
  int (*resource)(void* context, SmResource* resource, int type) = nullptr;

  /// A default stream belongs to the thread's current context. A bad stream is left for the launch to refuse.
  [[nodiscard]] GreenContext of(void* stream) const {
    void* context = nullptr;
    SmResource found{};
    if (of_stream(stream, &context) != 0 || context == nullptr ||
        resource(context, &found, SmResource::type) != 0)
      return {};
    return {context, static_cast<int>(found.sms)};
  }
};
// end generated host text

}  // namespace wsmodel
