#pragma once

#include "compiler/lower/terms.h"

namespace wsmodel::compiler {

/// Prints a kernel's statements in the language again, for one config. A text may have several lines.
class PythonCoder {
 public:
  PythonCoder(const Terms& terms, const Values& values) : t_(terms), k_(terms.k), values_(values) {}

  /// One that has no body. A `Fetch` goes into `buffer_of` its tile, and a wgmma is asynchronous.
  std::string statement(const Statement& s);
  std::string count_trips(const Statement& loop);
  /// Of an overlapped loop's counter, and of what each trip leaves to the next. Each line starts with its
  /// break.
  [[nodiscard]] std::string first_values(const Statement& loop) const;
  [[nodiscard]] std::string loop(const Statement& loop, const Expr& first_trip = 0) const;
  [[nodiscard]] std::string if_any_trip(const Statement& loop) const;
  std::string branch(const Statement& branch);

  /// Whether a channel holds it. The MATH role loads a scalar itself.
  [[nodiscard]] bool is_in_channel(int tile) const;
  /// Rings that share their slots have one name for each tile.
  [[nodiscard]] std::string tile(int id) const;
  [[nodiscard]] std::string buffer_of(int id) const { return free(tile(id) + "_buffer"); }
  [[nodiscard]] std::string channel(int ring) const { return free(t_.name_of_ring(ring)); }
  [[nodiscard]] std::string counter(int loop) const { return free("trip" + std::to_string(loop)); }
  [[nodiscard]] std::string shape(const Shape& extents) const;
  [[nodiscard]] static std::string type(Type own);

 private:
  class Scope;
  /// A name that no argument or knob has.
  [[nodiscard]] std::string free(std::string name) const;
  [[nodiscard]] std::string variable(int id) const { return free(k_.variables[id].name); }
  [[nodiscard]] std::string trips(const Statement& loop) const {
    return free("trips" + std::to_string(loop.target));
  }
  [[nodiscard]] std::string amount(const Expr& over_knobs) const;
  [[nodiscard]] std::string dot(const Statement& s) const;

  const Terms& t_;
  const Kernel& k_;
  const Values& values_;
  /// Of the scalars that a `Let` has named.
  std::map<Formula, std::string> names_;
  int temporaries_ = 0;
};

}  // namespace wsmodel::compiler
