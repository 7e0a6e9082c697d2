#include "model/conditions.h"

#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {

bool parse_l2(const std::string& name) {
  if (name != "cold" && name != "warm") throw InputError("l2", "expected cold or warm, not " + quote(name));
  return name == "warm";
}

bool parse_regime(const std::string& name) {
  if (name != "burst" && name != "sustained")
    throw InputError("regime", "expected burst or sustained, not " + quote(name));
  return name == "sustained";
}

const char* l2_name(Conditions conditions) { return conditions.warm_l2 ? "warm" : "cold"; }
const char* regime_name(Conditions conditions) { return conditions.sustained ? "sustained" : "burst"; }

Machine under(Conditions conditions, Machine machine) {
  machine.conditions = conditions;
  return machine;
}

}  // namespace wsmodel
