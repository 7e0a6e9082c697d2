#pragma once

#include <random>

#include "tests/support.h"

namespace wsmodel::test {

/// Draws problems from a seed, with sizes for which each doubling is as likely as the next.
class ProblemDraw {
 public:
  /// No size exceeds `largest`, and counts such as a batch stay far below it unless it is the limit on sizes.
  /// --gtest_random_seed draws other problems.
  ProblemDraw(int index, Int largest);

  Problem any_gemm();
  /// With low-bit weights, block scales or groups, by `kind`. The first two may have groups too.
  Problem any_inference_gemm(int kind);
  Problem any_attention();
  /// One of the example files.
  Problem any_pipeline();
  /// Each family in its turn.
  Problem any(int turn);

  bool one_in(unsigned count) { return random_() % count == 0; }
  Int size(Int least, Int most);
  std::mt19937_64& random() { return random_; }

 private:
  const char* one_of(const std::vector<const char*>& labels) { return labels[random_() % labels.size()]; }
  Int multiple_of(Int unit) { return unit * size(1, largest_ / unit); }
  Int count();

  std::mt19937_64 random_;
  Int largest_;
};

/// The closed form's first pick, unless the problem is past a limit.
std::optional<Values> first_pick(const Request& request);

/// `usual`, unless the environment's WSMODEL_CASES asks for another number.
int case_count(int usual);

/// The flags that repeat a case.
std::string flags_of(const Request& request, const Values& values);

}  // namespace wsmodel::test
