#pragma once

#include <string>
#include <vector>

#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Trace-event JSON, as Perfetto opens it: a process for each side, and a thread for each track.
std::string chrome_trace(const std::vector<TraceTrack>& tracks);

}  // namespace wsmodel
