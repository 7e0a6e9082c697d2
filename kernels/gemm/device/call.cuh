// The launch function: checks the arguments, and queues the kernel.

// With k = 0, every sum is zero.
static __global__ void finish_zeros(const __grid_constant__ Params params, long long count) {
  const int columns = params.n / halves;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int column = i % columns, row = i / columns % params.m, batch = i / columns / params.m;
    store_element(element_of(params.d, batch, row, column),
                  finish(params, common_factor(params, batch), 0, 0, batch, row, column));
  }
}

static int run(const void* kernel, const Arguments* given, cudaStream_t stream) {
  Arguments x{};
  if (const int refusal = read_arguments(variant, given, x)) return refusal;
  if (x.m == 0 || x.n == 0) return 0;
  const Matrices matrices = matrices_of(variant, x);
  if (const int refusal = check_output(variant, x, matrices)) return refusal;
  Params params = plain_params(x, matrices);
  if (x.k == 0) {
    if (grouped) return bad_size;
    long long count = matrices.d.batches * matrices.d.rows * matrices.d.columns;
    void* arguments[] = {&params, &count};
    return cudaLaunchKernel(reinterpret_cast<const void*>(finish_zeros), 1024, 256, arguments, 0, stream);
  }
  if (const int refusal = check_inputs(variant, matrices)) return refusal;

  const DeviceState device = device_state(kernel, stream);
  if (device.status != cudaSuccess) return device.status;
  if (make_params(device.encode, variant, x, device.resident_clusters, params) != 0) return bad_tensor_map;
  if (params.scheduler.split_plan.shared_tiles > 0 && !is_aligned(x.workspace, 16)) return bad_workspace;
  return launch(kernel, params, stream, x.programmatic_launch != 0);
}

// For the current device. Zero if the call would be refused.
static size_t needed_workspace(const void* kernel, const Arguments* given) {
  Arguments x{};
  if (!in_workspace || read_arguments(variant, given, x) != 0 || x.m == 0 || x.n == 0 || x.k == 0) return 0;
  const DeviceState device = device_state(kernel);
  if (device.status != cudaSuccess) return 0;
  return workspace_bytes(variant, x, device.most_clusters);
}
