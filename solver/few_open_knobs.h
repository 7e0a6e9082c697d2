#pragma once

#include <memory>
#include <mutex>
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
  /// For requests that differ from `like` only in the values of the `free` symbols.
  FewOpenKnobs(const Subject& subject, const Binding& like, const SymbolSet& free, Engine engine);

  struct Pick {  // NOLINT(bugprone-exception-escape): as `DemandOf`.
    Values values;
    Demand demand{};
    Estimate estimate{};
    /// Why no config is legal, if none is.
    std::string refusal{};
  };
  /// `values` has the given symbols. Prefers configs as `Request::rank` does.
  [[nodiscard]] Pick pick(const Machine& machine, const Values& values) const;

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
  DemandModel demand_;
  std::vector<Level> levels_;
  Tape given_tape_;
  /// Each of the hardware's rules, and each derived knob's slot.
  Tape rule_tape_;
  std::vector<Tape::Register> rules_;
  Tape derived_tape_;
  std::vector<std::pair<int, Tape::Register>> derived_;
};

/// One for each kind of request, made when first needed. Threads may share it.
class QuickWays {
 public:
  explicit QuickWays(Engine engine) : engine_(engine) {}

  /// Null where only a search will do. The `steady` symbols keep their values over very many requests.
  const FewOpenKnobs* find(const Subject& subject, const Binding& like, const SymbolSet& steady = {});

 private:
  Engine engine_;
  std::mutex mutex_;
  /// By a pipeline, and by what each of its symbols is: open, free, or folded to a value.
  std::map<const Pipeline*, std::map<Values, std::unique_ptr<FewOpenKnobs>>> known_;
};

}  // namespace wsmodel
