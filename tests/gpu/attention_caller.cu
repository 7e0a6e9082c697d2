// Calls a generated attention kernel as a C program would, on keys that are all alike. Each output is then
// the mean of the values that its row sees.

#include <cstdio>
#include <vector>

#define attend_DECLARATIONS_ONLY
#include "attend.cu"

namespace {

constexpr int heads = 2, tokens = 300, columns = 64, elements = heads * tokens * columns;

template <class T>
T* on_device(const std::vector<T>& list) {
  void* memory = nullptr;
  cudaMalloc(&memory, sizeof(T) * list.size());
  cudaMemcpy(memory, list.data(), sizeof(T) * list.size(), cudaMemcpyHostToDevice);
  return static_cast<T*>(memory);
}

int fail(const char* what) { return std::printf("%s\n", what), 1; }

}  // namespace

int main() {
  // In BF16, the first token's values are 1, and the others' 0.
  std::vector<unsigned short> values(elements);
  for (int i = 0; i < elements; ++i) values[i] = i / columns % tokens == 0 ? 0x3F80 : 0;
  attend_args args = {};
  args.size = sizeof(args);
  args.batch = 1, args.heads = heads, args.seq = args.seq_kv = tokens;
  args.q = args.k = on_device(std::vector<unsigned short>(elements, 0x3F00));
  args.v = on_device(values);
  args.o = on_device(values);
  if (attend(&args, nullptr) >= 0) return fail("a missing workspace was not refused");
  args.workspace = on_device(std::vector<char>(attend_workspace_bytes(&args)));
  if (const int status = attend(&args, nullptr)) return fail(attend_status_text(status));

  if (cudaMemcpy(values.data(), args.o, 2 * elements, cudaMemcpyDeviceToHost) != cudaSuccess)
    return fail("the kernel failed");
  for (int i = 0; i < elements; ++i) {
    const unsigned bits = values[i] << 16;
    float found;
    __builtin_memcpy(&found, &bits, 4);
    const float share = found * (i / columns % tokens + 1);
    if (!(share > 0.99f && share < 1.01f)) return fail("an output is wrong");
  }
  args.seq = 0;
  return attend(&args, nullptr) == 0 ? 0 : fail("an empty call was refused");
}
