#pragma once

#include "tests/support.h"

namespace wsmodel::test {

inline const std::string llama = "configs/models/llama3_8b.json";
inline const std::string mixtral = "configs/models/mixtral_8x7b.json";
inline const Options sustained_closed_form = {.engine = "analytic", .regime = "sustained"};

}  // namespace wsmodel::test
