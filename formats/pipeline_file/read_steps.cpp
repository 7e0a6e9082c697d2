// Lists of steps, with their loops and branches.

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "formats/pipeline_file/step_fields.h"
#include "model/pipeline/loops.h"

namespace wsmodel::pipeline_file {
namespace {

using builtin::symbol;

const std::vector<StepKind>& plain_kinds() {
  static const std::vector<StepKind> kinds = [] {
    std::vector<StepKind> all;
    for (const auto& group : {signal_steps(), transfer_steps(), work_steps()})
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }();
  return kinds;
}

/// For steps that a file's step stands for.
void set_lines(Steps& steps, int line) {
  for (Step& step : steps) {
    if (step.line != 0) continue;
    step.line = line;
    if (auto* branch = std::get_if<If>(&step)) set_lines(branch->body, line);
  }
}

bool only_writes(const Steps& steps) {
  const Access* access = steps.size() == 1 ? std::get_if<Access>(&steps.front()) : nullptr;
  return access != nullptr && access->direction == Direction::Write;
}

bool has_loads(const Steps& steps) {
  return any_step(steps, [](const Step& step) { return std::holds_alternative<Load>(step); });
}

bool acquires(const Step& step, ChannelId channel) {
  return std::holds_alternative<Acquire>(step) && std::get<Acquire>(step).channel == channel;
}

class StepReader {
 public:
  explicit StepReader(Draft& draft) : draft_(draft), pipeline_(draft.pipeline) {}

  Steps list(const YamlNode& node, Scope scope) {
    constexpr int deepest = 24;
    constexpr int most_steps = 4'000;
    if (!node.is_list()) node.fail("expected a list of steps, each after a '-'");
    if (++scope.depth > deepest) node.fail(fmt::format("loops and branches nest more than {} deep", deepest));
    Steps steps;
    std::vector<YamlNode> nodes;
    for (const YamlNode& item : node.one_or_many()) {
      if (++count_ > most_steps) item.fail(fmt::format("a role has at most {} steps", most_steps));
      Steps own = one(item, scope);
      set_lines(own, item.line());
      nodes.insert(nodes.end(), own.size(), item);
      steps.insert(steps.end(), own.begin(), own.end());
    }
    for (std::size_t i = 0; i < steps.size(); ++i) {
      auto* put = std::get_if<Put>(&steps[i]);
      if (put != nullptr && put->bytes.identity() == bytes_of_its_loads().identity())
        put->bytes = expected_bytes(steps, i, nodes[i], scope);
    }
    return steps;
  }

 private:
  struct Block {
    std::vector<std::string> keys;
    Steps (StepReader::*read)(const YamlNode&, const Scope&);
  };

  Steps one(const YamlNode& item, const Scope& scope) {
    static const std::vector<Block> blocks = {{{"for_items", "locals"}, &StepReader::for_items},
                                              {{"for_steps"}, &StepReader::for_steps},
                                              {{"for", "from", "below", "do"}, &StepReader::loop},
                                              {{"repeat", "as", "do"}, &StepReader::repeat},
                                              {{"if", "then", "else", "one_in", "rare"}, &StepReader::branch},
                                              {{"diverge", "then", "else"}, &StepReader::diverge}};
    std::vector<std::string> known;
    for (const Block& block : blocks) {
      known.push_back(block.keys.front());
      if (!item.is_mapping() || !item.find(known.back())) continue;
      item.allow_only(block.keys);
      return (this->*block.read)(item, scope);
    }
    if (item.is_list() || item.is_null()) item.fail("expected a step");
    const std::vector<YamlNode> entries = item.is_mapping() ? item.entries() : std::vector{item.as_key()};
    if (entries.empty()) item.fail("expected a step");
    const YamlNode& step = entries.front();
    for (const StepKind& kind : plain_kinds()) {
      known.push_back(kind.name);
      if (!is_same_word(kind.name, step.key())) continue;
      if (entries.size() > 1)
        entries[1].fail("a step has one key; indent its own keys, or start another with '-'");
      if (kind.keys.empty() && !step.is_null()) step.fail("takes no value");
      const StepFields fields(step, kind.keys, scope, draft_);
      Steps steps = kind.read(fields);
      if (steps.size() == 1) steps.front().tiles = read_tile_uses(fields, steps.front());
      return steps;
    }
    step.fail("unknown step" + suggestion(step.key(), known));
  }

  static void refuse_in_branch(const YamlNode& loop, const Scope& scope) {
    if (scope.lanes) loop.fail("cannot stand in a divergent branch");
  }

  Steps for_items(const YamlNode& item, const Scope& outer) {
    Scope scope = outer;
    const YamlNode body = item.at("for_items");
    refuse_in_branch(body, scope);
    if (scope.depth > 1 || std::exchange(has_items_, true))
      body.fail("a role has one such loop, inside no other and in no branch");
    for (int slot = builtin::ItemIndex; slot < builtin::SlotCount; ++slot)
      scope.running[slot] = slot != builtin::StepIndex;
    ForItems loop = {list(body, scope)};
    if (const std::optional<YamlNode> locals = item.find("locals")) {
      for (const YamlNode& local : locals->one_or_many()) loop.locals.push_back(local.text());
    }
    return {loop};
  }

  Steps for_steps(const YamlNode& item, const Scope& outer) {
    Scope scope = outer;
    const YamlNode body = item.at("for_steps");
    refuse_in_branch(body, scope);
    if (!scope.running[builtin::ItemIndex] || scope.running[builtin::StepIndex])
      body.fail("stands inside for_items, and not inside another loop over step");
    scope.running.set(builtin::StepIndex);
    scope.progress = symbol(builtin::StepIndex);
    scope.in_main_loop = true;
    return {ForSteps{list(body, scope)}};
  }

  /// Gives a loop's counter a value in `scope`. Loops that stand side by side may share one.
  Expr add_counter(const YamlNode& node, const std::string& name, Scope& scope) {
    draft_.check_printed_name(node, name);
    if (!pipeline_.lookup(name))
      node.locating_errors([&] { pipeline_.add(Symbol{name, SymbolKind::Runtime}); });
    const std::optional<int> slot = pipeline_.find(name);
    if (!slot || *slot < builtin::SlotCount || pipeline_.symbols[*slot].kind != SymbolKind::Runtime ||
        scope.running[*slot])
      node.fail("this name is taken");
    scope.running.set(*slot);
    return Expr::symbol(name, *slot);
  }

  Steps loop(const YamlNode& item, const Scope& outer) {
    Scope scope = outer;
    const YamlNode name = item.at("for");
    refuse_in_branch(name, scope);
    if (!scope.running[builtin::ItemIndex]) name.fail("stands only inside for_items");
    const auto bound = [&](const YamlNode& node) {
      Expr value = draft_.formula(node, outer.running);
      if (!follows_from_place(value.symbols()))
        node.fail("may depend on the item's place and on outer counters, and not on a split tile or a group");
      return value;
    };
    LoopBounds bounds = {symbol(builtin::StepIndex), item.find("from") ? bound(item.at("from")) : 0,
                         bound(item.at("below"))};
    // A family's device functions know the counter by this name.
    if (name.text() != bounds.counter.name() || scope.running[builtin::StepIndex])
      bounds.counter = add_counter(name, name.text(), scope);
    scope.running.set(bounds.slot());
    scope.progress = bounds.counter;
    draft_.require(name, equal(pipeline_.schedule.reduction, Int{NoReduction}),
                   "a reduction splits the steps of for_steps, and not the trips of for");
    return {ForSteps{list(item.at("do"), scope), bounds}};
  }

  Steps repeat(const YamlNode& item, const Scope& outer) {
    Scope scope = outer;
    constexpr Int most_repeats = 4096;
    const Expr count = draft_.bounded(item.at("repeat"), 0, most_repeats, scope.guard);
    const std::optional<YamlNode> as = item.find("as");
    const std::string name = as ? as->text() : fmt::format("repeat_{}", scope.depth);
    const Expr counter = add_counter(as.value_or(item), name, scope);
    scope.unrolled.set(counter.value());
    scope.guard = scope.guard && 0 < count;
    return {Repeat{counter, count, list(item.at("do"), scope)}};
  }

  /// How seldom `step % 4 == 0` and `copy == 1` hold.
  [[nodiscard]] Expr rarity_of(const Expr& condition, const Scope& scope) const {
    if (condition.op() != Op::Equal || draft_.family != nullptr || !is_static(condition.operands()[1]))
      return 1;
    const Expr& left = condition.operands()[0];
    const auto is = [](const Expr& e, builtin::Slot slot) {
      return e.op() == Op::Symbol && e.value() == slot;
    };
    const Role& role = pipeline_.roles[scope.role];
    if (is(left, builtin::Instance)) return role.team.value_or(role.instances);
    if (is(left, builtin::StepIndex) && scope.in_main_loop) return pipeline_.schedule.steps;
    const bool is_periodic =
        left.op() == Op::Remainder && !is_static(left.operands()[0]) && is_static(left.operands()[1]);
    return is_periodic ? max(1, left.operands()[1]) : Expr(1);
  }

  Steps branch(const YamlNode& item, const Scope& scope) {
    const Expr condition = draft_.formula(item.at("if"), scope.running);
    const auto within = [&](const Expr& holds) {
      Scope inner = scope;
      if (is_static(holds)) inner.guard = scope.guard && holds;
      inner.hangs_on_arrival |= holds.symbols()[builtin::ArrivedLast];
      return inner;
    };
    const std::optional<YamlNode> rare = item.find("rare");
    Steps steps = {
        If{condition, list(item.at("then"), within(condition)), rare && rare->boolean(),
           draft_.bounded_or(item, "one_in", rarity_of(condition, scope), 1, largest_count, scope.guard)}};
    // The survey knows better than a hint, and the floor must not rest on a wrong one.
    if (draft_.family == nullptr && !is_static(condition) && follows_from_place(condition.symbols()) &&
        !condition.symbols()[builtin::ItemIndex])
      std::get<If>(steps.front()).one_in = rarity_of(condition, scope);
    if (const std::optional<YamlNode> other = item.find("else"))
      steps.emplace_back(If{!condition, list(*other, within(!condition))});
    // A family's own branches count as taken, but for those that leave out MMAs or output by a tile's place,
    // or loads by its length.
    const bool by_place = condition.symbols()[builtin::ItemM] || condition.symbols()[builtin::ItemN] ||
                          condition.symbols()[builtin::ItemBatch];
    const bool by_length =
        (condition.symbols() & pipeline_.runtime_symbols()) == SymbolSet().set(builtin::ItemSteps);
    for (Step& side : steps) {
      If& taken = std::get<If>(side);
      taken.is_surveyed = draft_.family == nullptr ||
                          (by_place && (has_mmas(taken.body) || only_writes(taken.body))) ||
                          (by_length && has_loads(taken.body));
    }
    return steps;
  }

  /// Each warp runs one side and then the other, unless no lane takes it.
  Steps diverge(const YamlNode& item, const Scope& scope) {
    const YamlNode taken = item.at("diverge");
    const Expr all = scope.lanes.value_or(symbol(builtin::WarpSize));
    const Expr lanes = draft_.formula(taken);
    draft_.require(taken, implies(scope.guard, 0 <= lanes && lanes <= all),
                   "{} lanes take the branch, of {} that reach it", {lanes, all});
    draft_.limit_generator(taken, !scope.guard, "diverge is not generated");
    Steps steps;
    const auto add_side = [&](const YamlNode& body, const Expr& active) {
      Scope inner = scope;
      inner.lanes = active;
      inner.guard = scope.guard && 0 < active;
      steps.emplace_back(If{0 < active, list(body, inner)});
    };
    add_side(item.at("then"), lanes);
    if (const std::optional<YamlNode> other = item.find("else")) add_side(*other, all - lanes);
    return steps;
  }

  [[nodiscard]] bool is_static(const Expr& expr) const {
    return (expr.symbols() & pipeline_.runtime_symbols()).none();
  }

  /// What the loads of the copy that runs `step` bring to a channel.
  [[nodiscard]] Expr loaded_bytes(const Step& step, ChannelId channel, const YamlNode& put) const {
    const auto sum = [&](const Steps& body) {
      Expr bytes = 0;
      for (const Step& inner : body) bytes = bytes + loaded_bytes(inner, channel, put);
      return bytes;
    };
    const auto repeated = [&](const Steps& body, const Expr& counter, const Expr& trips) {
      const Expr each = sum(body);
      if (each.symbols()[counter.value()])
        put.fail("the put needs bytes, as its loads differ from one repeat to the next");
      return trips * each;
    };
    if (const auto* loop = std::get_if<Repeat>(&step))
      return repeated(loop->body, loop->counter, loop->count);
    if (const auto* loop = std::get_if<ForSteps>(&step);
        loop != nullptr && !any_step(loop->body, [&](const Step& inner) { return acquires(inner, channel); }))
      return repeated(loop->body, bounds_of(*loop).counter, bounds_of(*loop).trips());
    if (const auto* branch = std::get_if<If>(&step)) return select(branch->condition, sum(branch->body), 0);
    const auto* load = std::get_if<Load>(&step);
    if (load == nullptr || load->channel != channel) return 0;
    if (!load->fills_rows || !load->in_turns.is(0))
      put.fail("the put needs bytes, as its loads skip rows or take turns");
    const Expr bytes = load->box.rows * load->box.columns *
                       pipeline_.tensors[load->box.tensor].element_bytes * load->multicast;
    const bool by_each = load->issuer.op() == Op::Symbol && load->issuer.value() == builtin::Instance;
    return by_each ? bytes : select(equal(symbol(builtin::Instance), load->issuer), bytes, 0);
  }

  /// Of the loads in the put's own list, from the acquire before it to the next.
  Expr expected_bytes(const Steps& steps, std::size_t place, const YamlNode& put, const Scope& scope) {
    const ChannelId id = std::get<Put>(steps[place]).channel;
    const auto begins_slot = [&](const Step& step) { return acquires(step, id); };
    const auto own = steps.begin() + static_cast<std::ptrdiff_t>(place);
    Expr bytes = 0;
    std::for_each(std::find_if(std::make_reverse_iterator(own), steps.rend(), begins_slot).base(),
                  std::find_if(own, steps.end(), begins_slot),
                  [&](const Step& step) { bytes = bytes + loaded_bytes(step, id, put); });
    const Expr room = pipeline_.channels[id].slot_bytes;
    if (is_static(bytes) && !bytes.is(0))
      draft_.require(put, implies(scope.guard, bytes <= room), "the loads bring {} B to a slot of {} B",
                     {bytes, room});
    return bytes;
  }

  Draft& draft_;
  Pipeline& pipeline_;
  int count_ = 0;
  bool has_items_ = false;
};

}  // namespace

Steps read_steps(const YamlNode& steps, int role, Draft& draft) {
  Scope scope = {role};
  for (int slot = builtin::Instance; slot <= builtin::ItemCount; ++slot) scope.running.set(slot);
  Steps own = StepReader(draft).list(steps, scope);
  settle_accesses(own, draft.family == nullptr && !has_mmas(own), draft.pipeline.roles[role], draft.pipeline);
  Steps prologue = barrier_prologue(draft, role);
  set_lines(prologue, steps.line());
  return prologue + own;
}

}  // namespace wsmodel::pipeline_file
