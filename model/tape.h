#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "model/expr.h"

namespace wsmodel {

/// Many expressions flattened to one straight run of operations, each common part computed once.
class Tape {
 public:
  using Register = std::uint16_t;
  using Registers = std::array<Int, 2048>;

  /// Returns the register in which `run` leaves the expression's value.
  Register add(const Expr& expr);
  void run(const Values& values, Registers& registers) const;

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

  template <Op op>
  static void run_batch(const std::vector<Operation>& operations, Registers& registers);

  Register append(const Expr& expr);
  /// Joins the first batch of its kind that does not run before an operand's. Returns that batch's index.
  std::size_t schedule(Op op, const Operation& operation, std::size_t earliest);

  /// Each holds its expression too, so that the key is not reused.
  std::unordered_map<const void*, std::pair<Expr, Register>> added_;
  std::vector<Input> constants_;
  std::vector<Input> symbols_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> batch_of_register_;
  std::map<std::tuple<Op, Int, std::array<Register, 3>>, Register> known_;
};

}  // namespace wsmodel
