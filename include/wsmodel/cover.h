#pragma once

#include "wsmodel/wsmodel.h"

// The few kernels that serve many shapes best.

namespace wsmodel {

struct WeightedShape {
  Settings settings;
  /// How often it runs.
  double weight = 1;
};

/// Reads a CSV with a column for each setting that varies, and optionally `weight`. `common` has the others.
std::vector<WeightedShape> read_shapes(const Problem& common, const std::string& path,
                                       const Options& options = {});

struct CoveredShape {
  /// Of the shape on its kernel.
  Prediction prediction;
  double weight = 1;
  /// An index into `kernels`.
  std::size_t kernel = 0;
  /// With a kernel of its own.
  double own_us = 0;
};

struct Cover {
  /// Each as predicted on the shape that it spends most time on. `generate` with that problem and config
  /// writes a kernel that serves all of its shapes.
  std::vector<Prediction> kernels;
  std::vector<CoveredShape> shapes;
  /// Weighted sums by the engine, and their ratio less one.
  double total_us = 0;
  double own_total_us = 0;
  double loss = 0;
  /// The closed form's weighted sum, which the choice minimizes.
  double objective_us = 0;
  /// The kernels that it chose among, and whether they are all that the pins leave.
  std::size_t candidates = 0;
  bool has_every_config = false;
  /// Whether it is proved that no other set of those candidates is better.
  bool optimal = false;
  /// No set of them has an `objective_us` under this.
  double least_objective_us = 0;
};

/// At most `kernels` of them. Of `search`, it reads `method`, `timeout_s`, `requirements` and `smt2_path`.
Cover cover(const std::string& kernel, const std::vector<WeightedShape>& shapes, std::size_t kernels,
            const Config& pins = {}, const SolveOptions& search = {}, const Options& options = {});

}  // namespace wsmodel
