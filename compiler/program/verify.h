#pragma once

#include "compiler/program/program.h"

namespace wsmodel::compiler {

constexpr Int most_tile_elements = Int{1} << 20;

/// Throws `InputError` unless a tile may have it in every config.
void verify_shape(const Program& program, const Shape& shape);

/// Throws `InputError` unless the operands and results have the counts, types and shapes that it takes.
void verify(const Program& program, const Operation& operation);

/// Once the whole body is read, which then holds what stands outside the roles. Throws `InputError` for a
/// line of the source.
void verify_roles(const Program& program, const Region& dma, const Region& math);

}  // namespace wsmodel::compiler
