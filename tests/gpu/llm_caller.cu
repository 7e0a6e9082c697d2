// Calls the dispatch functions of `wsmodel llm -o` on every layer, at token counts in and beyond their range.
// The model is the dense one of tests/workflows/llm/llm_test.cpp, or with MIXED, its quantized one with
// experts.

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <cstdio>
#include <vector>

#include "kernels/gemm/packing/layout.h"
#include "net.h"

namespace {

using wsmodel::gemm::PackedLayout;

// Uint4 has zero points, in groups of 128. The last three are FP8, by how both operands are scaled.
enum Format { Bf16, Uint4, ByTensor, ByRow, ByBlock };

struct Layer {
  net_layer id;
  int n, k;
  Format format = Bf16;
  int experts = 0;
  bool gathers = false;
};

constexpr int experts_per_token = 2;
#ifdef MIXED
constexpr Layer layers[] = {{net_qkv, 1024, 512, Uint4},
                            {net_output, 512, 512, ByTensor},
                            {net_router, 6, 512},
                            {net_experts_gate_up, 768, 512, ByBlock, 6, true},
                            {net_experts_gate_up_2, 768, 512, Bf16, 6, true},
                            {net_experts_down, 512, 384, Uint4, 6},
                            {net_experts_down_2, 512, 384, ByRow, 6},
                            {net_shared_router, 1, 512},
                            {net_shared_gate_up, 2048, 512},
                            {net_shared_down, 512, 1024},
                            {net_lm_head, 1000, 512}};
#else
constexpr Layer layers[] = {{net_qkv, 768, 512},
                            {net_output, 512, 512},
                            {net_gate_up, 8192, 512},
                            {net_down, 512, 4096},
                            {net_lm_head, 1000, 512}};
#endif

enum Salt { X = 1, Weight, Bias, XScale, WeightScale, Zero };

// Small whole numbers and powers of two, whose sums are exact.
__host__ __device__ unsigned hash_of(unsigned i, Salt salt) {
  const unsigned mixed = (i + 0x9E3779B9U * salt) * 0x85EBCA6BU;
  return (mixed ^ mixed >> 15) * 0xC2B2AE35U >> 16;
}
__host__ __device__ float value_at(int i, Salt salt) { return static_cast<float>(hash_of(i, salt) % 5) - 2; }
__host__ __device__ float scale_at(int i, Salt salt) { return 0.5F * (1 << hash_of(i, salt) % 3); }

// `row` counts through all experts' weights.
__host__ __device__ float weight_scale(const Layer& layer, int row, int i) {
  switch (layer.format) {
    case Uint4: return scale_at(row * (layer.k / 128) + i / 128, WeightScale);
    case ByTensor: return scale_at(row / layer.n, WeightScale);
    case ByRow: return scale_at(row, WeightScale);
    case ByBlock: return scale_at(row / 128 * (layer.k / 128) + i / 128, WeightScale);
    default: return 1;
  }
}

__device__ float x_scale(const Layer& layer, int rows, int row, int i) {
  switch (layer.format) {
    case ByTensor: return scale_at(0, XScale);
    case ByRow: return scale_at(row, XScale);
    case ByBlock: return scale_at(i / 128 * rows + row, XScale);
    default: return 1;
  }
}

__global__ void count_wrong(Layer layer, net_inputs inputs, int x_rows, const __nv_bfloat16* y, int* wrong) {
  const int row = blockIdx.x;
  const int x_row = layer.gathers ? inputs.token_of_row[row] : row;
  int expert = 0;
  while (layer.experts > 0 && row >= inputs.expert_ends[expert]) ++expert;
  for (int column = threadIdx.x; column < layer.n; column += blockDim.x) {
    const int weight_row = expert * layer.n + column;
    float sum = inputs.bias != nullptr ? value_at(column, Bias) : 0;
    for (int i = 0; i < layer.k; ++i) {
      sum += value_at(x_row * layer.k + i, X) * x_scale(layer, x_rows, x_row, i) *
             value_at(weight_row * layer.k + i, Weight) * weight_scale(layer, weight_row, i);
    }
    if (y[row * layer.n + column] != __nv_bfloat16(sum)) atomicAdd(wrong, 1);
  }
}

template <class T>
T* on_device(const std::vector<T>& values) {
  T* copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

template <class T>
T* filled(int count, Salt salt, float (*at)(int, Salt) = value_at) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = T(at(i, salt));
  return on_device(values);
}

void* operand(const Layer& layer, int rows, Salt salt) {
  if (layer.format >= ByTensor) return filled<__nv_fp8_e4m3>(rows * layer.k, salt);
  return filled<__nv_bfloat16>(rows * layer.k, salt);
}

// Writes the packed layout for 4 bits, where a thread's four words are one piece.
void pack(const Layer& layer, int expert, char* blob) {
  const PackedLayout layout = PackedLayout::of(layer.n, layer.k, 4, 128, true);
  for (int own = 0; own < layer.n; ++own) {
    const int row = expert * layer.n + own, band = own / 64, entry = own % 64 / 16 * 8 + own % 8;
    const int lower = own % 16 / 8;
    auto* words = reinterpret_cast<uint32_t*>(blob + layout.header_bytes + band * layout.band_code_bytes);
    auto* scales =
        reinterpret_cast<__nv_bfloat16*>(blob + layout.scales_offset() + band * layout.band_scale_bytes);
    for (int i = 0; i < layer.k; ++i) {
      const float zero = 8 + 2 * value_at(row * layer.k + i / 128, Zero);
      const auto code = static_cast<uint32_t>(value_at(row * layer.k + i, Weight) + zero);
      const int thread = 4 * entry + i % 8 / 2, pair_in_word = i % 16 / 8 * 2 + lower;
      words[i / 64 * 512 + 4 * thread + i % 64 / 16] |= code << (4 * pair_in_word + 16 * (i % 2));
      scales[(i / 128 * 32 + entry) * 4 + lower] = weight_scale(layer, row, i);
      scales[(i / 128 * 32 + entry) * 4 + 2 + lower] = zero;
    }
  }
}

net_inputs weights_of(const Layer& layer) {
  const int count = layer.experts > 0 ? layer.experts : 1;
  net_inputs inputs{};
  if (layer.format == Uint4) {
    std::vector<char> blobs(count * net_weight_bytes(layer.id));
    for (int expert = 0; expert < count; ++expert)
      pack(layer, expert, &blobs[expert * net_weight_bytes(layer.id)]);
    inputs.weight = on_device(blobs);
  } else {
    inputs.weight = operand(layer, count * layer.n, Weight);
  }
  if (layer.format >= ByTensor) inputs.weight_scales = filled<float>(count * layer.n, WeightScale, scale_at);
  if (layer.id == net_qkv) inputs.bias = filled<__nv_bfloat16>(layer.n, Bias);
  return inputs;
}

// Every token takes expert 0, none takes expert 1, and the others share the second choices.
void route(const Layer& layer, int tokens, net_inputs& inputs) {
  std::vector<int32_t> ends, token_of_row;
  for (int expert = 0; expert < layer.experts; ++expert) {
    for (int token = 0; token < tokens; ++token) {
      if (expert == 0 || expert == 2 + token % (layer.experts - 2)) token_of_row.push_back(token);
    }
    ends.push_back(static_cast<int32_t>(token_of_row.size()));
  }
  inputs.expert_ends = on_device(ends);
  if (layer.gathers) inputs.token_of_row = on_device(token_of_row);
}

bool is_correct(const Layer& layer, net_inputs inputs, int tokens) {
  const int rows = layer.experts > 0 ? tokens * experts_per_token : tokens;
  const int x_rows = layer.gathers ? tokens : rows;
  inputs.x = operand(layer, x_rows, X);
  if (layer.format >= ByTensor) inputs.x_scales = filled<float>(x_rows * layer.k / 128, XScale, scale_at);
  if (layer.experts > 0) route(layer, tokens, inputs);
  __nv_bfloat16* y = filled<__nv_bfloat16>(rows * layer.n, Zero);
  void* workspace = nullptr;
  cudaMalloc(&workspace, net_workspace_bytes(layer.id, tokens));

  const int status =
      layer.experts > 0 || layer.format >= ByTensor
          ? net_run(layer.id, tokens, &inputs, y, workspace, nullptr)
          : net_linear(layer.id, tokens, inputs.x, inputs.weight, inputs.bias, y, workspace, nullptr);
  int* counter = on_device(std::vector<int>{0});
  count_wrong<<<rows, 256>>>(layer, inputs, x_rows, y, counter);
  int wrong = -1;
  cudaMemcpy(&wrong, counter, sizeof wrong, cudaMemcpyDeviceToHost);
  if (status == 0 && wrong == 0) return true;
  std::printf("layer %d at %d tokens: %s, %d wrong\n", layer.id, tokens, net_status_text(status), wrong);
  return false;
}

}  // namespace

int main() {
  int failures = 0;
  for (const Layer& layer : layers) {
    const net_inputs weights = weights_of(layer);
    for (const int tokens : {1, 19, 130, 300, 777}) failures += is_correct(layer, weights, tokens) ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}
