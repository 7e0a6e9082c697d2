#pragma once

// What the device's softmax needs of CUDA. Four fibers stand for the quad of lanes that shares two rows.

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#include "kernels/attention/device/params.h"

namespace wsmodel::test::on_host {

/// Those of a kernel's that the softmax reads.
struct Params {
  int group;
  float scale;
  char* o;
  const char *q, *k, *v;
  attention::Strides o_strides, q_strides, k_strides, v_strides;
  const int* block_table;
  long long block_table_stride;
  const float *scale_q, *scale_k, *scale_v;
  float* sums;
  attention::Scheduler scheduler;
};

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own.
struct Index {
  int x;
};
inline Index threadIdx;

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
using float4 = std::array<float, 4>;

/// The lanes take turns, as threads would spend their time waking each other. The last is the caller's.
inline std::array<ucontext_t, 5> fibers;
inline std::function<void()> lane_body;

inline void run_quad(std::function<void()> body) {
  static std::vector stacks(4, std::vector<char>(1 << 20));
  lane_body = std::move(body);
  for (int lane = 0; lane < 4; ++lane) {
    ucontext_t& own = fibers.at(lane);
    getcontext(&own);
    own.uc_stack = {stacks[lane].data(), 0, stacks[lane].size()}, own.uc_link = &fibers.at(lane + 1);
    makecontext(
        &own, [] { lane_body(), ++threadIdx.x; }, 0);
  }
  threadIdx.x = 0;
  swapcontext(&fibers.back(), fibers.data());
}

/// What each lane passed.
template <class T>
std::array<T, 4> exchange(const T& own) {
  // A lane can be one exchange ahead of another, but not two.
  static std::array<std::array<T, 4>, 2> passed;
  static std::array<int, 4> turns;
  const int lane = threadIdx.x;
  std::array<T, 4>& all = passed.at(turns.at(lane) ^= 1);
  all.at(lane) = own;
  threadIdx.x = (lane + 1) % 4;
  swapcontext(&fibers.at(lane), &fibers.at(threadIdx.x));
  return all;
}

inline float __shfl_xor_sync(unsigned /*lanes*/, float own, int mask) {
  return exchange(own).at(threadIdx.x ^ mask);
}
inline unsigned __shfl_sync(unsigned /*lanes*/, unsigned own, int lane, int /*width*/) {
  return exchange(own).at(lane);
}
inline bool __any_sync(unsigned /*lanes*/, bool own) { return exchange(own) != std::array<bool, 4>{}; }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __log2f(float x) { return std::log2(x); }
inline float __fdividef(float a, float b) { return a / b; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

/// A small floating-point type, with subnormals.
struct Format {
  int mantissa_bits, exponent_bits;
  float largest;

  [[nodiscard]] int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  [[nodiscard]] unsigned sign() const { return 1U << (mantissa_bits + exponent_bits); }

  /// To nearest. It saturates.
  [[nodiscard]] unsigned encode(float value) const {
    const double size = std::fmin(std::abs(value), largest);
    const int exponent = std::max(std::ilogb(size), least_exponent());
    return ((exponent - least_exponent()) << mantissa_bits) + (value < 0 ? sign() : 0) +
           static_cast<unsigned>(std::nearbyint(std::ldexp(size, mantissa_bits - exponent)));
  }

  [[nodiscard]] float decode(unsigned bits) const {
    const int code = static_cast<int>(bits % sign());
    const int above_least = std::max(0, (code >> mantissa_bits) - 1);
    return std::ldexp(static_cast<float>(code - (above_least << mantissa_bits)),
                      above_least + least_exponent() - mantissa_bits) *
           ((bits & sign()) != 0 ? -1.0F : 1.0F);
  }
};

/// By `dtype`.
constexpr std::array<Format, 3> formats = {{{7, 8, 0x1.fep127F}, {10, 5, 65504}, {3, 4, 448}}};

template <bool Bf16>
float widen(unsigned short bits) {
  return formats.at(Bf16 ? 0 : 1).decode(bits);
}
template <bool Bf16>
unsigned round_pair(float low, float high) {
  return formats.at(Bf16 ? 0 : 1).encode(low) | formats.at(Bf16 ? 0 : 1).encode(high) << 16;
}
inline float widen_e4m3(unsigned short bits) { return formats[2].decode(bits % 256); }

inline float exp2_of(float x) { return x < -126 ? 0 : std::exp2(x); }
inline int thread_index() { return threadIdx.x; }
constexpr int least(int a, int b) { return std::min(a, b); }
constexpr int greatest(int a, int b) { return std::max(a, b); }
inline int key_in_turn(const attention::Tile& /*tile*/, int key) { return key; }
inline long long share_index(const WorkItem& /*item*/, int /*band*/) { return 0; }
template <class Registers>
void settle(Registers& /*registers*/) {}

inline uint2 load_if(bool is_wanted, const char* address) {
  uint2 content = {0, 0};
  if (is_wanted) std::memcpy(&content, address, sizeof(content));
  return content;
}
inline void store_if(bool is_wanted, char* address, uint2 content) {
  if (is_wanted) std::memcpy(address, &content, sizeof(content));
}

}  // namespace wsmodel::test::on_host
