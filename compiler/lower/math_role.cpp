#include "compiler/lower/math_role.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace wsmodel::compiler {

using builtin::symbol;

Role MathWriter::role() {
  const Expr copy = symbol(builtin::Instance);
  const Expr index = symbol(builtin::ItemIndex);
  const Expr is_own = equal(index % 2, copy);
  // Item i passes the tensor core on through the channel's use number i.
  const Steps turn = Steps{If{t_.pingpong, {If{0 < index, {Get{t_.baton}}}}}} + walk(k_.body);
  const Steps program = prefetches_for(epilogue()) + turn;
  const Steps item = t_.pingpong.is(0) ? program
                                       : Steps{If{t_.pingpong && !is_own, pass_over_slots()},
                                               If{!t_.pingpong || is_own, program}};
  Role role = {"math", t_.math_warpgroups, t_.member_threads / 32, t_.math_registers, {for_programs(item)}};
  // A CTA may not exit while a peer can still release its slot.
  role.body.push_back(If{1 < t_.cluster_n && t_.p.channels[t_.parts].depth, {Acquire{t_.parts}}});
  if (has_staged_stores()) role.body.push_back(Wait{Unit::Store, 0});
  if (k_.has_large_dots) role.locals.push_back({"const int member = team == 1 ? 0 : copy;"});
  for (const Variable& variable : k_.variables) role.locals.push_back(declaration_of(variable));
  role.takes_turns = t_.pingpong, role.team = t_.team;
  role.needs_all_lanes = role.ends_cta = true;
  return role;
}

MathWriter::Sequence MathWriter::all_of(const Block& block) {
  Sequence all;
  for (const Statement& statement : block) {
    if (!statement.is_of_dma) all.push_back(&statement);
  }
  return all;
}

std::span<const Statement> MathWriter::epilogue() const {
  const auto first =
      std::ranges::find_if(k_.body, [](const Statement& each) { return Touches(each).has_dot; });
  return {first == k_.body.end() ? first : first + 1, k_.body.end()};
}

std::set<int> MathWriter::rings_of(const Touches& touches) const {
  std::set<int> rings;
  for (const int tile : touches.tiles) rings.insert(k_.tiles[tile].ring);
  return rings;
}

std::set<int> MathWriter::rings_filled_in(const Block& block) const {
  std::set<int> rings;
  for (const Statement& each : block) {
    if ((each.kind == Statement::Kind::Fetch && !k_.program.roles) || each.kind == Statement::Kind::Share)
      rings.insert(k_.tiles[each.target].ring);
  }
  return rings;
}

std::multiset<int> MathWriter::slots_fetched_in(const Block& block) const {
  std::multiset<int> rings;
  for (const Statement& each : block) {
    if (each.kind == Statement::Kind::Fetch && t_.place_of(each.target) == 0)
      rings.insert(k_.tiles[each.target].ring);
  }
  return rings;
}

Steps MathWriter::pass_over_slots() {
  Steps steps;
  for (const int ring : slots_fetched_in(k_.body)) steps.push_back(Skip{t_.channels[ring], 1});
  for (const Statement& each : k_.body) {
    for (const int ring : slots_fetched_in(each.body)) {
      steps.push_back(
          printed_as(Skip{t_.channels[ring], model_.trips_of(each)},
                     fmt::format("{}.skip({});", t_.name_of_ring(ring), coder_.scalar(each.value))));
    }
  }
  return steps;
}

// ---- Waits and releases ----

Step MathWriter::wait_for_dots(std::size_t ended) const {
  std::set<int> sums;
  for (std::size_t i = 0; i < ended; ++i) sums.insert(in_flight_[i]->target);
  for (std::size_t i = ended; i < in_flight_.size(); ++i) sums.erase(in_flight_[i]->target);
  return wait_for(sums, static_cast<Int>(in_flight_.size() - ended));
}

Step MathWriter::wait_for(const std::set<int>& sums, Int unfinished) const {
  std::vector<std::string> calls;
  calls.reserve(sums.size());
  for (const int variable : sums) calls.push_back("settle(" + k_.variables[variable].name + ")");
  return on_tiles(Wait{Unit::Tensor, unfinished, fmt::format("{}", fmt::join(calls, ", "))}, tile_refs(sums));
}

void MathWriter::end_dots(Run& run, std::size_t ended) {
  if (ended == 0) return;
  run.steps = run.steps + placed({wait_for_dots(ended)}, *in_flight_[ended - 1]);
  in_flight_.erase(in_flight_.begin(), in_flight_.begin() + static_cast<Int>(ended));
  release(run);
}

Steps MathWriter::get_of(int ring) const {
  return {Get{t_.channels[ring]}, If{Int{t_.first_tile(ring).source == SharedTile::Source::Copy}, {Fence{}}}};
}

Steps MathWriter::steering(const Statement& s) {
  const SlotUses& uses = t_.slot_uses;
  if (s.kind == Statement::Kind::Wait) {
    growing_.clear();
    return {wait_for(uses.finished.contains(&s) ? uses.finished.at(&s) : std::set<int>(), s.target)};
  }
  Steps steps;
  for (const int ring : k_.rings_of_channel(s.target))
    steps = steps + (s.kind == Statement::Kind::Get ? get_of(ring)
                                                    : release_of(ring, uses.unmet.contains({&s, ring})));
  return steps;
}

bool MathWriter::is_left_to_author(const Statement& dot) const {
  return dot.is_async &&
         std::ranges::all_of(Touches(dot).tiles, [&](int tile) { return k_.tiles[tile].is_fetched(); });
}

Steps MathWriter::release_of(int ring, bool was_read_by_lanes) const {
  if (t_.p.channels[t_.channels[ring]].releasing_threads) return {Consumed{t_.channels[ring]}};
  // One thread signals, and TMA may then overwrite what the others have read.
  const bool is_by_tma = t_.first_tile(ring).is_by_tma();
  if (t_.first_tile(ring).source == SharedTile::Source::Exchange)
    return {sync_team(), unprinted(Consumed{t_.channels[ring]})};
  return {If{Int{was_read_by_lanes},
             {If{Int{is_by_tma}, {Fence{}}}, t_.first_tile(ring).is_fetched() ? sync() : sync_team()}},
          Consumed{t_.channels[ring]}};
}

void MathWriter::release(Run& run) const {
  std::erase_if(run.due, [&](int ring) {
    if (std::ranges::any_of(in_flight_,
                            [&](const Statement* dot) { return rings_of(Touches(*dot)).contains(ring); }))
      return false;
    run.steps = run.steps + release_of(ring, run.read_by_lanes.contains(ring));
    return true;
  });
}

std::size_t MathWriter::dots_awaited_by(const Statement& statement) const {
  const Touches touches(statement);
  if (statement.kind == Statement::Kind::For ||
      (statement.kind == Statement::Kind::If && (touches.has_dot || k_.is_steering(statement))))
    return in_flight_.size();
  const auto is_released = [&](int tile) {
    return statement.kind == Statement::Kind::Consumed && k_.tiles[tile].channel == statement.target;
  };
  for (std::size_t count = in_flight_.size(); count > 0; --count) {
    const Statement& dot = *in_flight_[count - 1];
    const bool only_adds =
        statement.kind == Statement::Kind::Dot && !statement.clears && statement.target == dot.target;
    if (!only_adds && touches.conflicts_with(Touches(dot))) return count;
    if (std::ranges::any_of(Touches(dot).tiles, is_released)) return count;
  }
  return 0;
}

void MathWriter::note_lane_reads(Run& run, const Statement& statement) const {
  if (statement.kind == Statement::Kind::Dot) return;
  // A body that may not run shows nothing of the other warps' progress.
  run.read_by_lanes.merge(rings_of(Touches(statement)));
}

Steps MathWriter::settling(std::span<const Statement* const> from_first_dot) const {
  Steps steps;
  std::set<int> written = {from_first_dot.front()->target};
  for (const Statement* dot : from_first_dot.subspan(1)) {
    if (dot->kind == Statement::Kind::Let || dot->kind == Statement::Kind::Fetch) continue;
    if (dot->kind != Statement::Kind::Dot || k_.program.roles) break;
    if (written.insert(dot->target).second && !dot->clears) steps.push_back(settled(dot->target));
    if (dot->a.is_in_registers) steps.push_back(settled(dot->a.id));
  }
  return steps;
}

Steps MathWriter::ahead_of(const Statement& statement) {
  if (!late_ || (&statement != late_->share && &statement != late_->store)) return {};
  const Formula trip = k_.f.leaf(Node::Kind::Counter, Type::I32, late_->loop);
  const Step step = &statement == late_->share
                        ? Step(Wait{Unit::Store, 0})
                        : If{0 < model_.counter(late_->loop), sent_late(statement, late_->loop, trip)};
  return placed({If{can_be_sent_late(*late_->store), {step}}}, *late_->store);
}

MathWriter::Run MathWriter::run_of(const Sequence& statements, const std::set<int>& own) {
  Run run;
  for (auto next = statements.begin(); next != statements.end(); ++next) {
    const Statement& statement = **next;
    if (statement.kind == Statement::Kind::Fetch) continue;
    run.steps = run.steps + ahead_of(statement);
    end_dots(run, dots_awaited_by(statement));
    if (!early_) early_ = early_share_of({next, statements.end()});
    Steps steps;
    for (const int ring : rings_of(Touches(statement))) {
      if (!own.contains(ring) || !run.got.insert(ring).second || got_early_.contains(ring) ||
          !t_.first_tile(ring).is_fetched())
        continue;
      steps = steps + get_of(ring);
    }
    if (statement.kind == Statement::Kind::Dot && in_flight_.empty())
      steps = steps + settling({next, statements.end()});
    steps = steps + steps_with_bodies(statement);
    if (is_left_to_author(statement)) {
      growing_.insert(statement.target);
    } else if (statement.kind == Statement::Kind::Dot) {
      in_flight_.push_back(&statement);
    }
    run.steps = run.steps + placed(steps, statement);

    note_lane_reads(run, statement);
    // Its fence and its barrier serve the slots that lanes have read too.
    if (k_.writes_operand(statement)) run.read_by_lanes.clear();
    Touches later;
    std::for_each(next + 1, statements.end(), [&](const Statement* each) { later.add(*each); });
    for (const int ring : rings_of(Touches(statement))) {
      if (own.contains(ring) && !rings_of(later).contains(ring)) run.due.insert(ring);
    }
    const bool may_wait = next + 1 != statements.end() && k_.writes_operand(*next[1]) &&
                          std::ranges::includes(run.got, rings_of(Touches(*next[1])));
    if (!may_wait) release(run);
  }
  return run;
}

Steps MathWriter::finished(const Sequence& statements, const std::set<int>& own) {
  // Dots of the block around stay in flight through a body that has none.
  const Sequence outer = std::exchange(in_flight_, {});
  growing_.clear();
  Steps steps = in_scope([&] {
    Run run = run_of(statements, own);
    end_dots(run, in_flight_.size());
    return run.steps;
  });
  in_flight_ = outer;
  return steps;
}

Steps MathWriter::walk(const Block& block) { return finished(all_of(block), rings_filled_in(block)); }

Steps MathWriter::pass_baton(const Statement& statement) {
  const auto reads_matrix = [&](const Statement& each) {
    if (k_.program.roles)
      return each.kind == Statement::Kind::Get || holds_any(each.body, Statement::Kind::Get) ||
             holds_any(each.otherwise, Statement::Kind::Get);
    return std::ranges::any_of(Touches(each).tiles,
                               [&](int tile) { return k_.tiles[tile].source != SharedTile::Source::Words; });
  };
  const auto last = std::find_if(k_.body.rbegin(), k_.body.rend(), reads_matrix);
  if (t_.pingpong.is(0) || last == k_.body.rend() || &*last != &statement) return {};
  Touches earlier;
  std::for_each(k_.body.begin(), last.base(), [&](const Statement& each) { earlier.add(each); });
  Steps steps;
  for (const int ring : rings_filled_in(k_.body)) {
    if (!rings_of(earlier).contains(ring)) got_early_.insert(ring), steps.push_back(Get{t_.channels[ring]});
  }
  // If a loop makes no trip, nothing else shows that all the warps have seen their turn.
  return steps + Steps{If{t_.pingpong, {Sync{}, Skip{t_.baton, 1}, Put{t_.baton}}}};
}

Steps MathWriter::steps_with_bodies(const Statement& s) {
  if (s.kind == Statement::Kind::For) {
    const std::optional<int> outer = std::exchange(innermost_, s.target);
    Steps steps = ahead_of_loop(s) + loop_steps(s);
    innermost_ = outer;
    return steps;
  }
  if (s.kind == Statement::Kind::If) {
    Steps yes = walk(s.body);
    if (early_ && early_->correction == &s) yes = yes + write_operand(*early_->share) + Steps{sync_team()};
    return branch(s, yes, walk(s.otherwise)) + pass_baton(s);
  }
  if (late_ && &s == late_->store)
    return {If{can_be_sent_late(s), staged_only(s)}, If{!can_be_sent_late(s), steps_of(s)}};
  return (k_.is_steering(s) && !s.is_async ? steering(s) : steps_of(s)) + pass_baton(s);
}

// ---- Loops ----

Step MathWriter::if_later_trip(const Statement& s, Steps body) {
  return If{0 < model_.counter(s.target), std::move(body)};
}

Steps MathWriter::ahead_of_loop(const Statement& s) {
  // Where a loop is unrolled, the start of one dot's sums could sink behind another dot, and wait for that.
  Steps steps;
  for (const Statement& dot : s.body) {
    if (s.value->kind == Node::Kind::Constant && dot.kind == Statement::Kind::Dot &&
        s.carried.contains(dot.target))
      steps.push_back(settled(dot.target));
  }
  return steps + Steps{count_trips(s)};
}

Steps MathWriter::plain_loop(const Statement& s) {
  const std::optional<LateStore> own = late_store_of(s);
  const std::optional<LateStore> outer = std::exchange(late_, own);
  const Step trips = loop(s, walk(s.body), 0);
  late_ = outer;
  if (!own) return {trips};
  const Steps last = Steps{Fence{}, Wait{Unit::Store, 0}, sync()} + sent_late(*own->store, s.target, s.value);
  return {trips, If{can_be_sent_late(*own->store), {if_any_trip(s, placed(last, *own->store), false)}}};
}

Steps MathWriter::loop_steps(const Statement& s) {
  if (const std::optional<Overlap> overlap = find_overlap(k_, s))
    return overlapped_loop(s, *overlap) + pass_baton(s);
  if (!lets_dots_lag(k_, s)) return plain_loop(s) + pass_baton(s);

  // A trip's dots run on while the next is issued, so its slots are released a trip late.
  Run run;
  in_scope([&] { return (run = run_of(all_of(s.body), rings_filled_in(s.body))).steps; });
  Steps late;
  for (const int ring : run.due) late = late + release_of(ring, run.read_by_lanes.contains(ring));
  const Steps trip = run.steps + Steps{Wait{Unit::Tensor, std::ssize(in_flight_)}, if_later_trip(s, late)};
  const Step last = wait_for_dots(in_flight_.size());
  in_flight_.clear();
  return Steps{loop(s, trip, 0)} + pass_baton(s) + Steps{last, if_any_trip(s, late, false)};
}

Steps MathWriter::overlapped_loop(const Statement& s, const Overlap& overlap) {
  const std::set<int> own = rings_filled_in(s.body);
  Sequence head;
  Sequence tail;
  for (const Statement& each : s.body) (overlap.tail.contains(&each) ? tail : head).push_back(&each);
  Sequence both = head;
  both.insert(both.begin() + static_cast<Int>(overlap.head_end), tail.begin(), tail.end());
  const Steps first = [&] {
    const Estimates::FirstTrip in_first_trip(model_, s.target);
    return finished(head, own);
  }();
  const Step later = printed_as(If{0 < model_.counter(s.target), finished(both, own)}, "");
  return {If{t_.overlap, {if_any_trip(s, first, true)}},
          loop(s, {If{!t_.overlap, walk(s.body)}, If{t_.overlap, {later}}}, t_.overlap),
          If{t_.overlap, {if_any_trip(s, finished(tail, own), true)}}};
}

Role math_role(Terms& terms) { return MathWriter(terms).role(); }

}  // namespace wsmodel::compiler
