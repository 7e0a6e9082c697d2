#include "workflows/report/page.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/cost/floor.h"
#include "model/engines/ode.h"
#include "workflows/explain/explain.h"

namespace wsmodel {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json json_of(const Curve& curve) {
  Json points = Json::array();
  for (const auto& [us, value] : curve) points.push_back({rounded(us), rounded(value)});
  return points;
}

Json json_of(const Lane& lane) {
  Json slices = Json::array();
  for (const Slice& slice : lane.slices) {
    slices.push_back({rounded(slice.begin_us), rounded(slice.end_us), slice.name});
    if (!slice.place.empty()) slices.back().push_back(slice.place);
  }
  return {{"name", lane.name}, {"slices", slices}};
}

Json json_of(const RingRecord& ring) {
  Json slots = Json::array();
  for (const Lane& slot : ring.slots) slots.push_back(json_of(slot));
  return {{"name", ring.name},
          {"loaded", ring.is_loaded},
          {"slots", slots},
          {"filling", json_of(ring.filling)},
          {"full", json_of(ring.full)}};
}

Json json_of(const Prediction& p) {
  return {{"problem", problem_flags(p)},
          {"config", config_flags(p)},
          {"us", p.predicted_us},
          {"interval", p.low_us && p.high_us ? Json{*p.low_us, *p.high_us} : Json()},
          {"tflops", p.tflops},
          {"gb_per_s", p.gb_per_s},
          {"bound", p.bound},
          {"bound_meaning", p.bound_meaning},
          {"smem_bytes", p.smem_bytes},
          {"floor_us", p.floor_us},
          {"floor_bound", p.floor_bound},
          {"breakdown", p.breakdown_us},
          {"conditions", p.machine + ", " + p.l2 + " L2, " + p.regime},
          {"notes", p.outside_calibration}};
}

/// The ODE over the time that the simulator shows.
Json fluid_of(const Demand& demand, const Machine& machine, double end_us) {
  std::vector<FluidSample> samples;
  const Estimate estimate = ode(demand, machine, &samples);
  Curve full;
  Curve used;
  Curve clock;
  for (const FluidSample& sample : samples) {
    full.emplace_back(sample.us, sample.landed);
    used.emplace_back(sample.us, sample.landed + sample.in_flight);
    clock.emplace_back(sample.us, sample.clock_mhz);
    if (sample.us > end_us) break;
  }
  return {{"us", estimate.time_us},
          {"depth", demand.depth},
          {"full", json_of(full)},
          {"used", json_of(used)},
          {"clock", json_of(clock)}};
}

Json alternatives_of(const Request& request, const Ranked& config) {
  constexpr std::size_t wanted = 4;
  Json rows = Json::array();
  for (const Change& change : alternatives_to(request, config, Engine::Sim, wanted)) {
    Json& row = rows.emplace_back(json_of(change.prediction));
    row["change"] = change_flags(change);
    row["gain"] = change.gain;
    row["solved"] = change.is_solvers_pick;
  }
  return rows;
}

}  // namespace

std::string state_meaning(const std::string& state) {
  for (int each = 0; each < sim::state_count; ++each) {
    if (state == name_of(static_cast<sim::State>(each))) return meaning_of(static_cast<sim::State>(each));
  }
  throw InputError("state", "no role has one named " + state);
}

std::string report_page(const Request& request, const Ranked& config, const Simulation& simulation,
                        const Recording& recording) {
  const Machine& machine = request.subject().machine;
  const Demand demand = request.family().demand.evaluate(config.values);
  const Floor floor = physical_floor(request.family().pipeline, request.family().demand, config.values,
                                     demand, machine, request.useful_flop(demand, config.values));

  Json data = {{"kind", "report"},
               {"version", result_version},
               {"prediction", json_of(simulation.prediction)},
               {"simulated_share", simulation.simulated_share},
               {"tensor_cores", json_of(recording.tensor_cores)},
               {"clock", json_of(recording.clock_mhz)},
               {"rings", Json::array()},
               {"roofline",
                {{"flop", floor.flop},
                 {"bytes", floor.operand_bytes},
                 {"peak_tflops", floor.peak_flop_per_us / 1e6},
                 {"dram_tb_per_s", floor.dram_bytes_per_us / 1e6}}},
               {"alternatives", alternatives_of(request, config)}};
  double end_us = 0;
  for (const Lane& lane : recording.roles) {
    data["lanes"].push_back(json_of(lane));
    if (!lane.slices.empty()) end_us = std::max(end_us, lane.slices.back().end_us);
  }
  for (const RingRecord& ring : recording.rings()) data["rings"].push_back(json_of(ring));
  for (const RoleTime& role : simulation.roles) {
    data["roles"].push_back({{"name", role.role}, {"states", role.states}});
    for (const auto& state : role.states) data["meanings"][state.first] = state_meaning(state.first);
  }
  data["end_us"] = end_us;
  data["fluid"] = fluid_of(demand, machine, end_us);

  return offline_page("page", {"common", "rows", "timeline", "roofline", "summary"},
                      data.dump(-1, ' ', true, Json::error_handler_t::replace));
}

std::string offline_page(const std::string& name, const std::vector<std::string>& scripts,
                         const std::string& json) {
  std::string script;
  for (const std::string& part : scripts) script += embedded_file("workflows/report/" + part + ".js");
  std::string page(embedded_file("workflows/report/" + name + ".html"));
  page = replace_all(replace_all(page, "/*STYLE*/", embedded_file("workflows/report/page.css")), "/*SCRIPT*/",
                     script);
  // No name in the data can end its element.
  return replace_all(page, "\"DATA\"", replace_all(json, "<", "\\u003c"));
}

}  // namespace wsmodel
