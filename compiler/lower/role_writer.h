#pragma once

#include "compiler/lower/coder.h"
#include "compiler/lower/estimates.h"

namespace wsmodel::compiler {

Role dma_role(Terms& terms);
Role math_role(Terms& terms);

/// What both roles do alike: they follow the program's loops and branches, and work out its scalars.
class RoleWriter {
 public:
  virtual ~RoleWriter() = default;
  RoleWriter(const RoleWriter&) = delete;
  RoleWriter& operator=(const RoleWriter&) = delete;

 protected:
  explicit RoleWriter(Terms& terms) : t_(terms), k_(terms.k), model_(*terms.model), coder_(terms) {}

  /// Device code that costs nothing, and a step that another one's code carries out.
  static Step code(std::string text) { return printed_as(lane_work({}), std::move(text)); }
  static Step unprinted(Step step) { return printed_as(std::move(step), ""); }
  /// Gives the statement's line to those steps that have none.
  static Steps placed(Steps steps, const Statement& statement);

  /// The names that `write` gives to scalars end with it.
  template <class Write>
  Steps in_scope(const Write& write) {
    const std::map<Formula, std::string> outer = coder_.names;
    Steps steps = write();
    coder_.names = outer;
    return steps;
  }

  Steps let(const std::string& name, Formula formula);
  [[nodiscard]] static std::string trips_name(const Statement& loop);
  [[nodiscard]] Step count_trips(const Statement& loop) const;
  virtual Step loop(const Statement& statement, Steps body, const Expr& first_trip);
  /// Runs `body` if the loop makes a trip.
  virtual Step if_any_trip(const Statement& statement, Steps body, bool is_rare);
  virtual Steps branch(const Statement& statement, Steps yes, Steps no);

  /// The loop over a CTA's programs, without the scalars that `body` does not use.
  [[nodiscard]] Step for_programs(const Steps& body) const;
  [[nodiscard]] Local declaration_of(const Variable& variable) const;

  Terms& t_;
  Kernel& k_;
  Estimates& model_;
  Coder coder_;
};

}  // namespace wsmodel::compiler
