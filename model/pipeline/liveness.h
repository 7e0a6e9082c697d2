#pragma once

#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// What a thread that issues MMAs needs beside its register tiles.
constexpr Int spare_registers = 26;

/// The registers of each thread that a role's tiles take when most of them are live. A tile is live from a
/// write until the last read before the next write, and an MMA's operand until the next wait for MMAs.
Expr peak_registers(const Pipeline& pipeline, const Role& role);

}  // namespace wsmodel
