#include <algorithm>
#include <numeric>

#include <boost/range/adaptor/reversed.hpp>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

class Coalescer {
 public:
  explicit Coalescer(Kernel& kernel)
      : k_(kernel), merged_(kernel.variables.size()), rivals_(kernel.variables.size()) {
    std::iota(merged_.begin(), merged_.end(), 0);
  }

  void run() {
    walk_back(k_.body, {});
    for_each_statement(k_.body, [&](const Statement& statement) {
      if (const std::optional<int> source = copied_by(statement))
        merge(root(*source), root(statement.target));
    });
    rename(k_.body);
  }

 private:
  using Live = std::set<int>;

  std::optional<int> copied_by(const Statement& statement) {
    if (statement.kind != Statement::Kind::Assign || statement.value->kind != Node::Kind::Element)
      return std::nullopt;
    const Variable& target = k_.variables[statement.target];
    const Variable& source = k_.variables[statement.value->id];
    const bool is_alike =
        !target.is_operand && !source.is_operand && target.is_replicated == source.is_replicated;
    if (!is_alike || statement.value->operands != k_.f.coordinates(target.shape.size())) return std::nullopt;
    return statement.value->id;
  }

  /// Returns what is live ahead of the block, and notes which variables are live at once.
  Live walk_back(Block& block, Live live) {
    for (Statement& statement : boost::adaptors::reverse(block)) {
      if (statement.kind == Statement::Kind::For) {
        if (statement.is_conditional)
          live.insert(statement.value->variables.begin(), statement.value->variables.end());
        live.merge(walk_back(statement.body, live));
        live.merge(walk_back(statement.body, live));
        statement.carried = live;
      } else if (statement.kind == Statement::Kind::If) {
        Live other = walk_back(statement.otherwise, live);
        live = walk_back(statement.body, live);
        live.merge(other);
      } else {
        const Touches touches(statement);
        // A reduction writes its result before it has read all of its input.
        if (statement.kind == Statement::Kind::Reduce)
          live.insert(touches.reads.begin(), touches.reads.end());
        for (const int written : touches.writes) {
          live.erase(written);
          for (const int other : live) {
            if (other != copied_by(statement)) rivals_[written].insert(other), rivals_[other].insert(written);
          }
        }
        live.insert(touches.reads.begin(), touches.reads.end());
      }
      if (statement.value != nullptr)
        live.insert(statement.value->variables.begin(), statement.value->variables.end());
    }
    return live;
  }

  int root(int variable) { return merged_[variable] == variable ? variable : root(merged_[variable]); }

  void merge(int a, int b) {
    const auto [first, second] = std::minmax(a, b);
    if (a == b || std::ranges::any_of(rivals_[a], [&](int rival) { return root(rival) == b; })) return;
    merged_[second] = first;
    rivals_[first].merge(rivals_[second]);
  }

  Formula renamed(Formula formula) {
    return k_.f.rewritten(formula, [&](Formula node) -> Formula {
      if (node->variables.empty()) return node;
      return node->kind == Node::Kind::Element ? k_.element(root(node->id), node->operands) : nullptr;
    });
  }

  void rename(Block& block) {
    for (Statement& statement : block) {
      for (Formula* formula : {&statement.value, &statement.offset, &statement.mask}) {
        if (*formula != nullptr) *formula = renamed(*formula);
      }
      if (statement.writes_variable()) statement.target = root(statement.target);

      for (const int variable : std::exchange(statement.carried, {}))
        statement.carried.insert(root(variable));
      rename(statement.body), rename(statement.otherwise);
    }
    std::erase_if(block,
                  [&](const Statement& statement) { return copied_by(statement) == statement.target; });
  }

  Kernel& k_;
  std::vector<int> merged_;
  std::vector<std::set<int>> rivals_;
};

}  // namespace

void coalesce_variables(Kernel& kernel) { Coalescer(kernel).run(); }

}  // namespace wsmodel::compiler
