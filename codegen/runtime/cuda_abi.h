#pragma once

#include <array>
#include <cstddef>

// The few constants and layouts of the CUDA libraries that wsmodel uses, so that it builds without their
// headers. tests/codegen/cuda_abi_test.cpp compares them with the headers where those are installed.

namespace wsmodel::abi {

constexpr int error_out_of_memory = 2;
constexpr int error_no_device = 100;
constexpr int error_invalid_image = 200;
constexpr int error_unsupported_ptx = 222;
constexpr int error_not_ready = 600;
constexpr int error_driver_mismatch = 803;
/// After these, the process cannot use CUDA again.
inline constexpr std::array fatal_errors = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719};

constexpr int device_max_threads_per_block = 1;
constexpr int device_warp_size = 10;
constexpr int device_sms = 16;
constexpr int device_l2_bytes = 38;
constexpr int device_major = 75;
constexpr int device_minor = 76;
constexpr int device_registers_per_sm = 82;
constexpr int device_max_smem_opt_in = 97;

constexpr int function_registers = 4;
constexpr int function_max_dynamic_smem = 8;
constexpr int launch_cluster_dimension = 4;
constexpr int launch_programmatic_serialization = 6;
constexpr int capture_relaxed = 2;

struct LaunchAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned smem_bytes;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

constexpr int type_f32 = 0;
constexpr int type_f16 = 2;
constexpr int type_bf16 = 14;
constexpr int type_e4m3 = 28;
constexpr int type_e5m2 = 29;
constexpr int blas_compute_f32 = 68;
constexpr int blas_default_algorithm = -1;
constexpr int blas_plain = 0;
constexpr int blas_transposed = 1;
constexpr int blas_lt_transpose_a = 3;
constexpr int blas_lt_transpose_b = 4;
constexpr int blas_lt_epilogue = 7;
constexpr int blas_lt_bias_pointer = 8;
constexpr int blas_lt_scale_a = 17;
constexpr int blas_lt_scale_b = 18;
constexpr int blas_lt_fast_accumulation = 25;
constexpr int blas_lt_relu = 2;
constexpr int blas_lt_bias = 4;
constexpr int blas_lt_gelu = 32;
constexpr int blas_lt_batch_count = 5;
constexpr int blas_lt_batch_stride = 6;
constexpr int blas_lt_scale_a_mode = 31;
constexpr int blas_lt_scale_b_mode = 32;
constexpr int blas_lt_vector_scale = 3;
constexpr int blas_lt_strip_scale = 4;
constexpr int blas_lt_square_scale = 5;
constexpr int blas_lt_max_workspace = 1;

struct BlasLtHeuristic {
  std::array<unsigned long long, 8> algorithm;
  std::size_t workspace_bytes;
  std::array<int, 6> rest;
};

constexpr int cupti_memcpy = 1;
constexpr int cupti_memset = 2;
constexpr int cupti_concurrent_kernel = 10;
constexpr int cupti_insufficient_privileges = 35;
constexpr int cupti_multiple_subscribers = 39;
constexpr unsigned cupti_flush_forced = 1;
// Record layouts change between releases, but these fields stay in place.
constexpr std::size_t record_start = 16;
constexpr std::size_t record_end = 24;
constexpr std::size_t copy_correlation = 44;
constexpr std::size_t kernel_correlation = 92;
constexpr std::size_t kernel_name = 104;

constexpr int nvml_insufficient_size = 7;
constexpr int nvml_clock_sm = 1;
// Why the clock is below its highest.
constexpr unsigned long long nvml_idle = 0x1;
constexpr unsigned long long nvml_clock_setting = 0x2;
constexpr unsigned long long nvml_power_cap = 0x4;
constexpr unsigned long long nvml_hardware_slowdown = 0x8;
constexpr unsigned long long nvml_software_thermal = 0x20;
constexpr unsigned long long nvml_hardware_thermal = 0x40;
constexpr unsigned long long nvml_power_brake = 0x80;

struct NvmlUtilization {
  unsigned gpu_percent;
  unsigned memory_percent;
};

}  // namespace wsmodel::abi
