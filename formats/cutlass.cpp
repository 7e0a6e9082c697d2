// CUTLASS's kernel names and its profiler's CSV.

#include "formats/cutlass.h"

#include <fmt/format.h>

#include <regex>

#include "base/text.h"
#include "formats/families.h"
#include "formats/options.h"
#include "model/pipeline/binding.h"
#include "model/pipeline/resources.h"
#include "solver/space.h"

namespace wsmodel {
namespace {

const char* const flag = "cutlass";

std::string type_of(const std::string& name, const std::map<std::string, std::string>& known) {
  if (const auto found = known.find(name); found != known.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& type : known) names.push_back(type.first);
  throw InputError(flag,
                   fmt::format("the type {} is not modelled there; expected {}", quote(name), one_of(names)));
}

/// Takes a word out of the name's tail, and returns whether it was there.
bool take(std::string& tail, const std::string& word) {
  const std::size_t place = (tail + "_").find("_" + word + "_");
  if (place != std::string::npos) tail.erase(place, word.size() + 1);
  return place != std::string::npos;
}

void read_schedule(std::string tail, Int tile_m, PinnedProblem& named) {
  Settings& settings = named.problem.settings;
  Config& pins = named.pins;
  const bool streams = take(tail, "stream_k");
  const bool is_specialized = take(tail, "warpspecialized");
  bool pingpong = take(tail, "pingpong");
  bool cooperative = take(tail, "cooperative");
  const bool is_fast = take(tail, "fp8_fastaccum");
  const bool stores_by_tma = take(tail, "epi_tma");
  take(tail, "epi_nosmem");
  if (!tail.empty())
    throw InputError(flag, fmt::format("{} in the name is not modelled", quote(tail.substr(1))));
  // The builder's own choice.
  if (!is_specialized && !pingpong && !cooperative) (tile_m == 64 ? pingpong : cooperative) = true;

  if (to_string(settings["dtype_a"]).starts_with('e'))
    settings["accumulation"] = is_fast ? "fast" : "promoted";
  pins["schedule"] = pingpong ? "pingpong" : "cooperative";
  pins["math_warpgroups"] = pingpong || cooperative ? 2 : 1;
  pins["persistent"] = pingpong || cooperative ? "yes" : "no";
  pins["store"] = stores_by_tma ? "tma" : "direct";
  pins["reduction"] = streams ? "stream_k" : "none";
  pins["split_k"] = streams ? 2 : 1;
}

PinnedProblem parse_name(const std::string& name) {
  constexpr std::size_t longest = 300;
  static const std::regex pattern(
      "cutlass3x_sm90_tensorop_(?:[a-z]\\d+x\\d+x\\d+)?gemm_([a-z0-9]+)_([a-z0-9]+)_[a-z0-9]+_([a-z0-9]+)_(["
      "a-z0-9]+)_"
      "((\\d{1,4})x\\d+x\\d+)_(\\d+x\\d+)x1_(\\d+)_([tn])([tn])([tn])_align(\\d{1,3})(_.*)?");
  std::smatch part;
  if (name.size() > longest || !std::regex_match(name, part, pattern)) {
    throw InputError(flag,
                     "expected "
                     "cutlass3x_sm90_tensorop_gemm_<A>_<B>_<acc>_<C>_<D>_<MxNxK>_<MxNx1>_<stages>_<layout>_"
                     "align<n>..., not " +
                         quote(name));
  }
  const std::map<std::string, std::string> inputs = {
      {"bf16", "bf16"}, {"f16", "fp16"}, {"e4m3", "e4m3"}, {"e5m2", "e5m2"}};
  PinnedProblem named = {
      {cutlass_kernel,
       {{"dtype_a", type_of(part[1], inputs)},
        {"dtype_b", type_of(part[2], inputs)},
        {"dtype_d", type_of(part[4], {{"bf16", "bf16"}, {"f16", "fp16"}, {"f32", "fp32"}})},
        {"source_c", part[3] == "void" ? "no" : "yes"},
        {"layout_a", part[9] == "t" ? "mk" : "km"},
        {"layout_b", part[10] == "n" ? "nk" : "kn"},
        {"layout_d", part[11] == "t" ? "mn" : "nm"}}},
      {{"tile", part[5].str()}, {"cluster", part[7].str()}}};
  if (std::stoi(part[12]) * (part[1].str().starts_with('e') ? 1 : 2) < 16)
    throw InputError(
        flag, "a kernel for rows that are aligned to less than 16 B loads without TMA, and is not modelled");
  if (part[8] != "0") named.pins["stages"] = part[8].str();
  read_schedule(part[13], std::stoi(part[6]), named);
  return named;
}

/// What a count of 0 stands for.
Int stages_that_fit(const Pipeline& pipeline, const PinnedProblem& named, const Limits& limits) {
  constexpr Int deepest = 64;
  Binding binding = bind_settings(pipeline, limits, named.problem.settings, named.pins);
  const int slot = *pipeline.find("stages");
  Int& stages = binding.values[slot];
  for (stages = deepest; stages > 2; --stages) {
    derive_knobs(pipeline, binding.given, binding.values);
    if (pipeline.value_of("smem_bytes", binding.values) <= limits.max_smem_bytes) break;
  }
  return stages;
}

/// The run-time choices that the profiler records beside the name.
PinnedProblem arguments_of(const CsvRow& row) {
  const auto count = [&](const std::string& column, const std::string& fallback = "") {
    if (cell(row, column, fallback).empty()) throw InputError(column, "missing");
    return parse_integer(column, cell(row, column, fallback), 1, Int{1} << 30);
  };
  PinnedProblem given = {
      {cutlass_kernel,
       {{"m", count("m")}, {"n", count("n")}, {"k", count("k")}, {"batch", count("batch_count", "1")}}},
      {}};
  if (parse_real("beta", cell(row, "beta", "0"), -1e30, 1e30) != 0) given.problem.settings["beta"] = "yes";
  if (cell(row, "stages", "0") != "0") given.pins["stages"] = count("stages");
  // The profiler records the slices that it was asked for, but only the stream-K scheduler takes them.
  if (const Int slices = count("split_k_slices", "1");
      slices > 1 && cell(row, "operation").find("_stream_k") != std::string::npos)
    given.pins.insert({{"split_k", slices}, {"reduction", "workspace"}});
  const std::string order = lower_case(cell(row, "raster_order"));
  if (order == "along_m" || order == "along_n") given.pins["raster"] = order == "along_m" ? "m" : "n";
  return given;
}

/// A swizzle cuts the other axis into bands, and the order then crosses a band first.
void swizzle(Int size, const Pipeline& pipeline, const Limits& limits, PinnedProblem& named) {
  if (size == 1) return;
  const Space space(pipeline, bind_settings(pipeline, limits, named.problem.settings, named.pins),
                    Legality::Hardware);
  named.pins["raster"] = pipeline.value_of("raster", space.base()) == 0 ? "n" : "m";
  named.pins["raster_group"] = size;
}

}  // namespace

PinnedProblem from_cutlass(const std::string& name, const PinnedProblem& given, const Limits& limits) {
  PinnedProblem named = parse_name(name);
  const Pipeline& pipeline = family_of(cutlass_kernel).pipeline;
  Settings& settings = named.problem.settings;
  for (const auto& [key, value] : expand_shorthands(pipeline, given.problem.settings)) {
    const auto [entry, is_new] = settings.try_emplace(key, value);
    if (!is_new && to_string(entry->second) != to_string(value))
      throw InputError(key, fmt::format("{} contradicts the kernel's name, which has {}", to_string(value),
                                        to_string(entry->second)));
  }
  named.pins = override_settings(cutlass_kernel, named.pins, given.pins);
  if (!named.pins.contains("stages")) named.pins["stages"] = stages_that_fit(pipeline, named, limits);
  return named;
}

PinnedProblem from_cutlass(const std::string& name, const PinnedProblem& given, const Options& options) {
  return from_cutlass(name, given, machine_for(options).limits);
}

PinnedProblem as_gemm(const PinnedProblem& cutlass) {
  if (const auto layout = cutlass.problem.settings.find("layout_d");
      layout != cutlass.problem.settings.end() && to_string(layout->second) == "nm")
    throw InputError(flag,
                     "gemm's D is row-major; exchange A and B, and take the kernel whose layout ends in t");
  const Pipeline& gemm = find_family("gemm").pipeline;
  PinnedProblem own = {{gemm.name, cutlass.problem.settings}, cutlass.pins};
  std::erase_if(own.problem.settings,
                [&](const auto& entry) { return !is_setting(gemm, SymbolKind::Size, entry.first); });
  std::erase_if(own.pins,
                [&](const auto& entry) { return !is_setting(gemm, SymbolKind::Knob, entry.first); });
  own.pins.insert({{"swap", "no"}, {"ctas_per_sm", 1}});
  return own;
}

bool is_profiler_row(const CsvRow& row) {
  return row.cells.contains("operation") && !row.cells.contains("kernel");
}

std::optional<CsvRow> as_sweep_row(const CsvRow& row, const Limits& limits) {
  const std::string disposition = lower_case(cell(row, "disposition", "passed"));
  const bool ran = (disposition == "passed" || disposition == "not_verified") &&
                   lower_case(cell(row, "status", "success")) == "success";
  // The profiler also times cuBLAS and its references, under the same operation's name.
  if (!ran || lower_case(cell(row, "provider", "cutlass")) != "cutlass") return std::nullopt;
  if (!row.cells.contains("runtime")) throw InputError("runtime", "missing");
  const double milliseconds = parse_real("runtime", cell(row, "runtime"), 0, 1e9);
  const PinnedProblem given = arguments_of(row);
  if (milliseconds == 0) return std::nullopt;

  PinnedProblem named;
  try {
    named = from_cutlass(cell(row, "operation"), given, limits);
  } catch (const InputError&) {
    return std::nullopt;
  }
  const Pipeline& pipeline = family_of(cutlass_kernel).pipeline;
  swizzle(parse_integer("swizzle_size", cell(row, "swizzle_size", "1"), 1, Int{1} << 30), pipeline, limits,
          named);
  const Space space(pipeline, bind_settings(pipeline, limits, named.problem.settings, named.pins),
                    Legality::Hardware);
  if (!space.is_legal(space.base())) return std::nullopt;
  CsvRow converted = {{{"operation", cell(row, "operation")},
                       {"kernel", cutlass_kernel},
                       {"measured_us", fmt::format("{:.3f}", milliseconds * 1e3)}},
                      row.line};
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    for (const auto& [key, value] : settings_of(pipeline, kind, space.base()))
      converted.cells[key] = to_string(value);
  }
  return converted;
}

}  // namespace wsmodel
