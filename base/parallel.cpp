#include "base/parallel.h"

#include <sched.h>

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

namespace wsmodel {

namespace {

/// Threads beside the callers', in all the loops that are running.
std::atomic<std::size_t> helpers = 0;

bool hire_helper(std::size_t cores) {
  if (++helpers < cores) return true;
  --helpers;
  return false;
}

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                  const std::function<void(std::size_t, std::size_t)>& on_progress) {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t done = 0;
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        task(index);
        const std::lock_guard lock(mutex);
        if (on_progress) on_progress(++done, count);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() + 1 < count && hire_helper(cores)) {
    workers.push_back(std::async(std::launch::async, [&] {
      const std::shared_ptr<void> dismissal(nullptr, [](void* /*none*/) { --helpers; });
      work();
    }));
  }
  work();
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace wsmodel
