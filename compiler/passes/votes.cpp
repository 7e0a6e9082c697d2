#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

bool takes_greatest(const Statement& statement) {
  return statement.kind == Statement::Kind::Reduce && statement.op->name == "max" &&
         statement.value->type == Type::I32;
}

bool is_flag(Formula value) {
  return value->type == Type::I1 || (value->kind == Node::Kind::Convert && is_flag(value->operands[0]));
}

int readers_of(const Kernel& kernel, int variable) {
  int readers = 0;
  for_each_statement(kernel.body, [&](const Statement& each) {
    readers +=
        std::ranges::any_of(each.formulas(), [&](Formula f) { return f->variables.contains(variable); });
  });
  return readers;
}

void join_vote(Statement& reduction, Statement::Meeting meeting) {
  reduction.op = find_scalar_op("or"), reduction.meeting = meeting;
}

void find_votes_in(const Kernel& kernel, Block& block) {
  for (auto last = block.begin(); last != block.end(); ++last) {
    find_votes_in(kernel, last->body), find_votes_in(kernel, last->otherwise);
    if (!takes_greatest(*last) || last->shape.size() != 1) continue;
    if (is_flag(last->value)) join_vote(*last, Statement::Meeting::Vote);
    if (last == block.begin() || last->value->kind != Node::Kind::Element) continue;
    Statement& first = last[-1];
    if (takes_greatest(first) && is_flag(first.value) && first.shape.size() == 2 &&
        first.target == last->value->id && readers_of(kernel, first.target) == 1)
      join_vote(first, Statement::Meeting::None), join_vote(*last, Statement::Meeting::Vote);
  }
}

}  // namespace

void find_votes(Kernel& kernel) {
  // A barrier reaches no other CTA.
  if (std::ranges::all_of(kernel.tiles, [](const SharedTile& tile) { return tile.sliced < 0; }))
    find_votes_in(kernel, kernel.body);
}

}  // namespace wsmodel::compiler
