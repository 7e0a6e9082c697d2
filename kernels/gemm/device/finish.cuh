// From sums to outputs: scales, addends, the activation and rounding.
enum Scaling { unscaled, per_tensor, per_row, per_block };
enum Activation { identity, relu, gelu, gelu_tanh, silu, swiglu };
constexpr bool output_is_bf16 = dtype_d == 0;
constexpr bool is_scaled = alpha || (!block_scaled && (scale_a != unscaled || scale_b != unscaled));
// Otherwise the outputs are the sums.
[[maybe_unused]] constexpr bool finishes = is_scaled || bias || beta || activation != identity;

// These two are for elements of D's type.
__device__ __forceinline__ float load_element(const char* address) {
  if constexpr (output_bytes == 4) return *reinterpret_cast<const float*>(address);
  return widen<output_is_bf16>(*reinterpret_cast<const unsigned short*>(address));
}

__device__ __forceinline__ void store_element(char* address, float value) {
  if constexpr (output_bytes == 4) {
    *reinterpret_cast<float*>(address) = value;
  } else {
    *reinterpret_cast<unsigned short*>(address) = round_pair<output_is_bf16>(value, value);
  }
}

__device__ __forceinline__ char* element_of(const Strided& matrix, int batch, int row, int column) {
  return matrix.base + batch * matrix.batch_stride + row * matrix.pitch + 1LL * column * output_bytes;
}

// A tile's first row of A and D, and where the rows that it may take end.
__device__ __forceinline__ int first_row(const WorkItem& item) {
  return grouped ? item.first_row : item.m * tile_m;
}
__device__ __forceinline__ int end_row(const Params& params, const WorkItem& item) {
  return grouped ? item.end_row : params.m;
}

// x / (1 + 2^exponent), with two SFU instructions.
__device__ __forceinline__ float damp(float x, float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0; add.f32 %0, %0, 0f3F800000; rcp.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return x * exponent;
}

// `up` is SwiGLU's second operand. No part of the work can start before `one`, which is 1, is known.
__device__ __forceinline__ float activate(float x, float up, float one) {
  [[maybe_unused]] const float log2_e = 1.44269504f * one;
  if constexpr (activation == relu) return x < 0 ? 0 : x;
  if constexpr (activation == gelu) return 0.5f * one * x * (1 + erff(0.70710678f * one * x));
  if constexpr (activation == gelu_tanh)
    return damp(x, -log2_e * x * (1.59576912f + 0.07135481f * one * x * x));
  if constexpr (activation == silu) return damp(x, -log2_e * x);
  if constexpr (activation == swiglu) return damp(x, -log2_e * x) * up;
  return x;
}

// What is common to a whole problem: alpha, and the scales of whole tensors.
__device__ __forceinline__ float common_factor(const Params& params, int batch) {
  float factor = alpha ? params.alpha : 1;
  if constexpr (scale_a == per_tensor) factor *= params.scale_a[batch * params.stride_scale_a];
  if constexpr (scale_b == per_tensor) factor *= params.scale_b[batch * params.stride_scale_b];
  return factor;
}

// The activation's input. The row and the column must exist.
__device__ __forceinline__ float scale_and_add(const Params& params, float factor, float sum, int batch,
                                               int row, int column) {
  if constexpr (scale_a == per_row)
    factor *= params.scale_a[batch * params.stride_scale_a + (gathered ? params.a_rows[row] : row)];
  if constexpr (scale_b == per_row) factor *= params.scale_b[batch * params.stride_scale_b + column];
  float value = is_scaled ? factor * sum : sum;
  if constexpr (bias) value += load_element(params.bias + 1LL * column * output_bytes);
  if (beta && params.beta != 0) value += params.beta * load_element(element_of(params.c, batch, row, column));
  return value;
}

__device__ __forceinline__ float finish(const Params& params, float factor, float sum, float up_sum,
                                        int batch, int row, int column, float one = 1) {
  const float up = gated ? scale_and_add(params, factor, up_sum, batch, row, column + params.n / 2) : 0;
  return activate(scale_and_add(params, factor, sum, batch, row, column), up, one);
}
