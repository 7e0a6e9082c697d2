// With k = 0, every sum is zero.
static __global__ void write_zeros(const __grid_constant__ Params params, long long count) {
  const int columns = params.n / halves;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int column = i % columns, row = i / columns % params.m, batch = i / columns / params.m;
    store_element(element_of(params.d, batch, row, column),
                  finishes ? finish(params, common_factor(params, batch), 0, 0, batch, row, column) : 0.0f);
  }
}

static int finish_zeros(Params& params, long long batches, cudaStream_t stream) {
  long long count = batches * params.m * (params.n / halves);
  void* arguments[] = {&params, &count};
  return cudaLaunchKernel(reinterpret_cast<const void*>(write_zeros), 1024, 256, arguments, 0, stream);
}
