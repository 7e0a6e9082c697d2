#pragma once

#include <optional>
#include <string>
#include <vector>

#include "solver/engines.h"
#include "solver/walker.h"

namespace wsmodel {

/// Picks as a search does, for any sizes and pins that leave the same few knobs open. A search first folds
/// them into the pipeline's expressions, which takes a hundred times as long as one prediction. Threads may
/// share it.
class FewOpenKnobs {
 public:
  /// Whether it serves requests that give the same symbols as `like`.
  static bool suits(const Pipeline& pipeline, const Binding& like, Engine engine);

  FewOpenKnobs(const Pipeline& pipeline, const Binding& like, Engine engine);

  struct Pick {
    Values values;
    Estimate estimate{};
    /// Why no config is legal, if none is.
    std::string refusal{};
  };
  /// `values` has the given symbols. Prefers configs as `Request::rank` does.
  [[nodiscard]] Pick pick(const Subject& subject, const Values& values) const;

 private:
  void derive(Values& values) const;
  [[nodiscard]] std::optional<Pick> best_of(const Walker& walker, const Subject& subject,
                                            const Values& values) const;

  struct Level {
    Walker walker;
    /// Whether the rules that need no open knob hold.
    Tape::Register is_possible;
  };

  Engine engine_;
  Space hardware_;
  std::vector<Level> levels_;
  Tape given_tape_;
  /// Each of the hardware's rules, and each derived knob's slot.
  Tape rule_tape_;
  std::vector<Tape::Register> rules_;
  Tape derived_tape_;
  std::vector<std::pair<int, Tape::Register>> derived_;
};

}  // namespace wsmodel
