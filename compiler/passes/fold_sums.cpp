#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

class SumFolder {
 public:
  explicit SumFolder(const Program& program) : program_(program), uses_(program.values.size()) {
    for_each_operation(program.body, [&](const Operation& operation) {
      for (const ValueId operand : operation.operands) ++uses_[operand];
      for (const Region& region : operation.regions) {
        for (const ValueId yielded : region.yields) ++uses_[yielded];
      }
      const bool is_zero =
          operation.kind == Operation::Kind::Constant
              ? operation.real == 0
              : operation.kind == Operation::Kind::View && zeros_.contains(operation.operands[0]);
      if (is_zero) zeros_.insert(operation.results[0]);
    });
  }

  void fold(Region& region) {
    std::map<ValueId, const Operation*> fresh_dots;
    for (Operation& operation : region.operations) {
      for (Region& inner : operation.regions) fold(inner);
      // A dot may not move past the release of its slot.
      if (steers(operation) || (program_.roles && !operation.regions.empty())) {
        fresh_dots.clear();
        continue;
      }
      // FP8's wgmma keeps fewer bits of a sum than the addition would.
      if (operation.kind == Operation::Kind::Dot && zeros_.contains(operation.operands[2]) &&
          bytes_of(program_.values[operation.operands[0]].type) >= 2 && uses_[operation.results[0]] == 1)
        fresh_dots[operation.results[0]] = &operation;
      if (operation.kind != Operation::Kind::Map || operation.op->name != "add") continue;
      const int side = fresh_dots.contains(operation.operands[1]) ? 1 : 0;
      const auto dot = fresh_dots.find(operation.operands[side]);
      if (dot == fresh_dots.end()) continue;
      const std::vector<ValueId>& factors = dot->second->operands;
      operation = {.kind = Operation::Kind::Dot,
                   .operands = {factors[0], factors[1], operation.operands[1 - side]},
                   .results = operation.results,
                   .numbers = dot->second->numbers,
                   .line = dot->second->line};
    }
  }

 private:
  const Program& program_;
  std::vector<int> uses_;
  std::set<ValueId> zeros_;
};

}  // namespace

void fold_sums_into_dots(Program& program) { SumFolder(program).fold(program.body); }

}  // namespace wsmodel::compiler
