#include "calibrate/bench.h"

#include <mutex>

#include "codegen/runtime/compiler.h"
#include "model/parallel.h"

namespace wsmodel {
namespace {

const char* const function_name = "trial";
const char* const kernel_symbol = "trial_kernel";

Verdict run_and_check(Workload& workload, const Job& job) {
  workload.poison();
  job();
  return workload.check();
}

}  // namespace

Bench::Key Bench::key_of(const Trial& trial) {
  // Sizes are run-time arguments, so one kernel serves them all.
  Key key = {trial.family, trial.values};
  for (const int slot : trial.family->pipeline.slots_of(SymbolKind::Size)) {
    if (trial.family->pipeline.symbols[slot].labels.empty()) key.second[slot] = 0;
  }
  return key;
}

void Bench::compile(const std::vector<Trial>& trials,
                    const std::function<void(std::size_t, std::size_t)>& on_progress) {
  std::vector<std::pair<const Trial*, Compiled*>> missing;
  for (const Trial& trial : trials) {
    if (const auto [entry, is_new] = kernels_.try_emplace(key_of(trial)); is_new)
      missing.emplace_back(&trial, &entry->second);
  }
  std::mutex mutex;
  std::size_t done = 0;
  parallel_for(missing.size(), [&](std::size_t i) {
    const auto [trial, compiled] = missing[i];
    try {
      compiled->cubin =
          compile_cuda(trial->family->source(trial->family->pipeline, trial->values, function_name));
    } catch (const CheckFailed& failure) {
      compiled->failure = failure.what();
    }
    const std::lock_guard lock(mutex);
    if (on_progress) on_progress(++done, missing.size());
  });
}

BenchResult Bench::run(const std::vector<Trial>& trials, int repetitions) {
  compile(trials);
  const Family& family = *trials.front().family;
  const std::unique_ptr<Workload> workload = family.workload(family.pipeline, trials.front().values);

  BenchResult result;
  std::vector<Job> jobs;
  for (const Trial& trial : trials) {
    Verdict& verdict = result.trials.emplace_back().verdict;
    const Compiled& compiled = kernels_.at(key_of(trial));
    verdict.fault = compiled.failure;
    if (!compiled.failure.empty()) continue;
    try {
      Job job = workload->bind(DeviceFunction(compiled.cubin, kernel_symbol), trial.values);
      verdict = run_and_check(*workload, job);
      if (verdict.correct) jobs.push_back(std::move(job));
    } catch (const GpuLost&) {
      throw;
    } catch (const CheckFailed& failure) {
      verdict.fault = failure.what();
    }
  }

  std::vector<std::string> baseline_names;
  result.baseline_absence = "the vendor's library does not offer this problem";
  try {
    for (Baseline& baseline : workload->baselines()) {
      // A peer that computes something else would make every ratio meaningless.
      if (const Verdict verdict = run_and_check(*workload, baseline.job); !verdict.correct) {
        result.baseline_absence = baseline.name + " disagrees with the reference: " + verdict.fault;
        continue;
      }
      baseline_names.push_back(baseline.name);
      jobs.push_back(std::move(baseline.job));
    }
  } catch (const MissingResource& missing) {
    result.baseline_absence = missing.what();
  }
  if (jobs.empty()) return result;

  const std::vector<Timing> timings = timer_.time(jobs, repetitions);
  auto next = timings.begin();
  for (TrialResult& trial : result.trials) {
    if (trial.verdict.correct) trial.timing = *next++;
  }
  for (const std::string& name : baseline_names) {
    const Timing& timing = *next++;
    if (result.baseline && result.baseline->median_us <= timing.median_us) continue;
    result.baseline = timing;
    result.baseline_name = name;
    result.baseline_absence.clear();
  }
  return result;
}

int sms_in_large_clusters() {
  constexpr unsigned cluster = 4;
  constexpr unsigned most_of_an_sm = 200'000;
  const DeviceFunction probe(compile_cuda("extern \"C\" __global__ void probe() {}"), "probe");
  probe.allow_smem(most_of_an_sm);
  return static_cast<int>(cluster) * probe.resident_clusters({1, 128, most_of_an_sm, cluster});
}

}  // namespace wsmodel
