#include "sim/sampling/uneven_work.h"

#include <numbers>
#include <numeric>

#include "model/cost/lanes.h"
#include "sim/sampling/waves.h"
#include "sim/shapes.h"

namespace wsmodel::sim {
namespace {

/// Of the kernel's time. Below this, it is truer to keep the work's rhythm than its exact amount.
constexpr double tolerated_share = 0.02;
/// Work that matters, and that runs less often than this, comes in bursts which no ring can hide.
constexpr double rare_share = 1.0 / 32;

/// A lane step whose amounts vary, or a branch that holds only lane steps.
struct UnevenSpan {
  int begin;
  int end;
};

const Work* lane_work_of(const Instruction& instruction) {
  const auto* work = std::get_if<Work>(&instruction);
  return work != nullptr && work->unit == Unit::Lanes ? work : nullptr;
}

std::vector<UnevenSpan> uneven_spans(const Program& program) {
  const auto is_passive = [](const Instruction& each) {
    return lane_work_of(each) != nullptr || std::holds_alternative<JumpUnless>(each);
  };
  std::vector<UnevenSpan> spans;
  for (int i = 0; i < std::ssize(program); i = std::max(i + 1, spans.empty() ? 0 : spans.back().end)) {
    if (const auto* branch = std::get_if<JumpUnless>(&program[i])) {
      if (branch->is_surveyed && !branch->condition.symbols()[builtin::ArrivedLast] &&
          std::all_of(&program[i], program.data() + branch->target, is_passive))
        spans.push_back({i, branch->target});
    } else if (const Work* work = lane_work_of(program[i]); work != nullptr && work->is_surveyed) {
      bool varies = !work->smem_bytes.is_constant();
      Instructions<Expr>::each(work->instructions,
                               [&](const Expr& count) { varies |= !count.is_constant(); });
      if (varies) spans.push_back({i, i + 1});
    }
  }
  return spans;
}

/// Goes through items as one instance of a role does, and only adds up its uneven work.
class WorkCounter {
 public:
  struct Amounts {
    Instructions<double> instructions{};
    double smem_bytes = 0;
  };
  struct Sum {
    /// How often the span was reached, how often it did anything, and by instruction what it did.
    double entries = 0;
    double runs = 0;
    std::vector<Amounts> amounts;
    double cycles = 0;
    /// Only of what was counted in full, as a sample's chance would pass for one CTA's excess.
    std::vector<double> cycles_by_cta;
  };

  WorkCounter(const Program& program, const std::vector<UnevenSpan>& spans, const Values& values,
              const Machine& machine, double warps, int ctas)
      : program_(program), spans_(spans), machine_(machine), warps_(warps), values_(values) {
    for (const UnevenSpan& span : spans)
      sums_.push_back({0, 0, std::vector<Amounts>(span.end - span.begin), 0, std::vector<double>(ctas)});
  }

  /// Of an item, what it stands for, and what each step that its sample keeps stands for.
  struct Weights {
    double item = 1;
    double step = 1;
  };
  void add(int cta, const ClusterShape& rank, Int index, Int count, const PlannedItem& item,
           Weights weights) {
    enter_cta(values_, rank, count);
    values_[builtin::ItemIndex] = index;
    std::size_t open = 0;
    for (int at = 0; at < std::ssize(program_);) {
      if (const auto span = std::ranges::find(spans_, at, &UnevenSpan::begin); span != spans_.end()) {
        add(*span, sums_[span - spans_.begin()], cta,
            weights.item * (open > item.steps.depth ? weights.step : 1));
        at = span->end;
      } else if (const auto* items = std::get_if<NextItem>(&program_[at])) {
        items->enter(item.work, values_), ++at;
      } else if (const auto* loop = std::get_if<NextStep>(&program_[at])) {
        const bool holds_spans = std::ranges::any_of(
            spans_, [&](const UnevenSpan& own) { return at < own.begin && own.begin < loop->exit; });
        at = holds_spans && loop->begins_another(values_, open) ? at + 1 : loop->exit;
        if (Int& step = values_[loop->counter]; at != loop->exit && item.steps.thins(loop->depth))
          step = item.steps.next(loop->begin.evaluate(values_), loop->trips.evaluate(values_), step);
      } else if (const auto* jump = std::get_if<Jump>(&program_[at])) {
        at = std::holds_alternative<NextItem>(program_[jump->target]) ? at + 1 : jump->target;
      } else {
        at = after(at);
      }
    }
  }

  [[nodiscard]] const std::vector<Sum>& sums() const { return sums_; }

 private:
  [[nodiscard]] int after(int at) const {
    const auto* branch = std::get_if<JumpUnless>(&program_[at]);
    return branch != nullptr && branch->condition.evaluate(values_) == 0 ? branch->target : at + 1;
  }

  void add(const UnevenSpan& span, Sum& sum, int cta, double weight) {
    const auto weighed = [&](const Expr& e) { return weight * static_cast<double>(e.evaluate(values_)); };
    const double before = sum.cycles;
    for (int at = span.begin; at < span.end; at = after(at)) {
      const Work* work = lane_work_of(program_[at]);
      if (work == nullptr) continue;
      const Instructions<double> counts = work->instructions.map(weighed, weighed);
      Amounts& own = sum.amounts[at - span.begin];
      own = {own.instructions + counts, own.smem_bytes + weighed(work->smem_bytes)};
      const LaneCost cost = lane_cost(machine_, counts, warps_);
      const double cycles =
          cost.issuing + cost.waiting + weighed(work->smem_bytes) / machine_.rates.smem_bytes_per_cycle;
      sum.cycles += cycles;
      if (weight == 1) sum.cycles_by_cta[cta] += cycles;
    }
    sum.entries += weight;
    if (sum.cycles > before) sum.runs += weight;
  }

  const Program& program_;
  const std::vector<UnevenSpan>& spans_;
  const Machine& machine_;
  double warps_;
  Values values_;
  std::vector<Sum> sums_;
};

/// Counts in the whole kernel and in its miniatures.
class KernelCounter {
 public:
  KernelCounter(const Pipeline& pipeline, const Values& values, const TripCounter& trips,
                const StepSample& whole_loop, Int budget)
      : lists_(pipeline.schedule, values),
        trips_(trips),
        is_persistent_(pipeline.schedule.persistent.evaluate(values) != 0),
        depth_(whole_loop.depth),
        budget_(static_cast<double>(budget)) {}

  [[nodiscard]] int ctas() const {
    return lists_.scheduler().split_plan.clusters * cluster_size(lists_.scheduler());
  }

  /// Every item if the budget allows, each with other steps, so that together they see every step.
  [[nodiscard]] std::vector<WorkCounter::Sum> in_whole(WorkCounter counter) const {
    const double items = static_cast<double>(wave_count(lists_.scheduler())) * ctas();
    const double stride = std::max(1.0, items / budget_);
    const double steps = std::max(2.0, 2 * budget_ * stride / items);
    double seen = 0;
    for (int cta = 0; cta < ctas(); ++cta) {
      const int cluster = cta / cluster_size(lists_.scheduler());
      const int count = lists_.count(cluster);
      const int taken = static_cast<int>(std::ceil(count / stride));
      for (int i = 0; i < taken; ++i) {
        const double phase = std::fmod(++seen * std::numbers::phi, 1.0);
        const auto index = static_cast<int>(taken == count ? i : (i + phase) * count / taken);
        PlannedItem item = {lists_.item(cluster, rank_of(cta, lists_.scheduler().shape), index)};
        const double share = std::min(1.0, steps / std::max(1.0, trips_.of(item.work)));
        item.steps = {.share = share, .phase = std::fmod(seen * std::numbers::sqrt2, 1.0), .depth = depth_};
        add(counter, cta, index, count, item, {static_cast<double>(count) / taken, 1 / share});
      }
    }
    return counter.sums();
  }

  /// By span: the cycles that the miniatures lead the simulator to expect in the whole.
  [[nodiscard]] std::vector<double> as_sampled(const WorkCounter& counter,
                                               const Miniatures& miniatures) const {
    return of_whole_kernel(
        miniatures.plans, [&](const Plan& plan) { return in_plan(counter, plan); }, grown);
  }

 private:
  void add(WorkCounter& counter, int cta, Int index, Int count, const PlannedItem& item,
           WorkCounter::Weights weights) const {
    counter.add(cta, rank_of(cta, lists_.scheduler().shape), is_persistent_ ? index : 0,
                is_persistent_ ? count : 1, item, weights);
  }

  [[nodiscard]] std::vector<double> in_plan(WorkCounter counter, const Plan& plan) const {
    for (int cta = 0; const std::vector<PlannedItem>& items : plan.assignment) {
      for (Int i = 0; i < std::ssize(items); ++i) add(counter, cta, i, std::ssize(items), items[i], {});
      ++cta;
    }
    std::vector<double> cycles(counter.sums().size());
    std::ranges::transform(counter.sums(), cycles.begin(), &WorkCounter::Sum::cycles);
    return cycles;
  }

  ItemLists lists_;
  const TripCounter& trips_;
  bool is_persistent_;
  std::size_t depth_;
  double budget_;
};

/// Of the most over the mean.
double excess_of(const std::vector<double>& sums) {
  return std::ranges::max(sums) - std::reduce(sums.begin(), sums.end()) / static_cast<double>(sums.size());
}

void replace_by_mean(Program& program, const UnevenSpan& span, const WorkCounter::Sum& sum) {
  const auto mean = [&](double all) { return Expr(std::llround(all / std::max(1.0, sum.entries))); };
  for (int at = span.begin; at < span.end; ++at) {
    if (auto* branch = std::get_if<JumpUnless>(&program[at])) branch->condition = 1, branch->is_rare = false;
    if (auto* work = std::get_if<Work>(&program[at])) {
      work->instructions = sum.amounts[at - span.begin].instructions.map(mean, mean);
      work->smem_bytes = mean(sum.amounts[at - span.begin].smem_bytes);
    }
  }
}

}  // namespace

void even_out(Miniatures& miniatures, const Pipeline& pipeline, const Values& values, const Machine& machine,
              const TripCounter& trips, const StepSample& whole_loop, double cycles, Int budget) {
  // A program's branch with no loop is too short to matter, unless it runs often enough for any sample.
  if (pipeline.is_compiled) return;
  LeftOutWork& most = miniatures.left_out;
  std::optional<KernelCounter> made;
  for (auto& [role, instance, program] : miniatures.programs) {
    const std::vector<UnevenSpan> spans = uneven_spans(program);
    if (spans.empty()) continue;
    const KernelCounter& kernel = made ? *made : made.emplace(pipeline, values, trips, whole_loop, budget);
    const WorkCounter counter(program, spans, values, machine,
                              static_cast<double>(pipeline.roles[role].warps.evaluate(values)),
                              kernel.ctas());
    const std::vector<WorkCounter::Sum> sums = kernel.in_whole(counter);
    const std::vector<double> sampled = kernel.as_sampled(counter, miniatures);
    std::vector<double> evened(kernel.ctas());
    double bursts = 0;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (std::abs(sampled[i] - sums[i].cycles) / kernel.ctas() + excess_of(sums[i].cycles_by_cta) <=
          tolerated_share * cycles)
        continue;
      if (sums[i].runs < sums[i].entries * rare_share) {
        program[spans[i].begin] = Jump{spans[i].end};
        bursts += sums[i].cycles / kernel.ctas();
      } else {
        replace_by_mean(program, spans[i], sums[i]);
      }
      std::ranges::transform(evened, sums[i].cycles_by_cta, evened.begin(), std::plus());
    }
    if (bursts + excess_of(evened) > most.burst_cycles + most.tail_cycles)
      most = {role, bursts, excess_of(evened)};
  }
}

}  // namespace wsmodel::sim
