#pragma once

#include "compiler/passes/formula.h"

namespace wsmodel::compiler {

/// Who can work a value out.
enum class Level : std::uint8_t {
  Pure,        // Anyone, at any time.
  Replicated,  // Either role, as it follows the program's loops.
  Data,        // The MATH role, from tiles that it holds.
};

/// A matrix as one operand of dots.
struct Multiplied {
  /// Whether it is their first operand, and which of its dimensions they sum over.
  bool is_first;
  int summed;

  auto operator<=>(const Multiplied&) const = default;  // NOLINT(modernize-use-nullptr): it misreads <=>.
};

struct ValueFacts {
  /// Of a loop's counter and the values that it carries, this is the loop.
  const Operation* definer = nullptr;
  const Region* region = nullptr;
  /// Among its definer's results, or its region's arguments.
  std::size_t index = 0;
  bool is_region_argument = false;
  /// Whether a store depends on it.
  bool is_needed = false;
  Level level = Level::Pure;
  /// The highest of those that decide whether its definer runs.
  Level control = Level::Pure;
  bool is_in_loop = false;
  bool differs_by_program = false;
  /// Whether it leads to an address or a mask, or through elementwise work to a dot.
  bool leads_to_address = false;
  bool leads_to_dot = false;
  bool is_unpacked = false;
  /// Whether it is, or is only carried on to, a dot's first operand as it stands.
  bool becomes_first_operand = false;
  /// Whether a loop's or a branch's result is a formula, and needs no variable.
  bool has_closed_form = false;
  /// Whether an elementwise value or a load has a variable, and is not worked out where it is used.
  bool is_kept = false;
  std::set<Multiplied> multiplied{};
};

/// By value.
std::vector<ValueFacts> find_value_facts(const Formulas& formulas, bool has_large_dots);

/// A dot's operand, without the transpositions on its way there.
std::pair<ValueId, Multiplied> source_of_operand(const Program& program, const std::vector<ValueFacts>& facts,
                                                 const Operation& dot, bool is_first);

bool is_elementwise(const Operation& operation);

}  // namespace wsmodel::compiler
