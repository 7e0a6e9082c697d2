#pragma once

#include "compiler/compiler.h"
#include "kernels/family.h"

// A tile program as a family of kernels.

namespace wsmodel::program {

/// Compiles it. Throws `InputError`.
Family family_of(const compiler::Program& program);

/// Random tensors of the sizes that the program was captured with, checked against the interpreter.
std::unique_ptr<Workload> workload(const compiler::CompiledProgram& compiled, const Values& values);

}  // namespace wsmodel::program
