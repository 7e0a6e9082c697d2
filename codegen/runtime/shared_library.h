#pragma once

#include <string>
#include <vector>

namespace wsmodel {

/// A CUDA library, opened at run time so that one binary serves computers with and without it. It stays
/// loaded until the process ends.
class SharedLibrary {
 public:
  /// Opens the first of `files` that the loader or a CUDA toolkit has. Throws `MissingResource`.
  SharedLibrary(std::string title, const std::vector<std::string>& files);

  /// Calls the C function `name`, whose parameters must have exactly the arguments' types.
  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address(name))(arguments...);
  }

  [[nodiscard]] void* address(const char* name) const;

 private:
  std::string title_;
  void* handle_ = nullptr;
};

}  // namespace wsmodel
