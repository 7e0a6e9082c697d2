#include "model/cost/tile_questions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

bool is_linear(const Expr& expr, int slot) {
  if (!expr.symbols()[slot] || expr.op() == Op::Symbol) return true;
  const bool chooses = expr.op() == Op::Select && !expr.operands()[0].symbols()[slot];
  return (chooses || expr.op() == Op::Named || expr.op() == Op::Add || expr.op() == Op::Subtract ||
          expr.op() == Op::Multiply) &&
         std::all_of(expr.operands().begin(), expr.operands().end(),
                     [&](const Expr& operand) { return is_linear(operand, slot); });
}

}  // namespace

using builtin::symbol;
using Statistic = Survey::Statistic;

TileQuestions::TileQuestions(const Pipeline& pipeline, Survey& survey)
    : schedule_(pipeline.schedule),
      survey_(survey),
      mean_steps_(schedule_.steps * Survey::unit),
      longest_steps_(mean_steps_),
      reach_steps_(mean_steps_) {
  const Expr busy = busy_condition(pipeline);
  are_unequal_ = schedule_.tile_steps || !busy.is_constant();
  if (schedule_.tile_steps) {
    mean_steps_ = over_rows(*schedule_.tile_steps, Statistic::Mean);
    reach_steps_ = over_rows(*schedule_.tile_steps, Statistic::Most);
  }
  if (!busy.is_constant()) {
    busy_share_ = max(1, over_steps(busy, {}).value_or(Survey::unit));
    mean_steps_ =
        schedule_.tile_steps ? mean_steps_ / 256 * busy_share_ / 256 : schedule_.steps * busy_share_;
    longest_steps_ = schedule_.steps * over_steps(busy, {}, Statistic::Most).value_or(Survey::unit);
  }
  // Even tiles that are all empty must not pass for equal ones.
  if (are_unequal_) mean_steps_ = max(1, mean_steps_);
}

std::optional<Expr> TileQuestions::ask(const Survey::Question& question) {
  std::string key =
      fmt::format("{} {} {} {} {}", question.value.text(), question.inner.slot, question.inner.count.text(),
                  static_cast<int>(question.of_inner), static_cast<int>(question.of_outer));
  for (const Counter& counter : question.outer) {
    if (question.value.symbols()[counter.slot]) key += " " + counter.count.text();
  }
  const auto [entry, is_new] = asked_.try_emplace(key);
  if (is_new) entry->second = survey_.ask(question);
  return entry->second;
}

Expr TileQuestions::over_rows(const Expr& value, Statistic statistic) {
  const Counter rows = {builtin::ItemM, schedule_.rows() * schedule_.cluster_m};
  const std::vector batch = {Counter{builtin::ItemBatch, schedule_.batches}};
  const std::optional<Expr> answer = ask({value, rows, statistic, batch, Statistic::Mean, true});
  if (!answer) throw InputError(fmt::format("a pipeline has at most {} symbols", max_symbols));
  return *answer;
}

std::optional<Expr> TileQuestions::over_steps(const Expr& condition, std::vector<Counter> counters,
                                              Statistic of_tiles) {
  const Expr items =
      select(schedule_.persistent, ceil_div(schedule_.tiles(), schedule_.resident_clusters()), 1);
  std::map<int, Expr> derived = {{builtin::RankM, symbol(builtin::ItemM) % schedule_.cluster_m},
                                 {builtin::RankN, symbol(builtin::ItemN) % schedule_.cluster_n},
                                 {builtin::ItemCount, items},
                                 {builtin::ItemFirstStep, 0},
                                 {builtin::ItemSteps, schedule_.tile_steps.value_or(schedule_.steps)}};
  const Expr holds = Substitution([&](int slot) {
    return derived.contains(slot) ? std::optional(derived[slot]) : std::nullopt;
  })(condition);
  counters.insert(counters.begin(),
                  {Counter{builtin::ItemM, schedule_.rows() * schedule_.cluster_m},
                   Counter{builtin::ItemN, schedule_.columns() * schedule_.cluster_n},
                   Counter{builtin::ItemBatch, schedule_.batches}, Counter{builtin::ItemIndex, items},
                   Counter{builtin::RankK, schedule_.cluster_k()}});
  std::erase_if(counters, [&](const Counter& counter) { return !holds.symbols()[counter.slot]; });
  const Counter steps = {builtin::StepIndex, schedule_.steps};
  return ask({!!holds, steps, Statistic::Mean, std::move(counters), of_tiles});
}

Expr TileQuestions::whole_reach_steps() const {
  return schedule_.tile_steps ? ceil_div(reach_steps_, Survey::unit) : schedule_.steps;
}

Expr TileQuestions::used_bytes(const Tensor& tensor) {
  if (!tensor.used_lines) return tensor.layers * tensor.rows * tensor.columns * tensor.element_bytes;
  return part_of(
      tensor.layers * select(tensor.transposed, tensor.rows, tensor.columns) * tensor.element_bytes,
      over_rows(*tensor.used_lines, Statistic::Mean));
}

/// A box covers what it advances by, up to its extent, and no more than it spans if it comes back.
Expr TileQuestions::distinct_along(const Expr& place, const Expr& extent, const Counter& counter,
                                   const SymbolSet& running) {
  const Expr alone = Substitution([&](int slot) {
    return running[slot] && slot != counter.slot ? std::optional(Expr(0)) : std::nullopt;
  })(place);
  const auto at = [&](const Expr& index) {
    return Substitution([&](int slot) { return slot == counter.slot ? std::optional(index) : std::nullopt; })(
        alone);
  };
  const Expr index = symbol(builtin::StepIndex);
  const auto survey = [&](const Expr& value, Statistic statistic) {
    return ask({value, {builtin::StepIndex, counter.count}, statistic, {}, Statistic::Mean}).value_or(0);
  };
  const auto distance = [](const Expr& a, const Expr& b) { return max(a - b, b - a); };
  const Expr advance = survey(min(extent, distance(at(index), at(max(0, index - 1)))), Statistic::Mean);
  const Expr span = survey(distance(at(index), at(0)), Statistic::Most);
  return min(Survey::unit,
             (min(advance, span / counter.count) + extent * Survey::unit / counter.count) / extent);
}

std::optional<Expr> TileQuestions::distinct_share(const Box& box, const SymbolSet& running) {
  const std::array coordinates = {std::pair{box.row, box.rows}, std::pair{box.column, box.columns},
                                  std::pair{box.batch, Expr(1)}};
  std::optional<Expr> share;
  for (const Counter& counter : {Counter{builtin::ItemM, schedule_.rows() * schedule_.cluster_m},
                                 Counter{builtin::ItemN, schedule_.columns() * schedule_.cluster_n},
                                 Counter{builtin::ItemBatch, schedule_.batches}}) {
    const auto moves = [&](const auto& each) { return each.first.symbols()[counter.slot]; };
    if (std::count_if(coordinates.begin(), coordinates.end(), moves) != 1) continue;
    const auto& [place, extent] = *std::find_if(coordinates.begin(), coordinates.end(), moves);
    if (is_linear(place, counter.slot)) continue;
    share = share.value_or(Survey::unit) * distinct_along(place, extent, counter, running) / Survey::unit;
  }
  return share;
}

bool TileQuestions::can_tell(const SymbolSet& running) {
  return !running[builtin::ArrivedLast] && !running[builtin::ItemParts] && !running[builtin::ItemPart] &&
         !running[builtin::ItemFirstRow] && !running[builtin::ItemEndRow];
}

std::optional<Expr> TileQuestions::share_of(const Expr& condition, const std::vector<Counter>& counters,
                                            bool in_step) {
  if (condition.is_constant()) return std::nullopt;
  std::optional<Expr> share = over_steps(condition, counters);
  if (!share || !in_step) return share;
  return min(Survey::unit, *share * Survey::unit / busy_share_);
}

}  // namespace wsmodel
