#include "sim/sampling/effort.h"

#include <map>
#include <numeric>

#include "sim/load_groups.h"
#include "sim/sampling/trips.h"

namespace wsmodel::sim {
namespace {

/// The least common multiple of what a condition divides a counter by.
Int period_of(const Expr& condition, int counter) {
  if (!condition.symbols()[counter]) return 1;
  Int period = 1;
  for (const Expr& operand : condition.operands()) period = std::lcm(period, period_of(operand, counter));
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
/// values that an item fixes are those in `values`.
int edge_of(const Expr& condition, const NextStep& loop, Int period, Values values) {
  constexpr Int furthest = 1024;
  const Int steps = loop.trips.evaluate(values);
  const auto holds_at = [&](Int step) {
    values[loop.counter] = step;
    return condition.evaluate(values) != 0;
  };
  if (!condition.symbols()[loop.counter]) return 0;
  for (Int distance = std::min(furthest, steps / 2 - period); distance-- > 0;) {
    const Int from_end = steps - 1 - distance;
    if (holds_at(distance) != holds_at(distance + period) ||
        holds_at(from_end) != holds_at(from_end - period))
      return static_cast<int>(distance + 1);
  }
  return 0;
}

/// One that goes through the memory system, or shares the lanes, is several times as dear as the others.
double cost_of(const Instruction& instruction) {
  constexpr double of_plain_step = 26;
  if (const auto* work = std::get_if<Work>(&instruction); work != nullptr && work->unit == Unit::Lanes)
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

/// The steps in a row that load the same box, as they do a group's scales. Only the first of them misses.
Int steps_sharing(const Box& box, const NextStep& loop, Values values) {
  constexpr Int most = 8;
  const auto place_at = [&](Int step) {
    values[loop.counter] = step;
    return std::pair(box.row.evaluate(values), box.column.evaluate(values));
  };
  for (Int steps = 1; steps <= most; ++steps) {
    if (place_at(steps) != place_at(0)) return steps;
  }
  return 1;
}

/// Of some items from corner to corner of the grid.
WorkItem longest_item(const Schedule& schedule, const Values& values, const TripCounter& trips) {
  WorkItem longest = {0, 0, 0, static_cast<int>(schedule.steps.evaluate(values)), 1};
  if (!trips.has_own_loops()) return longest;
  constexpr int points = 5;
  const auto along = [&](const Expr& count, int point) {
    return static_cast<int>((count.evaluate(values) - 1) * (point % points) / (points - 1));
  };
  double most = 0;
  for (int point = 0; point < points * points * points; ++point) {
    WorkItem item = longest;
    item.m = along(schedule.rows() * schedule.cluster_m, point);
    item.n = along(schedule.columns() * schedule.cluster_n, point / points);
    item.batch = along(schedule.batches, point / points / points);
    if (const double own = trips.of(item); own > most) most = own, longest = item;
  }
  return longest;
}

/// The loops to thin are at the depth where they are longest.
void choose_depth(const TripCounter& trips, const WorkItem& item, CtaEffort& effort) {
  effort.most_steps = trips.of(item);
  for (std::size_t depth = 0; trips.has_own_loops() && depth < trips.depth(); ++depth) {
    const double left = trips.of(item, [&](std::size_t own, Int /*begin*/, Int count) {
      return own == depth ? 1 / static_cast<double>(count) : 1;
    });
    if (depth > 0 && left >= effort.steps_in_trip) continue;
    effort.whole.depth = depth;
    effort.steps_in_trip = std::max(1.0, left);
  }
}

}  // namespace

CtaEffort effort_of(const Pipeline& pipeline, const Values& values) {
  const std::vector<TensorShape> tensors = shapes_of(pipeline, values);
  Values running = values;
  const TripCounter trips(pipeline, values);
  const WorkItem longest = longest_item(pipeline.schedule, values, trips);
  NextItem{}.enter(longest, running);
  const SymbolSet place = SymbolSet().set(builtin::ItemM).set(builtin::ItemN).set(builtin::ItemBatch);
  // The last steps often do more than the others, such as to mask an edge.
  CtaEffort effort = {.whole = {.edge = 2}};
  choose_depth(trips, longest, effort);
  const auto repeat_after = [&](Int steps) {
    effort.whole.period = static_cast<int>(std::min(std::lcm<Int>(effort.whole.period, steps), most_items));
  };
  Int promoted = 1;
  for (const auto& [role, instance, program] : flatten_roles(pipeline, values)) {
    const std::vector<int> groups = load_groups(program, tensors);
    const Role& own = pipeline.roles[role];
    const double turns =
        own.takes_turns.evaluate(values) != 0 ? static_cast<double>(own.instances.evaluate(values)) : 1;
    std::vector<const NextStep*> loops;
    std::map<const NextStep*, double> trip_costs;
    for (int i = 0; i < std::ssize(program); i += groups[i]) {
      std::erase_if(loops, [&](const NextStep* loop) { return loop->exit <= i; });
      if (const auto* loop = std::get_if<NextStep>(&program[i])) loops.push_back(loop);
      (loops.empty() ? effort.item : trip_costs[loops.back()]) +=
          cost_of(program[i]) * (groups[i] > 1 ? 1.5 : 1) / turns;
      if (loops.size() <= effort.whole.depth) continue;
      const NextStep& thinned = *loops[effort.whole.depth];
      if (const auto* load = std::get_if<Load>(&program[i])) {
        promoted = std::max(promoted, steps_promoted(*load, tensors[load->box.tensor], running));
        repeat_after(steps_sharing(load->box, thinned, running));
      }
      const auto* branch = std::get_if<JumpUnless>(&program[i]);
      if (branch == nullptr || std::none_of(&program[i], program.data() + branch->target, is_signal))
        continue;
      const Int period = period_of(branch->condition, thinned.counter);
      repeat_after(period);
      if (!thinned.is_main || (branch->condition.symbols() & place).none())
        effort.whole.edge = std::max(effort.whole.edge, edge_of(branch->condition, thinned, period, running));
    }
    // Every main loop has all of an item's steps, where other loops share them out.
    double step = 0;
    for (const auto& [loop, cost] : trip_costs)
      step = trips.has_own_loops() ? std::max(step, cost) : step + cost;
    effort.step += step;
  }
  repeat_after(promoted);
  effort.whole.edge = static_cast<int>(apply(Op::CeilDivide, effort.whole.edge, promoted) * promoted);
  for (const Channel& channel : pipeline.channels)
    effort.lap = std::max(effort.lap, static_cast<int>(channel.depth.evaluate(values)));
  return effort;
}

}  // namespace wsmodel::sim
