#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/lower/statement_writer.h"

namespace wsmodel::compiler {
namespace {

using builtin::symbol;
using Sequence = std::vector<const Statement*>;

/// The program with its tiles. It waits for a slot or a dot just before the first use, and releases a slot
/// just after the last.
class MathWriter : StatementWriter {
 public:
  explicit MathWriter(Terms& terms) : StatementWriter(terms) {}

  Role role() {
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

 private:
  /// A run of statements, and the rings that it alone gets and releases.
  struct Run {
    Steps steps{};
    std::set<int> got{};
    /// Those that it has finished with, but for dots that may still read them.
    std::set<int> due{};
    std::set<int> read_by_lanes{};
  };

  static Sequence all_of(const Block& block) {
    Sequence all;
    for (const Statement& statement : block) all.push_back(&statement);
    return all;
  }

  /// What follows the program's first dots. Nothing hides its loads, as the tensor cores then stand still.
  [[nodiscard]] std::span<const Statement> epilogue() const {
    const auto first =
        std::ranges::find_if(k_.body, [](const Statement& each) { return Touches(each).has_dot; });
    return {first == k_.body.end() ? first : first + 1, k_.body.end()};
  }

  [[nodiscard]] std::set<int> rings_of(const Touches& touches) const {
    std::set<int> rings;
    for (const int tile : touches.tiles) rings.insert(k_.tiles[tile].ring);
    return rings;
  }

  [[nodiscard]] std::set<int> rings_filled_in(const Block& block) const {
    std::set<int> rings;
    for (const Statement& each : block) {
      if (each.kind == Statement::Kind::Fetch || each.kind == Statement::Kind::Share)
        rings.insert(k_.tiles[each.target].ring);
    }
    return rings;
  }

  Steps pass_over_slots() {
    Steps steps;
    for (const int ring : rings_filled_in(k_.body)) steps.push_back(Skip{t_.channels[ring], 1});
    for (const Statement& each : k_.body) {
      for (const int ring : rings_filled_in(each.body)) {
        steps.push_back(
            printed_as(Skip{t_.channels[ring], model_.trips_of(each)},
                       fmt::format("{}.skip({});", t_.name_of_ring(ring), coder_.scalar(each.value))));
      }
    }
    return steps;
  }

  // ---- Waits and releases ----

  [[nodiscard]] Step wait_for_dots(std::size_t ended) const {
    std::set<int> sums;
    for (std::size_t i = 0; i < ended; ++i) sums.insert(in_flight_[i]->target);
    for (std::size_t i = ended; i < in_flight_.size(); ++i) sums.erase(in_flight_[i]->target);
    std::vector<std::string> calls;
    calls.reserve(sums.size());
    for (const int variable : sums) calls.push_back("settle(" + k_.variables[variable].name + ")");
    return on_tiles(Wait{Unit::Tensor, static_cast<Int>(in_flight_.size() - ended),
                         fmt::format("{}", fmt::join(calls, ", "))},
                    tile_refs(sums));
  }

  void end_dots(Run& run, std::size_t ended) {
    if (ended == 0) return;
    run.steps = run.steps + placed({wait_for_dots(ended)}, *in_flight_[ended - 1]);
    in_flight_.erase(in_flight_.begin(), in_flight_.begin() + static_cast<Int>(ended));
    release(run);
  }

  [[nodiscard]] Steps release_of(int ring, bool was_read_by_lanes) const {
    // One thread signals, and TMA may then overwrite what the others have read.
    const bool is_by_tma = t_.first_tile(ring).is_by_tma();
    if (t_.first_tile(ring).source == SharedTile::Source::Exchange)
      return {sync_team(), unprinted(Consumed{t_.channels[ring]})};
    return {If{Int{was_read_by_lanes},
               {If{Int{is_by_tma}, {Fence{}}}, t_.first_tile(ring).is_fetched() ? sync() : sync_team()}},
            Consumed{t_.channels[ring]}};
  }

  void release(Run& run) const {
    std::erase_if(run.due, [&](int ring) {
      if (std::ranges::any_of(in_flight_,
                              [&](const Statement* dot) { return rings_of(Touches(*dot)).contains(ring); }))
        return false;
      run.steps = run.steps + release_of(ring, run.read_by_lanes.contains(ring));
      return true;
    });
  }

  /// How many of the dots in flight must end before it starts.
  [[nodiscard]] std::size_t dots_awaited_by(const Statement& statement) const {
    const Touches touches(statement);
    if (statement.kind == Statement::Kind::For || (statement.kind == Statement::Kind::If && touches.has_dot))
      return in_flight_.size();
    for (std::size_t count = in_flight_.size(); count > 0; --count) {
      const Statement& dot = *in_flight_[count - 1];
      const bool only_adds =
          statement.kind == Statement::Kind::Dot && !statement.clears && statement.target == dot.target;
      if (!only_adds && touches.conflicts_with(Touches(dot))) return count;
    }
    return 0;
  }

  void note_lane_reads(Run& run, const Statement& statement) const {
    if (statement.kind == Statement::Kind::Dot) return;
    // A body that may not run shows nothing of the other warps' progress.
    run.read_by_lanes.merge(rings_of(Touches(statement)));
  }

  [[nodiscard]] bool writes_operand(const Statement* statement) const {
    return statement->kind == Statement::Kind::Share && k_.tiles[statement->target].is_multiplied;
  }

  /// `own` are the rings that it gets and releases. Dots may still be in flight at its end.
  Run run_of(const Sequence& statements, const std::set<int>& own) {
    Run run;
    for (auto next = statements.begin(); next != statements.end(); ++next) {
      const Statement& statement = **next;
      if (statement.kind == Statement::Kind::Fetch) continue;
      end_dots(run, dots_awaited_by(statement));
      Steps steps;
      for (const int ring : rings_of(Touches(statement))) {
        if (!own.contains(ring) || !run.got.insert(ring).second || got_early_.contains(ring) ||
            !t_.first_tile(ring).is_fetched())
          continue;
        steps = steps + Steps{Get{t_.channels[ring]},
                              If{Int{t_.first_tile(ring).source == SharedTile::Source::Copy}, {Fence{}}}};
      }
      steps = steps + steps_with_bodies(statement);
      if (statement.kind == Statement::Kind::Dot) in_flight_.push_back(&statement);
      run.steps = run.steps + placed(steps, statement);

      note_lane_reads(run, statement);
      // Its fence and its barrier serve the slots that lanes have read too.
      if (writes_operand(&statement)) run.read_by_lanes.clear();
      Touches later;
      std::for_each(next + 1, statements.end(), [&](const Statement* each) { later.add(*each); });
      for (const int ring : rings_of(Touches(statement))) {
        if (own.contains(ring) && !rings_of(later).contains(ring)) run.due.insert(ring);
      }
      const bool may_wait = next + 1 != statements.end() && writes_operand(next[1]) &&
                            std::ranges::includes(run.got, rings_of(Touches(*next[1])));
      if (!may_wait) release(run);
    }
    return run;
  }

  Steps finished(const Sequence& statements, const std::set<int>& own) {
    // Dots of the block around stay in flight through a body that has none.
    const Sequence outer = std::exchange(in_flight_, {});
    Steps steps = in_scope([&] {
      Run run = run_of(statements, own);
      end_dots(run, in_flight_.size());
      return run.steps;
    });
    in_flight_ = outer;
    return steps;
  }

  Steps walk(const Block& block) { return finished(all_of(block), rings_filled_in(block)); }

  /// It follows the last statement that reads a matrix. A turn gets all its slots, and so those of the
  /// vectors that come later too.
  Steps pass_baton(const Statement& statement) {
    const auto reads_matrix = [&](const Statement& each) {
      return std::ranges::any_of(
          Touches(each).tiles, [&](int tile) { return k_.tiles[tile].source != SharedTile::Source::Words; });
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

  Steps steps_with_bodies(const Statement& s) {
    if (s.kind == Statement::Kind::For) {
      const std::optional<int> outer = std::exchange(innermost_, s.target);
      Steps steps = settle_sums(s) + Steps{count_trips(s)} + loop_steps(s);
      innermost_ = outer;
      return steps;
    }
    if (s.kind == Statement::Kind::If) return branch(s, walk(s.body), walk(s.otherwise)) + pass_baton(s);
    return steps_of(s) + pass_baton(s);
  }

  // ---- Loops ----

  /// Where a loop is unrolled, the start of one dot's sums could sink behind another dot, and wait for that.
  [[nodiscard]] Steps settle_sums(const Statement& loop) const {
    Steps steps;
    for (const Statement& dot : loop.body) {
      if (loop.value->kind == Node::Kind::Constant && dot.kind == Statement::Kind::Dot &&
          loop.carried.contains(dot.target))
        steps.push_back(code("settle(" + k_.variables[dot.target].name + ");"));
    }
    return steps;
  }

  Steps loop_steps(const Statement& s) {
    if (const std::optional<Overlap> overlap = find_overlap(k_, s))
      return overlapped_loop(s, *overlap) + pass_baton(s);
    if (!lets_dots_lag(k_, s)) return Steps{loop(s, walk(s.body))} + pass_baton(s);

    // A trip's dots run on while the next is issued, so its slots are released a trip late.
    Run run;
    in_scope([&] { return (run = run_of(all_of(s.body), rings_filled_in(s.body))).steps; });
    Steps late;
    for (const int ring : run.due) late = late + release_of(ring, run.read_by_lanes.contains(ring));
    const Steps trip =
        run.steps + Steps{Wait{Unit::Tensor, std::ssize(in_flight_)}, If{0 < model_.counter(s.target), late}};
    const Step last = wait_for_dots(in_flight_.size());
    in_flight_.clear();
    return Steps{loop(s, trip)} + pass_baton(s) + Steps{last, if_any_trip(s, late, false)};
  }

  /// The first trip's head and the last one's tail make up the trip that the loop passes over. The closed
  /// form counts that trip in their place.
  Steps overlapped_loop(const Statement& s, const Overlap& overlap) {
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

  std::set<int> got_early_;
};

}  // namespace

Role math_role(Terms& terms) { return MathWriter(terms).role(); }

}  // namespace wsmodel::compiler
