#pragma once

#include "codegen/signature/signature.h"
#include "model/expr/tape.h"
#include "model/schedule/scheduler.h"

namespace wsmodel {

/// The bytes of a kernel's `Params`, of which CUDA takes so many at most.
struct alignas(TensorMap) ParamBytes {
  std::array<std::byte, 4096> bytes;
};

/// A signature, made ready to evaluate for call after call.
class CompiledSignature {
 public:
  explicit CompiledSignature(Signature signature);

 private:
  friend class Call;

  Signature signature_;
  Tape tape_;
  /// By check, assignment and map, in their order.
  std::vector<Tape::Register> size_checks_, checks_;
  std::vector<std::vector<Tape::Register>> inputs_, maps_;
  Tape::Register is_empty_, detour_, workspace_, workspace_bytes_, programmatic_;
};

/// One call's arguments. It does in this process what a generated launch function does.
class Call {
 public:
  Call(const CompiledSignature& compiled, const void* arguments);

  /// Unless this is empty, nothing else may be asked.
  [[nodiscard]] const std::optional<Refusal>& size_refusal() const { return size_refusal_; }
  [[nodiscard]] bool is_empty() const { return registers_[compiled_.is_empty_] != 0; }
  [[nodiscard]] const Signature::Detour* detour() const;
  [[nodiscard]] std::optional<Refusal> refusal() const;
  [[nodiscard]] bool is_programmatic() const { return registers_[compiled_.programmatic_] != 0; }

  /// Enough for a launch on so many resident clusters, or fewer.
  std::size_t workspace_bytes(int resident_clusters);

  struct Packed {
    int clusters = 0;
    std::optional<Refusal> refusal{};
  };
  Packed pack(EncodeTensorMap encode, int resident_clusters, ParamBytes& params);

 private:
  void evaluate() { compiled_.tape_.run(values_, registers_); }
  /// Those that need the scheduler's plan, or else the others.
  void assign(bool need_plan, ParamBytes& params) const;
  SplitKPlan schedule(int resident_clusters, ParamBytes& params);
  void take_plan(const SplitKPlan& plan);

  const CompiledSignature& compiled_;
  const Signature& signature_;
  std::optional<Refusal> size_refusal_;
  Values values_{};
  Tape::Registers registers_;
};

/// Whether the assignment reads one of these, which a launch learns late.
bool depends_on(const Assignment& assignment, at_launch::Slot slot);

}  // namespace wsmodel
