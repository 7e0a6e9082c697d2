// To BF16, or else to FP16.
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
