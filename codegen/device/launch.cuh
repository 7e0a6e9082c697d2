// On the host, sizes have 64 bits.
constexpr long long ceil_div(long long a, long long b) { return (a + b - 1) / b; }
constexpr long long least(long long a, long long b) { return a < b ? a : b; }
constexpr long long greatest(long long a, long long b) { return a < b ? b : a; }
inline long long address(const void* pointer) { return reinterpret_cast<long long>(pointer); }
inline long long bits(float value) {
  unsigned word;
  return std::memcpy(&word, &value, sizeof word), word;
}
inline bool are_within(std::initializer_list<long long> all, long long low, long long high) {
  return low <= std::min(all) && std::max(all) <= high;
}

// The runtime finds the driver's functions, so that nothing need link the driver. A missing one is null.
template <class Pointer>
Pointer from_driver(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &address, 12040, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
  return reinterpret_cast<Pointer>(address);
}

inline cudaLaunchAttribute cluster_attribute() {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {cluster_size, 1, 1};
  return attribute;
}

// The clusters that so many SMs hold, or those of them that the kernel was generated for.
static int clusters_on(int given_sms) {
  return (sms > 0 ? std::min(sms, given_sms) : given_sms) * ctas_per_sm / cluster_size;
}

// Finds how many clusters are `resident` at once. Only the first call on each device or green context asks
// the driver. It is static so that two libraries with kernels of one name do not share the answers.
static cudaError_t prepare_device(cudaStream_t stream, int& resident) {
  int device = 0, all_sms = 0;
  if (auto error = cudaGetDevice(&device)) return error;
  static const auto get_current = from_driver<int (*)(void**)>("cuCtxGetCurrent");
  static const auto get_green = from_driver<int (*)(void*, void**)>("cuStreamGetGreenCtx");
  static const auto get_resource = from_driver<int (*)(void*, SmResource*, int)>("cuGreenCtxGetDevResource");
  if (!get_current || !get_green || !get_resource) return cudaErrorSymbolNotFound;
  // A new thread has no context until the runtime needs one, and the driver encodes no tensor map without.
  void* context = nullptr;
  get_current(&context);
  if (auto error = context == nullptr ? cudaSetDevice(device) : cudaSuccess) return error;
  static std::mutex mutex;
  static std::map<std::pair<int, std::pair<void*, int>>, int> prepared;
  const auto green = green_context_of(stream, get_green, get_resource);
  const std::lock_guard<std::mutex> lock(mutex);
  if ((resident = prepared[{device, green}]) > 0) return cudaSuccess;

  cudaFuncAttributes built;
  if (auto error = cudaFuncGetAttributes(&built, kernel)) return error;
  // Built for any target but sm_90a, the kernel is an empty shell of one thread.
  if (built.maxThreadsPerBlock < threads) return cudaErrorNoKernelImageForDevice;
  // With fewer registers than it shares out, setmaxnreg would wait for ever.
  if (built.numRegs < least_launch_registers) return cudaErrorLaunchOutOfResources;
  constexpr cudaFuncAttribute most_smem = cudaFuncAttributeMaxDynamicSharedMemorySize;
  if (auto error = cudaFuncSetAttribute(kernel, most_smem, launch_smem_bytes)) return error;
  if (auto error = cudaDeviceGetAttribute(&all_sms, cudaDevAttrMultiProcessorCount, device)) return error;
  resident = green.second > 0 ? std::min(all_sms, green.second) : all_sms;
  if (sms > 0 || ctas_per_sm > 1 || cluster_size > 1) resident = clusters_on(resident);
  if (cluster_size > 1 && resident > 0) {
    int fitting = 0;
    cudaLaunchAttribute attribute = cluster_attribute();
    const cudaLaunchConfig_t probe = {
        dim3(resident * cluster_size), dim3(threads), launch_smem_bytes, stream, &attribute, 1};
    if (auto error = cudaOccupancyMaxActiveClusters(&fitting, kernel, &probe)) return error;
    resident = std::min(resident, fitting);
  }
  return (prepared[{device, green}] = resident) > 0 ? cudaSuccess : cudaErrorLaunchOutOfResources;
}

// As many as may be resident in any context of the current device, or zero if the kernel cannot run on it.
static int most_clusters() {
  int device = 0, all_sms = 0, resident = 0;
  if (prepare_device(nullptr, resident) != cudaSuccess || cudaGetDevice(&device) != cudaSuccess) return 0;
  if (cudaDeviceGetAttribute(&all_sms, cudaDevAttrMultiProcessorCount, device) != cudaSuccess) return 0;
  return clusters_on(all_sms);
}

static cudaError_t launch(Params& params, unsigned clusters, cudaStream_t stream, bool programmatic) {
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeProgrammaticStreamSerialization, {}, {}}};
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {
      clusters * cluster_size, threads, launch_smem_bytes, stream, attributes, programmatic};
  if (cluster_size > 1) attributes[config.numAttrs++] = cluster_attribute();
  void* arguments[] = {&params};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}
