#include "model/machine.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "model/files.h"
#include "model/text.h"
#include "model/yaml_node.h"

namespace wsmodel {
namespace {

constexpr std::int64_t format_version = 1;

struct LimitField {
  const char* name;
  std::int64_t Limits::*member;
  std::int64_t most;
  /// With 0, it is optional.
  std::int64_t least = 1;
};

constexpr std::array<LimitField, 10> limit_fields = {{
    {"sms", &Limits::sms, 4096},
    {"sms_in_large_clusters", &Limits::sms_in_large_clusters, 4096},
    {"gpcs", &Limits::gpcs, 64},
    {"warp_size", &Limits::warp_size, 1024},
    {"max_threads_per_cta", &Limits::max_threads_per_cta, 1 << 16},
    {"registers_per_sm", &Limits::registers_per_sm, 1 << 24},
    {"max_registers_per_thread", &Limits::max_registers_per_thread, 1 << 16},
    {"max_smem_bytes", &Limits::max_smem_bytes, 1 << 30},
    {"max_cluster_ctas", &Limits::max_cluster_ctas, 64},
    {"larger_gpcs", &Limits::larger_gpcs, 64, 0},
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
void allow_only(const YamlNode& node, const Fields& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& field : fields) names.emplace_back(field.name);
  node.allow_only(names);
}

std::string yaml_string(const std::string& text) {
  return "'" + replace_all(replace_all(text, "'", "''"), "\n", " ") + "'";
}

}  // namespace

Machine parse_machine(const std::string& yaml, const std::string& file) {
  const YamlNode root = YamlNode::parse(yaml, file);
  root.check_format({"machine"}, format_version);
  root.allow_only({"kind", "version", "name", "calibration", "limits", "rates"});

  Machine machine;
  machine.name = root.at("name").text();
  if (const auto calibration = root.find("calibration")) {
    allow_only(*calibration, provenance_fields);
    for (const TextField& field : provenance_fields) {
      if (const auto entry = calibration->find(field.name)) machine.calibration.*field.member = entry->text();
    }
  }
  const YamlNode limits = root.at("limits");
  allow_only(limits, limit_fields);
  for (const LimitField& field : limit_fields) {
    if (field.least > 0 || limits.find(field.name))
      machine.limits.*field.member = limits.at(field.name).integer(field.least, field.most);
  }

  const YamlNode rates = root.at("rates");
  allow_only(rates, rate_fields());
  for (const RateField& field : rate_fields()) {
    if (machine.rates.*field.member != 0 && !rates.find(field.name)) continue;
    machine.rates.*field.member = rates.at(field.name).real(field.may_be_zero ? 0 : 1e-3, 1e12);
  }
  return machine;
}

Machine load_machine(const std::string& name_or_path) {
  if (name_or_path == "h100")
    return parse_machine(std::string(embedded_file("configs/machines/h100.yaml")), "h100");
  std::error_code ignored;
  if (!std::filesystem::exists(name_or_path, ignored)) {
    throw InputError("machine",
                     fmt::format("'{}' is neither a file nor a built-in machine (h100)", name_or_path));
  }
  return parse_machine(read_text_file(name_or_path), name_or_path);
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
  return text;
}

}  // namespace wsmodel
