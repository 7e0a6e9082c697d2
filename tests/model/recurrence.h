#pragma once

#include <algorithm>
#include <random>
#include <vector>

namespace wsmodel::test {

/// The serial recurrence, term by term as docs/model.md states it.
struct Recurrence {
  int load_a, load_b, math, stages, depth;

  [[nodiscard]] int end() const {
    std::vector<int> start_b(stages + 1);
    std::vector<int> start_math(stages + 1);
    for (int i = 1; i <= stages; ++i) {
      const int start_a =
          std::max(i > 1 ? start_b[i - 1] + load_b : 0, i > depth ? start_math[i - depth] + math : 0);
      start_b[i] = start_a + load_a;
      start_math[i] = std::max(start_b[i] + load_b, i > 1 ? start_math[i - 1] + math : 0);
    }
    return start_math[stages] + math;
  }
};

/// Each load takes at least 101, and the math at least 21.
inline std::vector<Recurrence> random_recurrences(int count) {
  std::mt19937 random(1);
  const auto draw = [&](unsigned most) { return 1 + static_cast<int>(random() % most); };
  std::vector<Recurrence> all(count);
  for (Recurrence& r : all) r = {100 + draw(300), 100 + draw(300), 20 + draw(1000), draw(30), draw(6)};
  return all;
}

}  // namespace wsmodel::test
