#include "sim/sampling/effort.h"

#include <numeric>

#include "sim/load_groups.h"

namespace wsmodel::sim {
namespace {

/// The least common multiple of what a condition divides `step` by.
Int period_of(const Expr& condition) {
  if (!condition.symbols()[builtin::StepIndex]) return 1;
  Int period = 1;
  for (const Expr& operand : condition.operands()) period = std::lcm(period, period_of(operand));
  const bool divides =
      condition.op() == Op::Remainder || condition.op() == Op::Divide || condition.op() == Op::CeilDivide;
  if (divides && condition.operands()[1].is_constant())
    period = product(period, std::max<Int>(1, condition.operands()[1].value()));
  return std::min(period, most_items);
}

bool is_signal(const Instruction& instruction) {
  return instruction.visit([](const auto& kind) {
    return requires { kind.channel + 0; };
  });
}

/// How far from either end of a loop a condition last departs from its period. The loop's length and the
/// values that an item fixes are those of the first item.
int edge_of(const Expr& condition, Int period, Values values) {
  constexpr Int furthest = 1024;
  const Int steps = values[builtin::ItemSteps];
  const auto holds_at = [&](Int step) {
    values[builtin::StepIndex] = step;
    return condition.evaluate(values) != 0;
  };
  if (!condition.symbols()[builtin::StepIndex]) return 0;
  for (Int distance = std::min(furthest, steps / 2 - period); distance-- > 0;) {
    const Int from_end = steps - 1 - distance;
    if (holds_at(distance) != holds_at(distance + period) ||
        holds_at(from_end) != holds_at(from_end - period))
      return static_cast<int>(distance + 1);
  }
  return 0;
}

/// One that goes through the memory system, or shares the SFU, is several times as dear as the others.
double cost_of(const Instruction& instruction) {
  constexpr double of_plain_step = 26;
  if (const auto* work = std::get_if<Work>(&instruction); work != nullptr && work->unit == Unit::Sfu)
    return 10 / of_plain_step;
  // Each warp's run of rows is a box of its own in L2's table, which then outgrows the host's caches.
  if (std::holds_alternative<Copy>(instruction)) return 12 / of_plain_step;
  return (instruction.visit([](const auto& kind) {
           return requires { kind.box; };
         })
              ? 4
              : 1) /
         of_plain_step;
}

/// The steps whose boxes L2 fetches together. Without the later ones, it would fetch those in vain.
Int steps_promoted(const Load& load, const TensorShape& tensor, const Values& values) {
  const Int box_bytes = load.box.columns.evaluate(values) * tensor.element_bytes;
  return tensor.transposed || box_bytes == 0
             ? 1
             : std::max<Int>(1, load.promotion_bytes.evaluate(values) / box_bytes);
}

}  // namespace

CtaEffort effort_of(const Pipeline& pipeline, const Values& values) {
  const std::vector<TensorShape> tensors = shapes_of(pipeline, values);
  Values running = values;
  running[builtin::ItemSteps] = pipeline.schedule.steps.evaluate(values);
  const SymbolSet place = SymbolSet().set(builtin::ItemM).set(builtin::ItemN).set(builtin::ItemBatch);
  // The last steps often do more than the others, such as to mask an edge.
  CtaEffort effort = {.whole = {.edge = 2}};
  const auto repeat_after = [&](Int steps) {
    effort.whole.period = static_cast<int>(std::min(std::lcm<Int>(effort.whole.period, steps), most_items));
  };
  Int promoted = 1;
  for (const auto& [role, instance, program] : flatten_roles(pipeline, values)) {
    const std::vector<int> groups = load_groups(program, tensors);
    const Role& own = pipeline.roles[role];
    const double turns =
        own.takes_turns.evaluate(values) != 0 ? static_cast<double>(own.instances.evaluate(values)) : 1;
    for (int i = 0, loop_end = 0; i < std::ssize(program); i += groups[i]) {
      if (const auto* loop = std::get_if<NextStep>(&program[i])) loop_end = loop->exit;
      (i < loop_end ? effort.step : effort.item) += cost_of(program[i]) * (groups[i] > 1 ? 1.5 : 1) / turns;
      if (const auto* load = std::get_if<Load>(&program[i]); load != nullptr && i < loop_end)
        promoted = std::max(promoted, steps_promoted(*load, tensors[load->box.tensor], running));
      const auto* branch = std::get_if<JumpUnless>(&program[i]);
      if (branch == nullptr || std::none_of(&program[i], program.data() + branch->target, is_signal))
        continue;
      const Int period = period_of(branch->condition);
      repeat_after(period);
      if ((branch->condition.symbols() & place).none())
        effort.whole.edge = std::max(effort.whole.edge, edge_of(branch->condition, period, running));
    }
  }
  repeat_after(promoted);
  effort.whole.edge = static_cast<int>(apply(Op::CeilDivide, effort.whole.edge, promoted) * promoted);
  for (const Channel& channel : pipeline.channels)
    effort.lap = std::max(effort.lap, static_cast<int>(channel.depth.evaluate(values)));
  return effort;
}

}  // namespace wsmodel::sim
