// A user's program around a generated bf16 kernel.

#include <cuda.h>

#include <thread>

#include "linear.cu"
#include "program.cuh"

// Small whole numbers make every sum exact, and with fractions a sum depends on its order.
enum Fill { whole_numbers, fractions, nothing };

// Row padding holds NaN, which must neither be read nor overwritten.
struct Padded {
  int64_t pitch;
  std::vector<float> values;
  OnDevice<Bits> device;

  Padded(int64_t rows, int64_t columns, Fill fill)
      : pitch((columns + 15) / 8 * 8), values(rows * pitch + 8), device(draw(rows, columns, fill)) {}

  std::vector<Bits> draw(int64_t rows, int64_t columns, Fill fill) {
    std::vector<Bits> bits(values.size(), poison);
    for (int64_t i = 0; fill != nothing && i < rows * pitch; ++i) {
      if (i % pitch < columns)
        bits[i] = bits_of(values[i] = fill == fractions ? drand48() - 0.5 : rand() % 7 - 3);
    }
    return bits;
  }
};

struct Case {
  int64_t m, n, k;
  Fill fill = whole_numbers;
  Padded a{m, k, fill}, b{n, k, fill}, d{m, n, nothing};
  linear_args args = {sizeof(linear_args), m,       n,       k,      a.device.data, b.device.data,
                      d.device.data,       a.pitch, b.pitch, d.pitch};
  OnDevice<char> workspace{std::vector<char>(linear_workspace_bytes(&args), 0x5A)};

  int launch(cudaStream_t stream) {
    args.workspace = workspace.data;
    return linear(&args, stream);
  }

  void check() const {
    std::vector<Bits> expected(d.values.size(), poison);
    for (int64_t i = 0; i < m * n; ++i) {
      float sum = 0;
      for (int64_t p = 0; p < k; ++p) sum += a.values[i / n * a.pitch + p] * b.values[i % n * b.pitch + p];
      expected[i / n * d.pitch + i % n] = bits_of(sum);
    }
    // A sum of zero may have either sign.
    std::vector<Bits> found = d.device.read();
    for (Bits& bits : found) bits = bits == 0x8000 ? 0 : bits;
    REQUIRE(found == expected);
  }
};

// Counts, and then poisons, the outputs that differ from an earlier run's.
__global__ void compare(Bits* output, const Bits* earlier, size_t count, int* differences) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    if (output[i] != earlier[i]) atomicAdd(differences, 1);
    output[i] = poison;
  }
}

cudaGraphExec_t capture(Case& c, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  REQUIRE(c.launch(stream) == 0);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
  return replay;
}

// Two problems on two streams, replayed from graphs, with the workspace dirtied before every other run.
void repeat_bit_for_bit(Case&& one, Case&& two, const cudaStream_t (&streams)[2], int runs) {
  Case* cases[] = {&one, &two};
  const cudaGraphExec_t graphs[] = {capture(one, streams[0]), capture(two, streams[1])};
  for (int i : {0, 1}) cudaGraphLaunch(graphs[i], streams[i]);
  const OnDevice<Bits> first[] = {OnDevice<Bits>(one.d.device.read()), OnDevice<Bits>(two.d.device.read())};
  const OnDevice<int> differences({0});
  for (int run = 0; run < runs; ++run) {
    for (int i : {0, 1}) {
      if (run % 2 == 1)
        cudaMemsetAsync(cases[i]->workspace.data, run / 2, cases[i]->workspace.count, streams[i]);
      cudaGraphLaunch(graphs[i], streams[i]);
      compare<<<256, 256, 0, streams[i]>>>(cases[i]->d.device.data, first[i].data, first[i].count,
                                           differences.data);
    }
  }
  REQUIRE(differences.read()[0] == 0);
}

// Each product is the next one's A, so a kernel that starts too early reads NaN.
void chain_programmatically(cudaStream_t stream) {
  Case first{512, 264, 4096}, second{512, 72, 264};
  second.args.a = first.d.device.data;
  REQUIRE(first.launch(stream) == 0 && second.launch(stream) == 0);
  const std::vector<Bits> expected = second.d.device.read();
  first.args.programmatic_launch = second.args.programmatic_launch = 1;
  for (int run = 0; run < 20; ++run) {
    cudaMemsetAsync(first.d.device.data, 0xFF, 2 * first.d.device.count, stream);
    REQUIRE(first.launch(stream) == 0 && second.launch(stream) == 0);
    REQUIRE(second.d.device.read() == expected);
  }
}

// Three batches of A against one B are one taller product.
void share_b_across_a_batch(cudaStream_t stream) {
  Case c{3 * 70, 136, 200};
  c.args.batch = 3, c.args.m = 70, c.args.stride_a = 70 * c.a.pitch, c.args.stride_d = 70 * c.d.pitch;
  const OnDevice<char> workspace{std::vector<char>(linear_workspace_bytes(&c.args))};
  c.args.workspace = workspace.data;
  REQUIRE(linear(&c.args, stream) == 0);
  c.check();
}

// A call's kernel and parameters, as a graph holds them.
cudaKernelNodeParams launch_of(Case& c, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  size_t nodes = 1;
  cudaKernelNodeParams launch;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  REQUIRE(c.launch(stream) == 0 && cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphGetNodes(graph, &node, &nodes) == cudaSuccess);
  REQUIRE(cudaGraphKernelNodeGetParams(node, &launch) == cudaSuccess);
  return launch;
}

// With half of its clusters, a launch leaves counts in the workspace, as one that is aborted does.
void follow_an_unfinished_launch(cudaStream_t stream) {
  Case c{200, 264, 2048};
  for (const bool from_graph : {false, true}) {
    const cudaKernelNodeParams whole = launch_of(c, stream);
    auto& params = *static_cast<linear_detail::Params*>(whole.kernelParams[0]);
    const int half = whole.gridDim.x / cluster_size / 2;
    REQUIRE(linear_detail::host::launch(params, half, stream, false) == cudaSuccess);
    cudaMemsetAsync(c.d.device.data, 0xFF, 2 * c.d.device.count, stream);
    REQUIRE((from_graph ? cudaGraphLaunch(capture(c, stream), stream) : c.launch(stream)) == 0);
    c.check();
  }
}

template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
  REQUIRE(cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault) == cudaSuccess);
  return reinterpret_cast<Function*>(address);
}
#define DRIVER(name, ...) REQUIRE(driver_function<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

// The workspace was sized outside the context. On 132 SMs stream-K shares none of these 132 tiles.
void run_in_a_green_context(cudaStream_t whole_gpu) {
  Case c{11 * 128, 12 * 128, 512};
  const unsigned usual_ctas = launch_of(c, whole_gpu).gridDim.x;
  CUdevResource all, part;
  CUdevResourceDesc description;
  CUgreenCtx context;
  CUstream stream;
  unsigned parts = 1;
  DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0, 40);
  DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  DRIVER(cuGreenCtxCreate, &context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  DRIVER(cuGreenCtxStreamCreate, &stream, context, CU_STREAM_NON_BLOCKING, 0);
  const unsigned ctas = launch_of(c, stream).gridDim.x, room = part.sm.smCount * ctas_per_sm;
  REQUIRE(persistent ? room / 2 < ctas && ctas <= room : ctas == usual_ctas);
  REQUIRE(c.launch(stream) == 0 && cudaStreamSynchronize(stream) == cudaSuccess);
  c.check();
  REQUIRE(launch_of(c, whole_gpu).gridDim.x == usual_ctas);
}

void launch_from_a_new_thread() {
  Case c{65, 408, 131};
  std::thread([&] { REQUIRE(c.launch(nullptr) == 0); }).join();
  c.check();
}

int main(int argc, char** argv) {
  const int runs = argc > 1 ? std::atoi(argv[1]) : 1000;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  // The very first launch is captured, so it may neither allocate nor synchronize.
  Case captured{300, 520, 200};
  const cudaGraphExec_t replay = capture(captured, streams[0]);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(replay, streams[0]);
  captured.check();

  const int64_t shapes[][3] = {{1, 8, 1}, {7, 24, 65}, {65, 408, 131}, {384, 384, 256},
                               {0, 8, 8}, {8, 0, 8},   {9, 16, 0}};
  for (const auto& [m, n, k] : shapes) {
    Case c{m, n, k};
    REQUIRE(c.launch(streams[0]) == 0);
    c.check();
  }
  share_b_across_a_batch(streams[0]);
  chain_programmatically(streams[0]);
  follow_an_unfinished_launch(streams[0]);
  run_in_a_green_context(streams[0]);
  launch_from_a_new_thread();
  repeat_bit_for_bit({264, 392, 6000, fractions}, {1664, 1792, 4104, fractions}, streams, runs / 5);
  // Short tiles keep the epilogue busy, where a race would show.
  if (runs >= 1000)
    repeat_bit_for_bit({16384, 4096, 64, fractions}, {4096, 4096, 128, fractions}, streams, runs);

  linear_args bad = captured.args;
  bad.lda = 201;
  REQUIRE(linear(&bad, streams[0]) < 0);
  bad = captured.args;
  bad.bias = bad.a;
  REQUIRE(linear(&bad, streams[0]) < 0);
  bad = captured.args;
  bad.workspace = nullptr;
  REQUIRE((linear(&bad, streams[0]) < 0) == (linear_workspace_bytes(&bad) > 0));
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
}
