// An edited export generates what its steps say, or is refused.

#include <fmt/format.h>

#include "base/text.h"
#include "codegen/names.h"
#include "tests/support.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

class ExportEdits : public testing::Test {
 protected:
  /// Puts a step before the first line that has `place`, as deep as it.
  void insert(const std::string& place, const std::string& step) {
    const std::size_t at = text.find(place);
    ASSERT_NE(at, std::string::npos) << place;
    text.insert(at, step + "\n" + std::string(at - text.rfind('\n', at) - 1, ' '));
  }
  Problem edited() { return {scratch_.write("e.yaml", text), {}}; }
  std::string source() { return generate(edited(), {}, "k", {.engine = "analytic"}).source; }
  std::string refusal() {
    return message_of<InputError>([&] { source(); });
  }

  std::string text = export_pipeline(gemm_problem(512, 512, 512),
                                     {{"tile", "128x128x64"},
                                      {"cluster", "1x1"},
                                      {"store", "tma"},
                                      {"split_k", 1},
                                      {"dma_warps", 1},
                                      {"swap", "no"},
                                      {"schedule", "cooperative"}},
                                     {.engine = "analytic"})
                         .text +
                     "tensors: {extra: {rows: m, columns: n, dtype: bf16}}\n";

 private:
  Scratch scratch_;
};

TEST_F(ExportEdits, AStepWithNoDeviceCodeIsPredictedAndNotGenerated) {
  const std::string original = text;
  for (const char* step : {"- read: extra", "- write: extra", "- read: a", "- write: d", "- sfu: {ops: 4096}",
                           "- alu: {ops: 64}"}) {
    text = original;
    insert("- repeat: mma_depth", step);
    EXPECT_THAT(predict(edited(), {}, {.engine = "analytic"}).generator_limits, testing::SizeIs(1)) << step;
    EXPECT_THAT(refusal(), AllOf(HasSubstr("needs a call"), HasSubstr("e.yaml:"))) << step;
  }
}

TEST_F(ExportEdits, ALoadNeedsATensorMapThatIsMadeForIt) {
  const std::string original = text;
  for (const auto& [load, reason] : {std::pair{"extra, columns: 64", "makes no tensor map extra_maps"},
                                     {"extra, columns: 64, map: a_maps", "for another box"},
                                     {"a, rows: 8, columns: 64", "for another box"},
                                     {"a, columns: 64, map: d_map", "makes no tensor map d_map"}}) {
    text = original;
    insert("- repeat: slabs", std::string("- load: {into: ring, tensor: ") + load + "}");
    EXPECT_THAT(refusal(), AllOf(HasSubstr(reason), HasSubstr("e.yaml:"))) << load;
  }
}

TEST_F(ExportEdits, ARoleThatPrefetchesForItselfHasAViewOfTheRingToFill) {
  EXPECT_THAT(source(), testing::Not(HasSubstr("ring_filling")));
  insert("- get: ring", "- {if: step < 0, then: [acquire: ring]}");
  EXPECT_THAT(source(), AllOf(HasSubstr("ring_filling.acquire()"), HasSubstr("ring.get()")));
  insert("- get: ring", "- {if: step < 0, then: [get: {channel: ring, acquired: yes}]}");
  EXPECT_THAT(refusal(), HasSubstr("gets no others of that channel"));
}

TEST_F(ExportEdits, LoopsWithBoundsAndStoresThatAddArePrinted) {
  text = replace_all(text, "- for_steps:\n", "- for: step\n            below: item.steps\n            do:\n");
  insert("from: staging", "add: yes");
  EXPECT_THAT(source(), AllOf(HasSubstr("for (int step = 0; step < item.steps; ++step)"),
                              HasSubstr("tma_add(params.d_map"), HasSubstr("cp.reduce.async.bulk")));
}

TEST_F(ExportEdits, AConstantMayNotHideWhatTheLaunchFunctionUses) {
  const std::string original = text;
  for (const std::string name : {"run", "Arguments", "size_t", "EOF"}) {
    text = fmt::format("{}define: {{{}: 3}}\n", original, name);
    EXPECT_THAT(refusal(), HasSubstr("another use for the name " + name));
  }
}

TEST_F(ExportEdits, CodeThatDoesNotCompileIsRefused) {
  SKIP_IF(lacks_nvrtc());
  const std::string original = text;
  // The kernel takes any k, which this role has not declared.
  for (const char* step :
       {"- read: {tensor: extra, call: add_extra(accumulator)}", "- {if: k < 64, then: [sync]}"}) {
    text = original;
    insert("- repeat: mma_depth", step);
    EXPECT_THAT(refusal(), AllOf(HasSubstr("does not compile"), HasSubstr("is undefined"))) << step;
  }
}

TEST_F(ExportEdits, AStepWithACallIsPrinted) {
  insert("- repeat: mma_depth", "- read: {tensor: extra, call: '__nanosleep(index)'}");
  text += "define: {index: 20}\n";
  EXPECT_THAT(source(), HasSubstr("__nanosleep(index);"));
}

TEST(FunctionNames, ThatWouldNotCompileOrLinkAreRefused) {
  for (const char* name :
       {"printf", "exp",         "max",    "rsqrtf", "threadIdx",  "dim3",       "float4",
        "size_t", "NULL",        "errno",  "linux",  "cudaMalloc", "cuInit",     "mmap",
        "dlopen", "static_cast", "xor_eq", "main",   "std",        "fatbinData", "WSMODEL_DEVICE"}) {
    EXPECT_THAT(message_of<InputError>([&] { generate(gemm_problem(64, 64, 64), {}, name); }),
                HasSubstr("name: "))
        << name;
  }
}

TEST(FunctionNames, ThatTheFileUsesInsideCompileAndLink) {
  SKIP_IF(lacks_nvcc());
  for (const char* name : {"linear", "gemm", "cuda_gemm", "attention", "mlp", "softmax", "Params", "threads",
                           "run", "atomicAdd", "make_int2"})
    EXPECT_NO_THROW(check_function_name(name)) << name;
  const Scratch scratch;
  const std::string source = generate(gemm_problem(64, 64, 64), {}, "run", {.engine = "analytic"}).source;
  const Outcome built =
      shell("nvcc -gencode=arch=compute_90a,code=sm_90a -o " + scratch.path("program") + " " +
            scratch.write("k.cu", source + "int main() { return run_status_text(0) == nullptr; }\n"));
  EXPECT_EQ(built.status, 0) << built.err;
}

}  // namespace
}  // namespace wsmodel::test
