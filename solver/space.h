#pragma once

#include <functional>
#include <random>
#include <vector>

#include "model/pipeline/binding.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// Which rules a config must meet. Each level drops some of those of the one before.
enum class Legality : std::uint8_t { Advised, Generatable, Hardware };

/// What a request asks of a config, beside its pins.
struct Requirements {
  std::vector<Rule> rules;
  /// Derived knobs that are searched for their sake.
  SymbolSet opened;
  /// Whether shared memory is limited or minimized.
  bool minds_smem = false;
};

/// The configs that agree with some pins.
class Space {
 public:
  /// With `opens_derived`, a derived knob that has a list of values is open like the others. `requirements`
  /// must outlive it.
  Space(const Pipeline& pipeline, const Binding& binding, Legality legality, bool opens_derived = false,
        const Requirements* requirements = nullptr);

  /// Its expressions keep the `free` ones of the given symbols by name, and so hold whatever their values.
  static Space for_any_values(const Pipeline& pipeline, const Binding& like, const SymbolSet& free,
                              Legality legality);

  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  /// Limits, sizes and pins, with every open knob at its first value.
  [[nodiscard]] const Values& base() const { return base_; }
  [[nodiscard]] const std::vector<const Rule*>& rules() const { return rules_; }
  /// The knobs that are neither pinned nor derived.
  [[nodiscard]] const std::vector<int>& open() const { return open_; }
  [[nodiscard]] const std::vector<Int>& domain(int slot) const { return pipeline_.symbols[slot].domain; }
  [[nodiscard]] bool is_derived(int slot) const {
    return pipeline_.symbols[slot].fallback && !underived_[slot];
  }

  /// Rewrites an expression over the open knobs alone.
  [[nodiscard]] Substitution& resolve() const { return resolve_; }
  /// The open knobs that an expression depends on.
  [[nodiscard]] std::vector<int> support(const Expr& expr) const;
  [[nodiscard]] std::size_t count(const std::vector<int>& knobs) const;
  /// Visits each combination of `knobs`, with the others as in `values`. It leaves derived knobs stale.
  void for_each(const std::vector<int>& knobs, Values values,
                const std::function<void(const Values&)>& visit) const;

  [[nodiscard]] Values derived(Values values) const {
    derive_knobs(pipeline_, underived_, values);
    return values;
  }
  [[nodiscard]] bool is_legal(const Values& values) const;

  /// Draws each open knob uniformly, and rejects illegal and repeated configs. Returns fewer than `wanted`
  /// if the space runs out.
  [[nodiscard]] std::vector<Values> draw(std::size_t wanted, std::mt19937_64& random,
                                         std::vector<Values> taken = {}) const;

 private:
  const Pipeline& pipeline_;
  Values base_;
  SymbolSet underived_;
  std::vector<const Rule*> rules_;
  std::vector<int> open_;
  mutable Substitution resolve_;
};

}  // namespace wsmodel
