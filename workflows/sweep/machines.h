#pragma once

#include "base/yaml_node.h"
#include "model/machine/machine.h"

namespace wsmodel {

/// The machines of a sweep: each of some bases, with each combination of some of their values.
class MachineGrid {
 public:
  /// From a `machine` entry, if there is one. `usual` is the base unless that names others.
  MachineGrid(const std::optional<YamlNode>& node, const Machine& usual);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<Machine>& bases() const { return bases_; }
  /// The files or built-in names that the entry gives.
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }
  [[nodiscard]] std::vector<std::string> names() const;

  [[nodiscard]] Machine at(std::size_t point) const;
  /// The limits and rates that the point sets.
  [[nodiscard]] std::map<std::string, double> values_at(std::size_t point) const;

 private:
  std::vector<std::string> sources_;
  std::vector<Machine> bases_;
  std::vector<std::pair<std::string, std::vector<double>>> axes_;
  std::size_t size_ = 1;
};

}  // namespace wsmodel
