// Inputs, the reference result and the comparison. It shares no code and no unit with the kernels that it
// checks: plain loads, and sums in double precision.

using Index = long long;

__device__ Index first_element() { return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ Index element_stride() { return static_cast<Index>(gridDim.x) * blockDim.x; }

__device__ int size_of(Encoding encoding) { return encoding == AsFp32 ? 4 : encoding <= AsFp16 ? 2 : 1; }

__device__ char* address_in(const View& view, Index batch, Index row, Index column) {
  return view.base + (batch * view.batch_stride + row * view.row_stride + column * view.column_stride) *
                         size_of(view.encoding);
}

__device__ float get(const View& view, Index batch, Index row, Index column) {
  const char* address = address_in(view, batch, row, column);
  if (view.encoding == AsFp32) return *reinterpret_cast<const float*>(address);
  unsigned short bits = view.encoding <= AsFp16 ? *reinterpret_cast<const unsigned short*>(address)
                                                : *reinterpret_cast<const unsigned char*>(address);
  if (view.encoding == AsBf16) return __uint_as_float(static_cast<unsigned>(bits) << 16);
  if (view.encoding == AsE5m2) bits <<= 8;
  if (view.encoding == AsE4m3) {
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

// Normal values, by SplitMix64 and Box-Muller.
extern "C" __global__ void fill_normal(View view, Index seed, float mean, float deviation) {
  for (Index i = first_element(); i < view.batches * view.rows * view.columns; i += element_stride()) {
    unsigned long long bits = (i + (seed << 48)) * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
    bits ^= bits >> 31;
    const float radius = sqrtf(-2 * __logf(((bits >> 41) + 0.5f) / (1 << 23)));
    const float value = radius * cospif((bits & 0xFFFFFF) * (2.0f / (1 << 24)));
    put(address_in(view, i / view.columns / view.rows, i / view.columns % view.rows, i % view.columns),
        view.encoding, mean + deviation * value);
  }
}

// A CTA of 256 threads sums 64 x 64 products of rows.
extern "C" __global__ void reference_gemm(Recipe r, float* sums_out) {
  __shared__ double a_part[16][65], b_part[16][65];
  const Index m = r.a.rows, n = r.b.rows, k = r.a.columns;
  const Index tiles_across = (n + 63) / 64, tiles_down = (m + 63) / 64;
  const Index batch = blockIdx.x / tiles_across / tiles_down;
  const Index top = blockIdx.x / tiles_across % tiles_down * 64, left = blockIdx.x % tiles_across * 64;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  double sums[4][4] = {};
  for (Index first = 0; first < k; first += 16) {
    for (int row = y; row < 64; row += 16) {
      const Index column = first + x;
      a_part[x][row] = top + row < m && column < k
                           ? get(r.a, batch, r.a_rows ? r.a_rows[top + row] : top + row, column)
                           : 0;
      b_part[x][row] = left + row < n && column < k ? get(r.b, batch, left + row, column) : 0;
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
    if (row < m && column < n) sums_out[(batch * m + row) * n + column] = sums[i / 4][i % 4];
  }
}

struct Bounded {
  double value, error;
};

__device__ Bounded argument_at(const Recipe& r, const float* sums, const Tolerance& tolerance, Index batch,
                               Index row, Index column) {
  double factor = r.alpha;
  if (r.scale_a.base) factor *= get(r.scale_a, batch, r.a_rows ? r.a_rows[row] : row, 0);
  if (r.scale_b.base) factor *= get(r.scale_b, batch, column, 0);
  const double product = factor * sums[(batch * r.a.rows + row) * r.b.rows + column];
  const double addend = r.c.base ? r.beta * get(r.c, batch, row, column) : 0;
  const double bias = r.bias.base ? get(r.bias, 0, 0, column) : 0;
  const double size = fabs(product) + fabs(addend) + fabs(bias);
  return {product + addend + bias, fabs(factor) * tolerance.of_sum + size * tolerance.of_argument};
}

__device__ Bounded expected_at(const Recipe& r, const float* sums, const Tolerance& tolerance, Index batch,
                               Index row, Index column) {
  enum { identity, relu, gelu, gelu_tanh, silu, swiglu };
  const Bounded argument = argument_at(r, sums, tolerance, batch, row, column);
  if (r.activation == identity) return argument;
  const double x = argument.value;
  const double y = r.activation == relu   ? fmax(x, 0.0)
                   : r.activation == gelu ? x * normcdf(x)
                   : r.activation == gelu_tanh
                       ? x / 2 * (1 + tanh(sqrt(2 / 3.141592653589793) * (x + 0.044715 * x * x * x)))
                       : x / (1 + exp(-x));
  const double error = 1.13 * argument.error;  // No activation is steeper.
  if (r.activation != swiglu) return {y, error};
  const Bounded up = argument_at(r, sums, tolerance, batch, row, column + r.d.columns);
  return {y * up.value, error * (fabs(up.value) + up.error) + fabs(y) * up.error};
}

// Every byte from `first` to `end` that is not in D must still be poisoned.
extern "C" __global__ void compare(Recipe r, const float* sums, Tolerance tolerance, const char* first,
                                   const char* end, Findings* findings) {
  Findings mine = {};
  const View& d = r.d;
  const int size = size_of(d.encoding);
  for (Index i = (first - d.base) / size + first_element(); i < (end - d.base) / size;
       i += element_stride()) {
    const Index line = i / d.row_stride, column = i % d.row_stride;
    if (i < 0 || line >= d.batches * d.rows || column >= d.columns) {
      bool written = false;
      for (int byte = 0; byte < size; ++byte)
        written |= static_cast<unsigned char>(d.base[i * size + byte]) != 0xFF;
      mine.guards_written += written;
      continue;
    }
    const Bounded expected = expected_at(r, sums, tolerance, line / d.rows, line % d.rows, column);
    // FP16 overflows to infinity, and has no more digits below its smallest normal number.
    const double most = d.encoding == AsFp16 ? 65504 : 3e38, finest = d.encoding == AsFp16 ? 0x1p-25 : 0;
    const auto clamp = [&](double x) { return x > most ? most : x < -most ? -most : x; };
    const double allowed =
        expected.error + tolerance.of_output * (fabs(expected.value) + expected.error) + finest;
    const float share = fabs(clamp(get(d, 0, line, column)) - clamp(expected.value)) / (allowed + 1e-30);
    if (!(share <= 1)) ++mine.wrong, mine.last_wrong = line * d.columns + column;  // NaN fails.
    mine.worst_error = fmaxf(mine.worst_error, share);
  }
  if (mine.wrong) atomicAdd(&findings->wrong, mine.wrong), atomicMax(&findings->last_wrong, mine.last_wrong);
  if (mine.guards_written) atomicAdd(&findings->guards_written, mine.guards_written);
  // Positive floats order as their bits do.
  atomicMax(reinterpret_cast<int*>(&findings->worst_error), __float_as_int(mine.worst_error));
}
