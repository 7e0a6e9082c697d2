// A signature is evaluated for launches in this process, and printed for generated files. The two must agree.

#include <dlfcn.h>
#include <fmt/format.h>

#include "codegen/signature/call.h"
#include "model/schedule/unequal_tiles.h"
#include "tests/codegen/stand_in_encode.h"
#include "tests/properties/draw.h"

namespace wsmodel::test {
namespace {

/// The bytes of an argument struct.
class DrawnArguments {
 public:
  /// Those of a call that the kernel takes.
  DrawnArguments(const ArgumentStruct& layout, const Pipeline& pipeline, const Values& values)
      : layout_(&layout), bytes_(layout.size()) {
    const auto at = [&](const char* name) {
      return pipeline.lookup(name) ? pipeline.value_of(name, values) : 0;
    };
    Int address = 0;
    const auto point = [&](const char* name, bool is_used = true) {
      set(name, is_used ? ++address << 40 : 0);
    };
    const Int size = static_cast<Int>(layout.size());
    std::memcpy(bytes_.data(), &size, sizeof size);
    point("workspace");
    if (pipeline.lookup("head_dim")) {
      for (const char* name : {"batch", "heads", "kv_heads", "seq", "seq_kv"}) set(name, at(name));
      for (const char* name : {"q", "k", "v", "o"}) point(name);
      point("block_table", at("page_size") != 0);
      set("pages", 100), set("block_table_stride", Int{1} << 20);
      return;
    }
    for (const char* name : {"m", "n", "k", "groups"}) set(name, at(name));
    for (const char* name : {"a", "b", "d"}) point(name);
    for (const char* name : {"scale_a", "scale_b", "bias"}) point(name, at(name) != 0);
    point("a_rows", at("gathered") != 0), point("group_ends", at("grouped") != 0);
    set("scale_a_row_stride", at("block_scaled")), set("stride_d", Int{1} << 30);
  }

  void change_one(ProblemDraw& draw) {
    const ArgumentStruct::Field& field =
        layout_->fields()[1 + draw.random()() % (layout_->fields().size() - 1)];
    const Int value = draw.one_in(4)    ? 0
                      : draw.one_in(20) ? -draw.size(1, 64)
                      : draw.one_in(20) ? draw.size(1, Int{1} << 62)
                                        : draw.size(1, 64) << (draw.one_in(3) ? 0 : draw.size(4, 12));
    write(field, value, static_cast<int>(draw.random()() % std::max(1, field.count)));
  }

  [[nodiscard]] const void* data() const { return bytes_.data(); }

 private:
  void set(const std::string& name, Int value) {
    write(*std::ranges::find(layout_->fields(), name, &ArgumentStruct::Field::name), value, 0);
  }
  void write(const ArgumentStruct::Field& field, Int value, int index) {
    const bool is_short =
        field.type == ArgumentStruct::Type::Int32 || field.type == ArgumentStruct::Type::Float;
    const std::size_t size = is_short ? 4 : 8;
    std::memcpy(&bytes_[field.offset + index * size], &value, size);
  }

  const ArgumentStruct* layout_;
  std::vector<std::byte> bytes_;
};

struct Launched {
  int status = 0;
  int ctas = 0;
  std::size_t workspace_bytes = 0;
  ParamBytes params{};
};

Launched evaluated(const Signature& signature, const CompiledSignature& compiled, const void* arguments,
                   int resident, int cluster_size) {
  constexpr int detour_status = 999;
  Call call(compiled, arguments);
  if (call.size_refusal()) return {call.size_refusal()->status};
  Launched made = {.workspace_bytes = call.workspace_bytes(resident)};
  if (call.is_empty()) return made;
  made.status = call.refusal() ? call.refusal()->status : call.detour() != nullptr ? detour_status : 0;
  if (made.status != 0) return made;
  const auto [clusters, refusal] = call.pack(stand_in_encode<TensorMap>, resident, made.params);
  made.status = refusal ? refusal->status : 0, made.ctas = clusters * cluster_size;
  for (const Assignment& own : signature.assignments) {
    if (own.target == "params.arrivals") std::fill_n(&made.params.bytes[own.offset + 8], 8, std::byte{});
  }
  return made;
}

void clear_padding(ParamBytes& params) {
  auto& scheduler = reinterpret_cast<UnequalScheduler&>(params);
  std::fill(reinterpret_cast<char*>(&scheduler.folds + 1), reinterpret_cast<char*>(&scheduler.per_step), 0);
}

class PrintedLaunch : public testing::TestWithParam<int> {};

TEST_P(PrintedLaunch, DoesWhatALaunchInThisProcessDoes) {
  SKIP_IF(lacks_nvcc());
  ProblemDraw draw(GetParam(), 4096);
  const Problem problem = GetParam() % 3 == 0   ? draw.any_gemm()
                          : GetParam() % 3 == 1 ? draw.any_attention()
                                                : draw.any_inference_gemm(GetParam() / 3 % 3);
  const Request request(problem, {}, h100());
  const Family& family = request.family();
  const Values values =
      request.rank({.engine = Engine::Analytic}, Legality::Generatable).candidates.at(0).values;
  SCOPED_TRACE(flags_of(request, values));
  const Scratch scratch;
  scratch.write("k.cu", family.source(family.pipeline, values, "k"));
  // For another target the kernel is an empty shell, which compiles quickly.
  ASSERT_EQ(shell(fmt::format("nvcc -arch=sm_80 -shared -Xcompiler -fPIC,-Wall -Werror all-warnings -I {} "
                              "'-DKERNEL=<k.cu>' tests/codegen/stand_in_runtime.cu -o {}",
                              scratch.path(""), scratch.path("k.so")))
                .err,
            "");
  const auto launch_on = reinterpret_cast<int (*)(int, const void*, void*, int*, std::size_t*)>(
      dlsym(dlopen(scratch.path("k.so").c_str(), RTLD_NOW), "launch_on"));

  const Signature signature = family.signature(family.pipeline, values);
  const CompiledSignature compiled(signature);
  const auto cluster_size = static_cast<int>(family.pipeline.schedule.cluster_size().evaluate(values));
  DrawnArguments taken(signature.arguments, family.pipeline, values);
  int launches = 0;
  int refusals = 0;
  // A walk that goes on from each call that launches.
  for (int step = 0; step < 4000; ++step) {
    DrawnArguments tried = taken;
    if (step > 0) tried.change_one(draw);
    const int sms = draw.one_in(2) ? 132 : 48;
    Launched printed;
    printed.status = launch_on(sms, tried.data(), &printed.params, &printed.ctas, &printed.workspace_bytes);
    Launched expected = evaluated(
        signature, compiled, tried.data(),
        sms * static_cast<int>(family.pipeline.value_of("ctas_per_sm", values)) / cluster_size, cluster_size);
    ASSERT_EQ(std::tie(printed.status, printed.ctas, printed.workspace_bytes),
              std::tie(expected.status, expected.ctas, expected.workspace_bytes))
        << "step " << step;
    refusals += printed.status < 0 ? 1 : 0;
    if (printed.ctas == 0) continue;
    if (problem.kernel == "attention") clear_padding(printed.params), clear_padding(expected.params);
    ASSERT_TRUE(printed.params.bytes == expected.params.bytes) << "step " << step;
    ++launches, taken = tried;
  }
  EXPECT_GT(launches, 400);
  EXPECT_GT(refusals, 400);
}

INSTANTIATE_TEST_SUITE_P(Seeded, PrintedLaunch, testing::Range(0, 9));

}  // namespace
}  // namespace wsmodel::test
