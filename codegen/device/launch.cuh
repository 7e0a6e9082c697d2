// Launching through the CUDA runtime, with no need to link the driver.

struct DeviceState {
  cudaError_t status = cudaSuccess;
  EncodeTensorMap encode = nullptr;
  int resident_clusters = 0;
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

inline cudaError_t prepare_device(const void* kernel, int device, DeviceState& state) {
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
  state.resident_clusters = (sms > 0 ? least(sms, all_sms) : all_sms) * ctas_per_sm / cluster_size;
  if (cluster_size > 1) {
    int fitting = 0;
    const Launch probe(state.resident_clusters, nullptr, false);
    if (auto error = cudaOccupancyMaxActiveClusters(&fitting, kernel, &probe.config)) return error;
    state.resident_clusters = least(state.resident_clusters, fitting);
  }
  if (state.resident_clusters == 0) return cudaErrorLaunchOutOfResources;

  void* encode = nullptr;
#if CUDART_VERSION >= 12050
  const auto error =
      cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
#else
  const auto error = cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &encode, cudaEnableDefault);
#endif
  state.encode = reinterpret_cast<EncodeTensorMap>(encode);
  return error != cudaSuccess || encode != nullptr ? error : cudaErrorSymbolNotFound;
}

// The first call on each device asks the driver; later ones only look the answer up. It is static so that
// two libraries with kernels of one name do not share the answers.
static DeviceState device_state(const void* kernel) {
  static std::mutex mutex;
  static std::map<int, DeviceState> prepared;
  int device = 0;
  DeviceState state;
  if ((state.status = cudaGetDevice(&device)) != cudaSuccess) return state;
  const std::lock_guard<std::mutex> lock(mutex);
  if (const auto known = prepared.find(device); known != prepared.end()) return known->second;
  if ((state.status = prepare_device(kernel, device, state)) == cudaSuccess) prepared[device] = state;
  return state;
}

inline cudaError_t launch(const void* kernel, Params& params, cudaStream_t stream, bool programmatic) {
  const Launch grid(params.scheduler.deal.clusters, stream, programmatic);
  void* arguments[] = {&params};
  return cudaLaunchKernelExC(&grid.config, kernel, arguments);
}

inline const char* status_text(int status) {
  if (status < 0) return refusal_text(status);
  if (status == cudaErrorNoKernelImageForDevice)
    return "needs a Hopper GPU and -gencode=arch=compute_90a,code=sm_90a";
  return cudaGetErrorString(static_cast<cudaError_t>(status));
}
