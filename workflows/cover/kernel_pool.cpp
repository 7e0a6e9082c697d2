#include "workflows/cover/kernel_pool.h"

#include "base/parallel.h"
#include "sim/protocol/protocol.h"

namespace wsmodel {
namespace {

/// A kernel that is sound for one shape may not be for another.
bool is_sound(const Family& family, const Values& values) {
  try {
    if (family.is_from_file()) sim::require_sound(family.pipeline, values);
    return true;
  } catch (const CheckFailed&) {
    return false;
  }
}

}  // namespace

KernelPool::KernelPool(const std::vector<Request>& shapes, std::vector<double> weights, Engine engine)
    : family_(shapes.front().family()),
      machine_(shapes.front().subject().machine),
      engine_(engine == Engine::Paper ? engine : Engine::Analytic),
      weights_(std::move(weights)),
      knobs_(family_.pipeline.slots_of(SymbolKind::Knob)) {
  for (const Request& shape : shapes) shapes_.push_back(shape.binding().values);
  const Pipeline& pipeline = family_.pipeline;
  for (const Symbol& symbol : pipeline.symbols) {
    if (symbol.kind == SymbolKind::Knob || (symbol.kind == SymbolKind::Size && !symbol.is_argument))
      constants_.push_back(tape_.add(*pipeline.lookup(symbol.name)));
  }
  if (family_.draft != nullptr) {
    for (const Expr& definition : pipeline.definitions) constants_.push_back(tape_.add(definition));
  }
  Expr legal = 1;
  const Space space = shapes.front().space(shapes.front().least_for_solving());
  for (const Rule* rule : space.rules()) legal = legal && rule->holds;
  constants_.push_back(tape_.add(legal));
}

std::vector<Int> KernelPool::identity(const Values& values) const {
  Tape::Registers registers;
  tape_.run(values, registers);
  std::vector<Int> constants;
  constants.reserve(constants_.size());
  for (const Tape::Register constant : constants_) constants.push_back(registers[constant]);
  return constants;
}

std::optional<Values> KernelPool::serving(const Values& kernel, const std::vector<Int>& own,
                                          std::size_t shape) const {
  Values values = shapes_[shape];
  for (const int slot : knobs_) values[slot] = kernel[slot];
  if (family_.promise_no_more != nullptr) family_.promise_no_more(family_.pipeline, kernel, values);
  return identity(values) == own ? std::optional(values) : std::nullopt;
}

std::optional<Values> KernelPool::serving(const Values& kernel, std::size_t shape) const {
  return serving(kernel, identity(kernel), shape);
}

void KernelPool::add(const std::vector<Values>& configs) {
  std::vector<Values> fresh;
  for (const Values& config : configs) {
    std::vector<Int> own = identity(config);
    if (own.back() != 0 && seen_.insert(std::move(own)).second) fresh.push_back(config);
  }
  CostTable rows(fresh.size());
  parallel_for(fresh.size(), [&](std::size_t i) {
    const std::vector<Int> own = identity(fresh[i]);
    for (std::size_t shape = 0; shape < shapes_.size(); ++shape) {
      const std::optional<Values> values = serving(fresh[i], own, shape);
      rows[i].push_back(values && is_sound(family_, *values)
                            ? estimate(engine_, {family_.pipeline, family_.demand, machine_}, *values).time_us
                            : unlimited_us);
    }
  });
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    kernels_.push_back(fresh[i]);
    times_us_.push_back(std::move(rows[i]));
  }
}

CostTable KernelPool::weighted_us() const {
  CostTable costs = times_us_;
  for (std::vector<double>& row : costs) {
    for (std::size_t shape = 0; shape < row.size(); ++shape) {
      if (row[shape] < unlimited_us) row[shape] *= weights_[shape];
    }
  }
  return costs;
}

}  // namespace wsmodel
