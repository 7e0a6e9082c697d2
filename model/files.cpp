#include "model/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  const std::string message = fmt::format("cannot write {}: {}", path, std::strerror(error));
  if (error == ENOSPC || error == EDQUOT || error == EIO || error == EFBIG) throw MissingResource(message);
  throw InputError(message);
}

/// Returns 0 or the error number.
int write_directly(const fs::path& path, std::string_view text, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return errno;
  int error = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  if (std::fclose(file) != 0 && error == 0) error = errno;
  return error;
}

/// Devices and pipes, such as /dev/stdout, cannot be replaced by renaming.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path.starts_with("/dev/fd/");
}

/// Follows links, so that the link survives and its target changes.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail_to_write(path, error.value());
  return target;
}

}  // namespace

std::string read_text_file(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    throw InputError(fmt::format("cannot read {}: it is a directory", path));
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  std::ostringstream content;
  content << file.rdbuf();
  std::string text = content.str();
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("cannot read {}: it is binary or UTF-16; save it as UTF-8 text", path));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

void check_writable(const std::string& path) {
  if (path.empty()) throw InputError("output", "expected a file name");
  if (is_stream(path)) return;
  const fs::path target = target_of(path);
  std::error_code ignored;
  if (fs::is_directory(target, ignored)) fail_to_write(path, EISDIR);
  if (access(target.parent_path().c_str(), W_OK) != 0) fail_to_write(path, errno);
  if (fs::exists(target, ignored) && access(target.c_str(), W_OK) != 0) fail_to_write(path, errno);
}

void write_text_file(const std::string& path, std::string_view text) {
  check_writable(path);
  if (is_stream(path)) {
    if (const int error = write_directly(path, text, "ab"); error != 0) fail_to_write(path, error);
    return;
  }
  const fs::path target = target_of(path);
  const fs::path draft = target.parent_path() / fmt::format(".wsmodel-{}.tmp", getpid());
  int error = write_directly(draft, text, "wb");
  std::error_code ignored;
  if (fs::exists(target, ignored)) fs::permissions(draft, fs::status(target, ignored).permissions(), ignored);
  if (error == 0 && std::rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return;
  fs::remove(draft, ignored);
  fail_to_write(path, error);
}

void check_output(const std::string& output, const std::string& input) {
  check_writable(output);
  std::error_code ignored;
  if (output == input || fs::equivalent(output, input, ignored))
    throw InputError("output", "writing it would replace " + input);
}

}  // namespace wsmodel
