#include "calibrate/bench.h"

#include <algorithm>
#include <numeric>

#include "codegen/printer.h"
#include "codegen/runtime/compiler.h"
#include "model/parallel.h"

namespace wsmodel {
namespace {

const char* const function_name = "trial";
const char* const kernel_symbol = "trial_kernel";

Verdict run_and_check(Workload& workload, const Job& job, bool rounds_twice = false) {
  workload.poison();
  job();
  return workload.check(rounds_twice);
}

}  // namespace

Bench::Key Bench::key_of(const Trial& trial) {
  // Sizes are run-time arguments, so one kernel serves them all.
  return {trial.family, print_constants(trial.family->pipeline, trial.values)};
}

void Bench::compile(const std::vector<Trial>& trials,
                    const std::function<void(std::size_t, std::size_t)>& on_progress) {
  std::vector<std::pair<const Trial*, Compiled*>> missing;
  for (const Trial& trial : trials) {
    if (const auto [entry, is_new] = kernels_.try_emplace(key_of(trial)); is_new)
      missing.emplace_back(&trial, &entry->second);
  }
  parallel_for(
      missing.size(),
      [&](std::size_t i) {
        const auto [trial, compiled] = missing[i];
        try {
          compiled->cubin =
              compile_cuda(trial->family->source(trial->family->pipeline, trial->values, function_name));
        } catch (const CheckFailed& failure) {
          compiled->failure = failure.what();
        }
      },
      on_progress);
}

BenchResult Bench::run(const std::vector<Trial>& trials, int repetitions) {
  compile(trials);
  const Family& family = *trials.front().family;
  const std::unique_ptr<Workload> workload = family.workload(family.pipeline, trials.front().values);

  BenchResult result;
  std::vector<Job> jobs;
  std::vector<std::size_t> trial_of_job;
  for (const Trial& trial : trials) {
    Verdict& verdict = result.trials.emplace_back().verdict;
    const Compiled& compiled = kernels_.at(key_of(trial));
    verdict.fault = compiled.failure;
    if (!compiled.failure.empty()) continue;
    try {
      Job job = workload->bind(DeviceFunction(compiled.cubin, kernel_symbol), trial.values);
      verdict = run_and_check(*workload, job);
      if (!verdict.correct) continue;
      jobs.push_back(std::move(job));
      trial_of_job.push_back(result.trials.size() - 1);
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
      if (const Verdict verdict = run_and_check(*workload, baseline.job, baseline.rounds_twice);
          !verdict.correct) {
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
  if (trial_of_job.size() > 1 && repetitions > 1) {
    result.rematch = retime(jobs, timings, trial_of_job.size());
    result.rematch->trial = trial_of_job[result.rematch->trial];
  }
  return result;
}

/// `jobs` are `kernels` of ours, and then the baselines.
Rematch Bench::retime(const std::vector<Job>& jobs, const std::vector<Timing>& timings, std::size_t kernels) {
  constexpr std::size_t finalists = 3;
  constexpr int repetitions = 11;
  const auto faster = [](const Timing& a, const Timing& b) { return a.median_us < b.median_us; };
  std::vector<std::size_t> order(kernels);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return faster(timings[a], timings[b]); });
  std::vector<Job> heat;
  for (std::size_t i = 0; i < std::min(finalists, kernels); ++i) heat.push_back(jobs[order[i]]);
  const std::vector<Timing> heat_times = timer_.time(heat, repetitions / 2);
  const std::size_t winner =
      order[std::min_element(heat_times.begin(), heat_times.end(), faster) - heat_times.begin()];

  std::vector<Job> last = {jobs[winner]};
  last.insert(last.end(), jobs.begin() + static_cast<std::ptrdiff_t>(kernels), jobs.end());
  const std::vector<Timing> times = timer_.time(last, repetitions);
  Rematch rematch = {winner, times.front(), {}};
  if (times.size() > 1) rematch.baseline = *std::min_element(times.begin() + 1, times.end(), faster);
  return rematch;
}

Limits with_cluster_limits(Limits limits) {
  constexpr unsigned most_of_an_sm = 200'000;
  const DeviceFunction probe(compile_cuda("extern \"C\" __global__ void probe() {}"), "probe");
  probe.allow_smem(most_of_an_sm);
  const auto fitting = [&](unsigned size) {
    return Int{probe.resident_clusters({1, 128, most_of_an_sm, size})};
  };
  const Int sms = limits.sms_in_large_clusters = 4 * fitting(4);
  // A GPC of 16 SMs holds two clusters of six, and one of 18 holds three.
  limits.larger_gpcs = std::max<Int>(0, fitting(6) - sms / 16 * 2 - sms % 16 / 6);
  return limits;
}

}  // namespace wsmodel
