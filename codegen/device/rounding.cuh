template <bool Bf16>
__device__ __forceinline__ unsigned round_pair(float low, float high) {
  unsigned packed;
  if constexpr (Bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(low), "f"(high));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(low), "f"(high));
  }
  return packed;
}

template <bool Bf16>
__device__ __forceinline__ float widen(unsigned short bits) {
  if constexpr (Bf16) return __uint_as_float(static_cast<unsigned>(bits) << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
