#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/program/scalar_ops.h"
#include "model/pipeline/pipeline.h"

// A tile program as its author wrote it: values that are defined once, in a tree of loops and branches.

namespace wsmodel::compiler {

using ValueId = int;
/// A scalar has no extent, a vector one and a matrix two. Extents depend on nothing but the knobs.
using Shape = std::vector<Expr>;

/// The fields of a launch's arguments that hold the grid.
constexpr std::array<const char*, 3> grid_names = {"grid_x", "grid_y", "grid_z"};

struct Value {
  Type type = Type::I32;
  Shape shape{};
  /// In the source, if it has one.
  std::string name{};
};

struct Operation;

struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
  std::vector<ValueId> yields;
};

/// An operand that goes element by element has the shape of the others, or is a scalar.
struct Operation {
  enum class Kind : std::uint8_t {
    Constant,
    Argument,
    ProgramId,
    GridSize,
    Iota,
    Map,
    Select,
    Convert,
    Reinterpret,
    View,    // Broadcasts or transposes its operand, whose dimensions become the result's `numbers`.
    Gather,  // Takes elements of its first operand, at an index for each dimension.
    Load,    // Offset in elements, mask, and the value where that is off.
    Store,   // Offset, mask and value.
    Atomic,  // The same, but it combines the value with what is there, and gives what was.
    Unpack,  // The loaded words of codes and of scales, a band in each row. Its numbers are a `Packing`.
    Reduce,
    Scan,  // Along a dimension, and backwards if the second number is 1.
    Dot,   // A, B and the sums so far. With a number of 1, fp32 is not cut to TF32.
    Barrier,
    Print,  // Its number is a `Notation`.
    // These five name a channel.
    Acquire,
    Fill,  // A `Load` into the acquired slot. After the pointer come the channel, the tile and 1 for
           // multicast.
    Put,
    Get,  // It gives the slot's tiles.
    Consumed,
    Wait,  // Until at most so many asynchronous dots are unfinished.
    // Begin, end, step and the carried values. Its region takes the counter and those. With a number of 1, it
    // also ends once the first of those is false.
    For,
    If,
  };

  Kind kind = Kind::Constant;
  std::vector<ValueId> operands{};
  std::vector<ValueId> results{};
  /// An argument's index, an axis of the grid, or dimensions.
  std::vector<int> numbers{};
  const ScalarOp* op = nullptr;
  /// A constant is one of these.
  Expr whole{};
  double real = 0;
  std::vector<Region> regions{};
  /// In the source.
  int line = 0;
  /// What a `Print` puts before each element.
  std::string text{};
  /// Of a `Dot`: whether only a `Wait` ends it.
  bool is_async = false;
  /// Outside every loop and branch: whether its author gave it to the DMA role.
  bool is_of_dma = false;
};

enum Notation : int { TextAlone, Decimal, Hexadecimal };

inline bool is_conditional(const Operation& loop) {
  return loop.kind == Operation::Kind::For && !loop.numbers.empty() && loop.numbers[0] == 1;
}
inline bool writes_memory(const Operation& operation) {
  return operation.kind == Operation::Kind::Store || operation.kind == Operation::Kind::Atomic;
}

/// Whether it is one of those that only a role written by hand has.
inline bool steers(const Operation& operation) {
  return operation.is_async ||
         (Operation::Kind::Acquire <= operation.kind && operation.kind <= Operation::Kind::Wait);
}

inline bool is_exact_dot(const Operation& dot) { return !dot.numbers.empty() && dot.numbers[0] == 1; }

struct Argument {
  std::string name;
  /// A pointer's is that of its elements.
  Type type = Type::I32;
  bool is_pointer = false;
  /// A power of two that divides a pointer's address, or an integer.
  Int multiple = 1;
  /// Whether it is an integer that is always 1.
  bool is_one = false;
  /// Pointers with the same number may overlap.
  int storage = 0;

  // The rest describes one call, for the model and for checks. Generated code does not depend on it.
  Number value{};
  /// An integer's value, or its symbol if it may be changed.
  Expr size{};
  /// From the first element of a pointer's tensor to its last.
  Int elements = 0;
  /// Of the tensor's integers, if they are known.
  std::optional<Int> table{};
};

/// What an author says of the roles. The solver chooses all that is left out.
struct Roles {
  struct Role {
    int line = 0;
    std::optional<Expr> warps{};
    std::optional<Expr> registers{};
  };
  struct Channel {
    int line = 0;
    std::string name{};
    std::vector<Value> tiles{};
    std::optional<Expr> depth{};
  };

  Role dma{}, math{};
  std::vector<Channel> channels{};
  std::optional<Expr> cluster{};
};

struct Program {
  /// It has the program's name, its source file, its sizes and its knobs, and no steps yet.
  Pipeline symbols;
  std::vector<Argument> arguments{};
  /// Each combination of the knobs that the author has listed, with the sizes at their defaults.
  std::vector<Values> configs{};
  std::array<Expr, 3> grid{1, 1, 1};
  std::vector<Value> values{};
  /// With roles, it has what stands outside them, then the DMA role, and then the MATH role.
  Region body{};
  std::optional<Roles> roles{};
  /// Whether the model may guess at integers that the kernel loads and no table holds.
  bool may_guess = false;

  /// Throws `InputError` for a line of the source.
  [[noreturn]] void refuse(int line, const std::string& reason) const;
};

/// Calls `action` on every operation, at any depth.
template <class Action>
void for_each_operation(const Region& region, const Action& action) {
  for (const Operation& operation : region.operations) {
    action(operation);
    for (const Region& inner : operation.regions) for_each_operation(inner, action);
  }
}

bool is_same_shape(const Shape& a, const Shape& b);

/// For printf, of a program's ids, an element's coordinates, and the element as a double or in 64 bits.
std::string format_of(const Program& program, const Operation& print);

/// The names by which a body refers to the program's arguments, and to its knobs.
struct Spellings {
  std::map<std::string, int> arguments;
  std::map<std::string, Expr> knobs;
};

/// Reads and verifies the text of a body, which docs/program-format.md describes. Throws `InputError`.
void read_body(const std::string& text, const Spellings& spellings, Program& program);

}  // namespace wsmodel::compiler
