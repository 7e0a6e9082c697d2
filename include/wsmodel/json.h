#pragma once

#include <string>
#include <vector>

#include "wsmodel/cover.h"
#include "wsmodel/explain.h"
#include "wsmodel/launch.h"
#include "wsmodel/llm.h"
#include "wsmodel/pipelines.h"

// Results as the JSON that `--json` prints. docs/formats.md lists the keys.

namespace wsmodel {

std::string to_json(const Prediction& prediction);
std::string to_json(const Explanation& explanation);
std::string to_json(const Simulation& simulation, const SimulationFiles& files);
std::string to_json(const Cover& cover, const std::string& method);
/// Holds the text itself if `path` is empty.
std::string to_json(const ExportedPipeline& exported, const std::string& path);
std::string to_json(const Solution& solution, const std::string& method);
/// Holds the source itself if `path` is empty.
std::string to_json(const GeneratedKernel& kernel, const std::string& name, const std::string& path);
std::string to_json(const Validation& validation);
std::string to_json(const TracedValidation& traced, const std::string& path);
std::string to_json(const SweepSummary& summary, const std::string& path);
std::string to_json(const Calibration& calibration, const std::string& path);
std::string to_json(const Score& score, const std::string& path);
std::string to_json(const Tuning& tuning);
std::string to_json(const std::vector<CacheEntry>& entries, bool were_removed);
std::string to_json(const LlmPrediction& model, const std::optional<LlmKernels>& written);

}  // namespace wsmodel
