#pragma once

#include <string>
#include <vector>

#include "workflows/report/recording.h"
#include "wsmodel/wsmodel.h"

// Chrome trace JSON, which Perfetto opens.

namespace wsmodel {

/// The processes `measured` and `simulated`, each with a thread for every track.
std::string chrome_trace(const std::vector<TraceTrack>& tracks);

/// A process for the roles and the clock, and one for each ring.
std::string chrome_trace(const Recording& recording);

}  // namespace wsmodel
