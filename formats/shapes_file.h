#pragma once

#include "base/csv.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

struct ShapeRow {
  /// Each is valid by itself, and the problem may need more.
  Settings settings;
  CsvRow source;
};

/// Reads a CSV whose columns are settings, and warns of those that are neither that nor `other_columns`.
std::vector<ShapeRow> read_shape_rows(const std::string& kernel, const std::string& path,
                                      const std::vector<std::string>& other_columns, const Options& options);

/// The one that its column `kernel` names, or else the built-in family that has the most of its columns as
/// settings.
std::string kernel_of_shapes(const std::string& path);

}  // namespace wsmodel
