#include <cstdlib>

#include "wsmodel/launch.h"

namespace wsmodel {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string cache_folder() {
  if (std::string own = variable("WSMODEL_CACHE_DIR"); !own.empty()) return own;
  // The XDG specification has a relative path ignored.
  if (const std::string base = variable("XDG_CACHE_HOME"); base.starts_with('/')) return base + "/wsmodel";
  if (const std::string home = variable("HOME"); !home.empty()) return home + "/.cache/wsmodel";
  throw MissingResource("there is no folder for the cache; set WSMODEL_CACHE_DIR");
}

}  // namespace wsmodel
