#include "wsmodel/cover.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/files.h"
#include "base/parallel.h"
#include "formats/families.h"
#include "solver/walker.h"
#include "workflows/cover/kernel_pool.h"
#include "workflows/explain/neighbours.h"
#include "workflows/query.h"

namespace wsmodel {
namespace {

constexpr std::size_t most_shapes = 4'096;

class Coverer {
 public:
  Coverer(const std::vector<Request>& shapes, const std::vector<double>& weights, Engine engine,
          const Options& options)
      : shapes_(shapes),
        weights_(weights),
        family_(shapes.front().family()),
        engine_(engine),
        options_(options),
        pool_(shapes, weights, engine),
        least_promised_(shapes.front().binding().values) {
    if (family_.promise_no_more == nullptr) return;
    for (const Request& shape : shapes)
      family_.promise_no_more(family_.pipeline, shape.binding().values, least_promised_);
  }

  Cover run(std::size_t count, const Query& query) {
    Cover cover;
    cover.has_every_config = gather();
    if (!cover.has_every_config) refine(count);
    const Selection selection = select_best(pool_.weighted_us(), count, query);
    if (selection.cost == unlimited_us) {
      throw InputError(
          "kernels",
          fmt::format("no {} serve every shape, as one kernel has one set of types, layouts, epilogue "
                      "and groups; it takes {} at least",
                      count, std::max(count + 1, count_kinds(pool_.times_us()))));
    }
    cover.objective_us = selection.cost;
    cover.optimal = selection.optimal;
    cover.least_objective_us = selection.least_cost;
    cover.candidates = pool_.kernels().size();
    predict(selection.chosen, cover);
    return cover;
  }

 private:
  [[nodiscard]] Query quick_query(std::size_t top) const {
    return {engine_ == Engine::Paper ? engine_ : Engine::Analytic, Method::Enumerate, top};
  }

  /// Takes every config if there are few, and otherwise each shape's best. Returns which.
  bool gather() {
    constexpr std::size_t most_combinations = 4'000;
    const Space first = shapes_.front().space(shapes_.front().least_for_solving());
    const bool takes_all = first.count(first.open()) <= most_combinations;
    const std::size_t best_of_each = std::clamp<std::size_t>(512 / shapes_.size(), 1, 16);
    std::vector<std::vector<Values>> found(shapes_.size());
    const auto take = [&](const Request& request, std::vector<Values>& configs) {
      for (const Ranked& ranked :
           request.rank(quick_query(best_of_each), request.least_for_solving()).candidates)
        configs.push_back(ranked.values);
      if (!takes_all) return;
      const Space space = request.space(request.least_for_solving());
      Walker(space, space.open()).for_each(space.base(), [&](const Values& values) {
        configs.push_back(space.derived(values));
      });
    };
    parallel_for(
        shapes_.size(),
        [&](std::size_t i) {
          try {
            take(shapes_[i], found[i]);
          } catch (const InputError& error) {
            throw InputError(fmt::format("shape {}: {}", i + 1, error.what()));
          }
          if (const std::optional<Request> modest = promising_least(i)) take(*modest, found[i]);
        },
        [&](std::size_t done, std::size_t total) { report_progress(options_, "solving", done, total); });
    for (const std::vector<Values>& configs : found) pool_.add(configs);
    return takes_all;
  }

  /// The shape, for a kernel that relies on no more than every shape promises, if that differs and is legal.
  [[nodiscard]] std::optional<Request> promising_least(std::size_t shape) const {
    if (family_.promise_no_more == nullptr) return std::nullopt;
    Values values = shapes_[shape].binding().values;
    family_.promise_no_more(family_.pipeline, least_promised_, values);
    if (values == shapes_[shape].binding().values) return std::nullopt;
    const Request modest =
        shapes_[shape].with_settings(settings_of(family_.pipeline, SymbolKind::Size, values));
    const Space space = modest.space(modest.least_for_solving());
    const bool is_ruled_out = std::any_of(space.rules().begin(), space.rules().end(), [&](const Rule* rule) {
      return space.resolve()(rule->holds).is(0);
    });
    return is_ruled_out || rank_configs(modest.subject(), modest.space(Legality::Advised), quick_query(1))
                               .candidates.empty()
               ? std::nullopt
               : std::optional(modest);
  }

  /// The best compromise between shapes is seldom the best for any, but lies a few moves from one that is.
  void refine(std::size_t count) {
    constexpr int most_rounds = 8;
    std::set<std::size_t> explored;
    for (int round = 0; round < most_rounds; ++round) {
      std::vector<std::size_t> chosen = select_quickly(pool_.weighted_us(), count).chosen;
      std::erase_if(chosen, [&](std::size_t kernel) { return !explored.insert(kernel).second; });
      if (chosen.empty() || count >= shapes_.size()) return;
      std::vector<std::vector<Values>> found(chosen.size());
      parallel_for(chosen.size(), [&](std::size_t i) {
        const Values& kernel = pool_.kernels()[chosen[i]];
        const Request home =
            shapes_.front().with_settings(settings_of(family_.pipeline, SymbolKind::Size, kernel));
        const Space space = home.space(home.least_for_solving());
        found[i] = Neighbours(space).of(kernel);
      });
      for (const std::vector<Values>& configs : found) pool_.add(configs);
    }
  }

  [[nodiscard]] std::size_t fastest_for(std::size_t shape, const std::vector<std::size_t>& kernels) const {
    return *std::min_element(kernels.begin(), kernels.end(), [&](std::size_t a, std::size_t b) {
      return pool_.times_us()[a][shape] < pool_.times_us()[b][shape];
    });
  }

  void predict(const std::vector<std::size_t>& chosen, Cover& cover) const {
    std::vector<std::size_t> all(pool_.kernels().size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::size_t> assigned(shapes_.size());
    cover.shapes.resize(shapes_.size());
    parallel_for(
        shapes_.size(),
        [&](std::size_t i) {
          const auto on = [&](std::size_t kernel) {
            const Values values = pool_.serving(pool_.kernels()[kernel], i).value();
            return shapes_[i].describe(values, engine_, estimate(engine_, shapes_[i].subject(), values));
          };
          const std::size_t own = fastest_for(i, all);
          const Prediction p = on(assigned[i] = fastest_for(i, chosen));
          cover.shapes[i] = {
              p, weights_[i], 0,
              own == assigned[i] ? p.predicted_us : std::min(p.predicted_us, on(own).predicted_us)};
        },
        [&](std::size_t done, std::size_t total) { report_progress(options_, "predicting", done, total); });

    // Kernels are numbered by the time of their heaviest shape.
    const auto spent_us = [&](std::size_t i) {
      return weights_[i] * cover.shapes[i].prediction.predicted_us;
    };
    std::vector<std::size_t> order(shapes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return spent_us(a) > spent_us(b); });
    std::map<std::size_t, std::size_t> numbers;
    for (const std::size_t i : order) {
      const auto [number, is_new] = numbers.try_emplace(assigned[i], numbers.size());
      if (is_new) cover.kernels.push_back(cover.shapes[i].prediction);
      cover.shapes[i].kernel = number->second;
      cover.total_us += spent_us(i);
      cover.own_total_us += weights_[i] * cover.shapes[i].own_us;
    }
    cover.loss = cover.total_us / cover.own_total_us - 1;
  }

  const std::vector<Request>& shapes_;
  const std::vector<double>& weights_;
  const Family& family_;
  Engine engine_;
  const Options& options_;
  KernelPool pool_;
  /// A shape that promises no more of its arguments than any does.
  Values least_promised_;
};

}  // namespace

Cover cover(const std::string& kernel, const std::vector<WeightedShape>& shapes, std::size_t kernels,
            const Config& pins, const SolveOptions& search, const Options& options) {
  if (kernels < 1 || kernels > most_shapes)
    throw InputError("kernels", fmt::format("expected a whole number from 1 to {}", most_shapes));
  if (shapes.empty() || shapes.size() > most_shapes)
    throw InputError("shapes", fmt::format("expected from 1 to {} shapes", most_shapes));
  const Machine machine = machine_for(options);
  std::string smt2;
  const Query query = query_for(search, options, smt2);
  const Family& family = family_of(kernel);
  check_engine(family, query.engine);

  std::vector<Request> requests;
  std::vector<double> weights;
  for (const WeightedShape& shape : shapes) {
    if (!(shape.weight >= 0 && shape.weight <= 1e15))
      throw InputError("shapes", "a weight is a number from 0 to 1e15");
    requests.emplace_back(family, shape.settings, pins, machine).require(search.requirements, false);
    weights.push_back(shape.weight);
  }
  if (*std::max_element(weights.begin(), weights.end()) == 0) throw InputError("shapes", "every weight is 0");
  Cover result = Coverer(requests, weights, query.engine, options).run(kernels, query);
  if (!smt2.empty()) write_text_file(search.smt2_path, smt2);
  return result;
}

}  // namespace wsmodel
