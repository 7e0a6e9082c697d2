#include <algorithm>

#include "compiler/lower/terms.h"

namespace wsmodel::compiler {

std::optional<Overlap> find_overlap(const Kernel& kernel, const Statement& loop) {
  const Block& body = loop.body;
  const auto is_dot = [](const Statement& each) { return each.kind == Statement::Kind::Dot; };
  const auto first = std::ranges::find_if(body, is_dot);
  if (kernel.program.roles || loop.kind != Statement::Kind::For || holds_any(body, Statement::Kind::For) ||
      first == body.end())
    return std::nullopt;
  const Statement& last = *std::find_if(body.rbegin(), body.rend(), is_dot);
  if (!last.a.is_in_registers || last.clears || !loop.carried.contains(last.target)) return std::nullopt;

  Overlap overlap = {static_cast<std::size_t>(std::find_if_not(first, body.end(), is_dot) - body.begin()),
                     {}};
  // Delayed, the tail runs after the rest of its own trip and the head of the next.
  Touches tail;
  std::set<int> other_rings;
  for (const Statement& statement : body) {
    const Touches own(statement);
    const bool is_in_head = &statement - body.data() < static_cast<Int>(overlap.head_end);
    if (!own.reads.contains(last.target) && !own.writes.contains(last.target)) {
      for (const int tile : own.tiles) other_rings.insert(kernel.tiles[tile].ring);
      continue;
    }
    const bool scales_sums = statement.kind == Statement::Kind::Assign && statement.target == last.target &&
                             !statement.value->counters.contains(loop.target) &&
                             !statement.value->is_volatile;
    if (is_in_head || (&statement != &last && !scales_sums) || &statement > &last) return std::nullopt;
    overlap.tail.insert(&statement);
    // What it reads must not be written between its old place and its new one.
    Touches later;
    for (const Statement* after = &statement + 1; after != body.data() + body.size(); ++after)
      later.add(*after);
    later.writes.erase(last.target);
    if (std::ranges::any_of(own.reads, [&](int variable) { return later.writes.contains(variable); }))
      return std::nullopt;
    tail.add(statement);
  }
  Touches head;
  for (std::size_t i = 0; i < overlap.head_end; ++i) head.add(body[i]);
  const auto is_tails_own = [&](int tile) {
    return kernel.tiles[tile].is_fetched() && !other_rings.contains(kernel.tiles[tile].ring);
  };
  if (head.conflicts_with(tail) || !std::ranges::all_of(tail.tiles, is_tails_own)) return std::nullopt;
  return overlap;
}

bool lets_dots_lag(const Kernel& kernel, const Statement& loop) {
  Touches dots;
  Touches others;
  for (const Statement& each : loop.body) {
    if (each.kind == Statement::Kind::For) return false;
    (each.kind == Statement::Kind::Dot ? dots : others).add(each);
    if (each.kind != Statement::Kind::Dot) continue;
    const auto is_fetched = [&](const DotOperand& operand) {
      return !operand.is_in_registers && kernel.tiles[operand.id].is_fetched();
    };
    if (each.clears || !is_fetched(each.a) || !is_fetched(each.b)) return false;
  }
  return !kernel.program.roles && loop.kind == Statement::Kind::For && dots.has_dot && !others.has_dot &&
         !dots.conflicts_with(others);
}

std::optional<LateStore> find_late_store(const Kernel& kernel, const Statement& loop) {
  int stores = 0;
  for_each_statement(loop.body, [&](const Statement& each) { stores += each.is_staged ? 1 : 0; });
  const auto store = std::ranges::find_if(loop.body, &Statement::is_staged);
  if (stores != 1 || store == loop.body.end() || loop.is_conditional || !loop.value->is_pure() ||
      !store->offset->is_pure() || !store->mask->is_pure() || holds_any(loop.body, Statement::Kind::Order))
    return std::nullopt;
  const auto share = std::find_if(loop.body.begin(), store,
                                  [&](const Statement& each) { return kernel.writes_operand(each); });
  return share == store ? std::nullopt : std::optional(LateStore{loop.target, &*share, &*store});
}

bool is_correction(const Kernel& kernel, const Statement& branch) {
  bool follows_vote = false;
  for_each_statement(kernel.body, [&](const Statement& each) {
    follows_vote |= each.meeting == Statement::Meeting::Vote && branch.value->variables.contains(each.target);
  });
  return follows_vote && std::ranges::all_of(branch.body, [](const Statement& each) {
           using enum Statement::Kind;
           return each.kind == Let || each.kind == Assign || each.kind == Reduce;
         });
}

std::optional<EarlyShare> find_early_share(const Kernel& kernel,
                                           std::span<const Statement* const> from_vote) {
  if (from_vote.size() < 3 || from_vote[0]->meeting != Statement::Meeting::Vote) return std::nullopt;
  const Statement& branch = *from_vote[1];
  const Statement& share = *from_vote[2];
  if (branch.kind != Statement::Kind::If || !is_correction(kernel, branch) || !kernel.writes_operand(share))
    return std::nullopt;
  // An address may be valid only once it is corrected.
  if (std::ranges::any_of(nodes_of({share.value}),
                          [](Formula node) { return node->kind == Node::Kind::Read; }))
    return std::nullopt;
  Touches passed_over;
  passed_over.writes = {from_vote[0]->target};
  for (const Statement& each : branch.otherwise) passed_over.add(each);
  const Touches own(share);
  if (own.conflicts_with(passed_over) || !own.tiles.empty() || !Touches(branch).tiles.empty() ||
      !std::ranges::all_of(branch.otherwise,
                           [](const Statement& each) { return each.kind == Statement::Kind::Assign; }))
    return std::nullopt;
  return EarlyShare{from_vote[0], &branch, &share};
}

}  // namespace wsmodel::compiler
