// The launch function: checks the arguments, and queues the kernel.

static int run(const void* kernel, const Arguments* given, cudaStream_t stream) {
  Arguments x{};
  if (const int refusal = read_arguments(variant, given, x)) return refusal;
  if (!has_queries(x)) return 0;
  if (const int refusal = check_tensors(variant, x)) return refusal;
  const DeviceState device = device_state(kernel, stream);
  if (device.status != cudaSuccess) return device.status;
  Params params;
  if (make_params(device.encode, variant, x, device.resident_clusters, params) != 0) return bad_tensor_map;
  if (params.scheduler.split_plan.shared_tiles > 0 && !is_aligned(x.workspace, 16)) return bad_workspace;
  return launch(kernel, params, stream, x.programmatic_launch != 0);
}

// For the current device. Zero if the call would be refused.
static size_t needed_workspace(const void* kernel, const Arguments* given) {
  Arguments x{};
  if (!in_workspace || read_arguments(variant, given, x) != 0 || !has_queries(x)) return 0;
  const DeviceState device = device_state(kernel);
  if (device.status != cudaSuccess) return 0;
  return workspace_bytes(variant, x, device.most_clusters);
}
