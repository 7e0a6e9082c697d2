// Inputs, the reference result and the comparison. It shares no code and no unit with the kernels that it
// checks: plain loads, and sums in double precision.

__device__ char* address_in(const View& view, Index batch, Index row, Index column) {
  return view.base + (batch * view.batch_stride + row * view.row_stride + column * view.column_stride) *
                         size_of(view.encoding);
}

__device__ float get(const View& view, Index batch, Index row, Index column) {
  return get(address_in(view, batch, row, column), view.encoding);
}

extern "C" __global__ void fill_normal(View view, Index seed, float mean, float deviation) {
  for (Index i = first_element(); i < view.batches * view.rows * view.columns; i += element_stride()) {
    put(address_in(view, i / view.columns / view.rows, i / view.columns % view.rows, i % view.columns),
        view.encoding, mean + deviation * normal(seed, i));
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
    count_error(mine, share, line * d.columns + column);
  }
  report(mine, findings);
}
