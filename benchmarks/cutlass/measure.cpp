// Checks and times the kernels that `compile` built, and prints them in the CUTLASS profiler's CSV format.
// The profiler's own method differs from wsmodel's in its inputs, its cache state and its timer.
// Usage: wsmodel_cutlass_benchmark SWEEP.yaml KERNEL.so... > RESULTS.csv

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "calibrate/measure/timer.h"
#include "codegen/runtime/shared_library.h"
#include "workflows/sweep/plan.h"

namespace wsmodel {
namespace {

struct Library {
  std::string name;
  ForeignLaunch launch;
  int stages;

  [[nodiscard]] bool has_column_major_output() const { return name.find("_tnn_") != std::string::npos; }
};

Library open_kernel(const std::filesystem::path& path) {
  const SharedLibrary library(path, {std::filesystem::absolute(path)});
  return {path.stem(), reinterpret_cast<ForeignLaunch>(library.address("launch")),
          library.call("stage_count")};
}

/// A kernel with a column-major output runs on the problem with its operands exchanged.
void measure(const Settings& sizes, const std::vector<Library>& all, bool exchanged, Timer& timer) {
  Settings on_gpu = sizes;
  if (exchanged) std::swap(on_gpu.at("m"), on_gpu.at("n"));
  const Family& gemm = find_family("gemm");
  const auto workload = gemm.workload(gemm.pipeline, bind_settings(gemm.pipeline, {}, on_gpu, {}).values);

  std::vector<const Library*> kernels;
  std::vector<Job> jobs;
  for (const Library& kernel : all) {
    if (kernel.has_column_major_output() != exchanged) continue;
    kernels.push_back(&kernel);
    workload->poison();
    jobs.emplace_back(workload->bind_foreign(kernel.launch))();
    if (const Verdict verdict = workload->check(Rounding::AtTheEnd); !verdict.correct)
      throw CheckFailed(kernel.name + ": " + verdict.fault);
  }
  if (jobs.empty()) return;

  constexpr int repetitions = 15;
  const std::vector<Timing> timings = timer.time(jobs, repetitions, {}, true);
  if (!timer.cupti_failure().empty()) throw MissingResource(timer.cupti_failure());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    fmt::print("CUTLASS,gemm,{},passed,{},{},{},1,1,{},{:.6f}\n", kernels[i]->name, to_string(sizes.at("m")),
               to_string(sizes.at("n")), to_string(sizes.at("k")), kernels[i]->stages,
               timings[i].median_us / 1e3);
  }
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) throw InputError("expected a sweep file, and then kernels");
  const SweepPlan plan = parse_sweep(read_text_file(arguments[0]), arguments[0], load_machine("h100"));
  Timer timer;
  std::vector<Library> kernels;
  std::transform(arguments.begin() + 1, arguments.end(), std::back_inserter(kernels), open_kernel);
  fmt::print(
      "Provider,OperationKind,Operation,Disposition,m,n,k,split_k_slices,batch_count,stages,Runtime\n");
  for (std::size_t i = 0; i < plan.points; ++i) {
    const SweepPoint point = PointFinder(plan).at(i);
    const Settings sizes = settings_of(point.family->pipeline, SymbolKind::Size, point.binding.values);
    for (const bool exchanged : {false, true}) measure(sizes, kernels, exchanged, timer);
  }
}

}  // namespace
}  // namespace wsmodel

int main(int argc, char** argv) {
  try {
    wsmodel::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
    return 1;
  }
}
