#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Without a dot, the solver chooses whether a DMA role loads ahead.
void fuse_variants(Kernel& kernel) {
  kernel.body = fuse(kernel, true);
  if (kernel.has_large_dots || !holds_any(kernel.body, Statement::Kind::Fetch)) return;
  // Where no warp waits for another, they hide each other's loads.
  if (kernel.is_elementwise() && !holds_any(kernel.body, Statement::Kind::For)) {
    kernel.variables.clear(), kernel.tiles.clear();
    kernel.body = fuse(kernel, false);
    return;
  }
  const Expr loader =
      kernel.symbols.add(Symbol{.name = "loader", .help = "what loads the rows", .labels = {"lanes", "tma"}});
  Statement choice = {.kind = Statement::Kind::If, .value = kernel.f.truth(loader)};
  choice.body = std::move(kernel.body);
  choice.otherwise = fuse(kernel, false);
  kernel.body = {std::move(choice)};
}

}  // namespace

std::unique_ptr<Kernel> run_passes(Program program, const Economies& economies,
                                   const std::function<void(const char*, const Kernel&)>& on_pass) {
  fold_sums_into_dots(program);
  auto kernel = std::make_unique<Kernel>(std::move(program), economies);
  for (const auto& [name, pass] : {std::pair{"fuse", &fuse_variants},
                                   {"order_accesses", order_accesses},
                                   {"coalesce_variables", coalesce_variables},
                                   {"chain_dots", chain_dots},
                                   {"assign_layouts", assign_layouts},
                                   {"read_ahead", read_ahead},
                                   {"find_windows", find_windows},
                                   {"find_slices", find_slices},
                                   {"find_votes", find_votes},
                                   {"assign_rings", assign_rings}}) {
    pass(*kernel);
    if (on_pass) on_pass(name, *kernel);
  }
  return kernel;
}

}  // namespace wsmodel::compiler
