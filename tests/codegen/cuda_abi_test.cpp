#include "codegen/runtime/cuda_abi.h"

#include "codegen/device/green_context.h"
#include "codegen/device/tensor_map.h"
#if __has_include(<cupti_activity.h>) && __has_include(<cublasLt.h>)
#include <cublasLt.h>
#include <cuda.h>
#include <cupti_activity.h>
#define HAS_CUDA_HEADERS
#endif
#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(CudaAbi, MatchesTheToolkitsHeaders) {
#ifndef HAS_CUDA_HEADERS
  GTEST_SKIP() << "the CUDA headers are not installed";
#else
  const std::vector<std::pair<Int, Int> > ours_and_theirs = {
    {abi::error_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
    {abi::error_no_device, CUDA_ERROR_NO_DEVICE},
    {abi::error_invalid_image, CUDA_ERROR_INVALID_IMAGE},
    {abi::error_unsupported_ptx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
    {abi::error_driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH},
    {abi::error_not_ready, CUDA_ERROR_NOT_READY},
#if CUDA_VERSION >= 12080
    {abi::fatal_errors[0], CUDA_ERROR_CONTAINED},
#endif
    {abi::fatal_errors[1], CUDA_ERROR_ILLEGAL_ADDRESS},
    {abi::fatal_errors[2], CUDA_ERROR_LAUNCH_TIMEOUT},
    {abi::fatal_errors[3], CUDA_ERROR_ASSERT},
    {abi::fatal_errors[4], CUDA_ERROR_HARDWARE_STACK_ERROR},
    {abi::fatal_errors[5], CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {abi::fatal_errors[6], CUDA_ERROR_MISALIGNED_ADDRESS},
    {abi::fatal_errors[7], CUDA_ERROR_INVALID_ADDRESS_SPACE},
    {abi::fatal_errors[8], CUDA_ERROR_INVALID_PC},
    {abi::fatal_errors[9], CUDA_ERROR_LAUNCH_FAILED},
    {abi::device_max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {abi::device_warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
    {abi::device_sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {abi::device_l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
    {abi::device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
    {abi::device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
    {abi::device_registers_per_sm, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
    {abi::device_max_smem_opt_in, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
    {abi::function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS},
    {abi::function_max_dynamic_smem, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
    {abi::launch_cluster_dimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
    {abi::launch_programmatic_serialization, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
    {abi::capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
    {sizeof(abi::LaunchAttribute), sizeof(CUlaunchAttribute)},
    {sizeof(abi::LaunchConfig), sizeof(CUlaunchConfig)},
    {offsetof(abi::LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs)},
    {sizeof(TensorMap), sizeof(CUtensorMap)},
    {SmResource::type, CU_DEV_RESOURCE_TYPE_SM},
    {sizeof(SmResource), sizeof(CUdevResource)},
    {offsetof(SmResource, sms), offsetof(CUdevResource, sm.smCount)},
    {abi::type_f32, CUDA_R_32F},
    {abi::type_f16, CUDA_R_16F},
    {abi::type_bf16, CUDA_R_16BF},
    {abi::blas_compute_f32, CUBLAS_COMPUTE_32F},
    {abi::blas_default_algorithm, CUBLAS_GEMM_DEFAULT},
    {abi::blas_plain, CUBLAS_OP_N},
    {abi::blas_transposed, CUBLAS_OP_T},
    {abi::blas_lt_transpose_a, CUBLASLT_MATMUL_DESC_TRANSA},
    {abi::type_e4m3, CUDA_R_8F_E4M3},
    {abi::type_e5m2, CUDA_R_8F_E5M2},
    {abi::blas_lt_transpose_b, CUBLASLT_MATMUL_DESC_TRANSB},
    {abi::blas_lt_epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE},
    {abi::blas_lt_bias_pointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER},
    {abi::blas_lt_scale_a, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER},
    {abi::blas_lt_scale_b, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER},
    {abi::blas_lt_fast_accumulation, CUBLASLT_MATMUL_DESC_FAST_ACCUM},
    {abi::blas_lt_relu, CUBLASLT_EPILOGUE_RELU},
    {abi::blas_lt_bias, CUBLASLT_EPILOGUE_BIAS},
    {abi::blas_lt_gelu, CUBLASLT_EPILOGUE_GELU},
    {abi::blas_lt_batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT},
    {abi::blas_lt_batch_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET},
#if CUDA_VERSION >= 12090
    {abi::blas_lt_scale_a_mode, CUBLASLT_MATMUL_DESC_A_SCALE_MODE},
    {abi::blas_lt_scale_b_mode, CUBLASLT_MATMUL_DESC_B_SCALE_MODE},
    {abi::blas_lt_vector_scale, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F},
    {abi::blas_lt_strip_scale, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F},
    {abi::blas_lt_square_scale, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F},
#endif
    {abi::blas_lt_max_workspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES},
    {sizeof(abi::BlasLtHeuristic), sizeof(cublasLtMatmulHeuristicResult_t)},
    {abi::cupti_memcpy, CUPTI_ACTIVITY_KIND_MEMCPY},
    {abi::cupti_memset, CUPTI_ACTIVITY_KIND_MEMSET},
    {abi::cupti_concurrent_kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL},
    {abi::cupti_insufficient_privileges, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES},
    {abi::cupti_multiple_subscribers, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED},
    {abi::cupti_flush_forced, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED},
    {abi::record_start, offsetof(CUpti_ActivityKernel9, start)},
    {abi::record_end, offsetof(CUpti_ActivityKernel9, end)},
    {abi::kernel_correlation, offsetof(CUpti_ActivityKernel9, correlationId)},
    {abi::kernel_name, offsetof(CUpti_ActivityKernel9, name)},
    {abi::record_start, offsetof(CUpti_ActivityMemset4, start)},
    {abi::copy_correlation, offsetof(CUpti_ActivityMemset4, correlationId)},
    {abi::record_start, offsetof(CUpti_ActivityMemcpy5, start)},
    {abi::copy_correlation, offsetof(CUpti_ActivityMemcpy5, correlationId)},
  };
  for (std::size_t i = 0; i < ours_and_theirs.size(); ++i)
    EXPECT_EQ(ours_and_theirs[i].first, ours_and_theirs[i].second) << "entry " << i;
#endif
}

TEST(CudaAbi, MatchesNvmlsHeader) {
#ifndef nvmlClocksEventReasonGpuIdle
  GTEST_SKIP() << "nvml.h is not installed";
#else
  const std::vector<std::pair<Int, Int> > ours_and_theirs = {
      {abi::nvml_insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE},
      {abi::nvml_clock_sm, NVML_CLOCK_SM},
      {abi::nvml_idle, nvmlClocksEventReasonGpuIdle},
      {abi::nvml_clock_setting, nvmlClocksEventReasonApplicationsClocksSetting},
      {abi::nvml_power_cap, nvmlClocksEventReasonSwPowerCap},
      {abi::nvml_hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown},
      {abi::nvml_software_thermal, nvmlClocksEventReasonSwThermalSlowdown},
      {abi::nvml_hardware_thermal, nvmlClocksThrottleReasonHwThermalSlowdown},
      {abi::nvml_power_brake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown},
      {sizeof(abi::NvmlUtilization), sizeof(nvmlUtilization_t)},
      {offsetof(abi::NvmlUtilization, gpu_percent), offsetof(nvmlUtilization_t, gpu)},
  };
  for (std::size_t i = 0; i < ours_and_theirs.size(); ++i)
    EXPECT_EQ(ours_and_theirs[i].first, ours_and_theirs[i].second) << "entry " << i;
#endif
}

}  // namespace
}  // namespace wsmodel::test
