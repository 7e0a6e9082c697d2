// The baseline's second kernel, for the activations that cuBLASLt lacks. A thread does 16 B of output.

enum { gelu = 2, silu = 4, swiglu = 5 };

template <bool IsBf16>
__device__ float widen(unsigned bits) {
  if (IsBf16) return __uint_as_float(bits << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

template <bool IsBf16>
__device__ unsigned activate_pair(unsigned pair, unsigned up_pair, int activation) {
  float y[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const float x = widen<IsBf16>(pair >> 16 * i);
    y[i] = activation == gelu ? 0.5f * x * (1 + erff(x * 0.70710678f)) : __fdividef(x, 1 + __expf(-x));
    if (activation == swiglu) y[i] *= widen<IsBf16>(up_pair >> 16 * i);
  }
  unsigned packed;
  if (IsBf16) asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(y[0]), "f"(y[1]));
  if (!IsBf16) asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(y[0]), "f"(y[1]));
  return packed;
}

template <bool IsBf16>
__device__ void activate(const uint4* in, uint4* out, unsigned count, unsigned per_row, int activation) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const uint4* gate = in + i + (activation == swiglu ? i / per_row * per_row : 0);
  const uint4 x = *gate, up = activation == swiglu ? gate[per_row] : x;
  out[i] = {activate_pair<IsBf16>(x.x, up.x, activation), activate_pair<IsBf16>(x.y, up.y, activation),
            activate_pair<IsBf16>(x.z, up.z, activation), activate_pair<IsBf16>(x.w, up.w, activation)};
}

extern "C" __global__ void activate_bf16(const uint4* in, uint4* out, unsigned count, unsigned per_row,
                                         int activation) {
  activate<true>(in, out, count, per_row, activation);
}
extern "C" __global__ void activate_fp16(const uint4* in, uint4* out, unsigned count, unsigned per_row,
                                         int activation) {
  activate<false>(in, out, count, per_row, activation);
}
