#include <wsmodel/bulk.h>
#include <wsmodel/json.h>
#include <wsmodel/sweeps.h>

#include <cstdio>

int main() {
  try {
    std::puts(
        wsmodel::to_json(wsmodel::predict({"gemm", {{"m", 512}, {"n", 512}, {"k", 512}}}, {{"stages", 3}}))
            .c_str());
    wsmodel::predict({"gemm", {}});
  } catch (const wsmodel::InputError& error) {
    return error.key() == "m" ? 0 : 1;
  } catch (...) {
    return 1;
  }
  return 1;
}
