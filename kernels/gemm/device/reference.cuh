// Inputs, the reference result and the comparison. It shares no code and no unit with the kernels that it
// checks: plain loads, and sums in double precision.

using Half = unsigned short;
using Index = unsigned long long;

__device__ float widen(Half bits, int is_bf16) {
  if (is_bf16) return __uint_as_float(static_cast<unsigned>(bits) << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ Index first_element() { return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ Index element_stride() { return static_cast<Index>(gridDim.x) * blockDim.x; }

// Standard normal values, by SplitMix64 and Box-Muller.
extern "C" __global__ void fill_normal(Half* out, Index count, Index seed, int is_bf16) {
  for (Index i = first_element(); i < count; i += element_stride()) {
    Index bits = (i + (seed << 48)) * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
    bits ^= bits >> 31;
    const float radius = sqrtf(-2 * __logf(((bits >> 41) + 0.5f) / (1 << 23)));
    const float value = radius * cospif((bits & 0xFFFFFF) * (2.0f / (1 << 24)));
    if (is_bf16) {
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(out[i]) : "f"(value));
    } else {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(out[i]) : "f"(value));
    }
  }
}

// A CTA of 256 threads sums 64 x 64 outputs.
extern "C" __global__ void reference_gemm(const Half* a, const Half* b, float* d, Index m, Index n, Index k,
                                          int is_bf16) {
  __shared__ double a_part[16][65], b_part[16][65];
  const Index tiles_across = (n + 63) / 64;
  const Index top = blockIdx.x / tiles_across * 64, left = blockIdx.x % tiles_across * 64;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  double sums[4][4] = {};
  for (Index first = 0; first < k; first += 16) {
    for (int row = y; row < 64; row += 16) {
      const Index column = first + x;
      a_part[x][row] = top + row < m && column < k ? widen(a[(top + row) * k + column], is_bf16) : 0;
      b_part[x][row] = left + row < n && column < k ? widen(b[(left + row) * k + column], is_bf16) : 0;
    }
    __syncthreads();
    for (int p = 0; p < 16; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i)
        sums[i / 4][i % 4] += a_part[p][y + i / 4 * 16] * b_part[p][x + i % 4 * 16];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const Index row = top + y + i / 4 * 16, column = left + x + i % 4 * 16;
    if (row < m && column < n) d[row * n + column] = sums[i / 4][i % 4];
  }
}

struct Findings {
  Index wrong;
  Index last_wrong;
  Index guards_written;
  float worst_error;
};

// `guarded` is `guard` poisoned elements, the output, and as many poisoned elements again.
extern "C" __global__ void compare(const Half* guarded, Index guard, const float* reference, Index count,
                                   float relative, float absolute, int is_bf16, Findings* findings) {
  Findings mine = {};
  for (Index i = first_element(); i < guard; i += element_stride()) {
    mine.guards_written += (guarded[i] != 0xFFFF) + (guarded[guard + count + i] != 0xFFFF);
  }
  for (Index i = first_element(); i < count; i += element_stride()) {
    const float error = fabsf(widen(guarded[guard + i], is_bf16) - reference[i]);
    const float share = error / (relative * fabsf(reference[i]) + absolute);
    if (!(share <= 1)) ++mine.wrong, mine.last_wrong = i;  // NaN fails.
    mine.worst_error = fmaxf(mine.worst_error, share);
  }
  if (mine.wrong) atomicAdd(&findings->wrong, mine.wrong), atomicMax(&findings->last_wrong, mine.last_wrong);
  if (mine.guards_written) atomicAdd(&findings->guards_written, mine.guards_written);
  // Positive floats order as their bits do.
  atomicMax(reinterpret_cast<int*>(&findings->worst_error), __float_as_int(mine.worst_error));
}
