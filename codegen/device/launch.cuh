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

struct DeviceState {
  cudaError_t status = cudaSuccess;
  EncodeTensorMap encode = nullptr;
  int most_clusters = 0;      // In any context of the device.
  int resident_clusters = 0;  // In the stream's.
};

struct Launch {
  cudaLaunchAttribute attributes[2] = {};
  cudaLaunchConfig_t config{};

  Launch(int clusters, cudaStream_t stream, bool programmatic) {
    config = {dim3(clusters * cluster_size), dim3(threads), launch_smem_bytes, stream, attributes, 0};
    if (cluster_size > 1) {
      attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
      attributes[config.numAttrs++].val.clusterDim = {cluster_size, 1, 1};
    }
    if (programmatic) {
      attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
  }
};

// The runtime finds these, so that nothing need link the driver.
struct Driver {
  cudaError_t status = cudaSuccess;
  EncodeTensorMap encode = nullptr;
  int (*current_context)(void**) = nullptr;
  GreenContexts green_contexts;

  Driver() {
    find("cuTensorMapEncodeTiled", encode);
    find("cuCtxGetCurrent", current_context);
    find("cuStreamGetGreenCtx", green_contexts.of_stream);
    find("cuGreenCtxGetDevResource", green_contexts.resource);
  }

  template <class Function>
  void find(const char* name, Function& function) {
    if (status != cudaSuccess) return;
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    status = cudaGetDriverEntryPointByVersion(name, &address, 12040, cudaEnableDefault);
#else
    status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
    if (status == cudaSuccess && address == nullptr) status = cudaErrorSymbolNotFound;
    function = reinterpret_cast<Function>(address);
  }
};

static cudaError_t prepare_device(int device, cudaStream_t stream, int green_sms, DeviceState& state) {
  cudaFuncAttributes attributes;
  if (auto error = cudaFuncGetAttributes(&attributes, kernel)) return error;
  // Built for any target but sm_90a, the kernel is an empty shell of one thread.
  if (attributes.maxThreadsPerBlock < threads) return cudaErrorNoKernelImageForDevice;
  // With fewer registers than it shares out, setmaxnreg would wait for ever.
  if (attributes.numRegs < least_launch_registers) return cudaErrorLaunchOutOfResources;
  if (auto error =
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, launch_smem_bytes))
    return error;

  int all_sms = 0;
  if (auto error = cudaDeviceGetAttribute(&all_sms, cudaDevAttrMultiProcessorCount, device)) return error;
  state.most_clusters = (sms > 0 ? least(sms, all_sms) : all_sms) * ctas_per_sm / cluster_size;
  state.resident_clusters =
      least(state.most_clusters, (green_sms > 0 ? green_sms : all_sms) * ctas_per_sm / cluster_size);
  if (cluster_size > 1 && state.resident_clusters > 0) {
    int fitting = 0;
    const Launch probe(state.resident_clusters, stream, false);
    if (auto error = cudaOccupancyMaxActiveClusters(&fitting, kernel, &probe.config)) return error;
    state.resident_clusters = least(state.resident_clusters, fitting);
  }
  return state.resident_clusters == 0 ? cudaErrorLaunchOutOfResources : cudaSuccess;
}

// The first call on each device, and in each green context, asks the driver; later ones only look the answer
// up. It is static so that two libraries with kernels of one name do not share the answers.
static DeviceState device_state(cudaStream_t stream) {
  static const Driver driver;
  static std::mutex mutex;
  static std::map<std::tuple<int, void*, int>, DeviceState> prepared;
  int device = 0;
  DeviceState state = {driver.status, driver.encode};
  if (state.status != cudaSuccess || (state.status = cudaGetDevice(&device)) != cudaSuccess) return state;
  // A new thread has no context until the runtime needs one, and the driver encodes no tensor map without.
  void* context = nullptr;
  driver.current_context(&context);
  if (context == nullptr && (state.status = cudaSetDevice(device)) != cudaSuccess) return state;

  const GreenContext green = driver.green_contexts.of(stream);
  const auto place = std::make_tuple(device, green.handle, green.sms);
  const std::lock_guard<std::mutex> lock(mutex);
  if (const auto known = prepared.find(place); known != prepared.end()) return known->second;
  state.status = prepare_device(device, stream, green.sms, state);
  if (state.status == cudaSuccess) prepared[place] = state;
  return state;
}

static cudaError_t launch(Params& params, cudaStream_t stream, bool programmatic) {
  const Launch grid(params.scheduler.launched(), stream, programmatic);
  void* arguments[] = {&params};
  return cudaLaunchKernelExC(&grid.config, kernel, arguments);
}
