// With k = 0, every sum is zero.
static __global__ void finish_zero_sums(const __grid_constant__ Params params, long long count) {
  const int columns = params.n / halves;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int column = i % columns, row = i / columns % params.m, batch = i / columns / params.m;
    store_element(element_of(params.d, batch, row, column),
                  finish(params, common_factor(params, batch), 0, 0, batch, row, column));
  }
}

static int finish_zeros(Params& params, long long batches, cudaStream_t stream) {
  long long count = batches * params.m * (params.n / halves);
  void* arguments[] = {&params, &count};
  return cudaLaunchKernel(reinterpret_cast<const void*>(finish_zero_sums), 1024, 256, arguments, 0, stream);
}

// With k = 0 and nothing to add, D is zero.
static int clear_output(const Arguments& x, long long pitch, long long stride, cudaStream_t stream) {
  const long long batches = greatest(1, x.batch), together = stride == x.m * pitch ? batches : 1;
  cudaError_t error = cudaSuccess;
  for (long long i = 0; i < batches && error == cudaSuccess; i += together)
    error = cudaMemset2DAsync((char*)x.d + i * stride, pitch, 0, x.n / halves * output_bytes, together * x.m,
                              stream);
  return error;
}
