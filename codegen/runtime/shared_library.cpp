#include "codegen/runtime/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

std::vector<std::string> search_prefixes() {
  std::vector<std::string> prefixes;
  const auto add_toolkit = [&](const std::string& root) {
    for (const char* folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) prefixes.push_back(root + folder);
  };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable); root != nullptr && *root != '\0') add_toolkit(root);
  }
  prefixes.emplace_back();  // The loader's own path.
  if (const char* folders = std::getenv("WSMODEL_LIBRARY_PATH")) {
    for (const std::string& folder : split(folders, ':')) {
      if (!folder.empty()) prefixes.push_back(folder + "/");
    }
  }
  add_toolkit("/usr/local/cuda");
  add_toolkit("/usr/local/nvidia");
  return prefixes;
}

}  // namespace

SharedLibrary::SharedLibrary(std::string title, const std::vector<std::string>& files, std::string remedy)
    : title_(std::move(title)), remedy_(std::move(remedy)) {
  for (const std::string& prefix : search_prefixes()) {
    for (const std::string& file : files) {
      handle_ = dlopen((prefix + file).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
  }
  throw MissingResource(
      fmt::format("{} is not installed: cannot load {}; {}", title_, one_of(files), remedy_));
}

void SharedLibrary::load_neighbours(const std::string& prefix) const {
  std::array<char, PATH_MAX> folder{};
  if (dlinfo(handle_, RTLD_DI_ORIGIN, folder.data()) != 0) return;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder.data(), ignored)) {
    if (entry.path().filename().string().starts_with(prefix))
      dlopen(entry.path().c_str(), RTLD_NOW | RTLD_LOCAL);
  }
}

void* SharedLibrary::address(const char* name) const {
  void* function = dlsym(handle_, name);
  if (function == nullptr)
    throw MissingResource(fmt::format("{} is too old: it lacks {}; {}", title_, name, remedy_));
  return function;
}

}  // namespace wsmodel
