#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "kernels/gemm/device/params.h"

// What a launch refuses. Compiled into wsmodel, and printed into every generated file.

namespace wsmodel::gemm {

// begin generated host text
enum Refusal {
  bad_struct = -1,
  bad_size = -2,
  bad_pointer = -3,
  bad_pitch = -4,
  bad_tensor_map = -5,
  bad_option = -6,
  bad_workspace = -7,
  bad_groups = -8,
  bad_halves = -9,
};

inline int check_matrix(const Matrix& matrix, int align) {
  const Strided& memory = matrix.memory;
  if (!is_aligned(memory.base, align)) return bad_pointer;
  const bool covers_row = memory.pitch >= matrix.columns * matrix.element_bytes;
  return covers_row && memory.pitch % align == 0 && memory.batch_stride % align == 0 ? 0 : bad_pitch;
}

template <class Arguments>
int read_arguments(const Variant& v, const Arguments* given, Arguments& x) {
  if (given == nullptr || given->size != sizeof(x)) return bad_struct;
  x = *given;
  // In a template, nvcc cannot loop over a bare list.
  using Numbers = std::initializer_list<long long>;
  constexpr long long largest = 1 << 30;
  for (const long long extent : Numbers{x.m, x.n, x.k, x.batch}) {
    if (extent < 0 || extent > largest) return bad_size;
  }
  if (v.groups > 0 ? x.groups < 1 || x.groups > v.groups || x.batch > 1 : x.groups != 0) return bad_groups;
  if (v.halves == 2 && x.n % (v.packed != 0 ? 128 : v.block_scaled != 0 ? 256 : 1) != 0) return bad_halves;
  if (v.packed != 0 && x.ldb != 0) return bad_pitch;
  const long long ctas = (cover(cover(x.m, v.tile_m), v.cluster_m) + x.groups) *
                         cover(cover(x.n, v.tile_n), v.cluster_n) * v.cluster_m * v.cluster_n;
  if (ctas > largest / v.split_k / (x.batch > 0 ? x.batch : 1) || x.n % v.halves != 0) return bad_size;
  for (const long long pitch : Numbers{x.lda, x.ldb, x.ldc, x.ldd}) {
    if (pitch < 0 || pitch > largest) return bad_pitch;
  }
  if (x.scale_a_row_stride < 0 || x.scale_a_row_stride > largest / 2) return bad_pitch;
  for (const long long stride :
       Numbers{x.stride_a, x.stride_b, x.stride_c, x.stride_d, x.scale_a_block_stride}) {
    if (stride < 0 || stride >= 1LL << 38) return bad_pitch;
  }
  return 0;
}

template <class Arguments>
bool options_match(const Variant& v, const Arguments& x) {
  const auto matches = [](const void* pointer, bool generated, int align) {
    return generated ? is_aligned(pointer, align) : pointer == nullptr;
  };
  const bool has_strides = x.scale_a_row_stride != 0 || x.scale_a_block_stride != 0;
  if (has_strides ? v.block_scaled == 0 : v.block_scaled != 0 && v.gathered != 0) return false;
  return matches(x.group_ends, v.groups > 0, 4) && matches(x.a_rows, v.gathered != 0, 4) &&
         matches(x.scale_a, v.scale_a != 0, 4) && matches(x.scale_b, v.scale_b != 0, 4) &&
         matches(x.bias, v.bias != 0, v.output_bytes) && (v.alpha != 0 || x.alpha == 0 || x.alpha == 1) &&
         (v.beta != 0 || x.beta == 0);
}

template <class Arguments>
int check_output(const Variant& v, const Arguments& x, const Matrices& matrices) {
  if (!options_match(v, x)) return bad_option;
  if (const int refusal = check_matrix(matrices.d, v.d_align)) return refusal;
  if (matrices.d.columns * v.output_bytes % v.d_align != 0) return bad_size;
  if (x.batch > 1 && x.stride_d == 0) return bad_pitch;
  return x.beta != 0 ? check_matrix(matrices.c, v.output_bytes) : 0;
}

inline int check_inputs(const Variant& v, const Matrices& matrices) {
  if (const int refusal = check_matrix(matrices.a, v.a_align)) return refusal;
  if (const int refusal = check_matrix(matrices.b, v.b_align)) return refusal;
  return v.halves == 2 && v.b_transposed != 0 && matrices.d.columns * v.input_bytes % v.b_align != 0
             ? bad_size
             : 0;
}

inline const char* refusal_text(int refusal) {
  switch (refusal) {
    case bad_struct: return "args is null, or args->size is not the size of the struct";
    case bad_size:
      return "m, n, k, batch and the tile count must be from 0 to 2^30, and n must keep the alignment that "
             "the kernel was generated for, and be even under SwiGLU; groups need a k above 0";
    case bad_pointer: return "a, b, c and d must be device pointers, aligned as the kernel was generated for";
    case bad_pitch:
      return "a pitch must cover its row, pitches and strides must keep the alignment that the kernel was "
             "generated for, a batch needs a stride_d, and packed weights have no ldb";
    case bad_tensor_map: return "the driver refused a tensor map for these pointers and pitches";
    case bad_option:
      return "a_rows, scale_a, scale_b, alpha, beta, bias and group_ends must be given if the kernel was "
             "generated with them, and only then; scale_a's strides are for block scales, and gathered ones "
             "need them";
    case bad_workspace: return "these sizes need a workspace, aligned to 16 B";
    case bad_groups:
      return "groups must be from 1 to the number that the kernel was generated for, with no batch";
    case bad_halves:
      return "SwiGLU needs an n that is a multiple of 128 for packed weights, and of 256 for block scales";
    default: return "unknown status";
  }
}
// end generated host text

}  // namespace wsmodel::gemm
