// The launch function: checks the arguments, and queues the kernel.

enum Refusal {
  bad_struct = -1,
  bad_size = -2,
  bad_pointer = -3,
  bad_pitch = -4,
  bad_tensor_map = -5,
  bad_option = -6,
  bad_workspace = -7,
};

inline bool is_aligned(const void* pointer, int bytes) {
  return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

inline int check_matrix(const Matrix& matrix, int align) {
  const Strided& memory = matrix.memory;
  if (!is_aligned(memory.base, align)) return bad_pointer;
  const bool covers_row = memory.pitch >= matrix.columns * matrix.element_bytes;
  return covers_row && memory.pitch % align == 0 && memory.batch_stride % align == 0 ? 0 : bad_pitch;
}

// Takes the struct of an earlier release too, whose missing fields are zero.
inline int read_arguments(const Arguments* given, Arguments& x) {
  if (given == nullptr || (given->size != sizeof(x) && given->size != offsetof(Arguments, batch)))
    return bad_struct;
  memcpy(&x, given, given->size);
  constexpr long long largest = 1 << 30;
  for (const long long extent : {x.m, x.n, x.k, x.batch}) {
    if (extent < 0 || extent > largest) return bad_size;
  }
  const long long ctas =
      cover(x.m, tile_m * cluster_m) * cover(x.n, tile_n * cluster_n) * cluster_m * cluster_n;
  if (ctas > largest / split_k / (x.batch > 0 ? x.batch : 1) || x.n % halves != 0) return bad_size;
  for (const long long pitch : {x.lda, x.ldb, x.ldc, x.ldd}) {
    if (pitch < 0 || pitch > largest) return bad_pitch;
  }
  for (const long long stride : {x.stride_a, x.stride_b, x.stride_c, x.stride_d}) {
    if (stride < 0 || stride >= 1LL << 38) return bad_pitch;
  }
  return 0;
}

inline bool options_match(const Arguments& x) {
  const auto matches = [](const void* pointer, bool generated, int align) {
    return generated ? is_aligned(pointer, align) : pointer == nullptr;
  };
  return matches(x.a_rows, gathered, 4) && matches(x.scale_a, scale_a != unscaled, 4) &&
         matches(x.scale_b, scale_b != unscaled, 4) && matches(x.bias, bias, output_bytes) &&
         (alpha || x.alpha == 0 || x.alpha == 1) && (beta || x.beta == 0);
}

inline int check_output(const Arguments& x, const Matrices& matrices) {
  if (!options_match(x)) return bad_option;
  if (const int refusal = check_matrix(matrices.d, d_align)) return refusal;
  if (matrices.d.columns * output_bytes % d_align != 0) return bad_size;
  if (x.batch > 1 && x.stride_d == 0) return bad_pitch;
  return x.beta != 0 ? check_matrix(matrices.c, output_bytes) : 0;
}

inline int check_inputs(const Matrices& matrices) {
  if (const int refusal = check_matrix(matrices.a, a_align)) return refusal;
  if (const int refusal = check_matrix(matrices.b, b_align)) return refusal;
  return gated && b_transposed && matrices.d.columns * input_bytes % b_align != 0 ? bad_size : 0;
}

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
  if (const int refusal = read_arguments(given, x)) return refusal;
  if (x.m == 0 || x.n == 0) return 0;
  const Matrices matrices = matrices_of(variant, x);
  if (const int refusal = check_output(x, matrices)) return refusal;
  Params params = plain_params(x, matrices);
  if (x.k == 0) {
    long long count = matrices.d.batches * matrices.d.rows * matrices.d.columns;
    void* arguments[] = {&params, &count};
    return cudaLaunchKernel(reinterpret_cast<const void*>(finish_zeros), 1024, 256, arguments, 0, stream);
  }
  if (const int refusal = check_inputs(matrices)) return refusal;

  const DeviceState device = device_state(kernel);
  if (device.status != cudaSuccess) return device.status;
  if (make_params(device.encode, variant, x, device.resident_clusters, params) != 0) return bad_tensor_map;
  if (params.scheduler.deal.shared_tiles > 0 && !is_aligned(x.workspace, 16)) return bad_workspace;
  return launch(kernel, params, stream, x.programmatic_launch != 0);
}

// For the current device. Zero if the call would be refused.
static size_t needed_workspace(const void* kernel, const Arguments* given) {
  Arguments x{};
  if (!in_workspace || read_arguments(given, x) != 0 || x.m == 0 || x.n == 0 || x.k == 0) return 0;
  const DeviceState device = device_state(kernel);
  if (device.status != cudaSuccess) return 0;
  return workspace_bytes(variant, scheduler_of(variant, x, device.resident_clusters).deal);
}

inline const char* status_text(int status) {
  switch (status) {
    case bad_struct: return "args is null, or args->size is not the size of the struct";
    case bad_size:
      return "m, n, k, batch and the tile count must be from 0 to 2^30, and n must keep the alignment that "
             "the "
             "file's header states, and be even under SwiGLU";
    case bad_pointer: return "a, b, c and d must be device pointers, aligned as the file's header states";
    case bad_pitch:
      return "a pitch must cover its row, pitches and strides must keep the alignment that the file's header "
             "states, and a batch needs a stride_d";
    case bad_tensor_map: return "the driver refused a tensor map for these pointers and pitches";
    case bad_option:
      return "a_rows, scale_a, scale_b, alpha, beta and bias must be given if the kernel was generated with "
             "them, "
             "and only then";
    case bad_workspace: return "these sizes need a workspace, aligned to 16 B";
    case cudaErrorNoKernelImageForDevice:
      return "needs a Hopper GPU and -gencode=arch=compute_90a,code=sm_90a";
    default: return cudaGetErrorString(static_cast<cudaError_t>(status));
  }
}
