#pragma once

#include "workflows/llm/attention_time.h"

// The launch that `wsmodel.torch` makes for attention that the built-in family lacks. It follows
// python/wsmodel/torch/_attention_variants.py, and tests/programs/test_llm.py holds the two together.

namespace wsmodel::llm {

struct AttentionLaunch {
  Problem problem;
  Config pins{};
  /// The programs that share a tile's keys. With more than one, a second kernel merges their sums.
  Int parts = 1;
};

/// For `tiles` that each make `trips` over 64 keys, where `at_once` programs run side by side.
Int parts_for(Int tiles, Int trips, Int at_once);

/// A `window` of 0 hides no key.
AttentionLaunch attention_program(const BlockAttention& block, const AttentionWork& work, Int window,
                                  Int sms);

}  // namespace wsmodel::llm
