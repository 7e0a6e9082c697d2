#pragma once

#include <string>

#include "kernels/family.h"

namespace wsmodel {

/// The pipeline file that is built in under this name.
constexpr const char* cutlass_kernel = "cutlass";
constexpr const char* cutlass_file = "configs/pipelines/cutlass.yaml";

/// A built-in kernel by its name, or a pipeline file by its path. The family lasts as long as the process,
/// and a file that has changed gives a new one. Throws `InputError`.
const Family& family_of(const std::string& kernel);

/// The same for a name that stands in `file`. A path is sought beside that file first.
const Family& family_named_in(const std::string& file, const std::string& kernel);

}  // namespace wsmodel
