// Times TMA's stores and adds to data that stays in L2, from every SM. Their ratio is the model's
// l2_cost_of_add. Usage: nvcc -O3 -std=c++20 -arch=sm_90 benchmarks/l2_adds.cu -o l2_adds && ./l2_adds

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int box_bytes = 16384, boxes = 1024, rounds = 2000;

void check(cudaError_t status) {
  if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status)), std::exit(1);
}

template <bool Adds>
__global__ void send(float* data) {
  __shared__ alignas(128) float ones[box_bytes / 4];
  for (int i = threadIdx.x; i < box_bytes / 4; i += blockDim.x) ones[i] = 1;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  const auto source = static_cast<unsigned>(__cvta_generic_to_shared(ones));
  for (int round = 0; round < rounds; ++round) {
    float* box = data + (blockIdx.x + round * gridDim.x) % boxes * (box_bytes / 4);
    if constexpr (Adds) {
      asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(box),
                   "r"(source), "n"(box_bytes)
                   : "memory");
    } else {
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(box), "r"(source),
                   "n"(box_bytes)
                   : "memory");
    }
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 4;" ::: "memory");
  }
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

template <bool Adds>
void measure(float* data, int sms) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
  std::vector<float> times(7);
  for (float& ms : times) {
    check(cudaMemset(data, 0, boxes * box_bytes));
    check(cudaEventRecord(start));
    send<Adds><<<sms, 128>>>(data);
    check(cudaEventRecord(end)), check(cudaEventSynchronize(end)),
        check(cudaEventElapsedTime(&ms, start, end));
  }
  float first = 0;
  check(cudaMemcpy(&first, data, sizeof first, cudaMemcpyDeviceToHost));
  if (first != (Adds ? (sms * rounds + boxes - 1) / boxes : 1))
    std::fprintf(stderr, "the first element is %g\n", first), std::exit(1);
  std::sort(times.begin(), times.end());
  std::printf("%s,%.0f\n", Adds ? "add" : "store", 1e-6 * sms * rounds * box_bytes / times[times.size() / 2]);
}

int main() {
  int sms = 0;
  float* data = nullptr;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaMalloc(&data, boxes * box_bytes));
  std::puts("kind,gb_per_s");
  measure<false>(data, sms);
  measure<true>(data, sms);
}
