#include "cli/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace wsmodel::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json in_declared_order(const std::string& kernel, const Settings& settings, Json object) {
  for (const SettingInfo& info : describe(kernel)) {
    const auto setting = settings.find(info.name);
    if (setting != settings.end())
      std::visit([&](const auto& value) { object[info.name] = value; }, setting->second);
  }
  return object;
}

Json config_of(const Prediction& p) { return in_declared_order(p.problem.kernel, p.config, Json::object()); }

Json fields_of(const Prediction& p) {
  return {
      {"problem", in_declared_order(p.problem.kernel, p.problem.settings, {{"kernel", p.problem.kernel}})},
      {"config", config_of(p)},
      {"machine", p.machine},
      {"engine", p.engine},
      {"l2", p.l2},
      {"regime", p.regime},
      {"predicted_us", p.predicted_us},
      {"low_us", or_null(p.low_us)},
      {"high_us", or_null(p.high_us)},
      {"tflops", p.tflops},
      {"bound", p.bound},
      {"clock_mhz", p.clock_mhz > 0 ? Json(p.clock_mhz) : Json()},
      {"smem_bytes", p.smem_bytes},
      {"threads", p.threads},
      {"ctas", p.ctas},
      {"waves", p.waves},
      {"lane_utilization", p.lane_utilization},
      {"generator_limits", p.generator_limits},
      {"outside_calibration", p.outside_calibration}};
}

Json fields_of(const Accuracy& a) {
  return {{"engine", a.engine},
          {"measurements", a.measurements},
          {"mean_error", a.mean_error},
          {"median_error", a.median_error},
          {"p95_error", a.p95_error},
          {"worst_error", a.worst_error},
          {"ranked_mean_error", or_null(a.ranked_mean_error)},
          {"near_best_measurements", a.near_best_measurements},
          {"near_best_mean_error", a.near_best_mean_error},
          {"near_best_p95_error", a.near_best_p95_error},
          {"near_best_worst_error", a.near_best_worst_error},
          {"interval_coverage", or_null(a.interval_coverage)}};
}

Json fields_of(const std::optional<PickQuality>& picks) {
  if (!picks) return {};
  return {{"problems", picks->problems},
          {"first_pick", picks->first_pick},
          {"first_pick_worst", picks->first_pick_worst},
          {"top_five", picks->top_five},
          {"top_five_worst", picks->top_five_worst}};
}

Json findings_of(const Validation& v) {
  return {{"correct", v.correct},
          {"fault", v.correct ? Json() : Json(v.fault)},
          {"worst_error", v.worst_error},
          {"measured_us", or_null(v.measured_us)},
          {"spread", or_null(v.spread)},
          {"sm_mhz", or_null(v.sm_mhz)},
          {"baseline", or_null(v.baseline)},
          {"baseline_us", or_null(v.baseline_us)},
          {"gpu", v.gpu},
          {"driver", v.driver},
          {"timer", v.timer}};
}

Json fields_of(const std::optional<TimeSpread>& spread) {
  if (!spread) return {};
  return {{"first_us", spread->first_us}, {"median_us", spread->median_us}, {"last_us", spread->last_us}};
}

Json fields_of(const CtaTimes& ctas) {
  return {{"count", ctas.count}, {"start", fields_of(ctas.start)}, {"end", fields_of(ctas.end)}};
}

Json fields_of(const Trace& trace, const std::string& path) {
  Json steps = Json::array();
  for (const StepComparison& s : trace.steps) {
    steps.push_back({{"role", s.role},
                     {"step", s.step},
                     {"measured_count", s.measured_count},
                     {"simulated_count", s.simulated_count},
                     {"measured_cycles", or_null(s.measured_cycles)},
                     {"simulated_cycles", or_null(s.simulated_cycles)},
                     {"difference_us", s.difference_us}});
  }
  return {{"output", path},
          {"instrumented_us", trace.instrumented_us},
          {"simulated_share", trace.simulated_share},
          {"steps", steps},
          {"measured_ctas", fields_of(trace.measured_ctas)},
          {"simulated_ctas", fields_of(trace.simulated_ctas)},
          {"notes", trace.notes}};
}

Json list_of(const std::vector<Accuracy>& scores) {
  Json list = Json::array();
  for (const Accuracy& accuracy : scores) list.push_back(fields_of(accuracy));
  return list;
}

void print(const char* kind, const Json& fields, const Json& more = Json::object()) {
  Json object = {{"kind", kind}, {"version", result_version}};
  object.update(fields);
  object.update(more);
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void print_json(const Prediction& prediction) { print("prediction", fields_of(prediction)); }

void print_json(const Simulation& simulation) {
  Json roles = Json::array();
  for (const RoleTime& role : simulation.roles) {
    Json shares = Json::object();
    for (const auto& [state, share] : role.states) shares[state] = share;
    roles.push_back({{"role", role.role}, {"copies", role.copies}, {"time_share", shares}});
  }
  print("simulation", fields_of(simulation.prediction),
        {{"simulated_share", simulation.simulated_share}, {"roles", roles}});
}

void print_json(const Solution& solution, const std::string& method) {
  Json candidates = Json::array();
  for (const Prediction& p : solution.candidates) {
    candidates.push_back({{"config", config_of(p)},
                          {"predicted_us", p.predicted_us},
                          {"low_us", or_null(p.low_us)},
                          {"high_us", or_null(p.high_us)},
                          {"tflops", p.tflops},
                          {"bound", p.bound},
                          {"smem_bytes", p.smem_bytes}});
  }
  print("solution", fields_of(solution.candidates.front()),
        {{"method", method},
         {"objective_us", solution.objective_us},
         {"optimal", solution.optimal},
         {"configs_scored", solution.configs_scored},
         {"candidates", candidates}});
}

void print_json(const GeneratedKernel& kernel, const std::string& name, const std::string& path) {
  print("kernel", fields_of(kernel.prediction),
        {{"name", name}, {path.empty() ? "source" : "output", path.empty() ? kernel.source : path}});
}

void print_json(const Validation& v) { print("validation", fields_of(v.prediction), findings_of(v)); }

void print_json(const TracedValidation& traced, const std::string& path) {
  Json findings = findings_of(traced.validation);
  findings["trace"] = traced.trace ? fields_of(*traced.trace, path) : Json();
  findings["trace_fault"] = traced.trace_fault.empty() ? Json() : Json(traced.trace_fault);
  print("validation", fields_of(traced.validation.prediction), findings);
}

void print_json(const SweepSummary& s, const std::string& path) {
  print("sweep_summary", {{"output", path},
                          {"problems", s.problems},
                          {"rows", s.rows},
                          {"refused", s.refused},
                          {"failed", s.failed},
                          {"accuracy", s.accuracy ? fields_of(*s.accuracy) : Json()},
                          {"speedup", or_null(s.speedup)},
                          {"best_speedup", or_null(s.best_speedup)},
                          {"picks", fields_of(s.picks)}});
}

void print_json(const Calibration& c, const std::string& path) {
  print("calibration", {{"output", path},
                        {"machine", c.machine},
                        {"measurements", c.measurements_path},
                        {"accuracy", list_of(c.accuracy)}});
}

void print_json(const Score& score, const std::string& path) {
  print("score", {{"accuracy", list_of(score.accuracy)},
                  {"picks", fields_of(score.picks)},
                  {"output", path.empty() ? Json() : Json(path)}});
}

}  // namespace wsmodel::cli
