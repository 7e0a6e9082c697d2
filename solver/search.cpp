#include "solver/search.h"

#include <algorithm>
#include <future>

#include "base/parallel.h"
#include "model/engines/paper.h"
#include "sim/protocol/protocol.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

bool lies_higher(const Cell& a, const Cell& b) {
  return std::tie(a.floor_us, a.index) > std::tie(b.floor_us, b.index);
}

Cell take_lowest(std::vector<Cell>& heap) {
  std::pop_heap(heap.begin(), heap.end(), lies_higher);
  const Cell lowest = heap.back();
  heap.pop_back();
  return lowest;
}

std::vector<int> geometry_support(const Space& space, const DemandOf<Expr>& demand) {
  SymbolSet geometry;
  DemandOf<Expr>::each_geometry(demand, [&](const Expr& field) { geometry |= field.symbols(); });
  std::vector<int> knobs = space.open();
  std::erase_if(knobs, [&](int slot) { return !geometry[slot]; });
  return knobs;
}

std::vector<int> other_knobs(const Space& space, const std::vector<int>& geometry) {
  std::vector<int> others;
  std::set_difference(space.open().begin(), space.open().end(), geometry.begin(), geometry.end(),
                      std::back_inserter(others));
  return others;
}

/// The largest value of a resource, among the configs that meet the rules over its knobs alone.
double most_of(const Space& space, const Expr& resource) {
  const auto slot = static_cast<int>(resource.value());
  if (resource.op() == Op::Symbol && space.is_derived(slot) && !space.domain(slot).empty())
    return static_cast<double>(*std::max_element(space.domain(slot).begin(), space.domain(slot).end()));
  const Expr resolved = space.resolve()(resource);
  Int largest = 0;
  Walker(space, space.support(resource)).for_each(space.base(), [&](const Values& values) {
    largest = std::max(largest, resolved.evaluate(values));
  });
  return static_cast<double>(largest);
}

}  // namespace

Search::Search(const Subject& subject, const Space& space, const Aim& aim)
    : subject_(subject),
      space_(space),
      aim_(aim),
      demand_(subject.demand.after(space.resolve())),
      geometry_knobs_(geometry_support(space, demand())),
      within_cell_(space, other_knobs(space, geometry_knobs_), geometry_knobs_),
      smem_bytes_(space.resolve()(*subject.pipeline.lookup("smem_bytes"))),
      smem_register_(tape_.add(smem_bytes_)) {
  DemandOf<Expr>::each_resource(subject.demand.expressions(), [&](const Expr& resource) {
    resources_.push_back(space.resolve()(resource));
    most_.push_back(most_of(space, resource));
  });
  if (aim.goal == Goal::Front) {
    resources_.push_back(0 - smem_bytes_);
    keeper_ = std::make_unique<Front>();
  } else {
    std::vector<int> telling = geometry_knobs_;
    std::erase_if(telling, [&](int slot) { return space.pipeline().symbols[slot].is_detail; });
    keeper_ = std::make_unique<ShortList>(aim.wanted, telling);
  }
  for (const Expr& resource : resources_) resource_registers_.push_back(tape_.add(resource));

  const WorkFloor floor(demand_, subject.machine);
  Walker(space, geometry_knobs_).for_each(space.base(), [&](const Values& values) {
    std::size_t index = 0;
    for (const int slot : geometry_knobs_) {
      const std::vector<Int>& domain = space.domain(slot);
      index =
          index * domain.size() + (std::find(domain.begin(), domain.end(), values[slot]) - domain.begin());
    }
    const double least_us = aim.engine == Engine::Paper ? 0 : floor.us(values);
    if (least_us <= aim.budget_us) unpriced_.push_back({index, aim.goal == Goal::MathWait ? 0 : least_us});
  });
  std::make_heap(unpriced_.begin(), unpriced_.end(), lies_higher);
}

double Search::threshold_us(Int smem_bytes) const {
  return std::min(keeper_->threshold_us(smem_bytes),
                  aim_.goal == Goal::MathWait ? unlimited_us : aim_.budget_us);
}

/// Nothing if the whole cell is over the budget.
std::optional<Cell> Search::price(const Cell& cell) const {
  const Demand ideal = ideal_demand(values_of(cell));
  const double least_us = time_us(ideal);
  if (least_us > aim_.budget_us) return std::nullopt;
  return Cell{cell.index, aim_.goal == Goal::MathWait ? math_wait_us(ideal, subject_.machine) : least_us};
}

bool Search::can_join_front(const Cell& cell) const {
  std::optional<Int> least;
  within_cell_.for_each(values_of(cell), [&](const Values& values) {
    Tape::Registers registers;
    tape_.run(values, registers);
    least = std::min(registers[smem_register_], least.value_or(registers[smem_register_]));
  });
  return least && cell.floor_us <= threshold_us(*least);
}

std::optional<Cell> Search::next_cell() {
  const double threshold = threshold_us();
  for (;;) {
    while (!unpriced_.empty() &&
           unpriced_[0].floor_us <=
               (priced_.empty() ? threshold : std::min(threshold, priced_[0].floor_us))) {
      const std::optional<Cell> cell = price(take_lowest(unpriced_));
      if (!cell) continue;
      priced_.push_back(*cell);
      std::push_heap(priced_.begin(), priced_.end(), lies_higher);
    }
    if (priced_.empty() || priced_[0].floor_us > threshold) return std::nullopt;
    const Cell cell = take_lowest(priced_);
    if (aim_.goal != Goal::Front || can_join_front(cell)) return taken_.emplace_back(cell);
  }
}

void Search::rewind() {
  priced_.insert(priced_.end(), taken_.begin(), taken_.end());
  taken_.clear();
  std::make_heap(priced_.begin(), priced_.end(), lies_higher);
}

Values Search::values_of(const Cell& cell) const {
  Values values = space_.base();
  std::size_t rest = cell.index;
  for (std::size_t i = geometry_knobs_.size(); i-- > 0;) {
    const std::vector<Int>& domain = space_.domain(geometry_knobs_[i]);
    values[geometry_knobs_[i]] = domain[rest % domain.size()];
    rest /= domain.size();
  }
  return values;
}

Demand Search::ideal_demand(const Values& cell) const {
  Demand ideal = demand_.evaluate(cell);
  auto next = most_.begin();
  Demand::each_resource(ideal, [&](double& resource) { resource = *next++; });
  return ideal;
}

RingBound Search::ring_bound(const Cell& cell) const {
  if (aim_.engine == Engine::Paper || aim_.goal == Goal::MathWait) return {};
  return analytic_ring_bound(ideal_demand(values_of(cell)), subject_.machine);
}

double Search::time_us(const Demand& demand) const {
  return (aim_.engine == Engine::Paper ? paper(demand, subject_.machine) : analytic(demand, subject_.machine))
      .time_us;
}

Scored Search::score(const Values& values) const {
  const Demand demand = demand_.evaluate(values);
  const double us = time_us(demand);
  Tape::Registers registers;
  tape_.run(values, registers);
  Scored result = {values,
                   aim_.goal == Goal::MathWait ? math_wait_us(demand, subject_.machine) : us,
                   us,
                   registers[smem_register_],
                   {}};
  for (const Tape::Register resource : resource_registers_)
    result.resources.push_back(static_cast<double>(registers[resource]));
  return result;
}

bool Search::is_sound(const Values& values) {
  // By then the fault is in the steps, and not in some values of the parameters.
  constexpr std::size_t most_faults = 500;
  if (subject_.pipeline.file.empty()) return true;
  try {
    const Values config = space_.derived(values);
    if (is_thorough_) {
      sim::require_sound(subject_.pipeline, config);
    } else if (!sim::check_protocol(subject_.pipeline, config)) {
      unconfirmed_.insert(config);
    }
    return true;
  } catch (const CheckFailed& fault) {
    if (faulty_++ == 0) first_fault_ = fault.what();
  }
  if (faulty_ == most_faults && !has_kept_any()) throw CheckFailed(first_fault_);
  return false;
}

Scored Search::offer(const Values& values) {
  ++scored_;
  Scored offered = score(values);
  if (offered.objective_us > threshold_us(offered.smem_bytes) || offered.time_us > aim_.budget_us)
    return offered;
  offered.is_sound = is_sound(values);
  if (offered.is_sound) keeper_->offer(offered);
  return offered;
}

void Search::exhaust(const Cell& cell) {
  std::vector<std::vector<double>> offered;
  within_cell_.for_each(values_of(cell), [&](const Values& values) {
    Tape::Registers registers;
    tape_.run(values, registers);
    const auto dominates = [&](const std::vector<double>& other) {
      return std::equal(
          resource_registers_.begin(), resource_registers_.end(), other.begin(),
          [&](Tape::Register own, double more) { return static_cast<double>(registers[own]) <= more; });
    };
    if (cell.floor_us > threshold_us(registers[smem_register_]) ||
        std::any_of(offered.begin(), offered.end(), dominates))
      return;
    if (Scored scored = offer(values); scored.is_sound) offered.push_back(std::move(scored.resources));
  });
}

std::vector<Scored> Search::listed() {
  std::vector<Scored> list = keeper_->kept;
  if (list.empty() && faulty_ > 0) throw CheckFailed(first_fault_);
  if (aim_.goal != Goal::Front && list.size() < aim_.wanted) {
    std::vector<Scored> rest;
    for (const Scored& best : list) {
      within_cell_.for_each(best.values, [&](const Values& values) {
        if (values != best.values) rest.push_back(score(values));
      });
    }
    sort_best_first(rest);
    for (auto next = rest.begin(); next != rest.end() && list.size() < aim_.wanted; ++next) {
      if (next->time_us <= aim_.budget_us && is_sound(next->values)) list.push_back(*next);
    }
    sort_best_first(list);
  }
  for (Scored& scored : list) scored.values = space_.derived(scored.values);
  return list;
}

/// Drops the configs that a thorough check cannot cover either, and from a short list those that there is no
/// time left for. Returns false if it finds a fault.
bool Search::confirm(std::vector<Scored>& list) {
  std::vector<std::pair<Scored*, std::shared_future<double>>> checks;
  for (Scored& scored : list) {
    if (!unconfirmed_.contains(scored.values)) continue;
    const auto check = [&] { return sim::require_sound(subject_.pipeline, scored.values); };
    checks.emplace_back(&scored, std::async(std::launch::deferred, check));
  }
  double spent = 0;
  for (std::size_t at = 0; at < checks.size(); ++at) {
    Scored& scored = *checks[at].first;
    // If the first check was quick, there is time for all, and they run side by side.
    if (at == 1 && spent * static_cast<double>(checks.size()) < 1)
      parallel_for(checks.size(), [&](std::size_t i) { checks[i].second.wait(); });
    scored.is_sound = spent < 1 || aim_.goal == Goal::Front;
    try {
      if (scored.is_sound) spent += checks[at].second.get();
    } catch (const sim::Uncovered&) {
      if (&scored == &list.front() || aim_.goal == Goal::Front) throw;
      scored.is_sound = false;
      ++spent;
    } catch (const CheckFailed&) {
      return false;
    }
  }
  std::erase_if(list, [](const Scored& scored) { return !scored.is_sound; });
  return true;
}

std::vector<Scored> Search::results() {
  if (std::vector<Scored> list = listed(); unconfirmed_.empty() || confirm(list)) return list;
  // The faulty config may have kept a sound one off the list.
  is_thorough_ = true;
  faulty_ = 0;
  keeper_->kept.clear();
  rewind();
  search_by_enumeration(*this);
  return listed();
}

void search_by_enumeration(Search& search) {
  while (const std::optional<Cell> cell = search.next_cell()) search.exhaust(*cell);
}

}  // namespace wsmodel
