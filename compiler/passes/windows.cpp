#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

class WindowFinder {
 public:
  explicit WindowFinder(Kernel& kernel) : k_(kernel), f_(kernel.f), needs_(find_needs(kernel)) {
    for_each_statement(k_.body, [&](const Statement& statement) {
      for (const Formula node : nodes_of(statement.formulas())) {
        if (node->kind >= Node::Kind::Read) read_storages_.insert(k_.program.arguments[node->id].storage);
      }
    });
  }

  void find(Statement& statement) {
    if (statement.kind == Statement::Kind::Fetch) find_fetch(statement);
    if (statement.kind == Statement::Kind::Store) find_store(statement);
  }

  /// TMA takes a tile only if it can make every fetch of it.
  void give_to_tma(Statement& fetch) {
    if (fetch.kind != Statement::Kind::Fetch || copied_.contains(fetch.target)) return;
    SharedTile& tile = k_.tiles[fetch.target];
    const bool is_first = std::exchange(tile.source, SharedTile::Source::Box) != SharedTile::Source::Box;
    fetch.name = is_first ? tile.name : k_.numbered(tile.name);
    add_map(fetch);
  }

 private:
  /// Kernels keep an index inside the matrix with `% M` or a `where`, and then never store what came of the
  /// elements that this moved. Those may as well be masked, which leaves a rectangle.
  void unwrap(Formula& offset, Formula& mask, const std::array<FormulaSet, 2>& needs) {
    for (const int dimension : {0, 1}) {
      for (Formula condition : needs.at(dimension)) {
        condition = f_.replaced(condition, f_.coordinate(0), f_.coordinate(dimension));
        const Formula unwrapped = f_.rewritten(offset, [&](Formula node) -> Formula {
          if (node->kind == Node::Kind::Select && node->operands[0] == condition) return node->operands[1];
          return node->is("rem") && f_.map("lt", node->operands) == condition ? node->operands[0] : nullptr;
        });
        if (std::exchange(offset, unwrapped) == unwrapped) continue;
        mask = f_.both(mask, condition);
        if (condition->is("lt"))
          mask = f_.both(
              mask, f_.map("le", {f_.constant(condition->operands[0]->type, 0), condition->operands[0]}));
      }
    }
  }

  bool suits_tma(const Window& window, int argument) {
    const Argument& pointer = k_.program.arguments[argument];
    const auto is_aligned = [&](Formula elements) {
      return k_.affine.multiple_of(elements) * bytes_of(pointer.type) >= 16;
    };
    if (window.holds->equals(0) || pointer.multiple < 16 || window.pitch->equals(0) ||
        !is_aligned(window.pitch))
      return false;
    // A start that depends on data is tested tile by tile.
    return is_aligned(window.origin) || window.origin->reads_memory || !window.origin->is_pure();
  }

  /// The launch makes the map only of a matrix that the driver would take.
  void add_map(Statement& access) {
    const auto is_in_range = [&](Formula count) {
      return count == nullptr
                 ? f_.truth(1)
                 : f_.both(f_.at_most(f_.wide(1), count), f_.at_most(count, f_.wide(Int{1} << 29)));
    };
    access.is_mappable = f_.both(is_in_range(access.window.pitch), is_in_range(access.window.all_columns));
    access.window.holds = f_.both(access.window.holds, access.is_mappable);
  }

  void find_fetch(Statement& fetch) {
    const SharedTile& tile = k_.tiles[fetch.target];
    const Formula read = fetch.value;
    Formula offset = read->operands[0];
    Formula mask = read->operands[1];
    const bool is_in_rows = tile.source == SharedTile::Source::Rows;
    if (tile.is_swizzled()) unwrap(offset, mask, needs_[fetch.target]);
    // TMA fills with zeros.
    fetch.window = k_.affine.window_of(offset, mask, tile.shape, is_in_rows || read->operands[2]->equals(0));
    if (!tile.is_swizzled() || fetch.window.inner != tile.inner || !suits_tma(fetch.window, read->id))
      copied_.insert(fetch.target);
  }

  void find_store(Statement& store) {
    store.window = k_.affine.window_of(store.offset, store.mask, store.shape, true);
    const Argument& pointer = k_.program.arguments[store.target];
    const auto is_known_to_all = [&](Formula formula) {
      const auto is_scalar = [&](int variable) { return k_.variables[variable].shape.empty(); };
      return formula->tiles.empty() && std::ranges::all_of(formula->variables, is_scalar);
    };
    const auto tma_can_add = [&] {
      return is_real(pointer.type) && bytes_of(pointer.type) < 8 && suits_tma(store.window, store.target);
    };
    store.is_staged =
        k_.has_large_dots && k_.economies.stages_stores && store.shape.size() == 2 &&
        store.window.inner == store.across &&
        (store.op == nullptr || (store.op->name == "add" && tma_can_add())) &&
        !read_storages_.contains(pointer.storage) && is_known_to_all(store.offset) &&
        is_known_to_all(store.mask) && pointer.multiple == 16 &&
        k_.always(divides(std::max(16, 32 / bytes_of(pointer.type)), store.shape[store.across]));
    if (store.is_staged) store.name = k_.numbered(pointer.name);
    if (!store.is_staged || !suits_tma(store.window, store.target)) return;
    add_map(store);
    // An edge within 16 B is left to the threads, so that nothing beyond it is written.
    Window& window = store.window;
    const Expr run = 16 / bytes_of(pointer.type);
    if (window.columns == nullptr) return;
    const Formula ends_on_a_run =
        f_.map("eq", {f_.map("rem", {window.all_columns, f_.wide(run)}), f_.wide(0)});
    window.holds =
        f_.both(window.holds,
                f_.either(ends_on_a_run, f_.at_most(f_.wide(store.shape[window.inner]), window.columns)));
  }

  Kernel& k_;
  Formulas& f_;
  std::vector<std::array<FormulaSet, 2>> needs_;
  std::set<int> read_storages_, copied_;
};

}  // namespace

void find_windows(Kernel& kernel) {
  WindowFinder finder(kernel);
  for_each_statement(kernel.body, [&](Statement& statement) { finder.find(statement); });
  for_each_statement(kernel.body, [&](Statement& statement) { finder.give_to_tma(statement); });
}

}  // namespace wsmodel::compiler
