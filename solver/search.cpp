#include "solver/search.h"

#include <algorithm>

#include "model/paper.h"

namespace wsmodel {
namespace {

void sort_best_first(std::vector<Scored>& list) {
  std::sort(list.begin(), list.end(), [](const Scored& a, const Scored& b) { return a.beats(b); });
}

}  // namespace

bool Scored::beats(const Scored& other) const {
  return std::tie(objective_us, other.resources, values) <
         std::tie(other.objective_us, resources, other.values);
}

Search::Search(const Subject& subject, const Space& space, Engine engine, std::size_t wanted)
    : subject_(subject), space_(space), is_paper_(engine == Engine::Paper), wanted_(wanted) {
  SymbolSet geometry;
  DemandOf<Expr>::each_geometry(demand(), [&](const Expr& field) { geometry |= field.symbols(); });
  geometry_knobs_ = space.support(geometry);
  std::set_difference(space.open().begin(), space.open().end(), geometry_knobs_.begin(),
                      geometry_knobs_.end(), std::back_inserter(other_knobs_));

  std::vector<const Rule*> cell_rules;
  std::copy_if(
      space.rules().begin(), space.rules().end(), std::back_inserter(cell_rules), [&](const Rule* rule) {
        const std::vector<int> knobs = space.support(rule->holds.symbols());
        return std::includes(geometry_knobs_.begin(), geometry_knobs_.end(), knobs.begin(), knobs.end());
      });
  const std::vector<double> most = most_resources();
  space.for_each(geometry_knobs_, space.base(), [&](const Values& values) {
    if (std::any_of(cell_rules.begin(), cell_rules.end(),
                    [&](const Rule* rule) { return rule->holds.evaluate(values) == 0; }))
      return;
    Demand ideal = subject.demand.evaluate(values);
    auto next = most.begin();
    Demand::each_resource(ideal, [&](double& resource) { resource = *next++; });
    cells_.push_back(
        {values, objective(ideal), is_paper_ ? RingBound{} : analytic_ring_bound(ideal, subject.machine)});
  });
  std::stable_sort(cells_.begin(), cells_.end(),
                   [](const Cell& a, const Cell& b) { return a.floor_us < b.floor_us; });
}

std::vector<double> Search::most_resources() const {
  std::vector<double> most;
  DemandOf<Expr>::each_resource(demand(), [&](const Expr& resource) {
    Int largest = 0;
    const auto slot = static_cast<int>(resource.value());
    if (resource.op() == Op::Symbol && space_.derivation(slot) != nullptr && !space_.domain(slot).empty()) {
      largest = *std::max_element(space_.domain(slot).begin(), space_.domain(slot).end());
    } else {
      space_.for_each(space_.support(resource.symbols()), space_.base(),
                      [&](const Values& values) { largest = std::max(largest, resource.evaluate(values)); });
    }
    most.push_back(static_cast<double>(largest));
  });
  return most;
}

double Search::objective(const Demand& demand) const {
  return (is_paper_ ? paper(demand, subject_.machine) : analytic(demand, subject_.machine)).time_us;
}

Scored Search::score(const Values& values) const {
  const Demand demand = subject_.demand.evaluate(values);
  Scored result = {values, objective(demand), {}};
  Demand::each_resource(demand, [&](double resource) { result.resources.push_back(resource); });
  return result;
}

Scored Search::offer(const Values& values) {
  ++scored_;
  Scored offered = score(values);
  if (offered.objective_us > threshold_us_) return offered;
  const auto rival = std::find_if(best_.begin(), best_.end(), [&](const Scored& kept) {
    return std::all_of(geometry_knobs_.begin(), geometry_knobs_.end(),
                       [&](int slot) { return kept.values[slot] == values[slot]; });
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

void Search::exhaust(const Values& cell) {
  space_.for_each(other_knobs_, cell, [&](const Values& values) {
    if (space_.is_legal(values)) offer(values);
  });
}

std::vector<Scored> Search::short_list() const {
  std::vector<Scored> list = best_;
  if (list.size() == wanted_) return list;
  std::vector<Scored> rest;
  for (const Scored& kept : best_) {
    space_.for_each(other_knobs_, kept.values, [&](const Values& values) {
      if (values != kept.values && space_.is_legal(values)) rest.push_back(score(values));
    });
  }
  sort_best_first(rest);
  std::copy_n(rest.begin(), std::min(rest.size(), wanted_ - list.size()), std::back_inserter(list));
  sort_best_first(list);
  return list;
}

void search_by_enumeration(Search& search) {
  for (const Cell& cell : search.cells()) {
    if (cell.floor_us > search.threshold_us()) break;
    search.exhaust(cell.values);
  }
}

}  // namespace wsmodel
