#pragma once

// For C and C++: a view of a matrix in host memory.

#include <stdint.h>

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): it is C.

typedef enum wsmodel_element {
  WSMODEL_INT8 = 1,
  WSMODEL_UINT8 = 2,
  WSMODEL_INT16 = 3,
  WSMODEL_UINT16 = 4,
  WSMODEL_INT32 = 5,
  WSMODEL_UINT32 = 6,
  WSMODEL_INT64 = 7,
  WSMODEL_UINT64 = 8,
  WSMODEL_BF16 = 9,
  WSMODEL_FP16 = 10,
  WSMODEL_FP32 = 11,
  WSMODEL_FP64 = 12
} wsmodel_element;

typedef struct wsmodel_matrix {
  const void* data;  // With any alignment.
  int32_t element;   // A wsmodel_element.
  int64_t rows, columns;
  int64_t row_stride, column_stride;  // In bytes, as NumPy's.
} wsmodel_matrix;

// NOLINTEND(modernize-use-using, readability-identifier-naming)
