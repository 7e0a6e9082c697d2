#pragma once

#include "kernels/family.h"
#include "wsmodel/launch.h"

namespace wsmodel {

/// Throws `InputError` for a pipeline file.
const Family& launchable_family(const std::string& kernel);

/// Of candidates in the solver's order, the first that noise alone may keep from being the fastest. Throws
/// `CheckFailed` if none has a time.
std::size_t choose_winner(const std::vector<Validation>& candidates);

}  // namespace wsmodel
