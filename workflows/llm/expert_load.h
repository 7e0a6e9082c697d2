#pragma once

#include "wsmodel/llm.h"

namespace wsmodel::llm {

/// The rows of each expert that `tokens` reach, busiest first. There are as many as independent tokens are
/// expected to reach, and none has more rows than there are tokens.
std::vector<std::int64_t> expert_rows(const LlmExperts& experts, std::int64_t tokens);

}  // namespace wsmodel::llm
