#include "codegen/specialize/specialize.h"

namespace wsmodel::specialize {

std::set<std::string> cut_down(Block& code, const Constants& constants, const Functions& functions) {
  std::set<std::string> used = prune(code, functions.roots);
  while (fold(code, constants, functions) || trim_calls(code, functions) || inline_wrappers(code, functions))
    used = prune(code, functions.roots);
  return used;
}

}  // namespace wsmodel::specialize
