#include "calibrate/measure/compile_queue.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "codegen/printer.h"
#include "codegen/runtime/compiler.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

/// A container that overdraws its quota is paused whole, timing thread and all.
int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  int quota = 0;
  int period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  return quota > 0 && period > 0 ? std::min(cores, quota / period) : cores;
}

CompileQueue::Compiled compile(const Trial& trial) {
  try {
    return {compile_cuda(trial.family->source(trial.family->pipeline, trial.values, "trial")), {}};
  } catch (const CheckFailed& failure) {
    return {{}, failure.what()};
  }
}

}  // namespace

CompileQueue::CompileQueue() {
  for (int count = std::max(1, usable_cores() - 2); count > 0; --count)
    workers_.emplace_back([this] { work(); });
}

CompileQueue::~CompileQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

CompileQueue::Task& CompileQueue::task_of(const Trial& trial) {
  // Sizes are run-time arguments, so one kernel serves them all.
  const auto [entry, is_new] =
      tasks_.try_emplace({trial.family, constants_of(trial.family->pipeline, trial.values)});
  Task& task = entry->second;
  if (is_new) {
    task.compile = std::packaged_task<Compiled()>([trial] { return compile(trial); });
    task.result = task.compile.get_future();
  }
  return task;
}

void CompileQueue::queue(const std::vector<Trial>& trials, bool first) {
  std::vector<Task*> tasks;
  tasks.reserve(trials.size());
  for (const Trial& trial : trials) tasks.push_back(&task_of(trial));
  const std::lock_guard lock(mutex_);
  waiting_.insert(first ? waiting_.begin() : waiting_.end(), tasks.begin(), tasks.end());
  changed_.notify_all();
}

void CompileQueue::add(const std::vector<Trial>& trials) { queue(trials, false); }
void CompileQueue::hurry(const std::vector<Trial>& trials) { queue(trials, true); }

const CompileQueue::Compiled& CompileQueue::wait_for(const Trial& trial) {
  return task_of(trial).result.get();
}

void CompileQueue::work() {
  // On Linux this lowers only the one thread, so that the timing thread never waits for a core.
  constexpr int niceness = 15;
  setpriority(PRIO_PROCESS, gettid(), niceness);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    Task& task = *waiting_.front();
    waiting_.pop_front();
    if (task.started) continue;
    task.started = true;
    lock.unlock();
    task.compile();
    lock.lock();
  }
}

}  // namespace wsmodel
