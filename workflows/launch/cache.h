#pragma once

#include <filesystem>

// The parts of the cache's folder.

namespace wsmodel {

std::filesystem::path kernels_folder();
std::filesystem::path picks_folder();
std::filesystem::path tuning_folder();

}  // namespace wsmodel
