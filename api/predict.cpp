#include <algorithm>
#include <numeric>

#include "api/request.h"
#include "codegen/source_writer.h"
#include "model/text.h"
#include "sim/simulate.h"

namespace wsmodel {
namespace {

class FirstCtaTimeline final : public sim::Listener {
 public:
  FirstCtaTimeline(const Pipeline& pipeline, std::vector<TimelineSpan>& spans)
      : pipeline_(pipeline), spans_(spans) {}

  void on_span(const sim::Span& span) override {
    if (span.who.cta != 0) return;
    spans_.push_back({pipeline_.roles[span.who.role].name, span.who.copy, name_of(span.state),
                      span.begin / 1e3, span.end / 1e3});
  }

 private:
  const Pipeline& pipeline_;
  std::vector<TimelineSpan>& spans_;
};

RoleTime shares_of(const Role& role, const Values& values, const std::array<double, sim::state_count>& ns) {
  RoleTime time = {role.name, role.copies.evaluate(values), {}};
  const double total = std::accumulate(ns.begin(), ns.end(), 0.0);
  for (int state = 0; state < sim::state_count; ++state) {
    if (ns[state] > 0) time.states.emplace_back(name_of(static_cast<sim::State>(state)), ns[state] / total);
  }
  std::stable_sort(time.states.begin(), time.states.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return time;
}

Method parse_method(const std::string& name) {
  if (name == "smt") return Method::Smt;
  if (name == "enumerate") return Method::Enumerate;
  throw InputError("method", "expected smt or enumerate, not " + quote(name));
}

}  // namespace

Prediction predict(const Problem& problem, const Config& pins, const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Engine engine = parse_engine(options.engine);
  const Ranked best = request.rank({engine}, Legality::Hardware).candidates.front();
  return request.describe(best.values, engine, best.estimate);
}

Solution solve(const Problem& problem, const Config& pins, const SolveOptions& search,
               const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  if (search.top < 1 || search.top > 1000) throw InputError("top", "expected a whole number from 1 to 1000");
  if (!(search.timeout_s > 0 && search.timeout_s <= 1e6))
    throw InputError("timeout_s", "expected a positive number of seconds");
  const Query query = {
      parse_engine(options.engine), parse_method(search.method), search.top, search.timeout_s,
      [&](std::size_t done, std::size_t total) { report_progress(options, "re-ranking", done, total); }};
  const Ranking ranking = request.rank(query, Legality::Generatable);

  Solution solution = {{}, ranking.objective_us, ranking.optimal, ranking.configs_scored};
  for (const Ranked& candidate : ranking.candidates) {
    solution.candidates.push_back(request.describe(candidate.values, query.engine, candidate.estimate));
  }
  return solution;
}

Simulation simulate(const Problem& problem, const Config& pins, const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Values values =
      request.rank({parse_engine(options.engine)}, Legality::Hardware).candidates.front().values;
  const Pipeline& pipeline = request.family().pipeline;

  Simulation simulation;
  FirstCtaTimeline timeline(pipeline, simulation.timeline);
  const sim::Result result = sim::simulate(pipeline, values, machine, {.listener = &timeline});
  simulation.prediction = request.describe(values, Engine::Sim, result.estimate);
  simulation.simulated_share = result.simulated_share;
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    simulation.roles.push_back(shares_of(pipeline.roles[role], values, result.role_ns[role]));
  }
  return simulation;
}

GeneratedKernel generate(const Problem& problem, const Config& pins, const std::string& name,
                         const Options& options) {
  check_function_name(name);
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Engine engine = parse_engine(options.engine);
  const Ranked best = request.rank({engine}, Legality::Generatable).candidates.front();
  // No kernel is printed that the protocol checker has not passed.
  if (engine != Engine::Sim) estimate(Engine::Sim, request.subject(), best.values);
  const Family& family = request.family();
  return {request.describe(best.values, engine, best.estimate),
          family.source(family.pipeline, best.values, name)};
}

}  // namespace wsmodel
