#include "workflows/launch/cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "codegen/runtime/kernel_cache.h"
#include "workflows/launch/records.h"
#include "wsmodel/launch.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

/// Entries, or else their drafts and locks. The folder may be one that holds a user's own files too.
std::vector<fs::path> own_paths(const fs::path& folder, bool entries) {
  static const std::regex entry("[0-9a-f]{32}(-[a-z]+)*(\\.yaml)?");
  static const std::regex scrap(R"(\.[0-9a-f]{32}\.lock|\.wsmodel-[0-9a-f]+\.tmp)");
  std::vector<fs::path> paths;
  std::error_code missing;
  for (const fs::path& path : fs::directory_iterator(folder, missing)) {
    if (std::regex_match(path.filename().string(), entries ? entry : scrap)) paths.push_back(path);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::uintmax_t bytes_of(const fs::path& path) {
  std::error_code error;
  std::uintmax_t bytes = fs::file_size(path, error);
  if (!error) return bytes;
  bytes = 0;
  for (const fs::path& part : fs::directory_iterator(path, error)) bytes += bytes_of(part);
  return bytes;
}

void remove_from(const fs::path& folder) {
  for (const bool entries : {true, false}) {
    for (const fs::path& path : own_paths(folder, entries)) {
      std::error_code error;
      fs::remove_all(path, error);
      if (error) throw MissingResource(fmt::format("cannot remove {}: {}", path.string(), error.message()));
    }
  }
}

}  // namespace

fs::path kernels_folder() { return fs::path(cache_folder()) / "kernels"; }
fs::path picks_folder() { return fs::path(cache_folder()) / "picks"; }
fs::path tuning_folder() { return fs::path(cache_folder()) / "tuning"; }

std::vector<CacheEntry> list_cache() {
  std::vector<CacheEntry> entries;
  for (const fs::path& path : own_paths(kernels_folder(), true))
    entries.push_back({"kernel", path, bytes_of(path), KernelCache::description_of(path)});
  for (const fs::path& path : own_paths(tuning_folder(), true))
    entries.push_back({"tuning", path, bytes_of(path), description_of_tuning(path)});
  return entries;
}

std::vector<CacheEntry> clear_cache(bool with_tuning) {
  std::vector<CacheEntry> entries = list_cache();
  remove_from(kernels_folder());
  remove_from(picks_folder());
  if (with_tuning) remove_from(tuning_folder());
  std::erase_if(entries, [&](const CacheEntry& entry) { return entry.kind == "tuning" && !with_tuning; });
  return entries;
}

}  // namespace wsmodel
