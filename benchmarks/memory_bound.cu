// Times the two memory-bound kernels of configs/pipelines, rmsnorm.yaml and softmax.yaml, as those describe
// them. Usage: nvcc -O3 -std=c++20 -arch=sm_90 benchmarks/memory_bound.cu -o memory_bound && ./memory_bound

#include <cooperative_groups.h>
#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace cg = cooperative_groups;

void check(cudaError_t status) {
  if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status)), std::exit(1);
}

template <class T>
__global__ void fill(T* x, size_t count) {
  for (size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x; i < count;
       i += size_t{gridDim.x} * blockDim.x)
    x[i] = static_cast<T>(static_cast<float>(static_cast<unsigned>(i) * 2654435761U >> 8) / (1 << 23) - 1);
}

/// Over the threads of a cluster.
__device__ float sum_of_row(float own) {
  __shared__ float sums[32];
  for (int lane = 16; lane > 0; lane /= 2) own += __shfl_xor_sync(~0U, own, lane);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = own;
  const cg::cluster_group cluster = cg::this_cluster();
  const auto meet = [&] { cluster.num_blocks() > 1 ? cluster.sync() : __syncthreads(); };
  meet();
  float sum = 0;
  for (unsigned rank = 0; rank < cluster.num_blocks(); ++rank) {
    const float* theirs = cluster.num_blocks() > 1 ? cluster.map_shared_rank(sums, rank) : sums;
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) sum += theirs[warp];
  }
  if (cluster.num_blocks() > 1) meet();
  return sum;
}

template <class T>
struct alignas(16) Vector {
  T at[16 / sizeof(T)];
};

/// Each CTA holds its part of a row in registers. Softmax's inputs are small, so it needs no maximum.
template <class T, bool is_softmax, int threads, int vectors>
__global__ void __launch_bounds__(threads) normalize(const Vector<T>* x, Vector<T>* y, int columns) {
  const size_t first = size_t{blockIdx.x} * threads * vectors + threadIdx.x;
  Vector<T> row[vectors];
#pragma unroll
  for (int i = 0; i < vectors; ++i) row[i] = x[first + i * threads];
  float own = 0;
#pragma unroll
  for (Vector<T>& vector : row) {
    for (T& value : vector.at) own += is_softmax ? float{value = __expf(value)} : float{value} * float{value};
  }
  const float sum = sum_of_row(own);
  const float scale = is_softmax ? 1 / sum : rsqrtf(sum / columns);
#pragma unroll
  for (int i = 0; i < vectors; ++i) {
    for (T& value : row[i].at) value = float{value} * scale;
    y[first + i * threads] = row[i];
  }
}

template <class T, bool is_softmax, int threads, int cluster, int columns>
void measure(int rows) {
  constexpr int vectors = columns * sizeof(T) / 16 / threads / cluster;
  const size_t count = static_cast<size_t>(rows) * columns;
  T* x = nullptr;
  check(cudaMalloc(&x, 2 * count * sizeof(T)));
  fill<<<1024, 256>>>(x, 2 * count);
  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeClusterDimension,
                                   .val = {.clusterDim = {cluster, 1, 1}}};
  const cudaLaunchConfig_t config = {
      .gridDim = rows * cluster, .blockDim = threads, .attrs = &attribute, .numAttrs = cluster > 1};
  const auto kernel = normalize<T, is_softmax, threads, vectors>;
  cudaEvent_t start, end;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
  std::vector<float> times(11);
  for (float& ms : times) {
    check(cudaEventRecord(start));
    check(cudaLaunchKernelEx(&config, kernel, reinterpret_cast<Vector<T>*>(x),
                             reinterpret_cast<Vector<T>*>(x + count), columns));
    check(cudaEventRecord(end)), check(cudaEventSynchronize(end)),
        check(cudaEventElapsedTime(&ms, start, end));
  }
  std::vector<T> last(columns);
  check(cudaMemcpy(last.data(), x + 2 * count - columns, columns * sizeof(T), cudaMemcpyDeviceToHost));
  double norm = 0;
  for (const float value : last) norm += is_softmax ? value : value * value / columns;
  if (!(std::abs(norm - 1) < 0.01)) std::fprintf(stderr, "the last row's norm is %g\n", norm), std::exit(1);
  int ctas_per_sm = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&ctas_per_sm, kernel, threads, 0));
  std::sort(times.begin(), times.end());
  std::printf("%s,%d,%d,%d,%d,%d,%.1f\n", is_softmax ? "softmax" : "rmsnorm", rows, columns, threads / 32,
              cluster, ctas_per_sm, 1e3 * times[times.size() / 2]);
  check(cudaFree(x));
}

int main() {
  std::puts("pipeline,m,n,warps,cluster_n,ctas_per_sm,measured_us");
  measure<__nv_bfloat16, false, 128, 1, 8192>(32768);
  measure<__nv_bfloat16, false, 128, 1, 1024>(262144);
  measure<__nv_bfloat16, false, 128, 1, 4096>(10000);
  measure<__nv_bfloat16, false, 256, 1, 32768>(20000);
  measure<float, true, 256, 4, 131072>(16384);
  measure<float, true, 256, 4, 32768>(16384);
  measure<float, true, 256, 2, 32768>(5000);
  measure<float, true, 256, 1, 32768>(5000);
}
