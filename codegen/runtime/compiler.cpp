#include "codegen/runtime/compiler.h"

#include <array>
#include <memory>

#include "codegen/runtime/shared_library.h"
#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

const SharedLibrary& nvrtc() {
  static const SharedLibrary library("NVRTC", {"libnvrtc.so.13", "libnvrtc.so.12"});
  return library;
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

}  // namespace

std::string performance_fault(const std::string& log, Spills spills) {
  for (const std::string& line : split(log, '\n')) {
    const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
    const bool spilled = has("bytes spill stores") && !has(" 0 bytes spill stores");
    const bool uses_stack = has("bytes stack frame") && !has(" 0 bytes stack frame");
    if ((spills == Spills::Refused && (spilled || uses_stack)) || has("(C75") || has("serialized"))
      return line;
  }
  return {};
}

std::string compile_cuda(const std::string& source, Spills spills) {
  void* program = nullptr;
  if (nvrtc().call("nvrtcCreateProgram", &program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0) {
    throw MissingResource("NVRTC cannot create a program");
  }
  const auto destroy = [](void** handle) { nvrtc().call("nvrtcDestroyProgram", handle); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);

  // A hit in NVRTC's own cache would skip ptxas, and with it the report that is checked below.
  const std::array options = {"--gpu-architecture=sm_90a", "--std=c++17", "--ptxas-options=-v", "--no-cache"};
  int major = 0;
  int minor = 0;
  nvrtc().call("nvrtcVersion", &major, &minor);
  const bool has_cache = major * 100 + minor >= 1209;
  const int status = nvrtc().call("nvrtcCompileProgram", program,
                                  static_cast<int>(options.size()) - (has_cache ? 0 : 1), options.data());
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
  if (const std::string fault = performance_fault(log, spills); !fault.empty()) {
    throw CheckFailed("the kernel would run slowly: " + fault);
  }
  return fetch(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN");
}

}  // namespace wsmodel
