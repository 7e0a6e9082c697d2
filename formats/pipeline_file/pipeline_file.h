#pragma once

#include <string>

#include "base/yaml_node.h"
#include "kernels/family.h"

// A pipeline as YAML. docs/pipeline-format.md describes the format.

namespace wsmodel::pipeline_file {

/// Whether a file's top holds a pipeline, and not a problem.
bool is_pipeline(const YamlNode& root);

/// The family that a file describes, under the name `kernel`. Throws `InputError` with the file and line.
Family read(const YamlNode& root, const std::string& kernel);

/// A built-in family's steps, for the variant that the config picks. Its numbers stay parameters.
std::string write(const Family& family, const Values& values);

}  // namespace wsmodel::pipeline_file
