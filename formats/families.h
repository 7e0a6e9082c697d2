#pragma once

#include <map>
#include <string>

#include "base/yaml_node.h"
#include "kernels/family.h"

namespace wsmodel {

constexpr const char* cutlass_kernel = "cutlass";

/// The pipeline and program files that are built in: their paths in the source tree, by their names.
const std::map<std::string, std::string>& builtin_files();

/// Those of the built-in families, and then of those files.
std::vector<std::string> builtin_kernel_names();

/// A built-in kernel by its name, or a pipeline or a program by its file's path. The family lasts as long as
/// the process, and a file that has changed gives a new one. Throws `InputError`.
const Family& family_of(const std::string& kernel);

/// The same for a name that stands in `file`. A path is sought beside that file first.
const Family& family_named_in(const std::string& file, const std::string& kernel);

/// Whether a file's top holds a pipeline or a program, and not a problem.
bool describes_kernel(const YamlNode& root);

/// Compiles the text of a program file. From then on `family_of` knows it by its pipeline's name, which
/// starts with `name`.
const Family& add_program(const std::string& name, const std::string& text);

}  // namespace wsmodel
