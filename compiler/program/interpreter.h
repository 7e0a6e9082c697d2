#pragma once

#include <deque>
#include <functional>

#include "compiler/program/program.h"

namespace wsmodel::compiler {

/// What a call passes for one argument.
struct Actual {
  Number scalar{};
  std::byte* data = nullptr;
  /// The offsets from `data` that lie inside its storage, in elements.
  Int first = 0;
  Int end = 0;
};

using GridPlace = std::array<Int, 3>;

/// Runs programs on the host, one operation after another.
class Interpreter {
 public:
  /// `config` has the knobs.
  Interpreter(const Program& program, const Values& config, std::vector<Actual> actuals,
              const GridPlace& grid);

  /// Throws `InputError`, with the source's line, for an access outside a tensor's storage.
  void run(const GridPlace& id);
  void run_all();

  /// Gets the argument and the offset of each element that is written.
  std::function<void(int argument, Int offset)> on_store;

 private:
  /// Row by row. A scalar serves as any element.
  struct Tile : std::vector<Number> {
    using vector::vector;
    [[nodiscard]] const Number& element(std::size_t i) const { return (*this)[size() == 1 ? 0 : i]; }
  };

  void run(const Region& region);
  void run_loop(const Operation& loop);
  void access(const Operation& operation);
  void use_channel(const Operation& operation);
  void print(const Operation& operation) const;
  [[nodiscard]] Number element_of(const Operation& operation, std::size_t i) const;
  [[nodiscard]] Tile reduced(const Operation& operation) const;
  [[nodiscard]] Tile scanned(const Operation& operation) const;
  [[nodiscard]] Tile multiplied(const Operation& operation) const;
  void assign(std::span<const ValueId> targets, std::span<const ValueId> sources);

  [[nodiscard]] Type type_of(ValueId id) const { return program_.values[id].type; }

  const Program& program_;
  Values config_;
  std::vector<Actual> actuals_;
  GridPlace grid_;
  GridPlace id_{};
  std::vector<std::vector<Int>> extents_;
  std::vector<Tile> tiles_;
  /// By channel, the slots that have not been got. The DMA role runs first, as if they had no end.
  std::map<int, std::deque<std::map<int, Tile>>> slots_;
};

}  // namespace wsmodel::compiler
