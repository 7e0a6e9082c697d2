#pragma once

#include <map>
#include <set>
#include <string>

#include "model/pipeline/pipeline.h"

// Prints a pipeline as CUDA. A kernel family supplies `Params` and the device functions that its steps call.

namespace wsmodel {

/// Whether a role's function would refuse the name, or hide it behind one of its own.
bool is_taken_in_roles(const std::string& name);

/// The settings that are no run-time arguments, the config and the definitions.
std::map<std::string, Int> constants_of(const Pipeline& pipeline, const Values& values);
/// Those of them that are `used`, with an assertion that fails if one is edited.
std::string print_constants(const Pipeline& pipeline, const Values& values,
                            const std::set<std::string>& used);

/// A function for each role, and the kernel `symbol` that sets up the channels and runs them. `early_call`
/// comes before it waits for the stream's earlier kernels.
std::string print_kernel(const Pipeline& pipeline, const Values& values, const std::string& symbol,
                         const std::string& early_call);

}  // namespace wsmodel
