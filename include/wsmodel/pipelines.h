#pragma once

#include "wsmodel/wsmodel.h"

// Kernels other than wsmodel's own. Wherever a kernel is named, the path of a pipeline file may stand.

namespace wsmodel {

/// Whether the file holds a pipeline, and not a problem. Throws `InputError` if it cannot be read.
bool is_pipeline_file(const std::string& path);

struct ExportedPipeline {
  Prediction prediction;
  /// A pipeline file that reads back to that prediction.
  std::string text;
};

/// A built-in kernel, with the config that `predict` picks.
ExportedPipeline export_pipeline(const Problem& problem, const Config& pins = {},
                                 const Options& options = {});

struct PinnedProblem {
  Problem problem;
  Config pins;
};

/// What the name of one of CUTLASS's sm90 GEMMs stands for. `given` has the sizes, and may override its
/// knobs. The kernel is `cutlass`, which has CUTLASS's own steps.
PinnedProblem from_cutlass(const std::string& name, const PinnedProblem& given, const Options& options = {});

/// The same settings and knobs for `gemm`, which can be generated.
PinnedProblem as_gemm(const PinnedProblem& cutlass);

}  // namespace wsmodel
