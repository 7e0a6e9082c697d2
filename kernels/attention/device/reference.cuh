// Inputs, the reference result and the comparison. It shares no code and no unit with the kernels that it
// checks: plain loads, and fp32 on the ALUs. Its inputs are small enough to need no running maximum.

__device__ char* address_in(const View& view, Index sequence, Index head, Index token, Index column) {
  Index outer = sequence;
  if (view.starts) outer = 0, token += view.starts[sequence];
  if (view.pages)
    outer = view.pages[sequence * view.pages_each + token / view.page_size], token %= view.page_size;
  return view.base +
         (outer * view.outer_stride + head * view.head_stride + token * view.token_stride + column) *
             size_of(view.encoding);
}

// Calls `visit(i, address)` on the elements that exist, which a dense and padded tensor would number i.
template <class Visit>
__device__ void for_each_element(const View& view, Index batch, const Visit& visit) {
  for (Index i = first_element(); i < batch * view.heads * view.most_tokens * view.columns;
       i += element_stride()) {
    const Index row = i / view.columns, token = row % view.most_tokens, matrix = row / view.most_tokens;
    const Index sequence = matrix / view.heads;
    if (token < view.lengths[sequence])
      visit(i, address_in(view, sequence, matrix % view.heads, token, i % view.columns));
  }
}

extern "C" __global__ void fill_normal(View view, Index batch, Index seed) {
  for_each_element(view, batch,
                   [&](Index i, char* address) { put(address, view.encoding, normal(seed, i)); });
}

// A CTA of 256 threads has 64 queries of one head, and a thread 4 x 4 of each 64 x 64 products.
extern "C" __global__ void __launch_bounds__(256, 1) reference_attention(Recipe r, Expected expected) {
  __shared__ float left[64][65], right[64][65];
  __shared__ const char *query_rows[64], *key_rows[64], *value_rows[64];
  const Index tiles = (r.q.most_tokens + 63) / 64, matrix = blockIdx.x / tiles;
  const Index sequence = matrix / r.q.heads, head = matrix % r.q.heads,
              kv_head = head / (r.q.heads / r.k.heads);
  const int top = blockIdx.x % tiles * 64, queries = r.q.lengths[sequence], keys = r.k.lengths[sequence];
  if (top >= queries) return;
  const int diagonal = !r.causal ? keys : r.top_left ? 0 : keys - queries;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16, own = threadIdx.x % 64, size = size_of(r.q.encoding);
  const auto load = [&](float(&tile)[64][65], const char* const* rows, int first_column) {
    for (int row = threadIdx.x / 64; row < 64; row += 4)
      tile[row][own] = rows[row] ? get(rows[row] + (first_column + own) * size, r.q.encoding) : 0;
  };
  query_rows[own] = top + own < queries ? address_in(r.q, sequence, head, top + own, 0) : nullptr;
  float outputs[4][16] = {}, sums[4] = {}, squares[4] = {};
  for (int first = 0; first < min(keys, top + 64 + diagonal); first += 64) {
    key_rows[own] = first + own < keys ? address_in(r.k, sequence, kv_head, first + own, 0) : nullptr;
    value_rows[own] = first + own < keys ? address_in(r.v, sequence, kv_head, first + own, 0) : nullptr;
    __syncthreads();
    float scores[16] = {};
    for (int column = 0; column < r.q.columns; column += 64) {
      load(left, query_rows, column), load(right, key_rows, column);
      __syncthreads();
#pragma unroll 8
      for (int p = 0; p < 64; ++p) {
#pragma unroll
        for (int i = 0; i < 16; ++i) scores[i] += left[y + i / 4 * 16][p] * right[x + i % 4 * 16][p];
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int row = y + i / 4 * 16, key = first + x + i % 4 * 16;
      const int behind = top + row + diagonal - key;
      const bool is_seen = key < keys && behind >= 0 && (r.window == 0 || behind < r.window);
      const float weight = is_seen ? expf(scores[i] * r.score_scale) : 0;
      left[row][key - first] = weight, sums[i / 4] += weight, squares[i / 4] += weight * weight;
    }
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      if (part * 64 >= r.q.columns) break;
      load(right, value_rows, part * 64);
      __syncthreads();
#pragma unroll 8
      for (int p = 0; p < 64; ++p) {
#pragma unroll
        for (int i = 0; i < 16; ++i) outputs[part][i] += left[y + i / 4 * 16][p] * right[p][x + i % 4 * 16];
      }
      __syncthreads();
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    for (int lanes = 8; lanes > 0; lanes /= 2)
      sums[i] += __shfl_xor_sync(~0u, sums[i], lanes), squares[i] += __shfl_xor_sync(~0u, squares[i], lanes);
    if (top + y + i * 16 >= queries) continue;
    const Index row = matrix * r.q.most_tokens + top + y + i * 16;
    const float factor = sums[i] > 0 ? r.value_scale / sums[i] : 0;
    expected.lse[row] = logf(sums[i]), expected.norms[row] = sqrtf(squares[i]) * factor;
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      if (j * 16 < r.q.columns)
        expected.outputs[row * r.q.columns + x + j * 16] = outputs[j / 4][i * 4 + j % 4] * factor;
    }
  }
}

// Poisons each element again once it is checked, so that whatever is then left was written out of place.
extern "C" __global__ void compare(Recipe r, Expected expected, Tolerance tolerance, Findings* findings) {
  Findings mine = {};
  const auto judge = [&](const View& view, char* address, float value, float allowed, Index i) {
    const float found = get(address, view.encoding);
    count_error(mine, found == value ? 0 : fabsf(found - value) / allowed, i);
    for (int byte = 0; byte < size_of(view.encoding); ++byte) address[byte] = static_cast<char>(0xFF);
  };
  for_each_element(r.o, r.batch, [&](Index i, char* address) {
    const float value = expected.outputs[i];
    judge(r.o, address, value,
          tolerance.of_norm * expected.norms[i / r.o.columns] + tolerance.of_output * fabsf(value), i);
  });
  if (r.lse.base)
    for_each_element(r.lse, r.batch, [&](Index i, char* address) {
      judge(r.lse, address, expected.lse[i], tolerance.of_lse, i * r.o.columns);
    });
  report(mine, findings);
}

extern "C" __global__ void count_written(const unsigned short* first, Index count, Findings* findings) {
  Findings mine = {};
  for (Index i = first_element(); i < count; i += element_stride()) mine.guards_written += first[i] != 0xFFFF;
  report(mine, findings);
}
