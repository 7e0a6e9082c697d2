#pragma once

#include "kernels/device/elements.h"

// What the host tells the kernels of reference.cuh.

namespace wsmodel::attention {

// begin generated text
/// One of Q, K, V, O and the log-sum-exp, with strides in elements. A null base stands for one that is
/// absent.
struct View {
  char* base;
  Encoding encoding;
  long long heads, most_tokens, columns;
  long long outer_stride, head_stride, token_stride;
  const int* lengths;
  const int* starts;
  const int* pages;
  long long page_size, pages_each;
};

struct Recipe {
  View q, k, v, o, lse;
  long long batch;
  int causal, top_left, window;
  float score_scale, value_scale;
};

/// Of each row, in the order of a dense [batch][heads][tokens].
struct Expected {
  float* outputs;
  float* lse;
  float* norms;  // Of its weights.
};

struct Tolerance {
  float of_norm, of_output, of_lse;
};
// end generated text

}  // namespace wsmodel::attention
