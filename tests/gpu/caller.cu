// A user's program around a generated bf16 kernel. Small whole numbers make every sum exact.

#include <cuda_bf16.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "linear.cu"

#define REQUIRE(condition) \
  if (!(condition)) std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)

using Bits = unsigned short;
constexpr Bits poison = 0xFFFF;  // A NaN.

Bits bits_of(float value) { return __bfloat16_as_ushort(__float2bfloat16(value)); }

struct Padded {
  int64_t pitch;
  std::vector<int> values;
  Bits* device = nullptr;

  // Row padding holds NaN, which must neither be read nor overwritten.
  Padded(int64_t rows, int64_t columns, bool filled)
      : pitch((columns + 15) / 8 * 8), values(rows * pitch + 8) {
    std::vector<Bits> bits(values.size(), poison);
    for (int64_t i = 0; filled && i < rows * pitch; ++i) {
      if (i % pitch < columns) bits[i] = bits_of(values[i] = std::rand() % 7 - 3);
    }
    REQUIRE(cudaMalloc(&device, 2 * bits.size()) == cudaSuccess);
    cudaMemcpy(device, bits.data(), 2 * bits.size(), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  ~Padded() { cudaFree(device); }

  std::vector<Bits> read() const {
    std::vector<Bits> bits(values.size());
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    cudaMemcpy(bits.data(), device, 2 * bits.size(), cudaMemcpyDeviceToHost);
    return bits;
  }
};

struct Case {
  int64_t m, n, k;
  Padded a{m, k, true}, b{n, k, true}, d{m, n, false};
  linear_args args = {sizeof(linear_args), m, n, k, a.device, b.device, d.device, a.pitch, b.pitch, d.pitch};

  void check() const {
    std::vector<Bits> expected(d.values.size(), poison);
    for (int64_t i = 0; i < m * n; ++i) {
      int sum = 0;
      for (int64_t p = 0; p < k; ++p) sum += a.values[i / n * a.pitch + p] * b.values[i % n * b.pitch + p];
      expected[i / n * d.pitch + i % n] = bits_of(sum);
    }
    REQUIRE(d.read() == expected);
  }
};

int main() {
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);

  // The very first call is captured, so it may neither allocate nor synchronize.
  const Case captured{300, 520, 200};
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  REQUIRE(linear(&captured.args, first) == 0);
  REQUIRE(cudaStreamEndCapture(first, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(replay, first);
  captured.check();

  const int64_t shapes[][3] = {{1, 8, 1}, {7, 24, 65}, {65, 408, 131}, {384, 384, 256},
                               {0, 8, 8}, {8, 0, 8},   {9, 16, 0}};
  for (const auto& [m, n, k] : shapes) {
    const Case c{m, n, k};
    REQUIRE(linear(&c.args, first) == 0);
    c.check();
  }

  // Short tiles keep the epilogue busy, where a race would show.
  const Case one{4096, 2048, 64}, two{2000, 1000, 128};
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < 250; ++i) REQUIRE(linear(&one.args, first) == 0 && linear(&two.args, second) == 0);
    one.check();
    two.check();
  }

  linear_args bad = captured.args;
  bad.lda = 201;
  REQUIRE(linear(&bad, first) < 0);
  bad = captured.args;
  bad.m = -1;
  REQUIRE(linear(&bad, first) < 0);
}
