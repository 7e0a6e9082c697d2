#pragma once

#include "base/yaml_node.h"
#include "model/pipeline/pipeline.h"
#include "wsmodel/settings.h"

namespace wsmodel {

/// The text of `value`, once it is known to suit the setting that its key names.
Value checked_value(const Pipeline& pipeline, SymbolKind kind, const YamlNode& value);

}  // namespace wsmodel
