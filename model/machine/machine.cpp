#include "model/machine/machine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/yaml_node.h"
#include "model/machine/version_1.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 2;
const char* const builtin_folder = "configs/machines";

struct LimitField {
  const char* name;
  std::int64_t Limits::*member;
  std::int64_t most;
  std::int64_t least = 1;
  bool is_optional = false;
};

/// Roughly what a GPU draws whose clock runs, with no work.
constexpr std::int64_t idle_watts = 130;

constexpr std::array<LimitField, 12> limit_fields = {{
    {"sms", &Limits::sms, 4096},
    {"sms_in_large_clusters", &Limits::sms_in_large_clusters, 4096},
    {"gpcs", &Limits::gpcs, 64},
    {"warp_size", &Limits::warp_size, 1024},
    {"max_threads_per_cta", &Limits::max_threads_per_cta, 1 << 16},
    {"registers_per_sm", &Limits::registers_per_sm, 1 << 24},
    {"max_registers_per_thread", &Limits::max_registers_per_thread, 1 << 16},
    {"max_smem_bytes", &Limits::max_smem_bytes, 1 << 30},
    {"max_cluster_ctas", &Limits::max_cluster_ctas, 64},
    {"larger_gpcs", &Limits::larger_gpcs, 64, 0, true},
    {"memory_mib", &Limits::memory_mib, 1 << 30, 0, true},
    {"power_limit_watts", &Limits::power_limit_watts, 10'000, idle_watts + 20, true},
}};

struct TextField {
  const char* name;
  std::string Provenance::*member;
};

constexpr std::array<TextField, 4> provenance_fields = {{{"gpu", &Provenance::gpu},
                                                         {"driver", &Provenance::driver},
                                                         {"date", &Provenance::date},
                                                         {"method", &Provenance::method}}};

template <class Fields>
std::vector<std::string> names_of(const Fields& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& field : fields) names.emplace_back(field.name);
  return names;
}

/// The section's entries, each under its rate's name. Any other key is refused.
std::map<std::string, YamlNode> by_rate(const YamlNode& section, const YamlNode& root) {
  std::vector<std::string> names = names_of(rate_fields());
  if (const auto version = root.find("version"); !version || version->integer(1, format_version) == 1) {
    names.insert(names.end(), version_1::retired_rates.begin(), version_1::retired_rates.end());
  }
  section.allow_only(names);
  std::map<std::string, YamlNode> entries;
  for (const YamlNode& entry : section.entries(names)) entries.emplace(entry.key(), entry);
  return entries;
}

constexpr double largest_rate = 1e12;
double least_of(const RateField& field) { return field.may_be_zero ? 0 : 1e-3; }

double read_rate(const YamlNode& entry, const RateField& field) {
  return entry.real(least_of(field), largest_rate);
}

bool is_builtin(const std::string& name) {
  const std::vector<std::string> names = builtin_machines();
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// In another letter case, a built-in machine's name yields to a file's.
std::string as_builtin(const std::string& name, const fs::path& file) {
  std::error_code ignored;
  return is_builtin(lower_case(name)) && !fs::exists(file, ignored) ? lower_case(name) : name;
}

/// Throws `InputError` for `key` if there is no such machine.
std::string machine_text(const std::string& key, const std::string& name_or_path) {
  if (is_builtin(name_or_path))
    return std::string(embedded_file(fmt::format("{}/{}.yaml", builtin_folder, name_or_path)));
  std::error_code ignored;
  if (!fs::exists(name_or_path, ignored)) {
    throw InputError(key, fmt::format("'{}' is neither a file nor a built-in machine ({})", name_or_path,
                                      fmt::join(builtin_machines(), ", ")));
  }
  return read_text_file(name_or_path);
}

/// A machine that extends none must give the rates that a GPU is known by. Its others are the H100's.
constexpr std::array required_rates = {&Rates::clock_mhz, &Rates::launch_us, &Rates::tensor_flop_per_cycle,
                                       &Rates::l2_bytes_per_cycle, &Rates::dram_gb_per_s};

void read_values(const YamlNode& root, Machine& machine) {
  const YamlNode limits = root.at("limits");
  limits.allow_only(names_of(limit_fields));
  for (const LimitField& field : limit_fields) {
    if (!field.is_optional || limits.find(field.name))
      machine.limits.*field.member = limits.at(field.name).integer(field.least, field.most);
  }

  const YamlNode rates = root.at("rates");
  const auto given = by_rate(rates, root);
  const auto is_given = [&](const RateField& field) { return given.contains(field.name); };
  if (!std::ranges::all_of(rate_fields(), is_given)) machine.rates = load_machine("h100").rates;
  for (const RateField& field : rate_fields()) {
    const auto entry = given.find(field.name);
    if (entry == given.end() && std::count(required_rates.begin(), required_rates.end(), field.member) == 0)
      continue;
    machine.rates.*field.member =
        read_rate(entry != given.end() ? entry->second : rates.at(field.name), field);
  }
  std::map<std::string, double> retired;
  for (const char* name : version_1::retired_rates) {
    if (given.contains(name)) retired[name] = given.at(name).real(0, largest_rate);
  }
  if (given.contains("thread_latency_cycles")) version_1::carry_over(retired, machine.rates);
}

void override_values(const YamlNode& root, Machine& machine) {
  if (const auto limits = root.find("limits")) {
    limits->allow_only(names_of(limit_fields));
    for (const LimitField& field : limit_fields) {
      if (const auto entry = limits->find(field.name))
        override_value(machine, field.name, static_cast<double>(entry->integer(field.least, field.most)));
    }
  }
  if (const auto rates = root.find("rates")) {
    const auto given = by_rate(*rates, root);
    for (const RateField& field : rate_fields()) {
      if (const auto entry = given.find(field.name); entry != given.end())
        override_value(machine, field.name, read_rate(entry->second, field));
    }
    for (const char* name : version_1::retired_rates) {
      if (given.contains(name)) machine.retired.emplace_back(name);
    }
  }
}

/// `files` are the text's own, last, and those that extend it.
Machine parse_extended(const std::string& yaml, const std::vector<std::string>& files);

Machine load_base(const YamlNode& extends, std::vector<std::string> files) {
  constexpr std::size_t most_files = 8;
  const fs::path beside = fs::path(files.back()).parent_path() / extends.text();
  const std::string given = as_builtin(extends.text(), beside);
  const std::string base = is_builtin(given) ? given : beside.string();
  const bool is_cycle =
      !is_builtin(base) && std::any_of(files.begin(), files.end(), [&](const std::string& file) {
        std::error_code ignored;
        return fs::equivalent(file, base, ignored);
      });
  files.push_back(base);
  if (is_cycle) extends.fail(fmt::format("a cycle: {}", fmt::join(files, " extends ")));
  if (files.size() > most_files) extends.fail(fmt::format("a chain of more than {} machines", most_files));
  return parse_extended(extends.locating_errors([&] { return machine_text("extends", base); }), files);
}

Machine parse_extended(const std::string& yaml, const std::vector<std::string>& files) {
  const YamlNode root = YamlNode::parse(yaml, files.back());
  root.check_format({"machine"}, format_version);
  root.allow_only({"kind", "version", "name", "extends", "calibration", "limits", "rates", "microbenchmarks",
                   "residuals", "calibrated_over"});

  const std::optional<YamlNode> extends = root.find("extends");
  Machine machine = extends ? load_base(*extends, files) : Machine();
  machine.name = root.find("name") ? root.at("name").text() : fs::path(files.back()).stem().string();
  if (const auto calibration = root.find("calibration")) {
    calibration->allow_only(names_of(provenance_fields));
    for (const TextField& field : provenance_fields) {
      if (const auto entry = calibration->find(field.name)) machine.calibration.*field.member = entry->text();
    }
  }
  if (extends) {
    override_values(root, machine);
  } else {
    read_values(root, machine);
    // A GPU's two light clocks lie within a few percent, so in a copy of a file only `clock_mhz` was lowered.
    Rates& rates = machine.rates;
    if (rates.sustained_mhz > 1.05 * rates.clock_mhz) rates.sustained_mhz = rates.clock_mhz;
  }
  if (const auto readings = root.find("microbenchmarks")) machine.microbenchmarks = parse_readings(*readings);
  if (const auto residuals = root.find("residuals")) machine.residuals = parse_residuals(*residuals);
  if (const auto coverage = root.find("calibrated_over")) machine.calibrated_over = parse_coverage(*coverage);
  return machine;
}

}  // namespace

std::vector<std::string> builtin_machines() {
  std::vector<std::string> names;
  for (const std::string& text : embedded_paths()) {
    if (const fs::path path = text; path.parent_path() == builtin_folder)
      names.push_back(path.stem().string());
  }
  return names;
}

std::optional<std::string> builtin_machine_for(const std::string& gpu) {
  for (const std::string& name : builtin_machines()) {
    if (YamlNode::parse(machine_text("machine", name), name).at("calibration").at("gpu").text() == gpu)
      return name;
  }
  return std::nullopt;
}

Machine parse_machine(const std::string& yaml, const std::string& file) {
  return parse_extended(yaml, {file});
}

Machine load_machine(const std::string& name_or_path) {
  return parse_machine(machine_text("machine", as_builtin(name_or_path, name_or_path)), name_or_path);
}

void override_value(Machine& machine, const std::string& name, double value) {
  const auto change = [&](auto& own, auto new_value) {
    std::vector<std::string>& names = machine.overridden;
    if (own != new_value && std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    own = new_value;
  };
  // The clock of calls without rest moves with the clock, unless it is given afterwards.
  if (name == "clock_mhz") machine.rates.sustained_mhz *= value / machine.rates.clock_mhz;
  // Each kind of work draws a share of what the limit leaves.
  if (name == "power_limit_watts") {
    Rates& r = machine.rates;
    for (double* share : {&r.power_tensor, &r.power_fp8, &r.power_smem, &r.power_dram, &r.power_sfu})
      *share *= static_cast<double>(machine.limits.power_limit_watts - idle_watts) / (value - idle_watts);
  }
  for (const LimitField& field : limit_fields) {
    if (name == field.name) return change(machine.limits.*field.member, static_cast<std::int64_t>(value));
  }
  for (const RateField& field : rate_fields()) {
    if (name == field.name) return change(machine.rates.*field.member, value);
  }
}

std::vector<std::string> machine_value_names() {
  std::vector<std::string> names = names_of(limit_fields);
  for (const RateField& field : rate_fields()) names.emplace_back(field.name);
  return names;
}

double parse_machine_value(const std::string& name, const std::string& text) {
  for (const LimitField& field : limit_fields) {
    if (name == field.name) return static_cast<double>(parse_integer(name, text, field.least, field.most));
  }
  for (const RateField& field : rate_fields()) {
    if (name == field.name) return parse_real(name, text, least_of(field), largest_rate);
  }
  if (std::ranges::count(version_1::retired_rates, name) > 0)
    throw InputError(name, "it is no longer a rate; CHANGELOG.md names its successors");
  throw InputError(name, "neither a limit nor a rate of a machine" + suggestion(name, machine_value_names()));
}

std::string machine_yaml(const Machine& machine) {
  std::string text = fmt::format("kind: machine\nversion: {}\nname: {}\ncalibration:\n", format_version,
                                 yaml_string(machine.name));
  for (const TextField& field : provenance_fields) {
    text += fmt::format("  {}: {}\n", field.name, yaml_string(machine.calibration.*field.member));
  }
  text += "limits:\n";
  for (const LimitField& field : limit_fields)
    text += fmt::format("  {}: {}\n", field.name, machine.limits.*field.member);
  text += "rates:\n";
  for (const RateField& field : rate_fields()) {
    text += fmt::format("  {:<40}# {}\n", fmt::format("{}: {:.5g} ", field.name, machine.rates.*field.member),
                        field.meaning);
  }
  return text + readings_yaml(machine.microbenchmarks) + residuals_yaml(machine.residuals) +
         coverage_yaml(machine.calibrated_over);
}

}  // namespace wsmodel
