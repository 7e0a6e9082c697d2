#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kernels/family.h"

namespace wsmodel {

/// One problem with one config.
struct Trial {
  const Family* family;
  Values values;
};

/// Compiles each distinct kernel once, in the background. It leaves two cores to the thread that feeds the
/// GPU and to the driver. One thread may call it.
class CompileQueue {
 public:
  static constexpr const char* kernel_symbol = "trial_kernel";

  struct Compiled {
    std::string cubin;
    /// Why there is no cubin.
    std::string failure;
  };

  CompileQueue();
  /// Drops the kernels that have not been started.
  ~CompileQueue();
  CompileQueue(const CompileQueue&) = delete;
  CompileQueue& operator=(const CompileQueue&) = delete;

  /// Queues the trials in order: behind all others, or ahead of them.
  void add(const std::vector<Trial>& trials);
  void hurry(const std::vector<Trial>& trials);

  /// Waits for a trial that has been queued. Throws `MissingResource` without NVRTC.
  const Compiled& wait_for(const Trial& trial);

 private:
  struct Task {
    std::packaged_task<Compiled()> compile;
    std::shared_future<Compiled> result;
    bool started = false;
  };
  using Key = std::pair<const Family*, std::map<std::string, Int>>;
  Task& task_of(const Trial& trial);
  void queue(const std::vector<Trial>& trials, bool first);
  void work();

  std::map<Key, Task> tasks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// A task may be here more than once.
  std::deque<Task*> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace wsmodel
