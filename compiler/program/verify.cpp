#include "compiler/program/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/program/packed.h"
#include "wsmodel/error.h"

namespace wsmodel::compiler {
namespace {

class Verifier {
 public:
  Verifier(const Program& program, const Operation& operation) : program_(program), op_(operation) {}

  void run() const {
    using enum Operation::Kind;
    switch (op_.kind) {
      case Constant: return counts(0, 1, 0), expect(result().shape.empty(), "a constant is a scalar");
      case Argument: return check_argument();
      case ProgramId:
      case GridSize: return counts(0, 1, 1), expect(is(result(), Type::I32, {}), "it gives one i32");
      case Iota:
        return counts(0, 1, 0),
               expect(result().type == Type::I32 && result().shape.size() == 1, "it gives a vector of i32");
      case Map: return check_map();
      case Select:
        return counts(3, 1, 0), elementwise(result().shape, 0, {Type::I1, result().type, result().type});
      case Convert:
      case Reinterpret: return check_conversion();
      case View: return check_view();
      case Gather: return check_gather();
      case Load:
      case Store:
      case Atomic: return check_access();
      case Fill: return check_access(), check_fill();
      case Acquire:
      case Put:
      case Consumed: return counts(0, 0, 1), void(tiles_of_channel(0));
      case Get: return check_get();
      case Wait: return counts(0, 0, 1), expect(op_.numbers[0] < 8, "at most 7 dots stay unfinished");
      case Print: return counts(1, 0, 1);
      case Unpack: return check_unpacking();
      case Reduce:
      case Scan: return check_reduction();
      case Dot: return check_dot();
      case Barrier: return counts(0, 0, 0);
      case For: return check_loop();
      case If: return check_branch();
    }
  }

 private:
  static void expect(bool holds, const std::string& rule) {
    if (!holds) throw InputError(rule);
  }
  static bool is(const Value& value, Type type, const Shape& shape) {
    return value.type == type && is_same_shape(value.shape, shape);
  }
  [[nodiscard]] const Value& operand(std::size_t i) const { return program_.values[op_.operands[i]]; }
  [[nodiscard]] const Value& result() const { return program_.values[op_.results[0]]; }

  void counts(std::size_t operands, std::size_t results, std::size_t numbers) const {
    expect(op_.operands.size() == operands && op_.results.size() == results && op_.numbers.size() == numbers,
           fmt::format("it takes {} values and {} words, and gives {}", operands, numbers, results));
  }
  void elementwise(const Shape& shape, std::size_t first, const std::vector<Type>& types) const {
    for (std::size_t i = 0; i < types.size(); ++i) {
      expect(is(operand(first + i), types[i], shape) || is(operand(first + i), types[i], {}),
             fmt::format("operand {} must be {}, of the others' shape or a scalar", first + i + 1,
                         name_of(types[i])));
    }
  }

  void check_argument() const {
    counts(0, 1, 1);
    const compiler::Argument& argument = program_.arguments[op_.numbers[0]];
    expect(!argument.is_pointer && is(result(), argument.type, {}),
           "it gives a scalar of the argument's type");
  }

  void check_map() const {
    counts(op_.op->arity, 1, 0);
    const Type type = operand(0).type;
    expect(op_.op->cuda(type) != nullptr && result().type == op_.op->result(type),
           "it does not take or give this type");
    elementwise(result().shape, 0, std::vector(op_.op->arity, type));
  }

  void check_conversion() const {
    counts(1, 1, 0);
    expect(is_same_shape(operand(0).shape, result().shape), "it keeps the shape");
    expect(op_.kind == Operation::Kind::Convert || bytes_of(operand(0).type) == bytes_of(result().type),
           "it keeps the width");
  }

  void check_view() const {
    expect(op_.operands.size() == 1, "it takes one value");
    counts(1, 1, operand(0).shape.size());
    Shape taken;
    for (const std::size_t dimension : op_.numbers) {
      expect(dimension < result().shape.size() && std::ranges::count(op_.numbers, dimension) == 1,
             "it names each dimension at most once");
      taken.push_back(result().shape[dimension]);
    }
    expect(is(operand(0), result().type, taken), "it keeps the type and the extents");
  }

  void check_gather() const {
    expect(!op_.operands.empty() && !operand(0).shape.empty(), "it takes a vector or a matrix");
    counts(1 + operand(0).shape.size(), 1, 0);
    expect(operand(0).type == result().type, "it keeps the type");
    elementwise(result().shape, 1, std::vector(operand(0).shape.size(), Type::I32));
  }

  void check_access() const {
    const bool loads = op_.kind != Operation::Kind::Store;
    counts(3, loads ? 1 : 0, op_.kind == Operation::Kind::Fill ? 4 : 1);
    const compiler::Argument& argument = program_.arguments[op_.numbers[0]];
    expect(argument.is_pointer, "it takes a pointer");
    elementwise(operand(0).shape, 0, {Type::I64, Type::I1, argument.type});
    expect(!loads || is(result(), argument.type, operand(0).shape),
           "it gives the pointer's type in the offset's shape");
    if (op_.kind != Operation::Kind::Atomic) return;
    constexpr std::array atomics = {"add", "min", "max", "and", "or", "xor", "exchange"};
    expect(op_.op != nullptr && std::ranges::count(atomics, op_.op->name) == 1,
           "it takes add, min, max, and, or, xor or exchange");
    expect(op_.op->cuda(argument.type) != nullptr &&
               bytes_of(argument.type) >= (is_real(argument.type) && op_.op->name == "add" ? 2 : 4),
           fmt::format("the GPU has no atomic {} of {}", op_.op->name, name_of(argument.type)));
  }

  [[nodiscard]] const std::vector<Value>& tiles_of_channel(std::size_t word) const {
    if (!program_.roles || op_.numbers[word] >= std::ssize(program_.roles->channels))
      throw InputError("there is no such channel");
    return program_.roles->channels[op_.numbers[word]].tiles;
  }

  void check_fill() const {
    const std::vector<Value>& tiles = tiles_of_channel(1);
    expect(op_.numbers[2] < std::ssize(tiles) && is(tiles[op_.numbers[2]], result().type, result().shape),
           "the channel has no such tile");
  }

  void check_get() const {
    counts(0, op_.results.size(), 1);
    const auto agree = [&](ValueId id, const Value& tile) {
      return is(program_.values[id], tile.type, tile.shape);
    };
    expect(std::ranges::equal(op_.results, tiles_of_channel(0), agree), "it gives the channel's tiles");
  }

  void check_unpacking() const {
    counts(2, 1, 5);
    const Packing form = Packing::of(op_);
    const Shape& shape = result().shape;
    expect(1 <= form.bits && form.bits <= 8 && form.exponent_bits < form.bits && form.group_size % 16 == 0 &&
               (form.group_size % 64 == 0 || form.group_size <= 32),
           "there are no such packed weights");
    expect(shape.size() == 2 && is_real(result().type) && bytes_of(result().type) == 2,
           "it gives a matrix of bf16 or fp16");
    for (const Values& config : program_.configs) {
      const Int columns = shape[1].evaluate(config);
      expect(shape[0].evaluate(config) % 64 == 0 && columns % 64 == 0 &&
                 (form.group_size % columns == 0 || columns % form.group_size == 0),
             "it gives multiples of 64 rows and columns, which hold whole groups or lie in one");
      for (const auto& [words, length] :
           {std::pair{&operand(0), form.code_words(columns)}, {&operand(1), form.scale_words(columns)}}) {
        expect(words->type == Type::I32 && !words->shape.empty() &&
                   length.is(words->shape.back().evaluate(config)) &&
                   (words->shape.size() == 2 ? words->shape[0].evaluate(config) : 1) * 64 ==
                       shape[0].evaluate(config),
               "it takes the words of each band in i32");
      }
    }
  }

  void check_reduction() const {
    const bool scans = op_.kind == Operation::Kind::Scan;
    counts(1, 1, scans ? 2 : 1);
    const Value& source = operand(0);
    expect(op_.op != nullptr && identity_of(*op_.op, source.type) && op_.op->cuda(source.type) != nullptr &&
               bytes_of(source.type) >= 4,
           "it takes add, mul, min, max, and, or or xor, on a type of 32 or 64 bits");
    expect(op_.numbers[0] < std::ssize(source.shape), "its operand lacks that dimension");
    if (scans) return expect(is(result(), source.type, source.shape), "it keeps the type and the shape");
    Shape rest = source.shape;
    rest.erase(rest.begin() + op_.numbers[0]);
    expect(is(result(), source.type, rest), "it gives its operand without that dimension");
  }

  void check_dot() const {
    counts(3, 1, std::min<std::size_t>(1, op_.numbers.size()));
    const Value& a = operand(0);
    const Value& b = operand(1);
    expect(is_real(a.type) && is_real(b.type) && a.type != Type::Fp64 &&
               (a.type == b.type || bytes_of(a.type) + bytes_of(b.type) == 2),
           "it takes fp32, bf16, fp16 or FP8");
    expect(!op_.is_async || a.type != Type::Fp32, "no dot of fp32 is asynchronous");
    expect(a.shape.size() == 2 && b.shape.size() == 2 && is_same_shape({a.shape[1]}, {b.shape[0]}) &&
               is(result(), Type::Fp32, {a.shape[0], b.shape[1]}),
           "it takes M x K and K x N, and gives M x N in fp32");
    elementwise(result().shape, 2, {Type::Fp32});
  }

  void check_like_results(std::span<const ValueId> ids) const {
    const auto agree = [&](ValueId a, ValueId b) {
      return is(program_.values[a], program_.values[b].type, program_.values[b].shape);
    };
    expect(std::ranges::equal(ids, op_.results, agree),
           "the values that it carries must keep their types and shapes");
  }

  void check_loop() const {
    const Region& body = op_.regions.front();
    expect(op_.regions.size() == 1 && op_.operands.size() >= 3 && !body.arguments.empty(),
           "a loop has a counter, three bounds and no else");
    const Value& counter = program_.values[body.arguments[0]];
    expect(is(counter, Type::I32, {}) || is(counter, Type::I64, {}), "a counter is one i32 or i64");
    elementwise({}, 0, std::vector(3, counter.type));
    check_like_results(std::span(op_.operands).subspan(3));
    check_like_results(std::span(body.arguments).subspan(1));
    check_like_results(body.yields);
    expect(!is_conditional(op_) || (op_.operands.size() > 3 && is(operand(3), Type::I1, {})),
           "a conditional loop carries one i1 first");
  }

  void check_branch() const {
    expect(op_.regions.size() == 2 && op_.operands.size() == 1 && op_.regions[0].arguments.empty(),
           "an if has one condition and one else");
    elementwise({}, 0, {Type::I1});
    for (const Region& side : op_.regions) check_like_results(side.yields);
  }

  const Program& program_;
  const Operation& op_;
};

}  // namespace

void verify_shape(const Program& program, const Shape& shape) {
  if (shape.size() > 2) throw InputError("a value has at most two dimensions");
  for (const Values& config : program.configs) {
    Int elements = 1;
    for (const Expr& extent : shape) elements = product(elements, std::max<Int>(0, extent.evaluate(config)));
    if (elements == 0 || elements > most_tile_elements)
      throw InputError(fmt::format("a value has 1 to {} elements", most_tile_elements));
  }
}

void verify(const Program& program, const Operation& operation) { Verifier(program, operation).run(); }

}  // namespace wsmodel::compiler
