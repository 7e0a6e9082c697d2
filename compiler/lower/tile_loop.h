#pragma once

#include "compiler/lower/coder.h"

namespace wsmodel::compiler {

/// A statement's loop over a thread's elements: its code, and the instructions that this comes to. Loads and
/// stores move a run at a time wherever they can.
class TileLoop {
 public:
  TileLoop(Terms& terms, const Coder& coder, const Statement& statement);

  /// With `head`, it runs only over what that function gives it.
  [[nodiscard]] std::string code(const std::string& head = {}) const;
  /// Of a warpgroup, over the whole tile, without what is worked out ahead of the loop around it.
  [[nodiscard]] Work work(std::optional<int> loop) const;
  /// Those that it makes a run at a time, and any others.
  [[nodiscard]] std::vector<Formula> reads() const;

  /// The two functions by which threads copy a staged store out.
  [[nodiscard]] std::string copying_out() const;

 private:
  struct RunAccess {
    Formula offset;
    /// The offset as the row's plus the column, which is right wherever `is_wide` holds.
    Formula linear_offset;
    Formula is_wide;
  };
  /// What the code around the loop may choose.
  enum Choice : std::uint8_t { IsWide, IsFull };
  [[nodiscard]] Formula given(Choice choice) const { return f_.leaf(Node::Kind::Given, Type::I1, choice); }
  void find_bounds();
  [[nodiscard]] Work work_of(Formula value, std::optional<int> loop) const;
  RunAccess analyze(int argument, Formula offset, Formula mask);
  [[nodiscard]] Formula coarse(Formula formula) const;
  [[nodiscard]] std::string width_of(const RunAccess& access) const;
  [[nodiscard]] std::string addressing(const std::string& form, const RunAccess& access,
                                       std::vector<Formula> more) const;
  [[nodiscard]] std::string sink(Coder::Context context) const;
  [[nodiscard]] std::string printing(const Coder::Context& context) const;
  [[nodiscard]] bool rounds_its_value() const;
  [[nodiscard]] bool copies_packed() const;
  [[nodiscard]] bool writes_pairs() const;
  /// Whether threads make it element by element, and nothing uses what was there.
  [[nodiscard]] bool is_lone_atomic() const {
    return s_.kind == Statement::Kind::Store && s_.op != nullptr && !s_.is_staged;
  }

  Terms& t_;
  Formulas& f_;
  const Coder& coder_;
  const Statement& s_;
  Axes axes_;
  Expr run_;
  std::map<Formula, RunAccess, BySerial> read_runs_;
  FormulaSet shared_runs_;
  std::optional<RunAccess> store_;
  /// Whether every access that may be wide is so.
  Formula test_;
  /// Comparisons that a launch may leave true throughout the tile, and whether it does.
  FormulaSet bounds_;
  Formula is_full_;
};

/// Whether so many bytes of an access, from the coordinates on, can move as one.
Formula is_whole_chunk(Kernel& kernel, int argument, Formula offset, Formula mask, int inner, Int bytes = 16);

}  // namespace wsmodel::compiler
