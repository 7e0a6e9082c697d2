#include "kernels/gemm/packing/elements.h"

#include <fmt/format.h>

namespace wsmodel::packing {

double number_at(const HostMatrix& matrix, std::int64_t row, std::int64_t column) {
  return with_element_type(matrix,
                           [&]<class T>(T) -> double { return widened(element_at<T>(matrix, row, column)); });
}

void check_matrix(const std::string& name, const HostMatrix& matrix) {
  if (matrix.rows < 1 || matrix.columns < 1)
    throw InputError(name, fmt::format("is empty, with the shape [{}, {}]", matrix.rows, matrix.columns));
  if (std::max(matrix.rows, matrix.columns) > std::numeric_limits<std::int32_t>::max())
    throw InputError(name, fmt::format("is too large, with the shape [{}, {}]", matrix.rows, matrix.columns));
  if (matrix.data == nullptr) throw InputError(name, "its data is null");
  if (matrix.element < WSMODEL_INT8 || matrix.element > WSMODEL_FP64)
    throw InputError(name, fmt::format("its element, {}, is not a wsmodel_element", matrix.element));
}

void check_shape(const std::string& name, const HostMatrix& matrix, std::int64_t rows, std::int64_t columns,
                 const std::string& meaning) {
  check_matrix(name, matrix);
  if (matrix.rows != rows || matrix.columns != columns)
    throw InputError(name, fmt::format("expected the shape [{}, {}], which is {}, not [{}, {}]", rows,
                                       columns, meaning, matrix.rows, matrix.columns));
}

}  // namespace wsmodel::packing
