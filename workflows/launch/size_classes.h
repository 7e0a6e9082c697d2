#pragma once

#include <string>
#include <vector>

#include "workflows/request.h"

namespace wsmodel {

/// The request for the whole class of problems that one kernel serves, with the `varying` sizes rounded up.
Request class_of(const Request& request, const std::vector<std::string>& varying);

}  // namespace wsmodel
