#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "codegen/runtime/compiler.h"

namespace wsmodel {

struct KernelRecipe {
  /// It stands for the code, and `source` is called only if that must be compiled.
  std::string identity;
  std::function<std::string()> source;
  /// For people who list the cache.
  std::string description;
  /// With the identity, each of these tells entries apart.
  std::string compiler;
  std::string machine;
};

struct CachedCubin {
  std::string cubin;
  /// The entry's name.
  std::string key;
  bool was_compiled = false;
  /// Why it could not be kept, if so.
  std::string trouble{};
};

/// Compiled kernels on disk, a folder for each. An entry appears whole or not at all, and a damaged one is a
/// miss. Threads and processes may share it, and compile a kernel only once between them.
class KernelCache {
 public:
  using Compile = std::function<Compilation(const std::string& source)>;

  explicit KernelCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws what `compile` does.
  [[nodiscard]] CachedCubin get(const KernelRecipe& recipe, const Compile& compile) const;

  /// An entry's, or "" if it is damaged.
  static std::string description_of(const std::filesystem::path& entry);

 private:
  void keep(const std::string& key, const KernelRecipe& recipe, const std::string& source,
            const Compilation& compiled) const;

  std::filesystem::path folder_;
};

}  // namespace wsmodel
