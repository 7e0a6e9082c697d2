// Elements of any type, seeded inputs and the tally of errors, for the reference kernels.

using Index = long long;

__device__ Index first_element() { return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ Index element_stride() { return static_cast<Index>(gridDim.x) * blockDim.x; }

__device__ int size_of(Encoding encoding) { return encoding == AsFp32 ? 4 : encoding <= AsFp16 ? 2 : 1; }

__device__ float get(const char* address, Encoding encoding) {
  if (encoding == AsFp32) return *reinterpret_cast<const float*>(address);
  unsigned short bits = encoding <= AsFp16 ? *reinterpret_cast<const unsigned short*>(address)
                                           : *reinterpret_cast<const unsigned char*>(address);
  if (encoding == AsBf16) return __uint_as_float(static_cast<unsigned>(bits) << 16);
  if (encoding == AsE5m2) bits <<= 8;
  if (encoding == AsE4m3) {
    unsigned pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(bits));
    bits = pair;
  }
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ void put(char* address, Encoding encoding, float value) {
  unsigned short bits = 0;
  if (encoding == AsBf16) asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  if (encoding == AsFp16) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  if (encoding == AsE4m3) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(value));
  if (encoding == AsE5m2) asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(value));
  if (encoding == AsFp32) *reinterpret_cast<float*>(address) = value;
  if (size_of(encoding) == 2) *reinterpret_cast<unsigned short*>(address) = bits;
  if (size_of(encoding) == 1) *address = static_cast<char>(bits);
}

// By SplitMix64 and Box-Muller.
__device__ float normal(Index seed, Index i) {
  unsigned long long bits = (i + (seed << 48)) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  bits ^= bits >> 31;
  const float radius = sqrtf(-2 * __logf(((bits >> 41) + 0.5f) / (1 << 23)));
  return radius * cospif((bits & 0xFFFFFF) * (2.0f / (1 << 24)));
}

// `share` is of the element's tolerance. NaN fails.
__device__ void count_error(Findings& mine, float share, Index element) {
  if (!(share <= 1)) ++mine.wrong, mine.last_wrong = element;
  mine.worst_error = fmaxf(mine.worst_error, share);
}

__device__ void report(const Findings& mine, Findings* findings) {
  if (mine.wrong) atomicAdd(&findings->wrong, mine.wrong), atomicMax(&findings->last_wrong, mine.last_wrong);
  if (mine.guards_written) atomicAdd(&findings->guards_written, mine.guards_written);
  // Positive floats order as their bits do.
  atomicMax(reinterpret_cast<int*>(&findings->worst_error), __float_as_int(mine.worst_error));
}
