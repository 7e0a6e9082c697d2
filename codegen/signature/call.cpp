#include "codegen/signature/call.h"

#include <algorithm>
#include <stdexcept>

#include "codegen/device/tally.h"

namespace wsmodel {
namespace {

constexpr std::size_t most_inputs = 16;

std::optional<Refusal> first_refusal(const std::vector<Signature::Check>& checks,
                                     const std::vector<Tape::Register>& results,
                                     const Tape::Registers& registers) {
  for (std::size_t i = 0; i < checks.size(); ++i) {
    if (registers[results[i]] != 0) return checks[i].refusal;
  }
  return std::nullopt;
}

}  // namespace

bool depends_on(const Assignment& assignment, at_launch::Slot slot) {
  return std::ranges::any_of(assignment.inputs,
                             [&](const Assignment::Input& input) { return input.value.symbols()[slot]; });
}

CompiledSignature::CompiledSignature(Signature signature)
    : signature_(std::move(signature)),
      is_empty_(tape_.add(signature_.is_empty)),
      detour_(tape_.add(signature_.detour ? signature_.detour->applies : 0)),
      workspace_(tape_.add(signature_.arguments.if_any("workspace"))),
      workspace_bytes_(tape_.add(signature_.workspace ? signature_.workspace->bytes() : 0)),
      programmatic_(tape_.add(signature_.arguments.if_any("programmatic_launch"))) {
  if (signature_.parameter_bytes > sizeof(ParamBytes))
    throw std::logic_error("a kernel has too many parameters");
  for (const Signature::Check& check : signature_.size_checks) size_checks_.push_back(tape_.add(check.fails));
  for (const Signature::Check& check : signature_.checks) checks_.push_back(tape_.add(check.fails));
  for (const Assignment& assignment : signature_.assignments) {
    std::vector<Tape::Register>& own = inputs_.emplace_back();
    for (const Assignment::Input& input : assignment.inputs) own.push_back(tape_.add(input.value));
  }
  for (const Signature::Map& map : signature_.maps) {
    std::vector<Tape::Register>& own =
        maps_.emplace_back(std::vector{tape_.add(map.is_idle), tape_.add(map.base)});
    for (const auto& [extent, stride_bytes, box] : map.dimensions)
      own.insert(own.end(), {tape_.add(extent), tape_.add(stride_bytes), tape_.add(box)});
  }
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the tape fills the registers that it has.
Call::Call(const CompiledSignature& compiled, const void* arguments)
    : compiled_(compiled), signature_(compiled.signature_) {
  if (!signature_.arguments.read(arguments, values_)) {
    size_refusal_ = Signature::bad_struct;
    return;
  }
  for (const Signature::Bound& bound : signature_.bounds) {
    const auto is_outside = [&](const Expr& argument) {
      return values_[argument.value()] < bound.least || values_[argument.value()] > bound.most;
    };
    if (std::ranges::none_of(bound.arguments, is_outside)) continue;
    size_refusal_ = bound.refusal;
    return;
  }
  evaluate();
  size_refusal_ = first_refusal(signature_.size_checks, compiled_.size_checks_, registers_);
}

const Signature::Detour* Call::detour() const {
  return signature_.detour && registers_[compiled_.detour_] != 0 ? &*signature_.detour : nullptr;
}

std::optional<Refusal> Call::refusal() const {
  return first_refusal(signature_.checks, compiled_.checks_, registers_);
}

void Call::assign(bool need_plan, ParamBytes& params) const {
  for (std::size_t i = 0; i < signature_.assignments.size(); ++i) {
    const Assignment& assignment = signature_.assignments[i];
    if (depends_on(assignment, at_launch::SharedTiles) != need_plan) continue;
    std::array<Int, most_inputs> inputs{};
    for (std::size_t at = 0; const Tape::Register own : compiled_.inputs_[i])
      inputs.at(at++) = registers_[own];
    assignment.write(inputs.data(), &params.bytes[assignment.offset]);
  }
}

SplitKPlan Call::schedule(int resident_clusters, ParamBytes& params) {
  values_[at_launch::ResidentClusters] = resident_clusters;
  evaluate();
  std::fill_n(params.bytes.begin(), signature_.parameter_bytes, std::byte{});
  assign(false, params);
  return signature_.plan_in(params.bytes.data());
}

void Call::take_plan(const SplitKPlan& plan) {
  values_[at_launch::SharedTiles] = plan.shared_tiles, values_[at_launch::Parts] = plan.parts();
  evaluate();
}

std::size_t Call::workspace_bytes(int resident_clusters) {
  const std::optional<Signature::Workspace>& workspace = signature_.workspace;
  if (!workspace || is_empty() || detour() != nullptr) return 0;
  ParamBytes params;
  take_plan(largest_split_plan(schedule(resident_clusters, params), workspace->reduction, workspace->split,
                               resident_clusters));
  return registers_[compiled_.workspace_bytes_];
}

Call::Packed Call::pack(EncodeTensorMap encode, int resident_clusters, ParamBytes& params) {
  const SplitKPlan plan = schedule(resident_clusters, params);
  if (signature_.workspace) take_plan(plan), assign(true, params);
  const auto map_at = [&](std::size_t i) -> TensorMap& {
    return *reinterpret_cast<TensorMap*>(&params.bytes[signature_.maps[i].place.offset]);
  };
  for (std::size_t i = 0; i < signature_.maps.size(); ++i) {
    const Signature::Map& map = signature_.maps[i];
    const Tape::Register* next = compiled_.maps_[i].data();
    if (registers_[*next++] != 0) {
      map_at(i) = map_at(0);
      continue;
    }
    const Int base = registers_[*next++];
    Dimensions dimensions = {};
    for (std::size_t rank = 0; rank < map.dimensions.size(); ++rank) {
      for (long long& number : dimensions[rank]) number = registers_[*next++];
    }
    if (map_tensor(encode, map_at(i), base, map.type, map.swizzles, dimensions, map.promotion_bytes) != 0)
      return {.refusal = Signature::bad_tensor_map};
  }
  const Int workspace = registers_[compiled_.workspace_];
  if (plan.shared_tiles > 0 && (workspace == 0 || workspace % 16 != 0))
    return {.refusal = Signature::bad_workspace};
  return {plan.clusters};
}

}  // namespace wsmodel
