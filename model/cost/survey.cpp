#include "model/cost/survey.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace wsmodel {
namespace {

constexpr Int most_points = 16'384;
constexpr Int longest_axis = 1024;

/// Adds the symbols of `expr` that are not `own`, and not yet in `found`.
void collect_symbols(const Expr& expr, SymbolSet& own, std::vector<Expr>& found) {
  if ((expr.symbols() & ~own).none()) return;
  if (expr.op() == Op::Symbol) own.set(expr.value()), found.push_back(expr);
  for (const Expr& operand : expr.operands()) collect_symbols(operand, own, found);
}

/// The length of the runs of a counter's values that `expr` cannot tell apart, as it only divides them.
std::optional<Int> grain_of(const Expr& expr, int slot) {
  if (!expr.symbols()[slot]) return std::nullopt;
  const std::vector<Expr>& operands = expr.operands();
  if (expr.op() == Op::Symbol) return 1;
  if (expr.op() == Op::Divide && operands[0].op() == Op::Symbol && operands[1].is_constant())
    return std::max<Int>(1, operands[1].value());
  Int grain = 0;
  for (const Expr& operand : operands) grain = std::gcd(grain, grain_of(operand, slot).value_or(0));
  return grain;
}

/// The values of a counter that an expression tells apart.
struct Range {
  int slot;
  Int count = 1;
  Int stride = 1;

  Range(const Counter& counter, const Expr& expr, const Values& values) : slot(counter.slot) {
    const std::optional<Int> grain = grain_of(expr, slot);
    if (!grain) return;
    count = std::max<Int>(1, counter.count.evaluate(values));
    if (count % *grain == 0) count /= stride = *grain;
  }

  [[nodiscard]] Int at(double share) const {
    return std::min(count - 1, static_cast<Int>(share * static_cast<double>(count))) * stride;
  }
};

/// Multiples of unrelated irrational numbers fill a cube evenly, and keep in step with no period.
double scattered(Int index, std::size_t axis) {
  const double stride = axis == 0 ? std::numbers::phi : std::exp(static_cast<double>(axis) / 3);
  return std::fmod(0.5 + static_cast<double>(index) * stride, 1.0);
}

class Moments {
 public:
  void add(double value) {
    ++count_, sum_ += value, squares_ += value * value, most_ = std::max(most_, value);
  }
  [[nodiscard]] double of(Survey::Statistic statistic) const {
    if (statistic == Survey::Statistic::Deviation) return deviation();
    return statistic == Survey::Statistic::Most ? most_ : sum_ / count_;
  }
  /// Three standard errors of the mean.
  [[nodiscard]] double margin() const { return 3 * deviation() / std::sqrt(count_); }

 private:
  [[nodiscard]] double deviation() const {
    return std::sqrt(std::max(0.0, squares_ - sum_ * sum_ / count_) / count_);
  }

  double count_ = 0, sum_ = 0, squares_ = 0, most_ = 0;
};

Expr busy_in(const Steps& steps, const Pipeline& pipeline, bool in_main_loop) {
  const SymbolSet place = SymbolSet().set(builtin::ItemM).set(builtin::ItemN).set(builtin::ItemBatch);
  const SymbolSet others =
      (pipeline.runtime_symbols() & ~place).reset(builtin::StepIndex).reset(builtin::ItemSteps);
  Expr busy = 0;
  const auto or_when = [&](const Expr& more) { busy = busy.text() == more.text() ? busy : busy || more; };
  for (const Step& step : steps) {
    step.visit([&]<class Kind>(const Kind& kind) {
      if constexpr (std::is_same_v<Kind, If>) {
        const SymbolSet& read = kind.condition.symbols();
        const bool counts = kind.is_surveyed && (read & place).any() && (read & others).none();
        const Expr inside = busy_in(kind.body, pipeline, in_main_loop);
        or_when(counts ? kind.condition && inside : inside);
      } else if constexpr (requires { kind.body; }) {
        or_when(busy_in(kind.body, pipeline, in_main_loop || std::is_same_v<Kind, ForSteps>));
      } else if (requires { kind.box; } || is_mma(step)) {
        or_when(Int{in_main_loop});
      }
    });
  }
  return busy;
}

}  // namespace

std::optional<Expr> Survey::ask(Question question) {
  const int slot = first_slot_ + static_cast<int>(questions_.size());
  if (slot == max_symbols) return std::nullopt;
  add(std::move(question));
  return Expr::symbol("surveyed", slot);
}

void Survey::add(Question question) {
  SymbolSet seen;
  for (const Expr& input : inputs_) seen |= input.symbols();
  for (int slot = builtin::Instance; slot < builtin::SlotCount; ++slot) seen.set(slot);
  for (const Counter& counter : question.outer) seen.set(counter.slot);
  for (const NestedSum& sum : question.sums) {
    for (const LoopBounds& loop : sum.nest) seen.set(loop.slot());
  }
  collect_symbols(question.value, seen, inputs_);
  collect_symbols(question.inner.count, seen, inputs_);
  for (const Counter& counter : question.outer) collect_symbols(counter.count, seen, inputs_);
  questions_.push_back(std::move(question));
}

Survey Survey::after(Substitution& substitution) const {
  Survey changed(first_slot_);
  for (Question question : questions_) {
    question.value = substitution(question.value);
    question.inner.count = substitution(question.inner.count);
    for (Counter& counter : question.outer) counter.count = substitution(counter.count);
    for (NestedSum& sum : question.sums) sum = sum.rewritten(std::ref(substitution));
    changed.add(std::move(question));
  }
  return changed;
}

Expr Survey::inputs() const {
  Expr all = 0;
  for (const Expr& input : inputs_) all = max(all, input);
  return all;
}

Survey::Answer Survey::work_out(const Question& question, Values values, Int closeness) {
  SymbolSet known = ~SymbolSet().set(question.inner.slot);
  for (const Counter& counter : question.outer) known.reset(counter.slot);
  for (const NestedSum& sum : question.sums) {
    for (const LoopBounds& loop : sum.nest) known.reset(loop.slot());
  }
  const Expr value = question.value.bind(values, known);
  std::vector<NestedSum> sums;
  sums.reserve(question.sums.size());
  for (const NestedSum& sum : question.sums)
    sums.push_back(sum.rewritten([&](const Expr& e) { return e.bind(values, known); }));
  const Range inner(question.inner, value, values);
  std::vector<Range> outer;
  Int outer_count = 1;
  for (const Counter& counter : question.outer)
    outer_count = product(outer_count, outer.emplace_back(counter, value, values).count);

  // The most of many means is only as good as each of them.
  const Int outer_points =
      std::min(outer_count, question.of_outer == Statistic::Most           ? 64
                            : inner.count > 1 || question.starts_typically ? longest_axis
                                                                           : most_points);
  const Int inner_points =
      std::min(inner.count, closeness * std::min(longest_axis, most_points / outer_points));
  Adder adder;
  Tape tape;
  const Tape::Register result = tape.add(value);
  Tape::Registers registers;
  const auto value_at = [&](double inner_share) {
    values[inner.slot] = inner.at(inner_share);
    if (!sums.empty()) return adder.add_up(sums, values);
    tape.run(values, registers);
    return static_cast<double>(registers[result]);
  };

  Moments all;
  Moments of_outer;
  for (Int point = 0; point < outer_points; ++point) {
    Int digits = point;
    for (std::size_t axis = 0; axis < outer.size(); digits /= outer[axis++].count) {
      const Range& range = outer[axis];
      values[range.slot] = outer_points == outer_count || question.starts_typically
                               ? digits % range.count * range.stride
                               : range.at(scattered(point, axis + 1));
    }
    Moments of_inner;
    for (Int i = 0; i < inner_points; ++i) {
      const double within = inner_points == inner.count ? 0.5 : scattered(point * inner_points + i, 0);
      const double seen = value_at((static_cast<double>(i) + within) / static_cast<double>(inner_points));
      of_inner.add(seen), all.add(seen);
    }
    if (question.of_inner == Statistic::Most) of_inner.add(value_at(0)), of_inner.add(value_at(1));
    of_outer.add(of_inner.of(question.of_inner));
  }
  // A few tiles may hold all the work.
  if (question.starts_typically && closeness == 1 && inner_points < inner.count &&
      all.margin() >= all.of(Statistic::Mean) / 8)
    return work_out(question, values, 16);
  const double likely = of_outer.of(question.of_outer);
  const double margin = outer_points < outer_count ? of_outer.margin()
                        : inner_points < inner.count && question.of_inner == Statistic::Mean ? all.margin()
                                                                                             : 0;
  // A loop's sample has few points, and no measure of its error.
  const double least = std::max(0.0, likely - margin) * (adder.has_sampled() ? 0.8 : 1);
  const auto in_units = [](double answer) { return std::llround(std::min(answer * unit, 0x1p62)); };
  return {in_units(likely), in_units(least)};
}

bool Survey::run(const Tape& tape, const Values& values, Tape::Registers& registers, bool at_least) const {
  if (questions_.empty()) return tape.run(values, registers), false;
  constexpr std::size_t most_remembered = 4096;
  thread_local std::vector<Int> key;
  key.clear();
  for (const Expr& input : inputs_) key.push_back(input.evaluate(values));
  std::unique_lock lock(memory_->mutex);
  auto known = memory_->answers.find(key);
  if (known == memory_->answers.end()) {
    lock.unlock();
    std::vector<Answer> answers;
    answers.reserve(questions_.size());
    for (const Question& question : questions_) answers.push_back(work_out(question, values));
    lock.lock();
    if (memory_->answers.size() == most_remembered) memory_->answers.clear();
    known = memory_->answers.try_emplace(key, std::move(answers)).first;
  }
  Values answered = values;
  bool is_sampled = false;
  for (int slot = first_slot_; const Answer& answer : known->second) {
    answered[slot++] = at_least ? answer.least : answer.likely;
    is_sampled |= answer.least < answer.likely;
  }
  lock.unlock();
  tape.run(answered, registers);
  return is_sampled;
}

Expr busy_condition(const Pipeline& pipeline) {
  Expr busy = 0;
  for (const Role& role : pipeline.roles) {
    const Expr own = busy_in(role.body, pipeline, false);
    if (own.text() != busy.text()) busy = busy || own;
  }
  return busy.is(0) ? 1 : busy;
}

}  // namespace wsmodel
