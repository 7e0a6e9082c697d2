#pragma once

#include "formats/options.h"
#include "kernels/family.h"
#include "solver/solve.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Each throws `InputError` for a pipeline file that it does not suit.
void check_engine(const Family& family, Engine engine);
void check_generatable(const Family& family);

/// A problem with its pins, checked and bound to a machine.
class Request {
 public:
  Request(const Problem& problem, const Config& pins, const Machine& machine);
  Request(const Family& family, const Settings& settings, const Config& pins, const Machine& machine);
  Request(const Family& family, const Binding& binding, const Machine& machine)
      : family_(family), machine_(machine), binding_(binding) {}

  /// Adds conditions on the config. With `minds_smem`, knobs that would spend what is left of it are
  /// searched.
  void require(const std::vector<std::string>& conditions, bool minds_smem);

  [[nodiscard]] Request with_settings(const Settings& changes) const;
  /// With every knob open that the solver could choose.
  [[nodiscard]] Request unpinned() const;
  [[nodiscard]] bool has_pins() const { return unpinned().binding_.given != binding_.given; }

  [[nodiscard]] const Binding& binding() const { return binding_; }
  [[nodiscard]] const Family& family() const { return family_; }
  [[nodiscard]] Subject subject() const { return {family_.pipeline, family_.demand, machine_}; }
  /// With the knobs opened that `rank` searches for this problem alone.
  [[nodiscard]] Requirements searched_requirements() const;
  [[nodiscard]] Space space(Legality legality) const {
    return {family_.pipeline, binding_, legality, false, &requirements_};
  }

  /// Prefers configs that heed the advice, then those that can be generated, and settles for `least`. Throws
  /// `InputError`, which names the conflicting rules, if there is none.
  [[nodiscard]] Ranking rank(const Query& query, Legality least) const;

  /// A pipeline file need not be one that can be generated.
  [[nodiscard]] Legality least_for_solving() const {
    return family_.is_from_file() && !family_.is_program() ? Legality::Hardware : Legality::Generatable;
  }

  /// For a pipeline file: warns of configs that were passed over for a fault, and checks the first pick
  /// thoroughly.
  void vouch_for(const Ranking& ranking, const Options& options) const;

  /// The first pick by the options' engine, vouched for.
  [[nodiscard]] Ranked pick(const Options& options, Legality least) const;

  /// Configs over every knob, derived ones too. They do not heed advice.
  [[nodiscard]] Space whole_space(Legality legality = Legality::Generatable) const;
  /// Random configs of that space.
  [[nodiscard]] std::vector<Values> draw(std::size_t wanted, std::mt19937_64& random,
                                         Legality legality = Legality::Generatable,
                                         std::vector<Values> taken = {}) const;

  [[nodiscard]] Prediction describe(const Values& values, Engine engine, const Estimate& estimate) const;
  [[nodiscard]] Prediction describe(const Ranked& config, Engine engine) const {
    return describe(config.values, engine, config.estimate);
  }
  [[nodiscard]] double useful_flop(const Demand& demand, const Values& values) const;

 private:
  const Family& family_;
  const Machine& machine_;
  Binding binding_;
  Requirements requirements_;
};

}  // namespace wsmodel
