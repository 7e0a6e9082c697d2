#pragma once

#include <string>
#include <vector>

#include "model/pipeline/pipeline.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {

/// The protocol check has found no fault, but ran out of time before it had covered the kernel.
class Uncovered : public InputError {
 public:
  using InputError::InputError;
};

/// Whether wsmodel wrote its protocol, as it does a built-in kernel's and a program's.
bool is_generated(const Pipeline& pipeline);

/// Throws `CheckFailed` if any interleaving of the kernel has a deadlock or a race, at any step of any item,
/// and `Uncovered` if it cannot tell in a few seconds, or for a built-in kernel or a program in ten times as
/// long. Returns the share of those few seconds which it took.
double require_sound(const Pipeline& pipeline, const Values& values);

/// The same within a few milliseconds, which is enough for most kernels. Returns false if it cannot tell.
bool check_protocol(const Pipeline& pipeline, const Values& values);

/// What a sound kernel's author should still know, as sentences.
std::vector<std::string> protocol_notes(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::sim
