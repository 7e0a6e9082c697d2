#pragma once

// Low-bit weights in the layout that the kernels read (docs/packed-weights.md). Nothing here needs a GPU.

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "wsmodel/error.h"
#include "wsmodel/matrix.h"

namespace wsmodel {

using HostMatrix = wsmodel_matrix;

/// Dense and row-major. For 16-bit floats, give their bits and then set `element`.
template <class T>
requires(std::is_arithmetic_v<T> && sizeof(T) <= 8) HostMatrix
    host_matrix(const T* data, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t size = sizeof(T);
  constexpr int integer = WSMODEL_INT8 + 2 * std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 0 : 1);
  constexpr int real = size == 4 ? WSMODEL_FP32 : WSMODEL_FP64;
  return {data, std::is_integral_v<T> ? integer : real, rows, columns, columns * size, size};
}

/// The version of the layout that is written, and the newest that is read.
inline constexpr int packed_version = 1;

/// What a blob's header says. The kernel does not read it, so its problem must say the same.
struct PackedFormat {
  std::int64_t n = 0, k = 0;
  std::string dtype;
  int group_size = 0;
  bool zero_points = false;
  /// bf16 or fp16, which the activations must have too.
  std::string scale_dtype;

  bool operator==(const PackedFormat&) const = default;
};

struct PackOptions {
  std::string dtype = "int4";
  /// 16, 32 or a multiple of 64, or 0 for one scale in each row.
  int group_size = 128;
  std::string scale_dtype = "bf16";
  /// The values are the stored codes, from 0 to 2^bits - 1.
  bool codes = false;
};

/// `values` is n x k, and each is exactly a value of the type. `scales` and `zeros` are n x groups.
std::vector<std::uint8_t> pack_weights(const HostMatrix& values, const HostMatrix& scales,
                                       const std::optional<HostMatrix>& zeros = {},
                                       const PackOptions& options = {});

struct CheckpointOptions {
  /// If absent, it follows from the shapes.
  std::optional<int> group_size{};
  /// If empty, fp16 for scales in fp16, and otherwise bf16.
  std::string scale_dtype{};

  // The rest are for GPTQ alone.
  /// "gptq", which stores each zero less one, or "gptq_v2". Where programs differ in what they
  /// store as "gptq", the one that wrote it: "autogptq", "gptqmodel" or "gptqmodel_old".
  std::string checkpoint_format = "gptq";
  /// If absent, it follows from the shapes.
  std::optional<int> bits{};
  /// Otherwise a symmetric layer becomes a signed type without zero points.
  bool keep_zeros = false;
  std::function<void(const std::string& message)> on_warning{};
};

/// A layer's tensors, as its checkpoint has them. `g_idx` is k x 1, and act-order is refused.
std::vector<std::uint8_t> pack_gptq(const HostMatrix& qweight, const HostMatrix& scales,
                                    const HostMatrix& qzeros, const std::optional<HostMatrix>& g_idx = {},
                                    const CheckpointOptions& options = {});
/// The same for AWQ's GEMM version, which has 4 bits.
std::vector<std::uint8_t> pack_awq(const HostMatrix& qweight, const HostMatrix& scales,
                                   const HostMatrix& qzeros, const CheckpointOptions& options = {});

/// Throws `InputError` unless the blob has a sound header and the length that this implies.
PackedFormat packed_format(std::span<const std::uint8_t> blob);

/// Dense and row-major, as `pack_weights` takes them. `zeros` is empty if there are none.
struct UnpackedWeights {
  std::vector<float> values, scales, zeros;
};

UnpackedWeights unpack_weights(std::span<const std::uint8_t> blob);

/// The n x k weights that the kernel multiplies by: (value - zero) * scale, rounded once to the scales' type.
std::vector<float> dequantize(std::span<const std::uint8_t> blob);

}  // namespace wsmodel
