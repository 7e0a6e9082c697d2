#include "wsmodel/json.h"

#include <nlohmann/json.hpp>

namespace wsmodel {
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

Json problem_of(const Prediction& p) {
  return in_declared_order(p.problem.kernel, p.problem.settings, {{"kernel", p.problem.kernel}});
}

Json object_of(const std::vector<std::pair<std::string, double>>& pairs) {
  Json object = Json::object();
  for (const auto& [name, value] : pairs) object[name] = value;
  return object;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json conditions_of(const Prediction& p) {
  return {{"machine", p.machine}, {"engine", p.engine}, {"l2", p.l2}, {"regime", p.regime}};
}

/// As an entry of a list.
Json summary_of(const Prediction& p) {
  return {{"config", config_of(p)},
          {"predicted_us", p.predicted_us},
          {"low_us", or_null(p.low_us)},
          {"high_us", or_null(p.high_us)},
          {"tflops", p.tflops},
          {"bound", p.bound},
          {"gb_per_s", p.gb_per_s},
          {"smem_bytes", p.smem_bytes},
          {"math_wait_us", p.math_wait_us}};
}

Json fields_of(const MeasuredComparison& measured) {
  const auto list = [](const std::vector<Prediction>& predictions) {
    Json entries = Json::array();
    for (const Prediction& p : predictions) {
      entries.push_back({{"l2", p.l2},
                         {"regime", p.regime},
                         {"predicted_us", p.predicted_us},
                         {"low_us", or_null(p.low_us)},
                         {"high_us", or_null(p.high_us)}});
    }
    return entries;
  };
  return {{"measured_us", measured.measured_us},
          {"in_interval", or_null(measured.in_interval)},
          {"explained_by", list(measured.explained_by)},
          {"other_conditions", list(measured.other_conditions)}};
}

Json fields_of(const Prediction& p) {
  return {{"problem", problem_of(p)},
          {"config", config_of(p)},
          {"machine", p.machine},
          {"engine", p.engine},
          {"l2", p.l2},
          {"regime", p.regime},
          {"predicted_us", p.predicted_us},
          {"low_us", or_null(p.low_us)},
          {"high_us", or_null(p.high_us)},
          {"tflops", p.tflops},
          {"gb_per_s", p.gb_per_s},
          {"bound", p.bound},
          {"clock_mhz", p.clock_mhz > 0 ? Json(p.clock_mhz) : Json()},
          {"smem_bytes", p.smem_bytes},
          {"threads", p.threads},
          {"ctas", p.ctas},
          {"waves", p.waves},
          {"lane_utilization", p.lane_utilization},
          {"active_lane_share", p.active_lane_share},
          {"breakdown_us", p.breakdown_us.empty() ? Json() : object_of(p.breakdown_us)},
          {"floor_us", p.floor_us},
          {"floor_bound", p.floor_bound},
          {"math_wait_us", p.math_wait_us},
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

std::string result(const char* kind, const Json& fields, const Json& more = Json::object()) {
  Json object = {{"kind", kind}, {"version", result_version}};
  object.update(fields);
  object.update(more);
  return object.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Prediction& prediction) { return result("prediction", fields_of(prediction)); }

std::string to_json(const Explanation& explanation) {
  Json changes = Json::array();
  for (const Change& change : explanation.changes) {
    const Prediction& p = change.prediction;
    Json& entry = changes.emplace_back(Json{{"flags", change_flags(change)},
                                            {"gain", change.gain},
                                            {"solvers_pick", change.is_solvers_pick},
                                            {"problem", problem_of(p)}});
    entry.update(summary_of(p));
  }
  return result(
      "prediction", fields_of(explanation.prediction),
      {{"changes", changes}, {"measured", explanation.measured ? fields_of(*explanation.measured) : Json()}});
}

std::string to_json(const Simulation& simulation, const SimulationFiles& files) {
  Json roles = Json::array();
  for (const RoleTime& role : simulation.roles) {
    roles.push_back({{"role", role.role}, {"copies", role.copies}, {"time_share", object_of(role.states)}});
    if (!role.lines.empty()) roles.back()["line_share"] = object_of(role.lines);
  }
  return result("simulation", fields_of(simulation.prediction),
                {{"simulated_share", simulation.simulated_share},
                 {"checked_whole", simulation.is_checked_whole},
                 {"roles", roles},
                 {"trace", text_or_null(files.trace)},
                 {"html", text_or_null(files.html)}});
}

std::string to_json(const Cover& cover, const std::string& method) {
  Json kernels = Json::array();
  for (const Prediction& p : cover.kernels)
    kernels.push_back({{"problem", problem_of(p)}, {"config", config_of(p)}, {"smem_bytes", p.smem_bytes}});
  Json shapes = Json::array();
  for (const CoveredShape& s : cover.shapes) {
    shapes.push_back({{"problem", problem_of(s.prediction)},
                      {"weight", s.weight},
                      {"kernel", s.kernel},
                      {"predicted_us", s.prediction.predicted_us},
                      {"own_us", s.own_us}});
  }
  return result("cover", conditions_of(cover.kernels.front()),
                {{"total_us", cover.total_us},
                 {"own_total_us", cover.own_total_us},
                 {"loss", cover.loss},
                 {"method", method},
                 {"objective_us", cover.objective_us},
                 {"least_objective_us", cover.least_objective_us},
                 {"optimal", cover.optimal},
                 {"candidates", cover.candidates},
                 {"every_config", cover.has_every_config},
                 {"kernels", kernels},
                 {"shapes", shapes}});
}

std::string to_json(const ExportedPipeline& exported, const std::string& path) {
  return result("export", fields_of(exported.prediction),
                {{path.empty() ? "pipeline" : "output", path.empty() ? exported.text : path}});
}

std::string to_json(const Solution& solution, const std::string& method) {
  Json candidates = Json::array();
  for (const Prediction& p : solution.candidates) candidates.push_back(summary_of(p));
  return result("solution", fields_of(solution.candidates.front()),
                {{"method", method},
                 {"minimized", solution.minimized},
                 {"budget_us", or_null(solution.budget_us)},
                 {"objective_us", solution.objective_us},
                 {"optimal", solution.optimal},
                 {"configs_scored", solution.configs_scored},
                 {"candidates", candidates}});
}

std::string to_json(const GeneratedKernel& kernel, const std::string& name, const std::string& path) {
  return result("kernel", fields_of(kernel.prediction),
                {{"name", name}, {path.empty() ? "source" : "output", path.empty() ? kernel.source : path}});
}

std::string to_json(const Validation& v) {
  return result("validation", fields_of(v.prediction), findings_of(v));
}

std::string to_json(const TracedValidation& traced, const std::string& path) {
  Json findings = findings_of(traced.validation);
  findings["trace"] = traced.trace ? fields_of(*traced.trace, path) : Json();
  findings["trace_fault"] = traced.trace_fault.empty() ? Json() : Json(traced.trace_fault);
  return result("validation", fields_of(traced.validation.prediction), findings);
}

std::string to_json(const SweepSummary& s, const std::string& path) {
  return result("sweep_summary", {{"output", path},
                                  {"problems", s.problems},
                                  {"rows", s.rows},
                                  {"refused", s.refused},
                                  {"failed", s.failed},
                                  {"accuracy", s.accuracy ? fields_of(*s.accuracy) : Json()},
                                  {"speedup", or_null(s.speedup)},
                                  {"best_speedup", or_null(s.best_speedup)},
                                  {"picks", fields_of(s.picks)}});
}

std::string to_json(const Calibration& c, const std::string& path) {
  return result("calibration", {{"output", path},
                                {"machine", c.machine},
                                {"measurements", c.measurements_path},
                                {"accuracy", list_of(c.accuracy)}});
}

std::string to_json(const Score& score, const std::string& path) {
  return result("score", {{"accuracy", list_of(score.accuracy)},
                          {"picks", fields_of(score.picks)},
                          {"output", text_or_null(path)}});
}

std::string to_json(const Tuning& tuning) {
  Json candidates = Json::array();
  for (const Validation& v : tuning.candidates)
    candidates.emplace_back(summary_of(v.prediction)).update(findings_of(v));
  Json findings = findings_of(tuning.winner);
  findings.update({{"rank", tuning.winner_rank}, {"output", tuning.record_path}, {"candidates", candidates}});
  return result("tuning", fields_of(tuning.winner.prediction), findings);
}

std::string to_json(const std::vector<CacheEntry>& entries, bool were_removed) {
  Json list = Json::array();
  for (const CacheEntry& e : entries)
    list.push_back({{"kind", e.kind},
                    {"path", e.path},
                    {"bytes", e.bytes},
                    {"description", text_or_null(e.description)}});
  return result("cache", {{"folder", cache_folder()}, {were_removed ? "removed" : "entries", list}});
}

std::string to_json(const LlmPrediction& model, const std::optional<LlmKernels>& written) {
  Json passes = Json::array();
  for (const LlmPass& pass : model.passes) {
    Json layers = Json::array();
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
      const LlmLayer& layer = model.layers[i];
      if (!layer.runs_in(pass.phase)) continue;
      layers
          .emplace_back(Json{{"layer", layer.name},
                             {"calls", layer.calls},
                             {"blocks", layer.blocks},
                             {"modules", layer.modules},
                             {"has_bias", layer.bias},
                             {"weights", weights_of(model, layer)},
                             {"problem", problem_of(pass.kernels[i])}})
          .update(summary_of(pass.kernels[i]));
    }
    Json attention;
    if (pass.attention)
      (attention = {{"calls", model.blocks}, {"problem", problem_of(*pass.attention)}})
          .update(summary_of(*pass.attention));
    Json attention_layers = Json::array();
    for (const LlmAttention& own : pass.attention_layers) {
      attention_layers.push_back({{"layer", own.name},
                                  {"calls", own.blocks.size()},
                                  {"blocks", own.blocks},
                                  {"window", own.window > 0 ? Json(own.window) : Json()},
                                  {"us", own.us},
                                  {"lower_bound_for", text_or_null(own.lower_bound_for)},
                                  {"problem", own.kernel ? problem_of(*own.kernel) : Json()},
                                  {"config", own.kernel ? config_of(*own.kernel) : Json()}});
    }
    Json steps = Json::array();
    for (const LlmStep& step : pass.steps)
      steps.push_back({{"step", step.name}, {"calls", step.calls}, {"bytes", step.bytes}, {"us", step.us}});
    passes.push_back({{"phase", pass.phase},
                      {"tokens", pass.tokens},
                      {"active_experts", model.experts ? Json(pass.active_experts) : Json()},
                      {"pass_us", pass.pass_us},
                      {"block_us", pass.block_us},
                      {"total_us", pass.total_us},
                      {"kv_read_us", or_null(pass.kv_read_us)},
                      {"with_attention_us", or_null(pass.with_attention_us)},
                      {"kv_bytes", pass.kv_bytes},
                      {"fits", or_null(pass.fits)},
                      {"attention", attention},
                      {"attention_layers", attention_layers},
                      {"steps", steps},
                      {"layers", layers}});
  }
  Json experts;
  if (const std::optional<LlmExperts>& own = model.experts)
    experts = {{"count", own->count}, {"per_token", own->per_token}, {"skew", own->skew}};
  return result("llm", conditions_of(model.passes.at(0).kernels.at(0)),
                {{"model_type", model.model_type},
                 {"dtype", model.dtype},
                 {"quant_method", model.quant_method.empty() ? Json() : Json(model.quant_method)},
                 {"experts", experts},
                 {"blocks", model.blocks},
                 {"tp", model.tp},
                 {"ep", model.ep},
                 {"weight_bytes", model.weight_bytes},
                 {"kv_bytes_per_token", model.kv_bytes_per_token},
                 {"memory_bytes", or_null(model.memory_bytes)},
                 {"left_out", model.left_out},
                 {"outside_calibration", model.outside_calibration},
                 {"passes", passes},
                 {"files", written ? Json(written->files) : Json()},
                 {"loss", written ? Json(written->cover.loss) : Json()}});
}

}  // namespace wsmodel
