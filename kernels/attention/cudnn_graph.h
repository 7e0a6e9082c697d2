#pragma once

#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/attention/cudnn_abi.h"
#include "kernels/vendor_library.h"

namespace wsmodel::cudnn {

using Extents = std::array<std::int64_t, 4>;

struct Variable {
  VendorLibrary::Handle descriptor;
  Extents sizes;
};

/// Launches on the operands at these addresses, in the order in which they were made.
using Plan = std::function<void(const std::vector<void*>&)>;

/// A graph of operations in cuDNN's backend interface, whose constants are `abi::dnn`'s. Throws
/// `MissingResource` without the library.
class Graph {
 public:
  Variable operand(int type, const Extents& sizes, const Extents& strides);
  /// One that never reaches memory.
  Variable between(int type, const Extents& sizes);
  Variable constant(float value) { return constant(abi::dnn::f32, std::bit_cast<int>(value)); }
  Variable constant(int value) { return constant(abi::dnn::i32, value); }

  /// The result has the first input's sizes.
  Variable pointwise(int mode, int type, const std::vector<Variable>& inputs,
                     std::optional<Variable> into = {}, std::int64_t axis = -1);
  /// Each element's place along an axis.
  Variable index(const Variable& of, int axis) {
    return pointwise(abi::dnn::index, abi::dnn::i32, {of}, {}, axis);
  }
  Variable reduce_rows(int reduction, const Variable& input);
  void multiply(const Variable& left, const Variable& right, const Variable& into);

  /// The first that the heuristic names and that builds. It is empty if there is none.
  [[nodiscard]] Plan first_plan() const;

 private:
  Variable constant(int type, int bits);
  /// `flag` is an attribute to turn on.
  Variable tensor(int type, const Extents& sizes, const Extents& strides, std::optional<int> flag = {});

  /// Everything that the operations refer to.
  std::vector<VendorLibrary::Handle> descriptors_;
  std::vector<void*> operations_;
  std::vector<std::int64_t> operand_ids_, constant_ids_;
  std::vector<int> constant_bits_;
  std::int64_t last_id_ = 0;
};

}  // namespace wsmodel::cudnn
