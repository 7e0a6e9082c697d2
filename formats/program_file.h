#pragma once

#include "base/yaml_node.h"
#include "compiler/program/program.h"

// A tile program as YAML. docs/program-format.md describes the format.

namespace wsmodel::program_file {

bool is_program(const YamlNode& root);

/// The program, under the name `kernel`. Throws `InputError` with the file and line.
compiler::Program read(const YamlNode& root, const std::string& kernel);

}  // namespace wsmodel::program_file
