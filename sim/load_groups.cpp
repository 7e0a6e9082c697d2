#include "sim/load_groups.h"

namespace wsmodel::sim {
namespace {

/// Whether both are loads that differ only in their place.
bool are_alike(const Instruction& first, const Instruction& second) {
  const auto* a = std::get_if<Load>(&first);
  const auto* b = std::get_if<Load>(&second);
  const auto same = [](const Expr& x, const Expr& y) { return x.is_constant() && y.is(x.value()); };
  return a != nullptr && b != nullptr && a->channel == b->channel && a->box.tensor == b->box.tensor &&
         same(a->box.rows, b->box.rows) && same(a->box.columns, b->box.columns) &&
         same(a->multicast, b->multicast);
}

}  // namespace

std::vector<int> load_groups(const Program& program, const std::vector<TensorShape>& tensors) {
  constexpr Int group_bytes = 16'384;
  constexpr Int fewest = 4;
  std::vector<bool> is_target(program.size() + 1);
  for (const Instruction& instruction : program) {
    if (const auto* branch = std::get_if<JumpUnless>(&instruction)) is_target[branch->target] = true;
  }
  std::vector<int> groups(program.size(), 1);
  Int run = 1;
  for (std::size_t next = program.size(); next-- > 1;) {
    run = !is_target[next] && are_alike(program[next - 1], program[next]) ? run + 1 : 1;
    if (run < fewest) continue;
    const Box& box = std::get<Load>(program[next]).box;
    const Int fitting = group_bytes / std::max<Int>(1, box.rows.value() * box.columns.value() *
                                                           tensors[box.tensor].element_bytes);
    if (fitting >= fewest) groups[next - 1] = static_cast<int>(std::min(run, fitting));
  }
  return groups;
}

}  // namespace wsmodel::sim
