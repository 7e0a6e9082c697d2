#include "codegen/runtime/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <mutex>

#include "base/text.h"
#include "codegen/runtime/driver.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

const SharedLibrary& nvrtc() {
  static const SharedLibrary library = [] {
    SharedLibrary opened("NVRTC", driver::usable_files("libnvrtc"));
    // NVRTC opens them by name, and does not look in its own folder.
    opened.load_neighbours("libnvrtc-builtins.so.");
    return opened;
  }();
  return library;
}

std::pair<int, int> nvrtc_version() {
  std::pair<int, int> version;
  nvrtc().call("nvrtcVersion", &version.first, &version.second);
  return version;
}

std::vector<const char*> compiler_flags() {
  std::vector flags = {"--gpu-architecture=sm_90a", "--std=c++17", "--ptxas-options=-v"};
  // A hit in NVRTC's own cache would skip ptxas, and with it the report on spills.
  if (nvrtc_version() >= std::pair{12, 9}) flags.push_back("--no-cache");
  return flags;
}

std::string fetch(void* program, const char* size_function, const char* content_function) {
  std::size_t size = 0;
  nvrtc().call(size_function, program, &size);
  std::string content(size, '\0');
  nvrtc().call(content_function, program, content.data());
  return content;
}

std::string first_line_with(const std::string& log, const char* word) {
  for (const std::string& line : split(log, '\n')) {
    if (line.find(word) != std::string::npos) return line;
  }
  return {};
}

Compilation run_nvrtc(const std::string& source) {
  void* program = nullptr;
  if (nvrtc().call("nvrtcCreateProgram", &program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0) {
    throw MissingResource("NVRTC cannot create a program");
  }
  const auto destroy = [](void** handle) { nvrtc().call("nvrtcDestroyProgram", handle); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);

  const std::vector<const char*> flags = compiler_flags();
  const int status =
      nvrtc().call("nvrtcCompileProgram", program, static_cast<int>(flags.size()), flags.data());
  const std::string log = fetch(program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");

  constexpr int compilation_error = 6;
  if (status == compilation_error) {
    const std::string error = first_line_with(log, "error");
    throw CheckFailed("the kernel does not compile: " +
                      (error.empty() ? first_line_with(log, "fatal") : error));
  }
  if (status != 0) {
    throw MissingResource(std::string("NVRTC failed: ") +
                          nvrtc().call<const char*>("nvrtcGetErrorString", status));
  }
  // The sizes of texts count their terminators.
  const auto text = [](std::string terminated) {
    return terminated.erase(std::min(terminated.size(), terminated.find('\0')));
  };
  return {fetch(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN"),
          text(fetch(program, "nvrtcGetPTXSize", "nvrtcGetPTX")), text(log)};
}

/// The choice of a clean pick comes back to the last few sources.
Compilation remembered(const std::string& source) {
  constexpr std::size_t most = 8;
  static std::mutex mutex;
  static std::deque<std::pair<std::string, Compilation>> latest;
  std::unique_lock lock(mutex);
  for (const auto& [own, compiled] : latest) {
    if (own == source) return compiled;
  }
  lock.unlock();
  Compilation compiled = run_nvrtc(source);
  lock.lock();
  if (latest.size() == most) latest.pop_front();
  return latest.emplace_back(source, std::move(compiled)).second;
}

}  // namespace

std::string performance_fault(const std::string& log, Spills spills, bool needs_stack) {
  if (spills == Spills::Unchecked) return {};
  for (const std::string& line : split(log, '\n')) {
    const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
    const bool spilled = has("bytes spill stores") && !has(" 0 bytes spill stores");
    const bool uses_stack = !needs_stack && has("bytes stack frame") && !has(" 0 bytes stack frame");
    if (spills == Spills::Refused && (spilled || uses_stack))
      return line.substr(line.find_first_of("0123456789"));
    if (has("(C75") || has("serialized")) return line;
  }
  return {};
}

std::string compiler_identity() {
  const auto [major, minor] = nvrtc_version();
  return fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(compiler_flags(), " "));
}

std::string compile_cuda(const std::string& source, Spills spills) {
  return compile_cuda_fully(source, spills).cubin;
}

Compilation compile_cuda_fully(const std::string& source, Spills spills) {
  Compilation compiled = remembered(source);
  // The math library reduces a huge angle in an array on the stack, which other angles never touch. printf
  // takes its arguments there.
  const bool needs_stack =
      std::ranges::any_of(std::array{"sin(", "sinf(", "cos(", "cosf(", "tan(", "tanf(", "printf("},
                          [&](const char* call) { return source.find(call) != std::string::npos; });
  if (const std::string fault = performance_fault(compiled.log, spills, needs_stack); !fault.empty())
    throw CheckFailed("the kernel would run slowly: " + fault);
  return compiled;
}

}  // namespace wsmodel
