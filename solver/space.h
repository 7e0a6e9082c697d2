#pragma once

#include <functional>
#include <random>
#include <vector>

#include "model/binding.h"
#include "model/pipeline.h"

namespace wsmodel {

/// Which rules a config must meet.
enum class Legality : std::uint8_t { Generatable, Hardware };

/// The configs that agree with some pins.
class Space {
 public:
  Space(const Pipeline& pipeline, const Binding& binding, Legality legality);

  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  /// Limits, sizes and pins, with every open knob at its first value.
  [[nodiscard]] const Values& base() const { return base_; }
  [[nodiscard]] const std::vector<const Rule*>& rules() const { return rules_; }
  /// The knobs that are neither pinned nor derived.
  [[nodiscard]] const std::vector<int>& open() const { return open_; }
  [[nodiscard]] const std::vector<Int>& domain(int slot) const { return pipeline_.symbols[slot].domain; }
  /// The definition of a knob that is derived and not pinned, or null.
  [[nodiscard]] const Expr* derivation(int slot) const;

  /// The open knobs that `symbols` depend on, through derived knobs too.
  [[nodiscard]] std::vector<int> support(SymbolSet symbols) const;
  [[nodiscard]] std::size_t count(const std::vector<int>& knobs) const;
  /// Visits each combination of `knobs`, with the others as in `values` and the derived ones set.
  void for_each(const std::vector<int>& knobs, Values values,
                const std::function<void(const Values&)>& visit) const;

  void derive(Values& values) const { derive_knobs(pipeline_, given_, values); }
  [[nodiscard]] bool is_legal(const Values& values) const;

  /// Draws each open knob uniformly, and rejects illegal and repeated configs. Returns fewer than `wanted`
  /// if the space runs out.
  [[nodiscard]] std::vector<Values> draw(std::size_t wanted, std::mt19937_64& random,
                                         std::vector<Values> taken = {}) const;

 private:
  const Pipeline& pipeline_;
  Values base_;
  SymbolSet given_;
  std::vector<const Rule*> rules_;
  std::vector<int> open_;
};

}  // namespace wsmodel
