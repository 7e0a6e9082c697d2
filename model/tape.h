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
  using Registers = std::array<Int, 512>;

  /// Returns the register in which `run` leaves the expression's value.
  Register add(const Expr& expr);
  void run(const Values& values, Registers& registers) const;

 private:
  struct Operation {
    Op op;
    Register result;
    std::array<Register, 3> operands;
  };
  struct Input {
    Register result;
    Int value;
  };

  std::vector<Input> constants_;
  std::vector<Input> symbols_;
  std::vector<Operation> operations_;
  std::map<std::tuple<Op, Int, std::array<Register, 3>>, Register> known_;
};

}  // namespace wsmodel
