#pragma once

// What the users' programs in this folder share.

#include <cuda_bf16.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition) \
  if (!(condition)) std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)

using Bits = unsigned short;
constexpr Bits poison = 0xFFFF;  // A NaN.

inline Bits bits_of(float value) { return __bfloat16_as_ushort(__float2bfloat16(value)); }

template <class T>
struct OnDevice {
  T* data = nullptr;
  size_t count;

  explicit OnDevice(const std::vector<T>& values) : count(values.size()) {
    REQUIRE(cudaMalloc(&data, sizeof(T) * (count + 1)) == cudaSuccess);
    cudaMemcpy(data, values.data(), sizeof(T) * count, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(count);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    cudaMemcpy(values.data(), data, sizeof(T) * count, cudaMemcpyDeviceToHost);
    return values;
  }
};
