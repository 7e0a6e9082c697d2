#pragma once

// Reading a caller's matrix, whatever its type, strides and alignment.

#include <Eigen/Core>
#include <cstring>

#include "wsmodel/packing.h"

namespace wsmodel::packing {

using Bf16 = Eigen::bfloat16;
using Fp16 = Eigen::half;

/// Calls `action` with a value of the scales' type.
template <class Action>
void with_scale_type(const PackedFormat& format, const Action& action) {
  format.scale_dtype == "fp16" ? action(Fp16()) : action(Bf16());
}

/// Calls `action` with a value of the elements' type, for a matrix that `check_matrix` has passed.
template <class Action>
auto with_element_type(const HostMatrix& matrix, const Action& action) {
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  switch (matrix.element) {
    case WSMODEL_INT8: return action(std::int8_t());
    case WSMODEL_UINT8: return action(std::uint8_t());
    case WSMODEL_INT16: return action(std::int16_t());
    case WSMODEL_UINT16: return action(std::uint16_t());
    case WSMODEL_INT32: return action(std::int32_t());
    case WSMODEL_UINT32: return action(std::uint32_t());
    case WSMODEL_INT64: return action(std::int64_t());
    case WSMODEL_UINT64: return action(std::uint64_t());
    case WSMODEL_BF16: return action(Bf16());
    case WSMODEL_FP16: return action(Fp16());
    case WSMODEL_FP32: return action(float());
    default: return action(double());
  }
  // NOLINTEND(bugprone-branch-clone)
}

template <class T>
T load(const void* data, std::int64_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(data) + offset, sizeof value);
  return value;
}

template <class T>
T element_at(const HostMatrix& matrix, std::int64_t row, std::int64_t column) {
  return load<T>(matrix.data, row * matrix.row_stride + column * matrix.column_stride);
}

/// As a float if that holds every `T`, and otherwise as a double.
template <class T>
auto widened(T value) {
  if constexpr (sizeof(T) < 4 || std::is_same_v<T, float>) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

double number_at(const HostMatrix& matrix, std::int64_t row, std::int64_t column);

inline HostMatrix transposed(const HostMatrix& m) {
  return {m.data, m.element, m.columns, m.rows, m.column_stride, m.row_stride};
}

/// These throw `InputError` for `name`. `meaning` says where the expected shape comes from.
void check_matrix(const std::string& name, const HostMatrix& matrix);
void check_shape(const std::string& name, const HostMatrix& matrix, std::int64_t rows, std::int64_t columns,
                 const std::string& meaning);

}  // namespace wsmodel::packing
