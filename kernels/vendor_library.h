#pragma once

#include <fmt/format.h>

#include <memory>

#include "codegen/runtime/shared_library.h"
#include "wsmodel/error.h"

namespace wsmodel {

/// A library that supplies baselines, whose functions return 0 when they succeed.
class VendorLibrary {
 public:
  using Handle = std::shared_ptr<void>;

  explicit VendorLibrary(SharedLibrary library) : library_(std::move(library)) {}

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    const int status = library_.call(function, arguments...);
    if (status != 0) throw MissingResource(fmt::format("{} failed with status {}", function, status));
  }

  /// Whether the call succeeds, for one that fails on a problem that the library does not offer.
  template <class... Arguments>
  bool offers(const char* function, Arguments... arguments) const {
    return library_.call(function, arguments...) == 0;
  }

  /// Takes over an object of the library's, which `destroyer` frees.
  [[nodiscard]] Handle own(void* object, const std::string& destroyer) const {
    return {object, [this, destroyer](void* owned) { library_.call(destroyer.c_str(), owned); }};
  }

 private:
  SharedLibrary library_;
};

}  // namespace wsmodel
