// Calls the dispatch function of `wsmodel llm -o` on every layer, at token counts in and beyond its range.

#include <cuda_bf16.h>

#include <cstdio>

#include "net.h"

namespace {

// Small whole numbers, whose sums are exact.
__device__ float value_at(long long i, int salt) {
  return static_cast<float>((i * i / 3 + i * salt) % 5 - 2);
}

__global__ void fill(__nv_bfloat16* values, int salt) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  values[i] = value_at(i, salt);
}

__global__ void count_wrong(const __nv_bfloat16* y, int n, int k, bool has_bias, int* wrong) {
  for (int column = threadIdx.x; column < n; column += blockDim.x) {
    float sum = has_bias ? value_at(column, 3) : 0;
    for (int i = 0; i < k; ++i)
      sum += value_at(1LL * blockIdx.x * k + i, 1) * value_at(1LL * column * k + i, 2);
    if (y[1LL * blockIdx.x * n + column] != __nv_bfloat16(sum)) atomicAdd(wrong, 1);
  }
}

__nv_bfloat16* filled(int salt) {
  constexpr int count = 1 << 23;
  __nv_bfloat16* values = nullptr;
  cudaMalloc(&values, count * sizeof *values);
  fill<<<count / 256, 256>>>(values, salt);
  return values;
}

}  // namespace

int main() {
  const struct {
    net_layer layer;
    int n, k;
  } layers[] = {{net_qkv, 768, 512},
                {net_output, 512, 512},
                {net_gate_up, 8192, 512},
                {net_down, 512, 4096},
                {net_lm_head, 1000, 512}};
  __nv_bfloat16 *x = filled(1), *weight = filled(2), *bias = filled(3), *y = filled(4);
  int* counter = nullptr;
  cudaMalloc(&counter, sizeof *counter);
  cudaMemset(counter, 0, sizeof *counter);
  for (const auto& [layer, n, k] : layers) {
    for (const int tokens : {1, 19, 130, 300, 777}) {
      void* workspace = nullptr;
      cudaMalloc(&workspace, net_workspace_bytes(layer, tokens));
      const int status =
          net_linear(layer, tokens, x, weight, layer == net_qkv ? bias : nullptr, y, workspace, nullptr);
      count_wrong<<<tokens, 256>>>(y, n, k, layer == net_qkv, counter);
      int wrong = -1;
      cudaMemcpy(&wrong, counter, sizeof wrong, cudaMemcpyDeviceToHost);
      if (status == 0 && wrong == 0) continue;
      std::printf("layer %d at %d tokens: %s, %d wrong\n", layer, tokens, net_status_text(status), wrong);
      return 1;
    }
  }
}
