#include "model/machine/conditions.h"

#include "base/spelling.h"

namespace wsmodel {

bool parse_l2(const std::string& name) { return parse_label("l2", name, {"cold", "warm"}) == 1; }

bool parse_regime(const std::string& name) {
  return parse_label("regime", name, {"burst", "sustained"}) == 1;
}

const char* l2_name(Conditions conditions) { return conditions.warm_l2 ? "warm" : "cold"; }
const char* regime_name(Conditions conditions) { return conditions.sustained ? "sustained" : "burst"; }

Machine under(Conditions conditions, Machine machine) {
  machine.conditions = conditions;
  return machine;
}

}  // namespace wsmodel
