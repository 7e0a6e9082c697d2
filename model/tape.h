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
    Op op;
    Register result;
    std::array<Register, 3> operands;
  };
  struct Input {
    Register result;
    Int value;
  };

  Register append(const Expr& expr);

  /// Each holds its expression too, so that the key is not reused.
  std::unordered_map<const void*, std::pair<Expr, Register>> added_;
  std::vector<Input> constants_;
  std::vector<Input> symbols_;
  std::vector<Operation> operations_;
  std::map<std::tuple<Op, Int, std::array<Register, 3>>, Register> known_;
};

}  // namespace wsmodel
