// A user's program around a generated GEMM whose stores add to D.

#include "adding.cu"
#include "program.cuh"

int main() {
  constexpr int m = 300, n = 200, k = 128;
  const OnDevice<Bits> a(std::vector(m * k, bits_of(0.5f))), b(std::vector(n * k, bits_of(-0.25f)));
  const OnDevice<Bits> d(std::vector(m * n, bits_of(3)));
  const adding_args args = {sizeof args, m, n, k, a.data, b.data, d.data};
  for (const float sum : {-13.0f, -29.0f}) {
    REQUIRE(adding(&args, nullptr) == 0);
    REQUIRE(d.read() == std::vector(m * n, bits_of(sum)));
  }
}
