#include "solver/search.h"

#include <algorithm>

#include "model/paper.h"

namespace wsmodel {
namespace {

void sort_best_first(std::vector<Scored>& list) {
  std::sort(list.begin(), list.end(), [](const Scored& a, const Scored& b) { return a.beats(b); });
}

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

bool Scored::beats(const Scored& other) const {
  return std::tie(objective_us, other.resources, values) <
         std::tie(other.objective_us, resources, other.values);
}

Search::Search(const Subject& subject, const Space& space, Engine engine, std::size_t wanted)
    : subject_(subject),
      space_(space),
      demand_(subject.demand.after(space.resolve())),
      is_paper_(engine == Engine::Paper),
      wanted_(wanted),
      geometry_knobs_(geometry_support(space, demand())),
      within_cell_(space, other_knobs(space, geometry_knobs_), geometry_knobs_) {
  DemandOf<Expr>::each_resource(subject.demand.expressions(), [&](const Expr& resource) {
    resources_.push_back(resource_tape_.add(space.resolve()(resource)));
    most_.push_back(most_of(space, resource));
  });
  const WorkFloor floor(demand(), subject.machine);
  Walker(space, geometry_knobs_).for_each(space.base(), [&](const Values& values) {
    std::size_t index = 0;
    for (const int slot : geometry_knobs_) {
      const std::vector<Int>& domain = space.domain(slot);
      index =
          index * domain.size() + (std::find(domain.begin(), domain.end(), values[slot]) - domain.begin());
    }
    unpriced_.push_back({index, is_paper_ ? 0 : floor.us(values)});
  });
  std::make_heap(unpriced_.begin(), unpriced_.end(), lies_higher);
}

std::optional<Cell> Search::next_cell() {
  const auto lowest_us = [&] {
    return priced_.empty() ? threshold_us_ : std::min(threshold_us_, priced_[0].floor_us);
  };
  while (!unpriced_.empty() && unpriced_[0].floor_us <= lowest_us()) {
    const Cell cell = take_lowest(unpriced_);
    priced_.push_back({cell.index, objective(ideal_demand(values_of(cell)))});
    std::push_heap(priced_.begin(), priced_.end(), lies_higher);
  }
  if (priced_.empty() || priced_[0].floor_us > threshold_us_) return std::nullopt;
  return taken_.emplace_back(take_lowest(priced_));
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
  return is_paper_ ? RingBound{} : analytic_ring_bound(ideal_demand(values_of(cell)), subject_.machine);
}

double Search::objective(const Demand& demand) const {
  return (is_paper_ ? paper(demand, subject_.machine) : analytic(demand, subject_.machine)).time_us;
}

Scored Search::score(const Values& values) const {
  const Demand demand = demand_.evaluate(values);
  Scored result = {values, objective(demand), {}};
  Demand::each_resource(demand, [&](double resource) { result.resources.push_back(resource); });
  return result;
}

Scored Search::offer(const Values& values) {
  ++scored_;
  Scored offered = score(values);
  if (offered.objective_us > threshold_us_) return offered;
  const auto rival = std::find_if(best_.begin(), best_.end(), [&](const Scored& kept) {
    return std::all_of(geometry_knobs_.begin(), geometry_knobs_.end(), [&](int slot) {
      return kept.values[slot] == values[slot] || space_.pipeline().symbols[slot].is_detail;
    });
  });
  if (rival == best_.end()) {
    best_.push_back(offered);
  } else if (offered.beats(*rival)) {
    *rival = offered;
  }
  sort_best_first(best_);
  if (best_.size() > wanted_) best_.pop_back();
  if (best_.size() == wanted_) threshold_us_ = best_.back().objective_us;
  return offered;
}

void Search::exhaust(const Cell& cell) {
  std::vector<std::vector<double>> offered;
  within_cell_.for_each(values_of(cell), [&](const Values& values) {
    Tape::Registers registers;
    resource_tape_.run(values, registers);
    const auto dominates = [&](const std::vector<double>& other) {
      return std::equal(
          resources_.begin(), resources_.end(), other.begin(),
          [&](Tape::Register own, double more) { return static_cast<double>(registers[own]) <= more; });
    };
    if (std::none_of(offered.begin(), offered.end(), dominates)) offered.push_back(offer(values).resources);
  });
}

std::vector<Scored> Search::short_list() const {
  std::vector<Scored> list = best_;
  std::vector<Scored> rest;
  for (std::size_t i = 0; best_.size() < wanted_ && i < best_.size(); ++i) {
    within_cell_.for_each(best_[i].values, [&](const Values& values) {
      if (values != best_[i].values) rest.push_back(score(values));
    });
  }
  sort_best_first(rest);
  std::copy_n(rest.begin(), std::min(rest.size(), wanted_ - list.size()), std::back_inserter(list));
  sort_best_first(list);
  for (Scored& scored : list) scored.values = space_.derived(scored.values);
  return list;
}

void search_by_enumeration(Search& search) {
  while (const std::optional<Cell> cell = search.next_cell()) search.exhaust(*cell);
}

}  // namespace wsmodel
