#pragma once

// For C and C++. These are also the fields of every generated attention kernel's struct.

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming, modernize-avoid-c-arrays): it is C.
typedef struct wsmodel_attention_arguments {
  // begin fields
  size_t size;                     // The struct's sizeof. Zero the rest of it before you fill it in.
  int64_t batch, heads, kv_heads;  // kv_heads divides heads. Zero means as many.
  int64_t seq, seq_kv;             // Queries and keys of each sequence, or the most that any has.
  const void* q;                   // Every pointer is to device memory. These four are aligned to 16 B.
  const void* k;
  const void* v;
  void* o;
  // In elements, and multiples of 16 B: between sequences (or pages), heads and tokens. Three zeros mean
  // dense, in the layout that the kernel was generated for.
  int64_t q_strides[3], k_strides[3], v_strides[3], o_strides[3];
  void* workspace;          // Aligned to 16 B, with any content. Calls that may overlap need one each.
  float scale;              // Of the scores, and positive. Zero means 1 / sqrt(head_dim).
  int programmatic_launch;  // Nonzero lets the prologue overlap the stream's previous kernel.

  // The rest may stay zero.
  // Of a kernel generated with lse: each row's log-sum-exp, [batch][heads][seq] or with q_starts
  // [heads][q_tokens].
  float* lse;
  // Each sequence's own length. What lies beyond it may hold anything, and is not written.
  const int32_t* q_lengths;
  const int32_t* kv_lengths;
  // Of a packed batch: each sequence's first token and then the end of the last, and the tensors' tokens.
  const int32_t* q_starts;
  const int32_t* kv_starts;
  int64_t q_tokens, kv_tokens;
  // With a page_size: K and V hold `pages` pages, and a row of the table lists those of one sequence.
  const int32_t* block_table;
  int64_t block_table_stride, pages;
  // Of FP8 inputs: one factor for each tensor.
  const float* scale_q;
  const float* scale_k;
  const float* scale_v;
  // end fields
} wsmodel_attention_arguments;
// NOLINTEND(modernize-use-using, readability-identifier-naming, modernize-avoid-c-arrays)
