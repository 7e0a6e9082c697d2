#pragma once

#include <string>

namespace wsmodel::cli {

///   predicting 204800/1000000, 3 s left
/// Rewrites one line on a terminal, and prints every tenth of the way to a log.
void show_progress(const std::string& task, std::size_t done, std::size_t total);

}  // namespace wsmodel::cli
