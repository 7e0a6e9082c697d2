#include "calibrate/measure/bench.h"

#include <algorithm>

#include "codegen/runtime/compiler.h"

namespace wsmodel {
namespace {

Verdict run_and_check(Workload& workload, const Job& job, Rounding rounding) {
  workload.poison();
  job();
  return workload.check(rounding);
}

/// The index of the fastest timing from `first` on.
std::size_t fastest(const std::vector<Timing>& timings, std::size_t first = 0) {
  std::size_t best = first;
  for (std::size_t i = first; i < timings.size(); ++i) {
    if (timings[i].median_us < timings[best].median_us) best = i;
  }
  return best;
}

}  // namespace

void Bench::compile(const std::vector<Trial>& trials,
                    const std::function<void(std::size_t, std::size_t)>& on_progress) {
  compiler_.hurry(trials);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    compiler_.wait_for(trials[i]);
    if (on_progress) on_progress(i + 1, trials.size());
  }
}

BenchResult Bench::run(const std::vector<Trial>& trials, const BenchOptions& options) {
  compiler_.hurry(trials);
  Contest contest(*this, trials.front(), options);
  contest.run_heat(trials);
  contest.run_rematch();
  return contest.result();
}

Contest::Contest(Bench& bench, const Trial& problem, const BenchOptions& options)
    : bench_(bench),
      options_(options),
      workload_(problem.family->workload(problem.family->pipeline, problem.values)) {
  // Nothing may run between sustained calls, so the calls themselves must evict L2.
  if (options.conditions.sustained && !options.conditions.warm_l2)
    workload_->rotate_over(3 * Gpu::get().l2_bytes());
}

void Contest::enter(const Trial& trial) {
  const CompileQueue::Compiled& compiled = bench_.compiler_.wait_for(trial);
  running_ = jobs_.size();
  Job& entered = jobs_.emplace_back();
  Verdict& verdict = result_.trials.emplace_back().verdict;
  verdict.fault = compiled.failure;
  if (!compiled.failure.empty()) return;
  try {
    Job job = workload_->bind(DeviceFunction(compiled.cubin, CompileQueue::kernel_symbol), trial.values);
    verdict = run_and_check(*workload_, job, Rounding::AtTheEnd);
    if (verdict.correct) entered = std::move(job);
  } catch (const GpuLost&) {
    throw;
  } catch (const CheckFailed& failure) {
    verdict.fault = failure.what();
  }
}

void Contest::enter_baselines() {
  running_.reset();
  std::string absence = "the vendor's library does not offer this problem";
  try {
    for (Baseline& baseline : workload_->baselines()) {
      // A peer that computes something else would make every ratio meaningless.
      const Verdict verdict = run_and_check(*workload_, baseline.job, Rounding::OnTheWay);
      if (verdict.correct) {
        baselines_.push_back(std::move(baseline));
      } else {
        absence = baseline.name + " disagrees with the reference: " + verdict.fault;
        result_.baseline_gap = "the baseline may be too slow, as " + absence;
      }
    }
  } catch (const MissingResource& missing) {
    absence = missing.what();
  }
  if (baselines_.empty()) result_.baseline_gap = "no baseline: " + absence;
}

/// The baselines' timings follow the trials'.
std::vector<Timing> Contest::time(const std::vector<std::size_t>& trials, bool with_baselines,
                                  int repetitions) {
  std::vector<Job> jobs;
  jobs.reserve(trials.size() + baselines_.size());
  for (const std::size_t trial : trials) jobs.push_back(jobs_[trial]);
  if (with_baselines) {
    for (const Baseline& baseline : baselines_) jobs.push_back(baseline.job);
  }
  if (jobs.empty()) return {};
  running_ = jobs.size() == 1 && trials.size() == 1 ? std::optional(trials[0]) : std::nullopt;
  // Every job has run for its check.
  return bench_.timer_.time(jobs, repetitions, options_.conditions, true);
}

void Contest::run_heat(const std::vector<Trial>& trials) {
  bench_.compiler_.hurry(trials);
  const bool with_baselines = options_.baseline && jobs_.empty();
  std::vector<std::size_t> correct;
  for (const Trial& trial : trials) {
    enter(trial);
    if (jobs_.back()) correct.push_back(jobs_.size() - 1);
  }
  if (with_baselines) enter_baselines();

  const std::vector<Timing> timings = time(correct, with_baselines, options_.repetitions);
  for (std::size_t i = 0; i < correct.size(); ++i) result_.trials[correct[i]].timing = timings[i];
  if (timings.size() == correct.size()) return;
  const std::size_t best = fastest(timings, correct.size());
  result_.baseline = timings[best];
  result_.baseline_name = baselines_[best - correct.size()].name;
}

void Contest::run_rematch(const std::vector<std::size_t>& also) {
  constexpr std::size_t most_finalists = 3;
  constexpr int repetitions = 11;
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t trial = 0; trial < jobs_.size(); ++trial) {
    if (const auto& timing = result_.trials[trial].timing) order.emplace_back(timing->median_us, trial);
  }
  // A sustained time is the median of so many calls that the least of several is hardly too low.
  if (order.size() < 2 || options_.repetitions < 2 || !options_.baseline || options_.conditions.sustained)
    return;
  std::sort(order.begin(), order.end());
  std::vector<std::size_t> finalists;
  for (std::size_t i = 0; i < std::min(most_finalists, order.size()); ++i)
    finalists.push_back(order[i].second);
  const std::size_t winner = finalists[fastest(time(finalists, false, repetitions / 2))];

  std::vector<std::size_t> last = {winner};
  std::copy_if(also.begin(), also.end(), std::back_inserter(last),
               [&](std::size_t trial) { return trial != winner && jobs_.at(trial); });
  const std::vector<Timing> timings = time(last, true, repetitions);
  Rematch& rematch = result_.rematch.emplace(Rematch{winner, timings.front(), {}});
  for (std::size_t i = 0; i < last.size(); ++i) rematch.timings[last[i]] = timings[i];
  if (timings.size() > last.size()) rematch.baseline = timings[fastest(timings, last.size())];
}

TrialResult Contest::run_aside(const DeviceFunction& kernel, const Values& values) {
  const Job job = workload_->bind(kernel, values);
  TrialResult result = {run_and_check(*workload_, job, Rounding::AtTheEnd), {}};
  if (result.verdict.correct)
    result.timing = bench_.timer_.time({job}, options_.repetitions, options_.conditions, true).front();
  return result;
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
