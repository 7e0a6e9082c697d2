#include "compiler/passes/value_facts.h"

#include <algorithm>

namespace wsmodel::compiler {
namespace {

using OperationKind = Operation::Kind;

bool is_access(const Operation& operation) {
  return operation.kind == OperationKind::Load || operation.kind == OperationKind::Fill ||
         writes_memory(operation);
}

bool has_effect(const Operation& operation) {
  return writes_memory(operation) || steers(operation) ||
         (operation.results.empty() && operation.regions.empty());
}

class FactFinder {
 public:
  FactFinder(const Formulas& formulas, bool has_large_dots)
      : f_(formulas),
        program_(formulas.program()),
        facts_(program_.values.size()),
        has_large_dots_(has_large_dots) {}

  std::vector<ValueFacts> run() && {
    index(program_.body, false);
    for_each_operation(program_.body, [&](const Operation& operation) {
      if (has_effect(operation)) need_operands(operation);
    });
    for_each_operation(program_.body, [&](const Operation& operation) {
      note_ends(operation);
      if (std::set<ValueId> seen; is_conditional(operation))
        refuse_spinning(operation, controls_of(operation).back(), seen);
    });
    // A level may rise through the value that a loop carries.
    for (has_changed_ = true; std::exchange(has_changed_, false);) find_levels(program_.body, Level::Pure);
    note_sinks(program_.body);
    return std::move(facts_);
  }

 private:
  /// A statement that uses a value.
  struct Sink {
    const void* statement;
    int part;
    const Region* region;
    bool is_broadcast = false;
    int stretch = 0;
  };

  void index(const Region& region, bool is_in_loop) {
    for (const Operation& operation : region.operations) {
      regions_[&operation] = &region;
      for (std::size_t i = 0; i < operation.results.size(); ++i)
        facts_[operation.results[i]] = {
            .definer = &operation, .region = &region, .index = i, .is_in_loop = is_in_loop};
      for (const Region& inner : operation.regions) {
        owners_[&inner] = &operation;
        for (std::size_t i = 0; i < inner.arguments.size(); ++i)
          facts_[inner.arguments[i]] = {&operation, &inner, i, true};
        index(inner, is_in_loop || operation.kind == OperationKind::For);
      }
    }
  }

  /// The values that one is made from, without a loop's bounds or a branch's condition.
  [[nodiscard]] std::vector<ValueId> inputs_of(ValueId id) const {
    const ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    if (definer.kind == OperationKind::If)
      return {definer.regions[0].yields[own.index], definer.regions[1].yields[own.index]};
    if (definer.kind != OperationKind::For) return definer.operands;
    if (own.is_region_argument && own.index == 0) return {};
    const std::size_t place = own.index - (own.is_region_argument ? 1 : 0);
    const Region& body = definer.regions[0];
    if (own.is_region_argument) return {definer.operands[3 + place], body.yields[place]};
    return {body.arguments[1 + place]};
  }
  static std::vector<ValueId> controls_of(const Operation& operation) {
    const std::vector<ValueId>& x = operation.operands;
    if (is_conditional(operation)) return {x[0], x[1], x[2], operation.regions[0].arguments[1]};
    return {x.begin(), x.begin() + (operation.kind == OperationKind::For  ? 3
                                    : operation.kind == OperationKind::If ? 1
                                                                          : 0)};
  }

  /// Programs need not run at the same time, so none may wait for another.
  void refuse_spinning(const Operation& loop, ValueId id, std::set<ValueId>& seen) const {
    const ValueFacts& own = facts_[id];
    if (!seen.insert(id).second || !is_inside(own.region, loop.regions[0])) return;
    if (own.definer->kind == OperationKind::Atomic)
      program_.refuse(
          loop.line,
          "a loop that an atomic operation ends may wait for another program, which may not be running");
    for (const ValueId input : inputs_of(id)) refuse_spinning(loop, input, seen);
    for (const ValueId control : controls_of(*own.definer)) refuse_spinning(loop, control, seen);
  }

  void need(ValueId id) {
    if (std::exchange(facts_[id].is_needed, true)) return;
    for (const ValueId input : inputs_of(id)) need(input);
    need_controls(*facts_[id].definer);
  }
  void need_controls(const Operation& operation) {
    for (const ValueId control : controls_of(operation)) need(control);
    if (const auto owner = owners_.find(regions_.at(&operation)); owner != owners_.end())
      need_controls(*owner->second);
  }
  void need_operands(const Operation& store) {
    for (const ValueId operand : store.operands) need(operand);
    need_controls(store);
  }
  [[nodiscard]] bool runs(const Operation& operation) const {
    return has_effect(operation) || !operation.regions.empty() || facts_[operation.results[0]].is_needed;
  }

  void mark_back(ValueId id, bool ValueFacts::*flag) {
    if (std::exchange(facts_[id].*flag, true) || !is_elementwise(*facts_[id].definer)) return;
    for (const ValueId input : inputs_of(id)) mark_back(input, flag);
  }
  void mark_first_operand(ValueId id) {
    if (std::exchange(facts_[id].becomes_first_operand, true) || facts_[id].definer->regions.empty()) return;
    for (const ValueId input : inputs_of(id)) mark_first_operand(input);
  }
  void note_ends(const Operation& operation) {
    if (!runs(operation)) return;
    for (const int side : {0, 1}) {
      if (is_access(operation)) mark_back(operation.operands[side], &ValueFacts::leads_to_address);
      if (operation.kind == OperationKind::Unpack) facts_[operation.operands[side]].is_unpacked = true;
      if (operation.kind != OperationKind::Dot) continue;
      mark_back(operation.operands[side], &ValueFacts::leads_to_dot);
      const auto [source, how] = source_of_operand(program_, facts_, operation, side == 0);
      facts_[source].multiplied.insert(how);
      if (how.is_first && how.summed == 1) mark_first_operand(source);
    }
  }

  [[nodiscard]] Level highest(std::span<const ValueId> ids) const {
    Level level = Level::Pure;
    for (const ValueId id : ids) level = std::max(level, facts_[id].level);
    return level;
  }
  [[nodiscard]] bool is_inside(const Region* region, const Region& outer) const {
    while (region != &outer && owners_.contains(region)) region = regions_.at(owners_.at(region));
    return region == &outer;
  }

  /// Whether a value is pure, the same in every trip of a loop, and safe to work out ahead of it.
  [[nodiscard]] bool is_invariant(ValueId id, const Region& body) const {
    const ValueFacts& own = facts_[id];
    if (!is_inside(own.region, body)) return own.level == Level::Pure;
    const auto each = [&](ValueId input) { return is_invariant(input, body); };
    return (own.definer->kind <= OperationKind::Iota || is_elementwise(*own.definer)) &&
           std::ranges::all_of(own.definer->operands, each);
  }

  /// Whether a value is the carried one, moved by an invariant amount.
  [[nodiscard]] bool is_shift(ValueId id, ValueId carried, const Region& body) const {
    if (id == carried) return true;
    const ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    if (own.is_region_argument || own.region != &body) return false;
    const std::vector<ValueId>& x = definer.operands;
    if (definer.kind == OperationKind::For) {
      const Region& inner = definer.regions[0];
      const auto is_fixed = [&](ValueId bound) { return is_invariant(bound, body); };
      return std::ranges::all_of(controls_of(definer), is_fixed) &&
             is_shift(x[3 + own.index], carried, body) &&
             is_plain_shift(inner.yields[own.index], inner.arguments[1 + own.index], body);
    }
    if (definer.kind != OperationKind::Map || (definer.op->name != "add" && definer.op->name != "sub"))
      return false;
    return (is_shift(x[0], carried, body) && is_invariant(x[1], body)) ||
           (definer.op->name == "add" && is_shift(x[1], carried, body) && is_invariant(x[0], body));
  }
  /// The same of an inner loop's value, by an amount that is invariant in an outer one too.
  [[nodiscard]] bool is_plain_shift(ValueId id, ValueId carried, const Region& outer) const {
    if (id == carried) return true;
    const Operation& definer = *facts_[id].definer;
    return definer.kind == OperationKind::Map && definer.op->name == "add" &&
           is_plain_shift(definer.operands[0], carried, outer) && is_invariant(definer.operands[1], outer);
  }

  [[nodiscard]] bool has_closed_form(ValueId id) const {
    const ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    const std::vector<ValueId> inputs = inputs_of(id);
    if (definer.kind == OperationKind::If) {
      const auto is_safe = [&](int side) { return is_invariant(inputs[side], definer.regions[side]); };
      return highest(controls_of(definer)) < Level::Data && is_safe(0) && is_safe(1);
    }
    if (!own.is_region_argument) return facts_[inputs[0]].has_closed_form;
    if (own.index == 0) return true;
    // Nothing counts a conditional loop's trips for what follows it.
    if (is_conditional(definer) && inputs[1] != id && facts_[definer.results[own.index - 1]].is_needed)
      return false;
    const Type type = program_.values[id].type;
    return (type == Type::I32 || type == Type::I64) && highest(controls_of(definer)) < Level::Data &&
           facts_[inputs[0]].level < Level::Data && is_shift(inputs[1], id, definer.regions[0]);
  }

  [[nodiscard]] Level level_of(ValueId id, Level control) {
    ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    const Value& value = program_.values[id];
    const std::vector<ValueId> inputs = inputs_of(id);
    if (!definer.regions.empty()) {
      const Level decided = highest(controls_of(definer));
      own.has_closed_form = has_closed_form(id);
      if (own.has_closed_form)
        return std::max(decided, highest(std::span(inputs).first(std::min<std::size_t>(1, inputs.size()))));
      return value.shape.empty() ? std::max({Level::Replicated, control, decided, highest(inputs)})
                                 : Level::Data;
    }
    if (definer.kind > OperationKind::Load) return Level::Data;
    if (definer.kind != OperationKind::Load) return highest(inputs);
    // Each role reads an index for itself, so that the DMA role can gather rows.
    const bool is_index = value.shape.empty() ? !(has_large_dots_ && is_real(value.type) && own.is_in_loop)
                                              : has_large_dots_ && value.shape.size() == 1 &&
                                                    !is_real(value.type) && own.leads_to_address;
    return is_index && !f_.may_be_written(definer.numbers[0]) ? highest(inputs) : Level::Data;
  }

  void update(ValueId id, Level control) {
    ValueFacts& own = facts_[id];
    const Level level = std::max(own.level, level_of(id, control));
    bool differs = own.definer->kind == OperationKind::ProgramId;
    for (const ValueId input : inputs_of(id)) differs |= facts_[input].differs_by_program;
    for (const ValueId input : controls_of(*own.definer)) differs |= facts_[input].differs_by_program;
    has_changed_ |= level != own.level || differs != own.differs_by_program;
    own.level = level, own.control = control, own.differs_by_program = differs;
  }

  void find_levels(const Region& region, Level control) {
    for (const Operation& operation : region.operations) {
      for (const Region& inner : operation.regions) {
        for (const ValueId argument : inner.arguments) update(argument, control);
        find_levels(inner, std::max(control, highest(controls_of(operation))));
      }
      for (const ValueId result : operation.results) update(result, control);
    }
  }

  /// Whether working it out again costs no more than a load that L1 serves.
  [[nodiscard]] bool is_cheap(ValueId id) const {
    const Operation& definer = *facts_[id].definer;
    return definer.kind == OperationKind::Load ||
           (definer.kind == OperationKind::Convert && is_cheap(definer.operands[0]));
  }

  [[nodiscard]] bool must_be_kept(ValueId id) {
    const ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    if (own.level != Level::Data || definer.kind == OperationKind::View) return false;
    // Without a dot, a program's own loads all go out before the first is waited for.
    if (definer.kind == OperationKind::Load &&
        (f_.may_be_written(definer.numbers[0]) || (!has_large_dots_ && own.differs_by_program)))
      return true;
    const std::vector<Sink>& all = sinks_[id];
    return std::ranges::any_of(all, [&](const Sink& sink) {
      return sink.statement != all[0].statement || sink.part != all[0].part || sink.region != own.region ||
             sink.stretch != stretch_ || (sink.is_broadcast && !is_cheap(id));
    });
  }

  void pass_on(const Operation& operation, const Region& region) {
    const ValueId id = operation.results[0];
    for (int part = 0; part < std::ssize(facts_[id].multiplied); ++part)
      sinks_[id].push_back({&facts_[id], part, &region, false, stretch_});
    facts_[id].is_kept = must_be_kept(id);
    for (const ValueId operand : operation.operands) {
      const bool widens = program_.values[operand].shape.size() < program_.values[id].shape.size();
      const bool is_shared = operation.kind == OperationKind::Gather && operand == operation.operands[0];
      if (facts_[id].is_kept || is_shared) {
        sinks_[operand].push_back({&operation, is_shared ? 1 : 0, &region, widens && !is_shared, stretch_});
        continue;
      }
      for (Sink sink : sinks_[id]) {
        sink.is_broadcast |= widens;
        const auto is_same = [&](const Sink& other) {
          return other.statement == sink.statement && other.part == sink.part &&
                 other.is_broadcast == sink.is_broadcast;
        };
        if (std::ranges::none_of(sinks_[operand], is_same)) sinks_[operand].push_back(sink);
      }
    }
  }

  /// From the last use back, as a value's fate follows from its users'.
  void note_sinks(const Region& region) {
    for (auto operation = region.operations.rbegin(); operation != region.operations.rend(); ++operation) {
      if (!runs(*operation)) continue;
      if (steers(*operation)) ++stretch_;
      if (is_elementwise(*operation) || operation->kind == OperationKind::Load ||
          operation->kind == OperationKind::Gather) {
        pass_on(*operation, region);
        continue;
      }
      for (const Region& inner : operation->regions) {
        for (int i = 0; i < std::ssize(inner.yields); ++i) {
          const ValueId kept = inner.arguments.empty() ? operation->results[i] : inner.arguments[1 + i];
          if (facts_[kept].is_needed) sinks_[inner.yields[i]].push_back({&inner, i, &inner, false, stretch_});
        }
        note_sinks(inner);
      }
      for (int i = operation->kind == OperationKind::Dot ? 2 : 0; i < std::ssize(operation->operands); ++i) {
        const bool is_bound = operation->kind == OperationKind::For && i < 3;
        const bool widens =
            program_.values[operation->operands[i]].shape.empty() && operation->regions.empty();
        sinks_[operation->operands[i]].push_back(
            {&*operation, is_access(*operation) ? 0 : i, &region, is_bound || widens, stretch_});
      }
    }
  }

  const Formulas& f_;
  const Program& program_;
  std::vector<ValueFacts> facts_;
  std::map<const Operation*, const Region*> regions_;
  std::map<const Region*, const Operation*> owners_;
  std::map<ValueId, std::vector<Sink>> sinks_;
  /// Counts the signals and the waits that an author has placed. No work moves past one.
  int stretch_ = 0;
  bool has_large_dots_;
  bool has_changed_ = false;
};

}  // namespace

bool is_elementwise(const Operation& operation) {
  return operation.kind >= OperationKind::Map && operation.kind <= OperationKind::View;
}

std::pair<ValueId, Multiplied> source_of_operand(const Program& program, const std::vector<ValueFacts>& facts,
                                                 const Operation& dot, bool is_first) {
  ValueId id = dot.operands[is_first ? 0 : 1];
  int summed = is_first ? 1 : 0;
  for (const Operation* view = facts[id].definer; view->kind == OperationKind::View;
       view = facts[id].definer) {
    if (program.values[view->operands[0]].shape.size() != 2) break;
    summed = view->numbers[0] == summed ? 0 : 1;
    id = view->operands[0];
  }
  return {id, {is_first, summed}};
}

std::vector<ValueFacts> find_value_facts(const Formulas& formulas, bool has_large_dots) {
  return FactFinder(formulas, has_large_dots).run();
}

}  // namespace wsmodel::compiler
