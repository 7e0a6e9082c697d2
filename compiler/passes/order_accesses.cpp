#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

enum class Touch : std::uint8_t { Reads, Adds, Stores };
/// Each with its storage.
using Accesses = std::set<std::pair<int, Touch>>;

class Orderer {
 public:
  explicit Orderer(const Program& program) : program_(program) {}

  /// `pending` holds the accesses since the last barrier.
  void order(Block& block, Accesses& pending) const {
    Block ordered;
    for (Statement& statement : block) {
      const Accesses own = accesses_of(statement);
      if (may_meet(pending, own))
        ordered.push_back({Statement::Kind::Order, statement.line}), pending.clear();
      if (statement.kind == Statement::Kind::Order) pending.clear();
      pending.insert(own.begin(), own.end());

      // The second pass over a loop starts from what the first trip leaves. It may also make no trip.
      Accesses after = pending;
      for (int pass = 0; pass < (statement.kind == Statement::Kind::For ? 2 : 1); ++pass) {
        order(statement.body, after);
        after.insert(pending.begin(), pending.end());
      }
      order(statement.otherwise, pending);
      pending.merge(after);
      ordered.push_back(std::move(statement));
    }
    block = std::move(ordered);
  }

 private:
  [[nodiscard]] Accesses accesses_of(const Statement& statement) const {
    Accesses all;
    for (const Formula node :
         nodes_of(statement.formulas(), [](Formula each) { return each->is_volatile; })) {
      if (node->kind == Node::Kind::Read && node->is_volatile)
        all.emplace(program_.arguments[node->id].storage, Touch::Reads);
    }
    if (statement.kind == Statement::Kind::Store)
      all.emplace(program_.arguments[statement.target].storage, statement.adds ? Touch::Adds : Touch::Stores);
    return all;
  }

  static bool may_meet(const Accesses& earlier, const Accesses& later) {
    return std::ranges::any_of(earlier, [&](const auto& a) {
      return std::ranges::any_of(later, [&](const auto& b) {
        return a.first == b.first && (a.second != b.second || a.second == Touch::Stores);
      });
    });
  }

  const Program& program_;
};

}  // namespace

void order_accesses(Kernel& kernel) {
  Accesses pending;
  Orderer(kernel.program).order(kernel.body, pending);
}

}  // namespace wsmodel::compiler
