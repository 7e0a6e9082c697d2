#include "model/cost/step_sums.h"

#include <map>
#include <set>
#include <utility>

#include "model/cost/physics.h"
#include "model/cost/tile_questions.h"
#include "model/pipeline/resources.h"
#include "model/pipeline/sharing.h"
#include "model/schedule/group_loads.h"

namespace wsmodel {
namespace {

using Sums = DemandOf<Expr>;

/// Walks a role's steps, and adds each to the sums as many times as it runs.
class Summer {
 public:
  /// With `only`, a step is one trip of that loop, and nothing outside it or in its inner loops counts.
  Summer(const Pipeline& pipeline, TileQuestions& questions, Sums& sums, const ForSteps* only = nullptr)
      : pipeline_(pipeline), questions_(questions), sums_(sums), only_(only), steps_(questions.mean_steps()) {
    for (const Role& role : pipeline.roles) has_main_loop_ |= has_loops(role.body);
    sums.steps = questions.counts_trips() ? ceil_div(questions.longest_steps(), Survey::unit)
                 : has_main_loop_         ? pipeline.schedule.steps
                                          : 1;
  }

  Sums::LoopDemand add_loop(std::size_t role_index) && {
    add(pipeline_.roles[role_index]);
    return {role_index, *role_, steps_, entries_, got_bytes_};
  }

  void add(const Role& role) {
    role_ = &sums_.roles.emplace_back();
    role_->warps = role.warps;
    role_->instances = role.team.value_or(role.instances);
    sums_.takes_turns = sums_.takes_turns || role.takes_turns;
    raise(sums_.lead_steps, role.lead_steps);
    held_ = has_mmas_in_flight_ = has_new_slot_ = 0;
    takes_turns_ = !role.takes_turns.is(0);
    walk(role.body, {.guard = 1,
                     .by_one = 1,
                     .by_all = role_->instances,
                     .counters = {{builtin::Instance, role_->instances}}});
    raise(sums_.held, held_);
  }

  /// No tensor has more bytes than its own, however many steps move them.
  void total_tensors() {
    for (auto& [id, bytes] : read_) {
      // A config may lack the loads of a tensor's stream.
      const auto stream = streams_.find(id);
      if (stream != streams_.end()) bytes = select(0 < sums_.loads[stream->second].distinct_bytes, 0, bytes);
    }
    grow(sums_.other_input_bytes, total_of(read_));
    grow(sums_.added_input_bytes, total_of(added_));
    grow(sums_.output_bytes, total_of(written_));
  }

 private:
  struct Scope {
    Expr guard;   // Whether the config has these steps at all.
    Expr by_one;  // Runs by one instance of the role.
    Expr by_all;
    /// The role's instances, and the short loops around the steps.
    std::vector<Counter> counters;
    bool in_step = false;
    Expr one_in = 1;
    /// The surveyed conditions around the steps, and how often all of them hold, in the survey's unit.
    Expr condition = 1;
    std::optional<Expr> share{};
    /// The other loops around the steps, and the innermost of them.
    Nest nest{};
    const ForSteps* loop = nullptr;

    [[nodiscard]] Expr once(const Expr& amount) const { return select(guard, amount, 0); }
    [[nodiscard]] Expr times(const Expr& runs, const Expr& amount) const {
      const Expr all = runs * amount / one_in;
      return once(share ? part_of(all, *share) : all);
    }
    [[nodiscard]] Expr each(const Expr& amount) const { return times(by_one, amount); }
    [[nodiscard]] Expr all(const Expr& amount) const { return times(by_all, amount); }
  };

  void walk(const Steps& steps, const Scope& scope) {
    for (const Step& step : steps) {
      step.visit([&](const auto& kind) {
        if (requires { kind.body; } || only_ == nullptr || scope.loop == only_) this->add(kind, scope);
      });
    }
  }
  Sums::Effort& effort(const Scope& scope) { return scope.in_step ? role_->step : role_->item; }
  static void grow(Expr& sum, const Expr& more) { sum = sum + more; }
  static void lower(Expr& least, const Expr& other) {
    if (least.text() != other.text()) least = least.is(0) ? other : min(least, other);
  }
  static void raise(Expr& most, const Expr& other) {
    if (!other.is(0)) most = most.is(0) ? other : max(most, other);
  }

  /// Without a main loop, an item is one step.
  void add(const ForItems& loop, Scope scope) {
    in_items_ = true;
    scope.in_step = !has_main_loop_;
    walk(loop.body, scope);
    in_items_ = false;
  }
  void add(const ForSteps& loop, Scope scope) {
    scope.in_step = true;
    scope.nest.push_back(bounds_of(loop));
    scope.loop = &loop;
    if (&loop == only_) {
      const auto is_outer = [&](std::size_t depth) { return depth + 1 < scope.nest.size(); };
      steps_ = runs_in(scope, scope.nest);
      entries_ = runs_in(scope, with_first_trips(scope.nest, is_outer));
    }
    survey(scope);
    ++pass_;
    walk(loop.body, scope);
    ++pass_;
  }
  void add(const Repeat& loop, Scope scope) {
    scope.by_one = scope.by_one * loop.count;
    scope.by_all = scope.by_all * loop.count;
    scope.counters.push_back({static_cast<int>(loop.counter.value()), loop.count});
    walk(loop.body, scope);
  }
  void add(const If& branch, Scope scope) {
    if (branch.is_rare) return;
    const SymbolSet running = branch.condition.symbols() & pipeline_.runtime_symbols();
    // The instances that take turns count as one team, which runs every item.
    const bool picks_turn = takes_turns_ && running[builtin::ItemIndex];
    scope.one_in = scope.one_in * branch.one_in;
    if (running.none()) {
      scope.guard = scope.guard && branch.condition;
    } else if (branch.is_surveyed && branch.one_in.is(1) && !picks_turn && follows_from_place(running)) {
      scope.condition = scope.condition && branch.condition;
      if (holds_amounts(branch.body)) survey(scope);
    }
    walk(branch.body, scope);
  }
  /// In an item, and in the survey's unit.
  Expr runs_in(const Scope& scope, const Nest& nest) {
    return questions_.mean_of({!!scope.condition, nest}, scope.counters);
  }
  void survey(Scope& scope) {
    scope.share = questions_.counts_trips() && scope.in_step
                      ? ratio_of(runs_in(scope, scope.nest), steps_)
                      : questions_.share_of(scope.condition, scope.counters, scope.in_step);
  }
  /// A signal costs too little to be worth a question.
  static bool holds_amounts(const Steps& steps) {
    return any_step(steps, [](const Step& step) {
      return step.visit([](const auto& kind) {
        return requires { kind.box; };
      }) || std::holds_alternative<Work>(step);
    });
  }

  void signal(const Scope& scope) {
    if (scope.in_step) grow(role_->signals, scope.each(1));
  }
  void add(const Acquire& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Put& /*step*/, const Scope& scope) { signal(scope); }
  void add(const PutLanes& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Get& get, const Scope& scope) {
    signal(scope);
    if (only_ != nullptr && is_loaded_into(pipeline_, get.channel))
      grow(got_bytes_, scope.each(pipeline_.channels[get.channel].slot_bytes));
    has_new_slot_ = has_new_slot_ || scope.guard;
  }
  void add(const Consumed& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Skip& /*step*/, const Scope& /*scope*/) {}
  void add(const TakeStamp& /*step*/, const Scope& /*scope*/) {}
  void add(const AtomicArrive& /*step*/, const Scope& /*scope*/) {}
  void add(const Sync& /*step*/, const Scope& scope) { grow(effort(scope).syncs, scope.all(1)); }
  void add(const Fence& fence, const Scope& scope) {
    if (!fence.releases) grow(effort(scope).fences, scope.all(1));
    if (fence.releases && in_items_) grow(effort(scope).read_rounds, scope.all(1));
  }
  void add(const Wait& wait, const Scope& scope) {
    if (scope.in_step && wait.unit == Unit::Tensor) {
      // Only the groups that the step's last wait leaves in flight keep their slots into the next.
      if (scope.loop == nullptr || !has_loops(scope.loop->body))
        held_ = select(scope.guard, wait.in_flight, held_);
      const Expr drains = scope.guard && !wait.in_flight;
      count_for_instance(role_->step.mma_drains, scope, drains && has_mmas_in_flight_);
      has_mmas_in_flight_ = has_mmas_in_flight_ && !drains;
    }
    if (scope.in_step && wait.unit == Unit::Load) raise(sums_.awaits_loads, scope.guard);
  }

  /// The instances share out what a short loop repeats.
  static void count_for_instance(Sums::PerInstance& sum, const Scope& scope, const Expr& count) {
    if (scope.by_one.is(1)) return grow(sum.of_each, scope.each(count));
    grow(sum.of_all, scope.all(count));
  }

  /// Over the times that its step runs.
  Expr mean_of(const Expr& amount, const Scope& scope) {
    const SymbolSet running = amount.symbols() & pipeline_.runtime_symbols();
    if (running.none() || !follows_from_place(running)) return amount;
    const Expr all =
        questions_.mean_of({select(scope.condition, amount, 0), scope.nest, false}, scope.counters);
    const Expr runs = max(1, runs_in(scope, scope.nest));
    return (all + runs / 2) / runs;
  }

  void add(Work work, const Scope& scope) {
    if (work.is_surveyed) {
      const auto settle = [&](Expr& amount) { amount = mean_of(amount, scope); };
      Instructions<Expr>::each(work.instructions, settle);
      for (Expr* amount : {&work.flop, &work.mmas, &work.smem_bytes, &work.idle}) settle(*amount);
    }
    Sums::Effort& e = effort(scope);
    role_->works |= scope.in_step;
    grow(e.smem_bytes, scope.all(work.smem_bytes));
    if (work.writes && scope.in_step) {
      role_->relays = role_->relays || scope.guard;
      lower(sums_.relay_depth, pipeline_.channels[*work.writes].depth);
    }
    if (work.unit != Unit::Tensor) {
      const Instructions<Expr> more = work.instructions.map([&](const Expr& n) { return scope.all(n); },
                                                            [&](const Expr& n) { return scope.each(n); });
      e.instructions = e.instructions + more;
      grow(e.idle, scope.all(work.idle));
      const auto if_covered = [&](const Expr& n) { return select(has_mmas_in_flight_, n, 0); };
      if (scope.in_step) role_->covered = role_->covered + more.map(if_covered, if_covered);
      return;
    }
    grow(e.flop, scope.all(work.flop) / work.density);
    grow(e.mmas, scope.all(work.mmas));
    grow(e.interleaved_mmas, scope.all(work.mmas * work.interleaved));
    if (!work.joins) count_for_instance(e.mma_groups, scope, 1);
    grow(e.mma_slots, scope.once(has_new_slot_));
    has_new_slot_ = has_new_slot_ && !scope.guard;
    if (scope.in_step) has_mmas_in_flight_ = has_mmas_in_flight_ || scope.guard;
    raise(sums_.density, work.density);
  }

  [[nodiscard]] Expr bytes_of(const Box& box) const {
    return box.rows * box.columns * pipeline_.tensors[box.tensor].element_bytes;
  }
  void add_bytes(Sums::Stream& stream, TensorId id, const Expr& bytes, const Expr& receivers = 1) const {
    const Tensor& tensor = pipeline_.tensors[id];
    stream.element_bytes = tensor.element_bytes;
    stream.pitch_bytes = tensor.pitch_bytes();
    stream.transposed = tensor.transposed;
    stream.tensor_bytes = tensor.layers * tensor.rows * tensor.columns * tensor.element_bytes;
    grow(stream.bytes, bytes);
    grow(stream.landed_bytes, bytes * receivers);
  }

  [[nodiscard]] Expr in_item(const Scope& scope, const Expr& in_each_step) const {
    if (!scope.in_step) return in_each_step;
    return questions_.are_unequal() ? part_of(in_each_step, questions_.mean_steps())
                                    : in_each_step * sums_.steps;
  }

  [[nodiscard]] Expr whole_bytes(TensorId id) const {
    return min(most_bytes, questions_.used_bytes(pipeline_.tensors[id]) * pipeline_.schedule.batches);
  }

  [[nodiscard]] Expr total_of(const std::map<TensorId, Expr>& moved) const {
    std::map<std::string, Expr> by_name;
    for (const auto& [id, bytes] : moved) {
      const Tensor& tensor = pipeline_.tensors[id];
      Expr& own = by_name[tensor.name];
      own = own + min(bytes, whole_bytes(id));
      if (tensor.viewed_bytes) own = min(own, *tensor.viewed_bytes);
    }
    Expr all = 0;
    for (const auto& [name, bytes] : by_name) all = all + bytes;
    return all;
  }

  Expr distinct_part(const Box& box, const Expr& bytes) {
    const std::optional<Expr> share = questions_.distinct_share(box, pipeline_.runtime_symbols());
    return share ? part_of(bytes, *share) : bytes;
  }

  /// What a box covers in the whole kernel. A counter that does not move it adds nothing.
  [[nodiscard]] Expr covered_bytes(const Box& box, Expr bytes, const Scope& scope) {
    const Schedule& schedule = pipeline_.schedule;
    const SymbolSet place = box.place();
    const bool in_group = place[builtin::ItemFirstRow];
    const auto along = [&](bool moves, const Expr& count) { bytes = moves ? bytes * count : bytes; };
    for (const Counter& counter : scope.counters) along(place[counter.slot], counter.count);
    along(place[builtin::ItemM] || in_group, schedule.rows() * schedule.cluster_m);
    along(place[builtin::ItemN], schedule.columns() * schedule.cluster_n);
    along(place[builtin::ItemBatch], schedule.batches * max(1, sums_.groups));
    bytes = min(bytes, most_bytes);
    if (questions_.counts_trips() && scope.in_step) {
      const Expr trips = questions_.distinct_trips(box, {!!scope.condition, scope.nest}, scope.counters);
      // The product may be far larger than any tensor.
      bytes = select(bytes < most_bytes / (trips / Survey::unit + 1), part_of(trips, bytes), most_bytes);
      return scope.once(distinct_part(box, bytes) / scope.one_in);
    }
    if (place[builtin::StepIndex] && has_main_loop_)
      bytes = min(most_bytes, bytes * questions_.whole_reach_steps());
    bytes = distinct_part(box, bytes);
    if (scope.share) bytes = part_of(bytes, *scope.share);
    if (scope.share && scope.in_step) bytes = part_of(bytes, questions_.busy_share());
    return scope.once(bytes / scope.one_in);
  }
  void count(std::map<TensorId, Expr>& moved, const Box& box, const Scope& scope) {
    grow(moved[box.tensor], covered_bytes(box, bytes_of(box), scope));
  }

  /// Whether each tile has the box to itself, and does not share it as a row of tiles shares a vector.
  [[nodiscard]] Expr is_tiles_own(const Box& box) const {
    const Schedule& schedule = pipeline_.schedule;
    return (Int{box.place()[builtin::ItemM]} || schedule.extent_m <= schedule.tile_m) &&
           (Int{box.place()[builtin::ItemN]} || schedule.extent_n <= schedule.tile_n) &&
           (Int{box.place()[builtin::ItemBatch]} || equal(schedule.batches, 1));
  }

  /// Several outputs count as one, in the layout of the first.
  void add_output(const Box& box, const Expr& bytes, bool adds, const Scope& scope) {
    const TensorId id = box.tensor;
    count(written_, box, scope);
    if (adds) count(added_, box, scope), grow(sums_.added_bytes, in_item(scope, bytes));
    Sums::Stream own;
    add_bytes(own, id, in_item(scope, bytes));
    if (scope.in_step && has_main_loop_) grow(sums_.looped_store_bytes, own.bytes);
    const bool is_new = outputs_.insert(id).second;
    if (is_new && outputs_.size() == 1) {
      sums_.store = own;
      if (scope.share && !scope.in_step) sums_.unstored_share = scope.once(Survey::unit - *scope.share);
      return;
    }
    grow(sums_.store.bytes, own.bytes);
    if (is_new) grow(sums_.store.tensor_bytes, own.tensor_bytes);
  }

  Sums::Stream stream_of(const Box& box, const Scope& scope) {
    const Sharing sharing = sharing_of(pipeline_, box.tensor);
    Sums::Stream stream = {
        .follows = sharing.axis, .is_private = sharing.is_private, .is_even = sharing.is_even};
    if (sharing.is_even) return stream;
    const Tensor& tensor = pipeline_.tensors[box.tensor];
    stream.inside_share = Survey::unit * tensor.rows / round_up(tensor.rows, box.rows) * tensor.columns /
                          round_up(tensor.columns, box.columns);
    if (!questions_.counts_trips()) return stream;
    const auto moves = [&](std::size_t depth) { return box.place().test(scope.nest[depth].slot()); };
    stream.passes = ratio_of(runs_in(scope, scope.nest), runs_in(scope, with_first_trips(scope.nest, moves)));
    return stream;
  }

  Sums::Stream& stream_into(ChannelId channel, const Box& box, const Expr& bytes, const Scope& scope) {
    const auto [entry, is_new] = streams_.try_emplace(box.tensor, sums_.loads.size());
    if (is_new) sums_.loads.push_back(stream_of(box, scope));
    role_->feeds = true;
    // A slot that is filled once for all of an inner loop lasts that many steps.
    constexpr Int ample_depth = 64;
    const Expr& depth = pipeline_.channels[channel].depth;
    lower(sums_.depth, scope.share && scope.loop != nullptr && has_loops(scope.loop->body)
                           ? max(depth, min(ample_depth, depth * Survey::unit / max(1, *scope.share)))
                           : depth);
    Sums::Stream& stream = sums_.loads[entry->second];
    stream.distinct_bytes = min(pipeline_.tensors[box.tensor].viewed_bytes.value_or(most_bytes),
                                stream.distinct_bytes + covered_bytes(box, bytes, scope));
    return stream;
  }

  void add_addend(const Box& box, const Expr& bytes, const Scope& scope) {
    grow(sums_.addend_bytes, bytes);
    count(read_, box, scope);
  }

  void add(const Load& load, const Scope& scope) {
    const bool by_each = load.issuer.op() == Op::Symbol && load.issuer.value() == builtin::Instance;
    const auto issued = [&](const Expr& amount) { return by_each ? scope.all(amount) : scope.each(amount); };
    if (!scope.in_step) return add_addend(load.box, issued(bytes_of(load.box)), scope);
    Sums::Stream& stream = stream_into(load.channel, load.box, bytes_of(load.box) * load.multicast, scope);
    // The rows past a group are real, and only those past the last are filled.
    stream.fills_rows = load.fills_rows && load.box.end_row.is(0);
    const Tensor& tensor = pipeline_.tensors[load.box.tensor];
    raise(stream.has_short_rows,
          scope.once(!tensor.transposed && load.box.columns * tensor.element_bytes < line_bytes &&
                     load.box.columns < tensor.columns));
    stream.row_bytes = select(tensor.transposed, tensor.rows, tensor.columns) * tensor.element_bytes;
    raise(stream.box_row_bytes,
          scope.once(select(tensor.transposed, load.box.rows, load.box.columns) * tensor.element_bytes));
    if (!load.promotion_bytes.is(line_bytes)) {
      const Expr boxes = load.promotion_bytes / (load.box.columns * tensor.element_bytes);
      raise(stream.steps_per_miss,
            scope.once(select(tensor.transposed || equal(load.promotion_bytes, line_bytes), 0, boxes)));
    }
    add_bytes(stream, load.box.tensor, issued(bytes_of(load.box)) / select(load.in_turns, load.multicast, 1),
              load.multicast);
    stream.tensor_bytes = questions_.used_bytes(pipeline_.tensors[load.box.tensor]);
    grow(stream.boxes, issued(1));
    grow(role_->step.boxes, issued(1));
  }

  void add(const Copy& copy, const Scope& scope) {
    const Expr lanes = builtin::symbol(builtin::WarpSize);
    const Expr bytes =
        copy.active_lanes ? bytes_of(copy.box) * *copy.active_lanes / lanes : bytes_of(copy.box);
    if (!scope.in_step) return add_addend(copy.box, scope.each(bytes), scope);
    Sums::Stream& stream = stream_into(copy.channel, copy.box, bytes, scope);
    add_bytes(stream, copy.box.tensor, scope.each(bytes));
    // A config chooses among the copies of one tensor.
    const auto choose = [&](Expr& chosen, const Expr& own) {
      chosen = stream.blocks.is(0) ? own : select(scope.guard, own, chosen);
    };
    choose(stream.lane_bytes, copy.lane_bytes);
    choose(stream.gathered, copy.gathered);
    raise(stream.diverges, scope.once(copy.active_lanes ? 1 : 0));
    grow(stream.blocks, scope.each(copy.blocks));
    raise(stream.run, scope.once(copy.run));
    sums_.copying_warps = select(scope.guard, role_->instances, sums_.copying_warps);
    sums_.other_warps =
        select(scope.guard, warp_count(pipeline_.roles) - role_->instances, sums_.other_warps);
  }

  void add(const Store& store, const Scope& scope) {
    add_output(store.box, scope.all(bytes_of(store.box)), store.adds, scope);
    grow(sums_.store.boxes, in_item(scope, scope.all(1)));
    grow(effort(scope).boxes, scope.all(1));
    if (store.channel) return;
    sums_.staging_depth = pipeline_.stagings[store.staging].depth;
    sums_.staging_slot_bytes = pipeline_.stagings[store.staging].slot_bytes;
  }

  void add(const Access& access, const Scope& scope) {
    Sums::Effort& e = effort(scope);
    const Expr elements = access.box.rows * access.box.columns / access.sharers;
    const Expr bytes = scope.all(bytes_of(access.box) / access.sharers);
    const Expr pieces = scope.all(elements / access.piece_elements);
    sums_.stores_swapped = access.swapped;
    if (access.direction == Direction::Write) {
      add_output(access.box, bytes, access.adds, scope);
      grow(e.write_bands, scope.all(1));
      grow(role_->item.written_pieces, in_item(scope, pieces));
      grow(role_->item.gapped_pieces, select(access.leaves_gaps, in_item(scope, pieces), 0));
      grow(e.lane_stores, scope.all(elements / access.lane_elements));
      grow(e.store_operations, scope.all(elements * access.operations));
      return;
    }
    const Expr across = select(access.swapped, access.box.rows, access.box.columns);
    const Expr rounds = scope.all(ceil_div(across, access.round_width * access.sharers));
    if (access.is_plain && !access.is_vector) {
      const Box& box = access.box;
      const std::string place = box.row.text() + box.column.text() + box.batch.text() + box.layer.text();
      const auto [latest, is_first] = plain_passes_.try_emplace({box.tensor, place}, pass_);
      const Expr missing = is_first ? is_tiles_own(box) : 0;
      if (std::exchange(latest->second, pass_) != pass_)
        grow(sums_.reread_bytes, distinct_part(box, in_item(scope, bytes)) * is_tiles_own(box));
      grow(e.plain_rounds, rounds * missing);
      grow(e.read_rounds, rounds * !missing);
      const Tensor& tensor = pipeline_.tensors[box.tensor];
      const Expr run_bytes = select(tensor.transposed, box.rows, box.columns) * tensor.element_bytes;
      // Runs that are shorter than a sector take a whole one each, unless they adjoin.
      grow(e.plain_bytes, bytes * max(1, min(sector_bytes, tensor.pitch_bytes()) / run_bytes));
      grow(sums_.plain_bytes, distinct_part(access.box, in_item(scope, bytes)) * missing);
      const Expr inside_bytes = box.rows * min(box.columns, tensor.columns) * tensor.element_bytes;
      grow(read_[box.tensor], covered_bytes(box, inside_bytes, scope) * missing);
      return;
    }
    grow(access.is_vector ? e.vector_rounds : e.read_rounds, rounds);
    grow(e.read_pieces, pieces);
    if (!access.is_vector) add_addend(access.box, in_item(scope, bytes), scope);
  }

  void add(const Scatter& scatter, const Scope& scope) {
    grow(sums_.scattered_bytes, scope.all(scatter.units) * scatter.unit_bytes);
  }
  void add(const Partials& partials, const Scope& scope) {
    if (partials.direction == Direction::Write) grow(sums_.partial_bytes, scope.all(partials.bytes));
    if (partials.direction != Direction::Read) return;
    grow(sums_.partial_rounds, scope.each(partials.rounds));
    sums_.parts_at_once = max(sums_.parts_at_once, partials.at_once);
  }

  /// Far beyond any memory, and low enough for sums of many to stay inside 64 bits.
  static constexpr Int most_bytes = Int{1} << 52;

  const Pipeline& pipeline_;
  TileQuestions& questions_;
  Sums& sums_;
  const ForSteps* only_;
  /// Where trips are counted: those of an item that make its steps. The next two are of `only_`.
  Expr steps_;
  Expr entries_;
  Expr got_bytes_;
  Sums::RoleDemand* role_ = nullptr;
  std::map<TensorId, std::size_t> streams_;
  std::set<TensorId> outputs_;
  /// By tensor: the bytes that its boxes cover, beside those of `streams_`.
  std::map<TensorId, Expr> read_, written_, added_;
  /// The latest pass that reads a box plainly. A main loop is a pass, and so is what lies between two.
  std::map<std::pair<TensorId, std::string>, int> plain_passes_;
  int pass_ = 0;
  bool takes_turns_ = false;
  bool has_main_loop_ = false;
  bool in_items_ = false;
  /// Of the role's step so far: the MMA groups in flight, whether there are any, and whether it has got a
  /// slot that no MMA has read.
  Expr held_;
  Expr has_mmas_in_flight_;
  Expr has_new_slot_;
};

}  // namespace

Sums sum_up(const Pipeline& pipeline, Survey& survey) {
  Sums sums;
  const Schedule& schedule = pipeline.schedule;
  sums.extent_m = schedule.extent_m;
  sums.extent_n = schedule.extent_n;
  sums.tile_m = schedule.tile_m;
  sums.tile_n = schedule.tile_n;
  sums.cluster_m = schedule.cluster_m;
  sums.cluster_n = schedule.cluster_n;
  sums.cluster_k = schedule.cluster_k();
  sums.rows = schedule.rows();
  sums.columns = schedule.columns();
  sums.batches = schedule.batches;
  sums.group = schedule.group;
  sums.transposed = schedule.transposed;
  sums.reduction = schedule.reduction;
  sums.split = schedule.split;
  sums.hand_off_steps = schedule.hand_off_steps;
  sums.usable_sms = schedule.usable_sms();
  sums.resident_clusters = schedule.resident_clusters();
  sums.persistent = schedule.persistent;
  sums.as_clusters = schedule.as_clusters;
  sums.order = schedule.order;
  sums.groups = select(schedule.groups, groups_with_rows(schedule.groups), 0);
  TileQuestions questions(pipeline, survey);
  sums.finds_lengths = schedule.tile_steps.has_value();
  if (questions.are_unequal()) {
    sums.mean_steps = questions.mean_steps();
    sums.reach_steps = questions.reach_steps();
    sums.spread_steps = questions.spread_steps();
    sums.longest_steps = questions.longest_steps();
  }

  Summer summer(pipeline, questions, sums);
  for (const Role& role : pipeline.roles) summer.add(role);
  summer.total_tensors();
  for (std::size_t role = 0; questions.counts_trips() && role < pipeline.roles.size(); ++role) {
    for_each_step(pipeline.roles[role].body, [&](const Step& step) {
      Sums unused;
      if (const auto* loop = std::get_if<ForSteps>(&step))
        sums.loops.push_back(Summer(pipeline, questions, unused, loop).add_loop(role));
    });
  }
  sums.surveyed = survey.inputs();
  // An amount that changes while a kernel runs counts as it is in the first step of a whole item.
  Substitution whole_item(
      [&](int slot) { return slot == builtin::ItemSteps ? std::optional(schedule.steps) : std::nullopt; });
  Sums::each_geometry(sums, [&](Expr& field) {
    if (field.symbols()[builtin::ItemSteps]) field = whole_item(field);
  });
  return sums;
}

}  // namespace wsmodel
