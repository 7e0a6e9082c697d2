// A user's program around two generated FP8 kernels with fp32 output, alpha, beta, a bias and ReLU.

#include <cuda_fp8.h>

#include <cmath>

#include "fast.cu"
#include "program.cuh"
#include "promoted.cu"

constexpr int m = 128, n = 128, k = 16384;

struct Inputs {
  std::vector<__nv_fp8_e4m3> a = positive(m * k), b = positive(n * k);
  OnDevice<__nv_fp8_e4m3> device_a{a}, device_b{b};
  OnDevice<float> scale{{0.5f}}, bias{std::vector<float>(n, 3)};

  static std::vector<__nv_fp8_e4m3> positive(int count) {
    std::vector<__nv_fp8_e4m3> values(count);
    for (__nv_fp8_e4m3& value : values) value = __nv_fp8_e4m3(static_cast<float>(drand48()));
    return values;
  }
};

// D starts as ones and is also C. Returns relu(4 * 0.5 * 0.5 * A * B^T + beta * C + 3).
template <class Args, class Launch, class Workspace>
std::vector<float> run(const Inputs& in, int depth, float beta, Launch launch, Workspace workspace_bytes) {
  const OnDevice<float> d(std::vector<float>(m * n, beta == 0 ? NAN : 1));
  Args args = {sizeof args, m, n, depth, in.device_a.data, in.device_b.data, d.data, k, k};
  const OnDevice<char> workspace{std::vector<char>(workspace_bytes(&args))};
  args.workspace = workspace.data;
  args.scale_a = args.scale_b = in.scale.data;
  args.alpha = 4, args.beta = beta, args.c = d.data, args.bias = in.bias.data;
  REQUIRE(launch(&args, nullptr) == 0);
  return d.read();
}

double worst_error(const Inputs& in, const std::vector<float>& found) {
  const std::vector<float> a(in.a.begin(), in.a.end()), b(in.b.begin(), in.b.end());
  double worst = 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = 3;
    for (int p = 0; p < k; ++p) sum += a[i / n * k + p] * b[i % n * k + p];
    REQUIRE(std::isfinite(found[i]));
    worst = std::fmax(worst, std::fabs(found[i] / sum - 1));
  }
  return worst;
}

int main() {
  const Inputs in;
  // With every value positive, the tensor core's truncation never cancels.
  const double fast_error = worst_error(in, run<fast_args>(in, k, 0, fast, fast_workspace_bytes));
  const double promoted_error =
      worst_error(in, run<promoted_args>(in, k, 0, promoted, promoted_workspace_bytes));
  std::printf("fast %.5f, promoted %.5f\n", fast_error, promoted_error);
  REQUIRE(promoted_error < 0.002);
  REQUIRE(fast_error > 10 * promoted_error && fast_error < 0.4);

  REQUIRE(run<fast_args>(in, 0, 2, fast, fast_workspace_bytes) == std::vector<float>(m * n, 5));
  REQUIRE(run<fast_args>(in, 0, -4, fast, fast_workspace_bytes) == std::vector<float>(m * n, 0));
}
