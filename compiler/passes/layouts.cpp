#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Bits, of which some are known to be equal and some to differ. Bit 0 is the constant zero.
class Parities {
 public:
  int add() {
    links_.emplace_back(static_cast<int>(links_.size()), 0);
    return links_.back().first;
  }
  /// Returns false, and changes nothing, if that contradicts what is known.
  bool tie(int a, int b, int difference) {
    const auto [first, of_a] = find(a);
    const auto [second, of_b] = find(b);
    if (first != second)
      links_[std::max(first, second)] = {std::min(first, second), of_a ^ of_b ^ difference};
    return first != second || (of_a ^ of_b) == difference;
  }
  [[nodiscard]] int value(int bit) const { return find(bit).second; }

 private:
  [[nodiscard]] std::pair<int, int> find(int bit) const {
    int difference = 0;
    for (; links_[bit].first != bit; bit = links_[bit].first) difference ^= links_[bit].second;
    return {bit, difference};
  }

  std::vector<std::pair<int, int>> links_ = {{0, 0}};
};

/// Until the end, a statement's `across` is the number of its bit.
class LayoutAssigner {
 public:
  explicit LayoutAssigner(Kernel& kernel) : k_(kernel) {
    for (const Variable& variable : k_.variables) {
      const int bit = bits_.add();
      if (variable.is_operand) bits_.tie(bit, 0, 1);
    }
  }

  void run() {
    for_each_statement(k_.body, [&](const Statement& statement) {
      if (statement.is_dot()) bits_.tie(bit_of(statement.target), 0, 1);
    });
    // It costs less to move a vector into another layout than a matrix.
    for (const std::size_t rank : {2, 1}) tie_operands(k_.body, rank);
    // Matrices move more bytes than vectors, so their wishes come first.
    for (const std::size_t rank : {2, 1}) {
      follow_memory(k_.body, rank);
      for_each_statement(k_.body, [&](const Statement& statement) {
        if (statement.shape.size() == rank) bits_.tie(statement.across, 0, static_cast<int>(rank) - 1);
      });
    }
    for (int id = 0; id < std::ssize(k_.variables); ++id) k_.variables[id].across = bits_.value(bit_of(id));
    for_each_statement(k_.body, [&](Statement& statement) {
      statement.across = statement.shape.empty() ? 1 : bits_.value(statement.across);
      if (statement.kind == Statement::Kind::Share && k_.tiles[statement.target].inner < 0)
        k_.tiles[statement.target].inner = statement.shape.size() == 1 ? 0 : statement.across;
    });
  }

 private:
  static int bit_of(int variable) { return 1 + variable; }

  /// Writes a value to shared memory in the layout that `bit` stands for.
  int exchange(Block& ahead, int line, const std::string& name, const Shape& shape, Formula value, int bit) {
    const int tile = k_.add(SharedTile{name, value->type, shape, SharedTile::Source::Exchange});
    ahead.push_back({Statement::Kind::Share, line, tile, shape, value, bit});
    return tile;
  }

  void tie_operands(Block& block, std::size_t rank) {
    Block tied;
    for (Statement& statement : block) {
      using enum Statement::Kind;
      const bool writes_whole = statement.writes_variable() && statement.kind != Reduce;
      if (rank == 2) statement.across = writes_whole ? bit_of(statement.target) : bits_.add();
      if (rank == 2 && statement.kind == Reduce && statement.shape.size() == 2)
        bits_.tie(statement.across, bit_of(statement.target), 1 - statement.dimension);
      for (const Formula node : nodes_of(statement.formulas())) {
        if (node->kind != Node::Kind::Element || node->operands.size() != rank) continue;
        if (bits_.tie(statement.across, bit_of(node->id), node->operands[0]->id)) continue;
        const Variable& variable = k_.variables[node->id];
        const Formula whole = k_.element(node->id, k_.f.coordinates(variable.shape.size()));
        const Formula shared =
            k_.shared(exchange(tied, statement.line, variable.name, variable.shape, whole, bit_of(node->id)),
                      node->operands);
        for (Formula* formula : {&statement.value, &statement.offset, &statement.mask}) {
          if (*formula != nullptr) *formula = k_.f.replaced(*formula, node, shared);
        }
      }
      tie_operands(statement.body, rank), tie_operands(statement.otherwise, rank);
      tied.push_back(std::move(statement));
    }
    block = std::move(tied);
  }

  /// Neighbouring lanes should touch neighbouring addresses.
  void follow_memory(Block& block, std::size_t rank) {
    Block placed;
    for (Statement& statement : block) {
      follow_memory(statement.body, rank), follow_memory(statement.otherwise, rank);
      if (statement.shape.size() == rank && statement.kind != Statement::Kind::Fetch)
        follow_accesses(statement, placed);
      placed.push_back(std::move(statement));
    }
    block = std::move(placed);
  }

  void follow_accesses(Statement& statement, Block& ahead) {
    const Shape& shape = statement.shape;
    for (const Formula node : nodes_of(statement.formulas())) {
      if (node->coordinates + 1 != 1U << shape.size()) continue;
      const int inner = node->kind == Node::Kind::Read
                            ? k_.affine.contiguous_dimension(node->operands[0], shape)
                        : node->kind == Node::Kind::Shared && k_.tiles[node->id].is_fetched() &&
                                k_.tiles[node->id].source != SharedTile::Source::Words
                            ? node->operands[k_.tiles[node->id].inner]->id
                            : -1;
      if (inner >= 0) bits_.tie(statement.across, 0, inner);
    }
    if (statement.kind != Statement::Kind::Store) return;
    const int inner = k_.affine.contiguous_dimension(statement.offset, shape);
    if (inner < 0 || bits_.tie(statement.across, 0, inner)) return;
    // The accumulators' layout has eight neighbours down a column too.
    if (k_.has_large_dots || shape.size() == 1 || !statement.offset->is_pure() || !statement.mask->is_pure())
      return;
    const int tile = exchange(ahead, statement.line, "transposed", shape, statement.value, statement.across);
    statement.value = k_.shared(tile, k_.f.coordinates(2));
    bits_.tie(statement.across = bits_.add(), 0, inner);
  }

  Kernel& k_;
  Parities bits_;
};

}  // namespace

void assign_layouts(Kernel& kernel) { LayoutAssigner(kernel).run(); }

}  // namespace wsmodel::compiler
