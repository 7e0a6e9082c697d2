#pragma once

#include <utility>

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel {

// begin generated host text
/// The driver's CUdevResource, when it describes SMs.
struct SmResource {
  static constexpr int type = 1;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): generated files do without <array>.
  unsigned before[24], sms, after[11];
};

/// The green context that a stream's kernels run in, and its SMs; or zeros for the whole GPU. A default
/// stream belongs to the thread's current context. A bad stream is left for the launch to refuse.
inline std::pair<void*, int> green_context_of(void* stream, int (*get_context)(void*, void**),
                                              int (*get_resource)(void*, SmResource*, int)) {
  void* context = nullptr;
  SmResource found{};
  if (get_context(stream, &context) != 0 || context == nullptr) return {};
  if (get_resource(context, &found, SmResource::type) != 0) return {};
  return {context, found.sms};
}
// end generated host text

}  // namespace wsmodel
