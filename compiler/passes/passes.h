#pragma once

#include <memory>

#include "compiler/passes/kernel.h"

// From a program to a kernel. The passes run in the order in which they stand here.

namespace wsmodel::compiler {

/// Lets a 16-bit dot start from the sums that its result is added to.
void fold_sums_into_dots(Program& program);

/// Turns values into statements. An elementwise value that one statement alone uses is worked out there, and
/// so is any address or mask. Loads that the DMA role can make become fetches: with dots, those that feed one
/// or stand in a loop, and without, those of whole rows if `fetches_rows`.
Block fuse(Kernel& kernel, bool fetches_rows);

/// Puts a barrier between any two accesses that may meet in memory, unless both only read or only add.
void order_accesses(Kernel& kernel);

/// Gives one variable to two that are copies of each other and never hold different values at once.
void coalesce_variables(Kernel& kernel);

/// Writes a dot's first sums ahead of the dots just before it, and its operands ahead of those that add to
/// the same sums. ptxas would wait between them.
void chain_dots(Kernel& kernel);

/// Gives each variable and statement its layout. A value that is needed in two goes through shared memory.
void assign_layouts(Kernel& kernel);

/// Reads a fetched vector ahead of the dots that run beside its use, if those would starve the read.
void read_ahead(Kernel& kernel);

/// Finds the window of each fetch and store, and with it the fastest form that is right for it.
void find_windows(Kernel& kernel);

/// If a dot is too wide for one wgmma, finds how a cluster's CTAs could each take some of the columns.
void find_slices(Kernel& kernel);

/// Finds the reductions that only ask whether any element of a tile passes a test.
void find_votes(Kernel& kernel);

/// Gives shared tiles their rings.
void assign_rings(Kernel& kernel);

/// Runs them all. `on_pass` gets each one's name, and the kernel after it.
std::unique_ptr<Kernel> run_passes(Program program, const Economies& economies,
                                   const std::function<void(const char*, const Kernel&)>& on_pass = {});

/// For each dimension of a shared tile: conditions on its coordinate, without which no store keeps anything
/// that an element goes into.
std::vector<std::array<FormulaSet, 2>> find_needs(Kernel& kernel);

}  // namespace wsmodel::compiler
