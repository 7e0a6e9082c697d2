#pragma once

#include <cstdint>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

// A kernel's PTX, made ready to run.

namespace wsmodel::emulator {

using Word = std::uint64_t;

/// What a GPU would report as a failed kernel, and what it would get wrong in silence.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Type {
  /// b, u, s, f, or p for a predicate. The narrow reals are h (f16), B (bf16), 4 (e4m3) and 5 (e5m2).
  char kind = 0;
  int bits = 0;
  bool is_pair = false;
};

/// Registers that the launch sets.
enum Special : int {
  Sink,
  ThreadIndex,
  BlockIndex,
  BlockSize,
  GridSize,
  Parameters,
  SharedBase,
  LocalBase,
  SpecialCount
};

/// A register plus a constant, or a list in braces.
struct Operand {
  int reg = -1;
  Word constant = 0;
  bool is_negated = false;
  std::vector<Operand> list{};
  /// After a bar.
  int predicate = Sink;
};

class Warp;
class Thread;
struct Instruction;
/// A thread runs one of the first kind by itself. It stops at one of the second, until its warp has come too.
using OfThread = void (*)(Thread&, const Instruction&);
/// Returns false if the warp must wait.
using OfWarp = bool (*)(Warp&, const Instruction&);

struct Instruction {
  std::string text;
  std::string name;
  std::vector<std::string> modifiers{};
  std::vector<Type> types{};
  Operand guard{};
  std::vector<Operand> operands{};
  OfThread of_thread = nullptr;
  OfWarp of_warp = nullptr;

  [[nodiscard]] bool has(std::string_view modifier) const;
};

struct Module {
  explicit Module(const std::string& ptx);

  std::vector<Instruction> code;
  int registers = SpecialCount;
  std::size_t parameter_bytes = 0;
  std::size_t local_bytes = 0;
  /// The contents of its global variables.
  std::deque<std::vector<unsigned char>> constants;
};

/// Each sets what runs the instruction, if it knows that.
void bind_arithmetic(Instruction& own);
void bind_memory(Instruction& own);
void bind_warp(Instruction& own);
void bind_async(Instruction& own);

double real_of(Word bits, Type type);
/// To nearest even. FP8 saturates.
Word bits_of(double value, Type type);

}  // namespace wsmodel::emulator
