#pragma once

#include <cstring>
#include <initializer_list>

#include "kernels/attention/device/params.h"

// What a launch refuses. Compiled into wsmodel, and printed into every generated file.

namespace wsmodel::attention {

// begin generated host text
enum Refusal {
  bad_struct = -1,
  bad_size = -2,
  bad_pointer = -3,
  bad_stride = -4,
  bad_tensor_map = -5,
  bad_option = -6,
  bad_workspace = -7,
  bad_scale = -8,
  bad_pages = -9,
};

/// Fills in `kv_heads`.
template <class Arguments>
int read_arguments(const Variant& v, const Arguments* given, Arguments& x) {
  if (given == nullptr || given->size != sizeof(x)) return bad_struct;
  x = *given;
  // In a template, nvcc cannot loop over a bare list.
  using Numbers = std::initializer_list<long long>;
  constexpr long long largest = 1 << 30;
  for (const long long extent :
       Numbers{x.batch, x.heads, x.kv_heads, x.seq, x.seq_kv, x.q_tokens, x.kv_tokens, x.pages}) {
    if (extent < 0 || extent > largest) return bad_size;
  }
  if (x.kv_heads == 0) x.kv_heads = x.heads > 0 ? x.heads : 1;
  if (x.heads % x.kv_heads != 0 || x.heads > 1 << 16) return bad_size;
  if (x.batch > 0 && rows_of(v, x) > largest / v.cluster_m / v.split_k / x.batch / x.kv_heads)
    return bad_size;
  for (int i = 0; i < 3; ++i) {
    for (const long long stride : Numbers{x.q_strides[i], x.k_strides[i], x.v_strides[i], x.o_strides[i]}) {
      if (stride < 0 || stride >= 1LL << 38) return bad_stride;
    }
  }
  return x.scale >= 0 && x.scale < 1e30F ? 0 : bad_scale;
}

template <class Arguments>
bool has_queries(const Arguments& x) {
  return x.batch > 0 && x.heads > 0 && x.seq > 0;
}

inline int check_tokens(const Tokens& t) {
  if (t.outer == 0 || t.tokens == 0) return 0;
  if (!is_aligned(t.base, 16)) return bad_pointer;
  return (t.strides.outer | t.strides.head | t.strides.token) % 16 == 0 ? 0 : bad_stride;
}

template <class Arguments>
int check_tensors(const Variant& v, const Arguments& x) {
  using Pointers = std::initializer_list<const void*>;
  for (const void* optional :
       Pointers{x.lse, x.q_lengths, x.kv_lengths, x.q_starts, x.kv_starts, x.scale_q, x.scale_k, x.scale_v}) {
    if (optional != nullptr && !is_aligned(optional, 4)) return bad_pointer;
  }
  if ((x.q_starts != nullptr) != (x.q_tokens > 0) || (x.kv_starts != nullptr) != (x.kv_tokens > 0))
    return bad_option;
  if (x.lse != nullptr && v.lse == 0) return bad_option;
  if (v.input_bytes != 1 && (x.scale_q != nullptr || x.scale_k != nullptr || x.scale_v != nullptr))
    return bad_option;
  if (v.page_size == 0
          ? x.block_table != nullptr
          : x.seq_kv > 0 && (!is_aligned(x.block_table, 4) || x.pages == 0 || x.kv_starts != nullptr ||
                             x.block_table_stride < cover(x.seq_kv, v.page_size)))
    return bad_pages;
  const Tensors t = tensors_of(v, x);
  if (const int refusal = check_tokens(t.q)) return refusal;
  if (const int refusal = check_tokens(t.o)) return refusal;
  const Strides& o = t.o.strides;
  if ((t.o.outer > 1 && o.outer == 0) || (t.o.heads > 1 && o.head == 0) || (t.o.tokens > 1 && o.token == 0))
    return bad_stride;
  if (x.seq_kv == 0) return 0;
  if (const int refusal = check_tokens(t.k)) return refusal;
  return check_tokens(t.v);
}

inline const char* refusal_text(int refusal) {
  switch (refusal) {
    case bad_struct: return "args is null, or args->size is not the size of the struct";
    case bad_size:
      return "every size and the tile count must be from 0 to 2^30, and heads a multiple of kv_heads up to "
             "2^16";
    case bad_pointer:
      return "q, k, v and o must be device pointers aligned to 16 B, and the other arrays to 4 B";
    case bad_stride: return "strides must be multiples of 16 B and not negative, and o's may not be zero";
    case bad_tensor_map: return "the driver refused a tensor map for these pointers and strides";
    case bad_option:
      return "q_starts goes with q_tokens, kv_starts with kv_tokens, the scales of q, k and v with FP8, "
             "and lse with a kernel that was generated with it";
    case bad_workspace: return "these sizes need a workspace, aligned to 16 B";
    case bad_scale: return "scale must be positive and finite, or zero for the default";
    case bad_pages:
      return "a kernel with a page_size, and no other, takes pages and a block_table whose stride covers "
             "seq_kv, and no kv_starts";
    default: return "unknown status";
  }
}
// end generated host text

}  // namespace wsmodel::attention
