#include "base/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

/// Returns 0 or the error number.
int write_directly(const fs::path& path, const WriteParts& parts, const char* mode) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) return errno;
  int error = 0;
  parts([&](std::string_view text) {
    if (error == 0 && std::fwrite(text.data(), 1, text.size(), file.get()) != text.size()) error = errno;
  });
  if (std::fclose(file.release()) != 0 && error == 0) error = errno;
  return error;
}

/// In blocks, so that an endless stream or a large binary is refused early.
std::string read_file(const std::string& path, bool is_text) {
  constexpr std::size_t most_bytes = std::size_t{2} << 30;
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("cannot read {}: {}", path, cause));
  };
  std::error_code unsized;
  if (fs::is_directory(path, unsized)) throw refusal("it is a directory");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw refusal(std::strerror(errno));
  const std::uintmax_t stated = fs::file_size(path, unsized);
  std::string content;
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (is_text && std::memchr(block.data(), 0, count) != nullptr)
      throw refusal("it is binary or UTF-16; save it as UTF-8 text");
    if ((unsized ? content.size() + count : stated) > most_bytes) throw refusal("it is larger than 2 GiB");
    content.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw refusal(std::strerror(errno));
  return content;
}

/// Follows links, so that the link survives and its target changes.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail_to_write(path, error.value());
  return target;
}

}  // namespace

void fail_to_write(const std::string& path, int error) {
  const std::string message = fmt::format("cannot write {}: {}", path, std::strerror(error));
  if (error == ENOSPC || error == EDQUOT || error == EIO || error == EFBIG) throw MissingResource(message);
  throw InputError(message);
}

std::string draft_name() {
  std::random_device random;
  return fmt::format(".wsmodel-{:08x}{:08x}.tmp", random(), random());
}

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path.starts_with("/dev/fd/");
}

std::string read_binary_file(const std::string& path) { return read_file(path, false); }

std::string read_text_file(const std::string& path) {
  std::string text = read_file(path, true);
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
  write_in_parts(path, [&](const auto& append) { append(text); });
}

void write_in_parts(const std::string& path, const WriteParts& parts) {
  check_writable(path);
  if (is_stream(path)) {
    if (const int error = write_directly(path, parts, "ab"); error != 0) fail_to_write(path, error);
    return;
  }
  const fs::path target = target_of(path);
  const fs::path draft = target.parent_path() / draft_name();
  std::error_code ignored;
  int error = 0;
  try {
    error = write_directly(draft, parts, "wb");
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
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
