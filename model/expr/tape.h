#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "model/expr/expr.h"

namespace wsmodel {

/// Many expressions flattened to one straight run of operations, each common part computed once.
class Tape {
 public:
  using Register = std::uint16_t;
  using Registers = std::array<Int, 4096>;

  Tape() = default;
  /// For nested loops, of which loop i + 1 sets the symbol `loop_slots[i]`. Loop 0 runs once, around them.
  explicit Tape(const std::vector<int>& loop_slots);

  /// Returns the register in which `run` leaves the expression's value. Expressions must be added loop by
  /// loop, outermost first, and each part is computed in the outermost loop that it can be.
  Register add(const Expr& expr, std::size_t loop = 0);
  /// For a tape without loops.
  void run(const Values& values, Registers& registers) const { run(sections_[0], values, registers); }
  /// Computes the expressions of one loop, and then the parts that the loops inside it will need.
  void run_own(std::size_t loop, const Values& values, Registers& registers) const {
    run(sections_[2 * loop], values, registers);
  }
  void run_for_inner(std::size_t loop, const Values& values, Registers& registers) const {
    run(sections_[2 * loop + 1], values, registers);
  }

 private:
  struct Operation {
    Register result;
    std::array<Register, 3> operands;
  };
  /// Operations of one kind run together, since choosing the kind costs more than computing it.
  struct Batch {
    void (*run)(const std::vector<Operation>&, Registers&);
    std::vector<Operation> operations;
  };
  struct Input {
    Register result;
    Int value;
  };

  struct Section {
    std::vector<Input> constants;
    std::vector<Input> symbols;
    std::vector<Batch> batches;
  };
  struct Place {
    std::size_t section;
    std::size_t batch;
  };

  template <Op op>
  static void run_batch(const std::vector<Operation>& operations, Registers& registers);
  static void run(const Section& section, const Values& values, Registers& registers);

  Register append(const Expr& expr, std::size_t loop);
  /// Joins the first batch of its kind that does not run before an operand's. Returns that batch's index.
  static std::size_t schedule(Op op, const Operation& operation, std::vector<Batch>& batches,
                              std::size_t earliest);

  std::array<std::size_t, max_symbols> loop_of_slot_{};
  /// Two for each loop.
  std::vector<Section> sections_ = std::vector<Section>(2);
  /// Each holds its expression too, so that the key is not reused.
  std::unordered_map<const void*, std::pair<Expr, Register>> added_;
  std::vector<Place> place_of_register_;
  std::map<std::tuple<Op, Int, std::array<Register, 3>>, Register> known_;
};

}  // namespace wsmodel
