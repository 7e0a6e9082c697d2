#include "calibrate/fit/simulator_slopes.h"

#include "base/parallel.h"
#include "model/engines/analytic.h"

namespace wsmodel {

Eigen::MatrixXd simulator_slopes(const Evidence& evidence, const Parameters& rates,
                                 const Parameters::Point& x) {
  constexpr double probe = 0.02;
  const Eigen::VectorXd closed = evidence.closed_form(rates.machines(x), analytic);
  Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(closed.size(), std::ssize(x));
  parallel_for(x.size(), [&](std::size_t variable) {
    if (rates.kind(variable) == FittedBy::ClosedForm) return;
    Parameters::Point moved = x;
    moved[variable] += probe;
    slopes.col(static_cast<Eigen::Index>(variable)) =
        (evidence.closed_form(rates.machines(moved), analytic) - closed) / probe;
  });
  const std::vector<Machine> cards = rates.machines(x);
  parallel_for(closed.size() / 2, [&](std::size_t measurement) {
    const std::optional<std::vector<double>> own = evidence.time_slopes(measurement, cards);
    for (std::size_t variable = 0; own && variable < x.size(); ++variable) {
      if (rates.is_simulated_apart(variable))
        slopes(Evidence::time_row(measurement), static_cast<Eigen::Index>(variable)) =
            (*own)[rates.place(variable)];
    }
  });
  return slopes;
}

}  // namespace wsmodel
