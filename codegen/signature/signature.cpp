#include "codegen/signature/signature.h"

#include "codegen/device/tally.h"

namespace wsmodel {

void Signature::add_workspace(const std::optional<Workspace>& needed) {
  workspace = needed;
  if (!workspace) return;
  const auto arrivals = add<Arrivals>("Arrivals", "arrivals");
  const auto sums = add<float*>("float*", "sums");
  set<arrivals_in>(arrivals, "arrivals_in", arguments["workspace"]);
  set(sums, arguments["workspace"] + workspace->sums_offset());
}

Expr local(const std::string& name, const Expr& value) {
  return value.operands().empty() || value.op() == Op::Named ? value : Expr::named(name, value);
}

}  // namespace wsmodel
