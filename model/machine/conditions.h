#pragma once

#include <string>

#include "model/machine/machine.h"

// The names of `Conditions` in flags and files.

namespace wsmodel {

/// Whether the name is warm, and whether it is sustained. Each throws `InputError` for an unknown one.
bool parse_l2(const std::string& name);
bool parse_regime(const std::string& name);

const char* l2_name(Conditions conditions);
const char* regime_name(Conditions conditions);

Machine under(Conditions conditions, Machine machine);

}  // namespace wsmodel
