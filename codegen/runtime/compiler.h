#pragma once

#include <cstdint>
#include <string>

namespace wsmodel {

/// `Unchecked` allows serialized MMAs too.
enum class Spills : std::uint8_t { Refused, Allowed, Unchecked };

/// Compiles CUDA for sm_90a with NVRTC, and returns the cubin. It needs no GPU, and threads may share it.
/// Throws `CheckFailed` if the source is faulty or `performance_fault` finds something.
std::string compile_cuda(const std::string& source, Spills spills = Spills::Refused);

struct Compilation {
  std::string cubin;
  std::string ptx;
  std::string log;
};

/// The same, with all that the compiler made.
Compilation compile_cuda_fully(const std::string& source, Spills spills = Spills::Refused);

/// The compiler's release and flags.
std::string compiler_identity();

/// The first line of a ptxas log that reports a spill or serialized wgmma, or "". ptxas calls both "info".
std::string performance_fault(const std::string& log, Spills spills = Spills::Refused,
                              bool needs_stack = false);

}  // namespace wsmodel
