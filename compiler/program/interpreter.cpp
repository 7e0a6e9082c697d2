#include "compiler/program/interpreter.h"

#include <fmt/format.h>
#include <fmt/printf.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "compiler/program/packed.h"

namespace wsmodel::compiler {

Interpreter::Interpreter(const Program& program, const Values& config, std::vector<Actual> actuals,
                         const GridPlace& grid)
    : program_(program), config_(config), actuals_(std::move(actuals)), grid_(grid) {
  for (const Value& value : program.values) {
    std::vector<Int>& extents = extents_.emplace_back();
    for (const Expr& extent : value.shape) extents.push_back(extent.evaluate(config));
    tiles_.emplace_back(std::accumulate(extents.begin(), extents.end(), Int{1}, std::multiplies()));
  }
}

void Interpreter::run(const GridPlace& id) {
  id_ = id;
  run(program_.body);
}

void Interpreter::run_all() {
  for (Int z = 0; z < grid_[2]; ++z) {
    for (Int y = 0; y < grid_[1]; ++y) {
      for (Int x = 0; x < grid_[0]; ++x) run(GridPlace{x, y, z});
    }
  }
}

void Interpreter::run(const Region& region) {
  for (const Operation& operation : region.operations) {
    using enum Operation::Kind;
    switch (operation.kind) {
      case For: run_loop(operation); break;
      case If: {
        const Region& side = operation.regions[tiles_[operation.operands[0]][0].whole != 0 ? 0 : 1];
        run(side);
        assign(operation.results, side.yields);
        break;
      }
      case Load:
      case Store:
      case Atomic: access(operation); break;
      case Print: print(operation); break;
      case Reduce: tiles_[operation.results[0]] = reduced(operation); break;
      case Scan: tiles_[operation.results[0]] = scanned(operation); break;
      case Dot: tiles_[operation.results[0]] = multiplied(operation); break;
      case Acquire:
      case Fill:
      case Get: use_channel(operation); break;
      case Put:
      case Consumed:
      case Wait:
      case Barrier: break;
      default:
        Tile& result = tiles_[operation.results[0]];
        for (std::size_t i = 0; i < result.size(); ++i) result[i] = element_of(operation, i);
    }
  }
}

void Interpreter::assign(std::span<const ValueId> targets, std::span<const ValueId> sources) {
  std::vector<Tile> copies;
  for (const ValueId source : sources) copies.push_back(tiles_[source]);
  for (std::size_t i = 0; i < targets.size(); ++i) tiles_[targets[i]] = std::move(copies[i]);
}

void Interpreter::run_loop(const Operation& loop) {
  const Region& body = loop.regions[0];
  const auto carried = std::span(body.arguments).subspan(1);
  const auto bound = [&](int i) { return tiles_[loop.operands[i]][0].whole; };
  const Int end = bound(1);
  const Int step = bound(2);
  assign(carried, std::span(loop.operands).subspan(3));
  for (Int counter = bound(0); step > 0 ? counter < end : step < 0 && counter > end; counter += step) {
    if (is_conditional(loop) && tiles_[carried[0]][0].whole == 0) break;
    tiles_[body.arguments[0]][0].whole = counter;
    run(body);
    assign(carried, body.yields);
  }
  assign(loop.results, carried);
}

Number Interpreter::element_of(const Operation& operation, std::size_t i) const {
  const ValueId result = operation.results[0];
  const auto operand = [&](std::size_t which) { return tiles_[operation.operands[which]].element(i); };
  const auto indexed = [&](const auto& index_along) {
    Int place = 0;
    for (std::size_t d = 0; const Int extent : extents_[operation.operands[0]])
      place = place * extent + std::clamp<Int>(index_along(d++), 0, extent - 1);
    return tiles_[operation.operands[0]][place];
  };
  using enum Operation::Kind;
  switch (operation.kind) {
    case Constant: return {operation.whole.evaluate(config_), operation.real};
    case Argument: return actuals_[operation.numbers[0]].scalar;
    case ProgramId: return {id_.at(operation.numbers[0])};
    case GridSize: return {grid_.at(operation.numbers[0])};
    case Iota: return {static_cast<Int>(i)};
    case Select: return operand(operand(0).whole != 0 ? 1 : 2);
    case Convert: return converted(operand(0), type_of(operation.operands[0]), type_of(result));
    case Reinterpret: return from_bits(bits_of(operand(0), type_of(operation.operands[0])), type_of(result));
    case Unpack: {
      const Int row = static_cast<Int>(i) / extents_[result][1];
      const auto band_of = [&](ValueId words) {
        return [&, words](Int index) {
          return static_cast<std::uint64_t>(tiles_[words][row / 64 * extents_[words].back() + index].whole);
        };
      };
      return Packing::of(operation).weight(type_of(result), band_of(operation.operands[0]),
                                           band_of(operation.operands[1]), row % 64,
                                           static_cast<Int>(i) % extents_[result][1]);
    }
    case Gather: return indexed([&](std::size_t d) { return operand(1 + d).whole; });
    case View:
      return indexed([&](std::size_t d) {
        const Int columns = extents_[result].back();
        return operation.numbers[d] + 1 == std::ssize(extents_[result]) ? Int(i) % columns : Int(i) / columns;
      });
    default:
      std::array<Number, 3> operands;
      for (std::size_t which = 0; which < operation.operands.size(); ++which)
        operands.at(which) = operand(which);
      return operation.op->evaluate(type_of(operation.operands[0]), operands);
  }
}

void Interpreter::access(const Operation& operation) {
  const int index = operation.numbers[0];
  const Argument& argument = program_.arguments[index];
  const Actual& actual = actuals_[index];
  const Tile& offsets = tiles_[operation.operands[0]];
  const bool loads = !writes_memory(operation);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    Number value = tiles_[operation.operands[2]].element(i);
    if (tiles_[operation.operands[1]].element(i).whole == 0) {
      if (!operation.results.empty()) tiles_[operation.results[0]][i] = loads ? value : Number{};
      continue;
    }
    const Int offset = offsets[i].whole;
    if (offset < actual.first || offset >= actual.end) {
      program_.refuse(operation.line,
                      fmt::format("program ({}) {} element {} of {}, which has {}", fmt::join(id_, ", "),
                                  loads ? "loads" : "stores", offset, argument.name, actual.end));
    }
    std::byte* const address = actual.data + offset * bytes_of(argument.type);
    const Number old = read_element(address, argument.type);
    if (!operation.results.empty()) tiles_[operation.results[0]][i] = old;
    if (loads) continue;
    if (operation.op != nullptr) value = operation.op->evaluate(argument.type, std::array{old, value});
    write_element(address, argument.type, value);
    if (on_store) on_store(index, offset);
  }
}

void Interpreter::use_channel(const Operation& operation) {
  const std::vector<int>& numbers = operation.numbers;
  if (operation.kind == Operation::Kind::Acquire) {
    slots_[numbers[0]].emplace_back();
  } else if (operation.kind == Operation::Kind::Fill) {
    access(operation);
    slots_[numbers[1]].back()[numbers[2]] = tiles_[operation.results[0]];
  } else {
    auto& waiting = slots_[numbers[0]];
    if (waiting.empty()) program_.refuse(operation.line, "no role fills this slot");
    for (auto& [place, tile] : waiting.front()) tiles_[operation.results[place]] = std::move(tile);
    waiting.pop_front();
  }
}

void Interpreter::print(const Operation& operation) const {
  const ValueId id = operation.operands[0];
  const std::string format = format_of(program_, operation);
  const auto write = [&](const Number& element, auto... place) {
    if (is_real(type_of(id))) return fmt::printf(format, id_[0], id_[1], id_[2], place..., element.real);
    return fmt::printf(format, id_[0], id_[1], id_[2], place..., element.whole);
  };
  for (Int i = 0; const Number& element : tiles_[id]) {
    if (extents_[id].empty()) write(element);
    if (extents_[id].size() == 1) write(element, i);
    if (extents_[id].size() == 2) write(element, i / extents_[id][1], i % extents_[id][1]);
    ++i;
  }
  std::ignore = std::fflush(stdout);
}

Interpreter::Tile Interpreter::reduced(const Operation& operation) const {
  const Tile& source = tiles_[operation.operands[0]];
  const std::vector<Int>& extents = extents_[operation.operands[0]];
  const Type type = type_of(operation.results[0]);
  // A GPU sums in a tree, which loses far less than a chain of fp32 would.
  const Type kept = is_real(type) ? Type::Fp64 : type;
  const bool is_along_rows = operation.numbers[0] + 1 == std::ssize(extents);
  const auto columns = static_cast<std::size_t>(extents.back());
  Tile result(tiles_[operation.results[0]].size(), identity_of(*operation.op, type).value_or(Number{}));
  for (std::size_t i = 0; i < source.size(); ++i) {
    Number& total = result[is_along_rows ? i / columns : i % columns];
    total = operation.op->evaluate(kept, std::array{total, source[i]});
  }
  for (Number& total : result) total = converted(total, kept, type);
  return result;
}

Interpreter::Tile Interpreter::scanned(const Operation& operation) const {
  Tile result = tiles_[operation.operands[0]];
  const std::vector<Int>& extents = extents_[operation.operands[0]];
  const Type type = type_of(operation.results[0]);
  const Type kept = is_real(type) ? Type::Fp64 : type;
  const Int step = operation.numbers[0] + 1 == std::ssize(extents) ? 1 : extents.back();
  const bool is_reversed = operation.numbers[1] != 0;
  if (is_reversed) std::ranges::reverse(result);
  for (Int i = 0; i < std::ssize(result); ++i) {
    if (i / step % extents[operation.numbers[0]] > 0)
      result[i] = operation.op->evaluate(kept, std::array{result[i - step], result[i]});
  }
  if (is_reversed) std::ranges::reverse(result);
  for (Number& each : result) each = converted(each, kept, type);
  return result;
}

Interpreter::Tile Interpreter::multiplied(const Operation& operation) const {
  Tile a = tiles_[operation.operands[0]];
  Tile b = tiles_[operation.operands[1]];
  if (type_of(operation.operands[0]) == Type::Fp32 && !is_exact_dot(operation)) {
    // The tensor core ignores the last 13 bits.
    for (Tile* operand : {&a, &b}) {
      for (Number& each : *operand) each = from_bits(bits_of(each, Type::Fp32) & ~0x1FFFU, Type::Fp32);
    }
  }
  const auto depth = static_cast<std::size_t>(extents_[operation.operands[1]][0]);
  const auto columns = static_cast<std::size_t>(extents_[operation.operands[1]][1]);
  Tile result(a.size() / depth * columns);
  for (std::size_t first = 0; first < result.size(); first += columns) {
    Number* const row = &result[first];
    for (std::size_t k = 0; k < depth; ++k) {
      const double factor = a[first / columns * depth + k].real;
      for (std::size_t j = 0; j < columns; ++j) row[j].real += factor * b[k * columns + j].real;
    }
    for (std::size_t j = 0; j < columns; ++j)
      row[j] = real_number(Type::Fp32, row[j].real + tiles_[operation.operands[2]].element(first + j).real);
  }
  return result;
}

}  // namespace wsmodel::compiler
