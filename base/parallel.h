#pragma once

#include <cstddef>
#include <functional>

namespace wsmodel {

/// Runs `task(0)` to `task(count - 1)` on the cores that no other such loop is using. The first exception
/// stops the rest, and is thrown here. `on_progress` gets (done, total), from one thread at a time.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                  const std::function<void(std::size_t, std::size_t)>& on_progress = {});

}  // namespace wsmodel
