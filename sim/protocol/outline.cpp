#include "sim/protocol/outline.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "sim/protocol/ranges.h"

namespace wsmodel::sim {
namespace {

template <class Kind, class... Kinds>
constexpr bool is_one_of = (std::is_same_v<Kind, Kinds> || ...);

bool matters(const Instruction& instruction) {
  return instruction.visit([]<class Kind>(const Kind& kind) {
    if constexpr (std::is_same_v<Kind, Work>) {
      return kind.unit == Unit::Tensor || !kind.reads.empty() || kind.writes || kind.stages;
    } else {
      return !is_one_of<Kind, NextItem, NextStep, Jump, JumpUnless, Access, Partials, TakeStamp>;
    }
  });
}

void jump_over_idle_blocks(Program& program) {
  for (int i = 0; i < std::ssize(program); ++i) {
    int end = 0;
    if (const auto* loop = std::get_if<NextStep>(&program[i])) end = loop->exit;
    if (const auto* branch = std::get_if<JumpUnless>(&program[i])) end = branch->target;
    if (end > 0 && std::none_of(program.begin() + i, program.begin() + end, matters)) program[i] = Jump{end};
  }
}

/// For each instruction, whether any path comes to it with an MMA in flight.
std::vector<bool> meets_mmas(const Program& program) {
  std::vector<bool> meets(program.size() + 1);
  std::vector<int> open;
  for (int i = 0; i < std::ssize(program); ++i) {
    const auto* work = std::get_if<Work>(&program[i]);
    if (work != nullptr && work->unit == Unit::Tensor) open.push_back(i);
  }
  while (!open.empty()) {
    const int at = open.back();
    open.pop_back();
    if (meets[at]) continue;
    meets[at] = true;
    if (at == std::ssize(program)) continue;
    program[at].visit([&]<class Kind>(const Kind& kind) {
      if constexpr (is_one_of<Kind, NextItem, NextStep>) open.push_back(kind.exit);
      if constexpr (is_one_of<Kind, Jump, JumpUnless>) open.push_back(kind.target);
      bool goes_on = !std::is_same_v<Kind, Jump>;
      if constexpr (std::is_same_v<Kind, Wait>) goes_on = kind.unit != Unit::Tensor || !kind.in_flight.is(0);
      if (goes_on) open.push_back(at + 1);
    });
  }
  return meets;
}

Program pruned(Program program, bool keeps_tallies) {
  const auto is_stored = [&](StagingId staging) {
    return std::any_of(program.begin(), program.end(), [&](const Instruction& instruction) {
      const auto* store = std::get_if<Store>(&instruction);
      return store != nullptr && !store->channel && store->staging == staging;
    });
  };
  for (Instruction& instruction : program) {
    auto* work = std::get_if<Work>(&instruction);
    if (work != nullptr && work->stages && !is_stored(*work->stages)) work->stages.reset();
  }
  // Only an MMA can make a hazard of a tile's use.
  std::set<TileId> busy;
  for (const Instruction& instruction : program) {
    if (const auto* access = std::get_if<TileAccess>(&instruction); access != nullptr && access->by_mma)
      busy.insert({access->ref.tile, TileAccess::implicit_accumulator});
  }
  const std::vector<bool> meets = meets_mmas(program);
  for (int i = 0; i < std::ssize(program); ++i) {
    const auto* access = std::get_if<TileAccess>(&program[i]);
    if (access == nullptr) continue;
    const bool may_not_exist = access->ref.index && !access->ref.index->is(0);
    if (!busy.contains(access->ref.tile) || !(meets[i] || may_not_exist)) program[i] = Jump{i + 1};
  }
  for (int i = 0; i < std::ssize(program) && !keeps_tallies; ++i) {
    if (std::holds_alternative<AtomicArrive>(program[i])) program[i] = Jump{i + 1};
  }
  jump_over_idle_blocks(program);
  return program;
}

/// Fills in what a pruned program does with its channels, and what it depends on.
class Surveyor {
 public:
  Surveyor(const Outline& outline, RoleOutline& role) : outline_(outline), role_(role) {}

  void survey() {
    role_.channels.resize(outline_.rings.size());
    while (next_ < std::ssize(role_.program))
      role_.program[next_++].visit([&](const auto& kind) { this->note(kind); });
    // Without an acquire, a role fills the slot that it got or passed over last.
    for (const ChannelId id : used_) role_.channels[id].counts[1] |= !role_.channels[id].counts[0];
  }

 private:
  static constexpr int full = static_cast<int>(Side::Full);
  static constexpr int empty = static_cast<int>(Side::Empty);

  void probe(const Expr& hoisted) {
    const Expr expr = unhoist_(hoisted);
    add_distinct(next_ <= items_end_ ? role_.item_probes : role_.cta_probes, expr);
    for (const NextStep* loop : loops_) {
      if (next_ <= loop->exit && expr.symbols()[loop->counter])
        add_distinct(role_.loops[loop->exit].probes, expr);
    }
  }
  ChannelRole& use(ChannelId id) {
    used_.push_back(id);
    return role_.channels[id];
  }

  void note(const NextItem& loop) {
    role_.has_items = true;
    items_end_ = loop.exit;
    invariants_ = loop.invariants;
  }
  void note(const NextStep& loop) {
    role_.has_steps |= loop.is_main;
    std::erase_if(loops_, [&](const NextStep* outer) { return outer->exit < next_; });
    if (!loop.is_main) probe(loop.trips);
    for (const NextStep* outer : loops_) role_.loops[outer->exit].inner.push_back(loop);
    role_.loops.try_emplace(loop.exit);
    loops_.push_back(&loop);
  }
  void note(const Jump& jump) { next_ = std::max(next_, jump.target); }
  void note(const JumpUnless& branch) { probe(!!branch.condition); }
  void note(const Acquire& step) {
    ChannelRole& channel = use(step.channel);
    channel.waits[empty] = channel.counts[0] = true;
  }
  void note(const Get& step) {
    ChannelRole& channel = use(step.channel);
    channel.waits[full] = true;
    channel.counts[1] |= !step.acquired;
  }
  void note(const Consumed& step) {
    ChannelRole& channel = role_.channels[step.channel];
    channel.signals[empty] = channel.counts[2] = true;
  }
  void note(const Put& put) {
    use(put.channel).signals[full] = true;
    probe(put.bytes);
  }
  void note(const PutLanes& put) { use(put.channel).signals[full] = true; }
  void note(const Skip& skip) { probe(skip.count); }
  void note(const Load& load) {
    use(load.channel).signals[full] = true;
    if (load.fills_rows) return;
    const TensorShape& tensor = outline_.tensors[load.box.tensor];
    const Expr rows = max(0, min(tensor.rows - load.box.row, load.box.rows));
    probe(tensor.transposed ? 0 < rows : rows);
  }
  void note(const Copy& copy) { use(copy.channel); }
  void note(const Scatter& scatter) {
    use(scatter.channel).signals[full] = true;
    probe(scatter.units);
    probe(scatter.unit_bytes);
  }
  void note(const Store& store) {
    if (store.channel) use(*store.channel).reads = true;
  }
  void note(const Work& work) {
    for (const ChannelId id : work.reads) use(id).reads = true;
    if (work.writes) use(*work.writes);
  }
  void note(const TileAccess& access) {
    if (access.ref.index) probe(*access.ref.index);
  }
  void note(const Wait& wait) { probe(wait.in_flight); }
  template <class Other>
  void note(const Other& /*step*/) {}

  const Outline& outline_;
  RoleOutline& role_;
  int next_ = 0;
  int items_end_ = 0;
  std::vector<const NextStep*> loops_;
  std::vector<ChannelId> used_;
  std::vector<std::pair<int, Expr>> invariants_;
  Substitution unhoist_{[this](int slot) -> std::optional<Expr> {
    for (const auto& [own, expr] : invariants_) {
      if (own == slot) return expr;
    }
    return std::nullopt;
  }};
};

}  // namespace

Outline::Outline(const Pipeline& of, const Values& config)
    : pipeline(of),
      values(config),
      cluster(cluster_shape(of.schedule, config)),
      tensors(shapes_of(of, config)),
      rings(rings_of(of, config)),
      is_reused(rings.size()) {
  for (std::size_t id = 0; id < rings.size(); ++id) {
    if (const std::optional<ChannelId> host = of.channels[id].over) is_reused[id] = is_reused[*host] = true;
  }
  for (const Staging& staging : of.stagings) {
    if (staging.over) is_reused[*staging.over] = true;
  }
  for (const RingShape& ring : rings) {
    lap = std::max<Int>(lap, ring.depth + 4);
    reaches.push_back(ring.depth > 0 && ring.peers > 1 ? ring.peers * ring.peer_stride : 1);
  }
  for (const RoleProgram& own : flatten_roles(of, config, true)) {
    const auto outlined = [&](bool keeps_tallies) {
      RoleOutline role = {own.role, own.instance, pruned(own.program, keeps_tallies)};
      Surveyor(*this, role).survey();
      return role;
    };
    // A tally matters only if something else depends on it.
    RoleOutline& role = roles.emplace_back(outlined(false));
    if (std::ranges::any_of(role.item_probes,
                            [](const Expr& e) { return e.symbols()[builtin::ArrivedLast]; }))
      role = outlined(true);
    for (const Instruction& instruction : role.program) {
      if (const auto* load = std::get_if<Load>(&instruction); load != nullptr && !load->multicast.is(1))
        reaches[load->channel] = std::lcm(reaches[load->channel], cluster.m * cluster.n);
    }
  }
}

bool Outline::is_awaited(ChannelId channel, Side side) const {
  return std::any_of(roles.begin(), roles.end(), [&](const RoleOutline& role) {
    return role.channels[channel].waits[static_cast<int>(side)];
  });
}

}  // namespace wsmodel::sim
