#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "calibrate/fit/fit.h"

namespace wsmodel {

/// A fit's variables: the logarithms of the factors by which some rates move, and then those of the clocks of
/// all cards but the first.
class Parameters {
 public:
  using Point = std::vector<double>;

  Parameters(const Machine& start, const std::vector<FittedBy>& fits, int cards) : cards_(cards) {
    // The fit copies this often, so it leaves out the records that no engine reads.
    start_.limits = start.limits;
    start_.rates = start.rates;
    for (const RateField& field : rate_fields()) {
      if (std::ranges::count(fits, field.fitted_by) > 0) fields_.push_back(&field);
    }
  }

  [[nodiscard]] Point origin() const { return Point(fields_.size() + cards_ - 1); }
  [[nodiscard]] FittedBy kind(std::size_t variable) const {
    return variable < fields_.size() ? fields_[variable]->fitted_by : FittedBy::Clock;
  }
  /// Of its rate, among `rate_fields`.
  [[nodiscard]] std::ptrdiff_t place(std::size_t variable) const {
    return fields_[variable] - rate_fields().data();
  }
  /// Whether the simulator uses it in a way of its own.
  [[nodiscard]] bool is_simulated_apart(std::size_t variable) const {
    return kind(variable) == FittedBy::Chip || kind(variable) == FittedBy::Sm;
  }

  /// One for each card.
  [[nodiscard]] std::vector<Machine> machines(const Point& x) const {
    Machine moved = start_;
    for (std::size_t i = 0; i < fields_.size(); ++i) moved.rates.*fields_[i]->member *= std::exp(x[i]);
    std::vector machines(cards_, moved);
    for (int card = 1; card < cards_; ++card) {
      const double factor = std::exp(x[fields_.size() + card - 1]);
      machines[card].rates.clock_mhz *= factor;
      machines[card].rates.sustained_mhz *= factor;
    }
    return machines;
  }

 private:
  Machine start_;
  int cards_;
  std::vector<const RateField*> fields_;
};

}  // namespace wsmodel
