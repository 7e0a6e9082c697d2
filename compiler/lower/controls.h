#pragma once

#include "compiler/passes/kernel.h"

// A kernel serves other sizes than those of one call, so roles that are written by hand must agree for all.
// The bounds and the conditions that steer them are taken as sums, least and greatest values and comparisons
// of unknowns. Those are the parts that are none of these, such as `cdiv(K, BK)` or a loaded length. A case
// gives each unknown a value.

namespace wsmodel::compiler {

class Controls {
 public:
  using Counters = std::function<Expr(int loop)>;

  /// Throws `InputError` for a control that the roles cannot both work out, or for too many cases.
  explicit Controls(const Kernel& kernel);

  [[nodiscard]] Int cases() const { return cases_; }
  /// Each unknown takes every value near the comparisons' bounds, and one that is `surplus` beyond them.
  Expr in_case(Formula control, const Expr& number, const Expr& surplus, const Counters& counters);
  /// With `guess` for each unknown that `exact` does not give, but 0 for one that a loop starts from.
  Expr guessed(Formula control, Int guess, const std::function<std::optional<Expr>(Formula)>& exact,
               const Counters& counters);

  /// Of the loops whose trips differ from this one's by a constant.
  const Statement& longest_like(const Statement& loop);

 private:
  struct Term {
    Formula formula;
    Expr times;
  };
  struct Sum {
    Expr constant = 0;
    /// By key, which is the same for terms that always have the same value.
    std::map<int, Term> terms{};
  };
  struct Unknown {
    bool is_truth = false;
    bool is_subtracted = false;
    /// Of a case's number: what stands for one unit of its value, and of its change from trip to trip.
    Int unit = 1;
    std::optional<Int> unit_of_change{};
  };
  struct Leaves {
    const Counters& counters;
    std::function<Expr(Formula, const Unknown&)> unknown;
    /// How far from zero an unknown can lie and still change a comparison.
    Int reach = 0;
  };

  void survey(const Block& block, int depth);
  const Sum& sum_of(Formula node);
  [[nodiscard]] Sum added(Sum sum, const Sum& other, const Expr& times) const;
  int key_of(Formula node);
  [[nodiscard]] std::string text_of(const Sum& sum) const;
  /// Nothing unless all terms weigh the same, and the constant at most a few times as much.
  [[nodiscard]] std::optional<Int> reach_of(const Sum& difference) const;
  Expr translate(const Sum& sum, Leaves& leaves, Int reach);
  Expr translate_term(Formula node, Leaves& leaves, Int reach);
  [[nodiscard]] Int values_of(const Unknown& unknown) const { return unknown.is_truth ? 2 : 2 * reach_ + 3; }

  const Kernel& k_;
  std::map<int, int> depths_;
  std::map<Formula, Sum> sums_;
  std::map<std::string, int> keys_;
  std::map<int, Unknown> unknowns_;
  Int reach_ = 1;
  Int cases_ = 1;
};

}  // namespace wsmodel::compiler
