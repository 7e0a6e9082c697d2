#pragma once

#include "kernels/device/elements.h"

// What the host tells the kernels of reference.cuh.

namespace wsmodel::gemm {

// begin generated text
/// A batch of matrices, with strides in elements. A null base stands for an operand that is absent.
struct View {
  char* base;
  Encoding encoding;
  long long batches, rows, columns;
  long long batch_stride, row_stride, column_stride;
};

struct Recipe {
  View a, b, c, d, scale_a, scale_b, bias;
  const int* a_rows;
  float alpha, beta;
  int activation;
};

struct Tolerance {
  float of_sum;       // Absolute.
  float of_argument;  // These two are relative: to the activation's argument, and to the output.
  float of_output;
};
// end generated text

}  // namespace wsmodel::gemm
