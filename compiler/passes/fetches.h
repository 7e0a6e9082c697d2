#pragma once

#include <optional>

#include "compiler/passes/kernel.h"
#include "compiler/passes/value_facts.h"

namespace wsmodel::compiler {

/// A scalar has one element in shared memory.
inline Shape at_least_vector(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }

/// Decides which of a plain kernel's loads the DMA role makes. It is asked in the program's order.
class FetchChooser {
 public:
  FetchChooser(Kernel& kernel, const std::vector<ValueFacts>& facts, bool fetches_rows);

  /// Whether no tile and no store has a say in what the load gives.
  [[nodiscard]] bool is_known_ahead(const Operation& load) const;
  /// Where such a load lands, or nothing if the MATH role's lanes make it.
  std::optional<SharedTile> claim_tile(ValueId id, Formula read);

 private:
  /// Whether cp.async can load a vector.
  bool is_in_words(Formula read, const Shape& shape);
  /// A tile that the epilogue reads is loaded during the loop, if most configs can spare the shared memory.
  bool claims_room(const Shape& shape, int element_bytes);
  /// Whether bulk copies can load it, whatever the sizes.
  bool is_in_aligned_rows(ValueId id, Formula read);
  bool has_aligned_rows(Formula read, const Shape& shape);

  Kernel& k_;
  const std::vector<ValueFacts>& facts_;
  bool fetches_rows_;
  bool has_dots_ = false;
  std::size_t highest_rank_ = 0;
  Expr epilogue_bytes_ = 0;
  int lane_fetches_ = 0, all_loops_ = 0;
};

}  // namespace wsmodel::compiler
