#pragma once

#include <memory>

#include "kernels/family.h"
#include "workflows/sweep/grid.h"
#include "workflows/sweep/machines.h"
#include "wsmodel/wsmodel.h"

// A sweep file, as a numbered list of points that is never written out.

namespace wsmodel {

/// Which configs to take of a problem, at each point of a grid of pins.
struct ConfigChoice {
  Grid pins{};
  std::size_t best = 0;
  std::size_t random = 0;
  /// Further configs that a measured search takes.
  std::size_t climb = 0;
  std::uint64_t seed = 1;
  /// If it has very many points: the symbols that none of their axes change.
  SymbolSet steady{};
};

/// One entry of `problems`. Its points run through machines, problems, conditions, choices and pins, the last
/// fastest.
struct SweepBlock {
  const Family* family;
  std::shared_ptr<const MachineGrid> machines;
  Grid problems{};
  std::vector<Conditions> conditions{};
  std::vector<ConfigChoice> choices{};
  bool baseline = true;
  std::size_t first_point = 0;
  /// Of one problem under one of the conditions.
  std::size_t pin_count = 0;
};

struct SweepPlan {
  std::vector<SweepBlock> blocks;
  std::size_t points = 0;
  /// If no config were refused or repeated.
  double most_rows = 0;
  bool names_machines = false;
  /// The files that it was read from.
  std::vector<std::string> inputs;
  /// Their content.
  std::string digest;
};

/// `machine` holds wherever the file names no other, and so do its conditions.
SweepPlan parse_sweep(const std::string& text, const std::string& file, const Machine& machine,
                      const Options& options = {});

struct SweptMachine {
  Machine machine;
  /// The limits and rates that the sweep sets.
  std::map<std::string, double> values;
  /// Its place in its grid.
  std::size_t index;
  /// Its limits, and the presets of the pipeline that it was made for.
  Binding presets;
};

/// One problem with one combination of pins.
struct SweepPoint {
  const Family* family;
  std::shared_ptr<const SweptMachine> on;
  Binding binding;
  const ConfigChoice* choice;
  bool baseline;
};

/// Finds a plan's points, quickest in order. Each thread needs its own.
class PointFinder {
 public:
  explicit PointFinder(const SweepPlan& plan) : plan_(plan) {}

  [[nodiscard]] SweepPoint at(std::size_t point);

 private:
  const SweepPlan& plan_;
  const MachineGrid* grid_ = nullptr;
  const Family* family_ = nullptr;
  std::size_t machine_ = 0;
  std::map<Conditions, std::shared_ptr<const SweptMachine>> machines_;
};

}  // namespace wsmodel
