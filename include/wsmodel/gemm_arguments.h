#pragma once

// For C and C++. These are also the fields of every generated GEMM's struct.

#include <stddef.h>
#include <stdint.h>

// NOLINTNEXTLINE(modernize-use-using, readability-identifier-naming): it is C.
typedef struct wsmodel_gemm_arguments {
  // begin fields
  size_t size;  // The struct's sizeof. Zero the rest of it before you fill it in.
  int64_t m, n, k;
  const void* a;  // Every pointer is to device memory.
  const void* b;
  void* d;
  int64_t lda, ldb, ldd;  // Pitches in elements. Zero means dense.
  void* workspace;        // Aligned to 16 B, with any content. Calls that may overlap need one each.

  int64_t batch;                         // Zero means one.
  int64_t stride_a, stride_b, stride_d;  // From one problem of a batch to the next. Zero shares A or B.
  int programmatic_launch;               // Nonzero lets the prologue overlap the stream's previous kernel.

  // The rest are for the options that the kernel was generated with, and must otherwise stay zero.
  const int32_t* a_rows;  // Row i of the product uses row a_rows[i] of A, and of its scales.
  const float* scale_a;   // One value, or one for each row.
  const float* scale_b;
  int64_t stride_scale_a, stride_scale_b;
  float alpha, beta;
  const void* c;  // m x n, of D's type. It may be d. It is not read if beta is zero.
  int64_t ldc, stride_c;
  const void* bias;  // n values of D's type.

  // Of block scales, in floats. Zeros mean that A's rows are adjacent, and that its blocks lie m apart.
  int64_t scale_a_row_stride, scale_a_block_stride;
  int64_t groups;             // Group g has its own B and scale_b, at g * stride_b and g * stride_scale_b,
  const int32_t* group_ends;  // and the rows from group_ends[g - 1] up to group_ends[g]. Later rows are left.
  // end fields
} wsmodel_gemm_arguments;
