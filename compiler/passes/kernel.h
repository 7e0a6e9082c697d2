#pragma once

#include <limits>

#include "compiler/passes/affine.h"
#include "compiler/program/packed.h"

// A program as the passes leave it: statements that each run a formula over a tile's coordinates, and the
// registers and shared memory that lie between them.

namespace wsmodel::compiler {

/// Threads share out two axes, the rows and the columns. A layout says which of a tile's dimensions runs
/// across the columns; any other runs down the rows. So a vector's is 0 along the columns, and 1 down the
/// rows.
using Layout = int;

constexpr Int widest_wgmma = 256;

/// A tile in the registers of the MATH role.
struct Variable {
  std::string name;
  Type type;
  Shape shape;
  /// Whether it is wgmma's first operand, with two elements in a register.
  bool is_packed = false;
  /// Whether it is a scalar that the DMA role keeps too.
  bool is_replicated = false;
  Layout across = 1;
  /// Whether it is a dot's first operand.
  bool is_operand = false;
};

struct SharedTile {
  enum class Source : std::uint8_t {
    Box,       // TMA loads it wherever the window holds, and a warp copies it elsewhere.
    Copy,      // The DMA warps copy it with cp.async.
    Words,     // The same of a vector or a scalar, word by word.
    Rows,      // A bulk copy loads each row, and readers apply the mask.
    Operand,   // The MATH role writes it for wgmma.
    Exchange,  // The MATH role writes it, to read it in another order.
  };

  std::string name;
  Type type;
  Shape shape;
  Source source;
  /// The dimension that is contiguous, or -1 until the layouts decide.
  int inner = -1;
  /// The dimensions that are a dot's M, and its N, as masks of bits.
  unsigned as_rows = 0;
  unsigned as_columns = 0;
  bool is_multiplied = false;
  int ring = 0;
  /// The dimension that the CTAs of a cluster may cut between them, or -1.
  int sliced = -1;
  /// The program's channel that holds it, if its author wrote the roles.
  std::optional<int> channel{};

  [[nodiscard]] bool is_fetched() const { return source <= Source::Rows; }
  [[nodiscard]] bool is_by_tma() const { return source == Source::Box || source == Source::Rows; }
  [[nodiscard]] bool is_copied() const { return source == Source::Copy || source == Source::Words; }
  [[nodiscard]] bool is_swizzled() const { return source <= Source::Copy || source == Source::Operand; }
};

/// Tiles that arrive together, and so share a slot of one channel.
struct Ring {
  std::vector<int> tiles;
  /// Whether it is filled in each trip of an innermost loop.
  bool is_streamed = false;
  /// Whether the config has the statements that use it.
  Expr guard = 1;
  /// An earlier ring whose slots it goes on using.
  std::optional<int> follows{};
};

struct DotOperand {
  bool is_in_registers = false;
  /// Of the variable or the shared tile.
  int id = 0;
  /// Which of its dimensions is summed over.
  int summed = 0;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    Let,       // Names a pure scalar, so that it is worked out once.
    Assign,    // To a variable.
    Share,     // To a shared tile.
    Fetch,     // The DMA role loads a shared tile with what `value` reads.
    Reduce,    // To a variable.
    Dot,       // Adds to a variable, by wgmma.
    WarpDot,   // The same by each warp for its own rows, which is not asynchronous.
    Unpack,    // To a packed variable, from the codes in tile `a` and the scales in `b`.
    Store,     // Through an argument.
    Print,     // With its name as the format.
    Order,     // The accesses to global memory before it end ahead of those after it.
    Get,       // The next slot of one of the program's channels.
    Consumed,  // The oldest.
    Wait,      // Until at most `target` asynchronous dots are unfinished.
    For,       // `value` trips. Its target numbers its counter.
    If,
  };

  /// How the threads' parts of a reduction are combined.
  enum class Meeting : std::uint8_t {
    Tree,  // By shuffles, and then through shared memory.
    Vote,  // They are flags, of which a barrier tells whether any is set.
    None,  // Each thread keeps its own, for the vote that follows.
  };

  Kind kind;
  int line = 0;
  int target = 0;
  /// What the coordinates run over.
  Shape shape{};
  Formula value = nullptr;
  Layout across = 1;
  /// Of a `Let`, a staged store, or a fetch that has a tensor map.
  std::string name{};

  /// Of a `Store`.
  Formula offset = nullptr;
  Formula mask = nullptr;
  /// Of a `Store` or a `Fetch`.
  Window window{};
  /// Of one that has a tensor map: whether the launch can make that.
  Formula is_mappable = nullptr;
  bool may_multicast = true;
  /// Of a `Store`: whether it goes through shared memory.
  bool is_staged = false;

  /// Of a `Reduce`, of an atomic `Store`, or of a `Share` that then scans its tile.
  const ScalarOp* op = nullptr;
  int dimension = 0;
  bool is_reversed = false;
  Meeting meeting = Meeting::Tree;

  /// Of a dot.
  DotOperand a{}, b{};
  bool clears = false;
  bool is_exact = false;
  bool is_async = false;
  Packing packing{};

  Block body{};
  Block otherwise{};
  /// Of a `For`: the variables whose values pass from one trip to the next.
  std::set<int> carried{};
  /// Of a `For`: whether it instead goes on as long as `value` is 1.
  bool is_conditional = false;
  /// As an operation's.
  bool is_of_dma = false;

  [[nodiscard]] std::vector<Formula> formulas() const;
  [[nodiscard]] bool is_dot() const { return kind == Kind::Dot || kind == Kind::WarpDot; }
  [[nodiscard]] bool writes_variable() const {
    return kind == Kind::Assign || kind == Kind::Reduce || kind == Kind::Unpack || is_dot();
  }
};

/// What statements use, with all that they hold.
struct Touches {
  std::set<int> reads;
  std::set<int> writes;
  /// The shared tiles that they read.
  std::set<int> tiles;
  bool has_dot = false;

  Touches() = default;
  explicit Touches(const Statement& statement) { add(statement); }
  void add(const Statement& statement);
  /// Whether the two may not overlap in time.
  [[nodiscard]] bool conflicts_with(const Touches& other) const;
};

/// What a kernel gives up where no config would otherwise fit an SM.
struct Economies {
  /// Whether a computed first operand goes through shared memory, so that warpgroups can stand side by side.
  bool shares_first_operands = false;
  /// Of the matrices that no dot takes as they are.
  int most_lane_fetches = std::numeric_limits<int>::max();
  bool stages_stores = true;
};

struct Kernel {
  Kernel(Program own, const Economies& its_economies);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  Program program;
  Economies economies;
  /// The program's, and any knob that the passes have added.
  Pipeline symbols;
  Formulas f;
  Affine affine;
  /// Whether tiles have the layout of wgmma's sums. Small dots are left to single warps, which need no DMA
  /// role.
  bool has_large_dots = false;
  std::vector<Variable> variables;
  std::vector<SharedTile> tiles;
  std::vector<Ring> rings;
  int loops = 0;
  Block body;
  /// Why no tile is sliced, however wide its dots are.
  std::string unsliced_because;

  /// Each has a number after its name, which no other name in generated code has.
  int add(Variable variable);
  int add(SharedTile tile);
  std::string numbered(const std::string& name);
  /// A variable or a shared tile at these indices.
  Formula element(int variable, std::vector<Formula> indices);
  Formula shared(int tile, std::vector<Formula> indices);
  /// Whether it has only vectors and scalars, of which no element goes into another.
  [[nodiscard]] bool is_elementwise() const;
  /// Whether it is or holds what an author has placed by hand: a fetch, a signal, a wait or an asynchronous
  /// dot.
  [[nodiscard]] bool is_steering(const Statement& statement) const;
  /// Whether it writes a shared tile that a dot multiplies.
  [[nodiscard]] bool writes_operand(const Statement& statement) const;
  /// Those that one of the program's channels has become.
  [[nodiscard]] std::vector<int> rings_of_channel(int channel) const;
  /// Whether a formula over the listed knobs holds for all of their combinations.
  [[nodiscard]] bool always(const Expr& holds) const;

 private:
  int names_ = 0;
};

/// Calls `action` on every statement, at any depth.
template <class SomeBlock, class Action>
void for_each_statement(SomeBlock& block, const Action& action) {
  for (auto& statement : block) {
    action(statement);
    for_each_statement(statement.body, action);
    for_each_statement(statement.otherwise, action);
  }
}

bool holds_any(const Block& block, Statement::Kind kind);

/// The kernel as text, for people who work on the passes.
std::string dump(const Kernel& kernel);

}  // namespace wsmodel::compiler
