#include "model/cost/tile_questions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/pipeline/sharing.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

Expr most_items_of_cta(const Schedule& schedule) {
  return select(schedule.persistent, ceil_div(schedule.tiles(), schedule.resident_clusters()), 1);
}

Expr required(const std::optional<Expr>& answer) {
  if (!answer) throw InputError(fmt::format("a pipeline has at most {} symbols and loops", max_symbols));
  return *answer;
}

}  // namespace

using builtin::symbol;
using Statistic = Survey::Statistic;

TileQuestions::TileQuestions(const Pipeline& pipeline, Survey& survey)
    : schedule_(pipeline.schedule),
      survey_(survey),
      counts_trips_(has_own_loops(pipeline)),
      mean_steps_(schedule_.steps * Survey::unit),
      longest_steps_(mean_steps_),
      reach_steps_(mean_steps_) {
  if (counts_trips_) {
    count_trips(pipeline);
    return;
  }
  const Expr busy = busy_condition(pipeline);
  are_unequal_ = schedule_.tile_steps || !busy.is_constant();
  if (schedule_.tile_steps) {
    mean_steps_ = over_rows(*schedule_.tile_steps, Statistic::Mean);
    reach_steps_ = over_rows(*schedule_.tile_steps, Statistic::Most);
    const Counter problems = {builtin::ItemBatch, schedule_.batches};
    const std::vector<Counter> rows = {{builtin::ItemM, schedule_.rows() * schedule_.cluster_m}};
    spread_steps_ =
        ask({*schedule_.tile_steps, problems, Statistic::Deviation, rows, Statistic::Mean}).value_or(0);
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
  for (const NestedSum& sum : question.sums) {
    key += ";" + sum.value.text();
    for (const LoopBounds& loop : sum.nest)
      key += fmt::format(",{} {} {}", loop.slot(), loop.begin.text(), loop.end.text());
  }
  const auto [entry, is_new] = asked_.try_emplace(key);
  if (is_new) entry->second = survey_.ask(question);
  return entry->second;
}

Expr TileQuestions::over_rows(const Expr& value, Statistic statistic) {
  const Counter rows = {builtin::ItemM, schedule_.rows() * schedule_.cluster_m};
  const std::vector batch = {Counter{builtin::ItemBatch, schedule_.batches}};
  return required(ask({value, rows, statistic, batch, Statistic::Mean, true}));
}

Expr TileQuestions::of_whole_item(const Expr& value) const {
  std::map<int, Expr> derived = {{builtin::RankM, symbol(builtin::ItemM) % schedule_.cluster_m},
                                 {builtin::RankN, symbol(builtin::ItemN) % schedule_.cluster_n},
                                 {builtin::ItemCount, most_items_of_cta(schedule_)},
                                 {builtin::ItemFirstStep, 0},
                                 {builtin::ItemSteps, schedule_.tile_steps.value_or(schedule_.steps)}};
  return Substitution(
      [&](int slot) { return derived.contains(slot) ? std::optional(derived[slot]) : std::nullopt; })(value);
}

std::vector<Counter> TileQuestions::item_counters(const Expr& read, std::vector<Counter> more) const {
  more.insert(more.begin(), {Counter{builtin::ItemM, schedule_.rows() * schedule_.cluster_m},
                             Counter{builtin::ItemN, schedule_.columns() * schedule_.cluster_n},
                             Counter{builtin::ItemBatch, schedule_.batches},
                             Counter{builtin::ItemIndex, most_items_of_cta(schedule_)},
                             Counter{builtin::RankK, schedule_.cluster_k()}});
  std::erase_if(more, [&](const Counter& counter) { return !read.symbols()[counter.slot]; });
  return more;
}

std::optional<Expr> TileQuestions::over_steps(const Expr& condition, std::vector<Counter> counters,
                                              Statistic of_tiles) {
  const Expr holds = of_whole_item(condition);
  const Counter steps = {builtin::StepIndex, schedule_.steps};
  return ask({!!holds, steps, Statistic::Mean, item_counters(holds, std::move(counters)), of_tiles});
}

Expr TileQuestions::over_items(std::vector<NestedSum> sums, const std::vector<Counter>& counters,
                               Statistic of_rows, Statistic of_others) {
  Expr read = 0;
  for (NestedSum& sum : sums) {
    sum = sum.rewritten([&](const Expr& e) { return of_whole_item(e); });
    read = max(read, sum.inputs());
  }
  std::vector<Counter> others = item_counters(read, counters);
  if (others.empty()) of_rows = of_others = Statistic::Mean;
  std::erase_if(others, [](const Counter& counter) { return counter.slot == builtin::ItemM; });
  const Counter rows = {builtin::ItemM, schedule_.rows() * schedule_.cluster_m};
  return required(ask({read, rows, of_rows, others, of_others, false, std::move(sums)}));
}

void TileQuestions::count_trips(const Pipeline& pipeline) {
  are_unequal_ = true;
  mean_steps_ = reach_steps_ = longest_steps_ = 1;
  for (const Role& role : pipeline.roles) {
    const std::vector<NestedSum> trips = innermost_trips(role);
    if (trips.empty()) continue;
    const std::vector<Counter> instances = {{builtin::Instance, role.instances}};
    mean_steps_ = max(mean_steps_, over_items(trips, instances, Statistic::Mean, Statistic::Mean));
    reach_steps_ = max(reach_steps_, over_items(trips, instances, Statistic::Most, Statistic::Mean));
    longest_steps_ = max(longest_steps_, over_items(trips, instances, Statistic::Most, Statistic::Most));
  }
  // If no innermost loop ever makes a trip, what the loops around them do is an item's one step.
  mean_steps_ = select(mean_steps_ <= 1, Survey::unit, mean_steps_);
  longest_steps_ = max(longest_steps_, max(reach_steps_, mean_steps_));
}

Expr TileQuestions::mean_of(const NestedSum& sum, const std::vector<Counter>& counters) {
  return over_items({sum}, counters, Statistic::Mean, Statistic::Mean);
}

Expr TileQuestions::distinct_trips(const Box& box, const NestedSum& runs,
                                   const std::vector<Counter>& counters) {
  const SymbolSet place = box.place();
  const Nest& nest = runs.nest;
  const auto moves = [&](std::size_t depth) { return place[nest[depth].slot()]; };
  Expr trips = mean_of({runs.value, with_first_trips(nest, moves)}, counters);
  SymbolSet outer;
  for (const LoopBounds& loop : nest) outer.set(loop.slot());
  for (const LoopBounds& loop : nest) {
    const Expr length = of_whole_item(loop.trips());
    if (!place[loop.slot()] || (length.symbols() & outer).any()) continue;
    // Tiles whose bounds differ cover more than one does, but no more than their bounds span.
    Expr sharers = 1;
    for (const Counter& counter : item_counters(length, {}))
      sharers = place[counter.slot] ? sharers : min(sharers * counter.count, most_trips);
    if (sharers.is(1)) continue;
    const auto most = [&](const Expr& value) {
      return over_items({{select(0 < loop.trips(), value, 0), {}}}, counters, Statistic::Most,
                        Statistic::Most);
    };
    const Expr span =
        most(loop.end) + most(min(most_trips, most_trips - loop.begin)) - most_trips * Survey::unit;
    const Expr own = mean_of({1, {loop}}, counters);
    return part_of(max(0, min(span, own * sharers)), ratio_of(trips, own));
  }
  return trips;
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

std::optional<Expr> TileQuestions::share_of(const Expr& condition, const std::vector<Counter>& counters,
                                            bool in_step) {
  if (condition.is_constant() && (!in_step || busy_share_.is_constant())) return std::nullopt;
  std::optional<Expr> share = condition.is_constant() ? Survey::unit : over_steps(condition, counters);
  if (!share || !in_step) return share;
  return *share * Survey::unit / busy_share_;
}

}  // namespace wsmodel
