#pragma once

#include "codegen/signature/signature.h"
#include "compiler/lower/terms.h"

// The parts that `CompiledProgram` is put together from.

namespace wsmodel::compiler {

/// What the kernel must give up next, if none of its configs fits an SM. It needs the roles.
std::optional<Economies> further_economies(const Terms& terms);

/// After the roles, and the rules that hold for any kernel.
void add_rules(Terms& terms);

/// The fields of the struct that a launch takes, in C.
std::string declare_arguments(const Program& program);
Signature signature_of(const Terms& terms, const ArgumentStruct& arguments, const Values& values);

/// The body of a kernel with the same roles, written by hand. Throws `InputError`.
std::string partition_of(Terms& terms, const Values& values);

/// The device library, and the types and the wgmmas of one config.
std::string device_code_of(const Terms& terms, const Values& values);

/// Of the distinct bytes that it reads, and of those that it writes, the fewest that there can be.
Traffic<Expr> sure_bytes_of(Terms& terms);

}  // namespace wsmodel::compiler
