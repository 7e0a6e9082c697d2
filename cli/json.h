#pragma once

#include <string>
#include <vector>

#include "wsmodel/cover.h"
#include "wsmodel/explain.h"
#include "wsmodel/pipelines.h"

// Results as one JSON object on standard output. docs/formats.md lists the keys.

namespace wsmodel::cli {

void print_json(const Explanation& explanation);
void print_json(const Simulation& simulation, const SimulationFiles& files);
void print_json(const Cover& cover, const std::string& method);
/// Holds the text itself if `path` is empty.
void print_json(const ExportedPipeline& exported, const std::string& path);
void print_json(const Solution& solution, const std::string& method);
/// Holds the source itself if `path` is empty.
void print_json(const GeneratedKernel& kernel, const std::string& name, const std::string& path);
void print_json(const Validation& validation);
void print_json(const TracedValidation& traced, const std::string& path);
void print_json(const SweepSummary& summary, const std::string& path);
void print_json(const Calibration& calibration, const std::string& path);
void print_json(const Score& score, const std::string& path);

}  // namespace wsmodel::cli
