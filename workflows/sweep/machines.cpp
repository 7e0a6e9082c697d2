#include "workflows/sweep/machines.h"

#include <boost/range/adaptor/reversed.hpp>
#include <filesystem>

#include "model/machine/conditions.h"
#include "workflows/sweep/grid.h"

namespace wsmodel {

MachineGrid::MachineGrid(const std::optional<YamlNode>& node, const Machine& usual) {
  const auto add_bases = [&](const YamlNode& names) {
    for_each_value(names, [&](const std::string& name) {
      const std::filesystem::path beside = std::filesystem::path(names.file()).parent_path() / name;
      std::error_code ignored;
      sources_.push_back(is_regular_file(beside, ignored) ? beside.string() : name);
      bases_.push_back(under(usual.conditions, load_machine(sources_.back())));
    });
  };
  if (node && !node->is_mapping()) add_bases(*node);
  std::vector<std::string> keys = machine_value_names();
  keys.emplace_back("name");
  for (const YamlNode& entry : node && node->is_mapping() ? node->entries(keys) : std::vector<YamlNode>{}) {
    if (entry.key() == "name") {
      add_bases(entry);
      continue;
    }
    std::vector<double>& values = axes_.emplace_back(entry.key(), std::vector<double>{}).second;
    for_each_value(
        entry, [&](const std::string& text) { values.push_back(parse_machine_value(entry.key(), text)); });
    size_ = times(size_, values.size(), entry);
  }
  if (bases_.empty()) bases_ = {usual};
  if (node) size_ = times(size_, bases_.size(), *node);
  // No engine reads them, and each point copies its base.
  for (Machine& base : bases_) base.microbenchmarks = {}, base.calibrated_over = {};
}

std::vector<std::string> MachineGrid::names() const {
  std::vector<std::string> all;
  all.reserve(axes_.size());
  for (const auto& axis : axes_) all.push_back(axis.first);
  return all;
}

std::map<std::string, double> MachineGrid::values_at(std::size_t point) const {
  std::map<std::string, double> values;
  for (const auto& axis : boost::adaptors::reverse(axes_)) {
    values[axis.first] = axis.second[point % axis.second.size()];
    point /= axis.second.size();
  }
  return values;
}

Machine MachineGrid::at(std::size_t point) const {
  const Machine& base = bases_[point / (size_ / bases_.size())];
  Machine machine = base;
  const std::map<std::string, double> values = values_at(point);
  // The SMs that large clusters cannot reach stay as many, unless the sweep sets that too.
  if (values.contains("sms")) {
    const double stranded = static_cast<double>(base.limits.sms - base.limits.sms_in_large_clusters);
    override_value(machine, "sms_in_large_clusters", std::max(1.0, values.at("sms") - stranded));
  }
  for (const auto& [name, value] : values) override_value(machine, name, value);
  return machine;
}

}  // namespace wsmodel
