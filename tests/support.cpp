#include "tests/support.h"

#include <sys/wait.h>

#include <cstdlib>

#include "base/files.h"
#include "codegen/runtime/compiler.h"
#include "codegen/runtime/gpu.h"
#include "codegen/signature/call.h"

namespace wsmodel::test {
namespace {

std::string missing(const std::function<void()>& probe) {
  try {
    probe();
    return "";
  } catch (const MissingResource& error) {
    return error.what();
  }
}

}  // namespace

const Machine& h100() {
  static const Machine machine = load_machine("h100");
  return machine;
}

Machine ideal_machine(Int sms) {
  Machine machine = h100();
  machine.limits.sms = sms;
  // A power of two, so that sums of the other times stay exact.
  constexpr double boundless = 0x1p100;
  for (const RateField& field : rate_fields())
    machine.rates.*field.member = field.may_be_zero ? 0 : boundless;
  Rates& r = machine.rates;
  r.clock_mhz = r.sustained_mhz = 1000;
  r.half_rate_cost = 1;
  r.l2_eviction_spread = r.multicast_cost = r.direct_store_cost = 1;
  r.closed_l2_share = r.closed_store_share = r.closed_refill_share = r.closed_transfer_share = 1;
  return machine;
}

const Family& gemm() { return find_family("gemm"); }

const Family& attention_family() { return find_family("attention"); }

Problem attention_problem(Int batch, Int heads, Int seq, Int head_dim, const Settings& more) {
  Problem problem = {"attention", more};
  problem.settings.insert({{"batch", batch}, {"heads", heads}, {"seq", seq}, {"head_dim", head_dim}});
  return problem;
}

Problem gemm_problem(Int m, Int n, Int k, const Settings& more) {
  Problem problem = {"gemm", more};
  problem.settings.insert({{"m", m}, {"n", n}, {"k", k}});
  return problem;
}

Config with(const Config& config, const Config& changes) {
  return override_settings("gemm", config, changes);
}

Values gemm_values(const Problem& problem, const Config& pins, const Machine& machine) {
  return Request(problem, pins, machine).rank({Engine::Analytic}, Legality::Hardware).candidates[0].values;
}

Values gemm_values(Int m, Int n, Int k, const Config& pins, const Machine& machine) {
  return gemm_values(gemm_problem(m, n, k), pins, machine);
}

double gemm_us(Engine engine, const Values& values, const Machine& machine) {
  return estimate(engine, {gemm().pipeline, gemm().demand, machine}, values).time_us;
}

std::string refusal_of(const Family& family, const Values& values, const void* arguments, bool sizes_only) {
  const CompiledSignature signature(family.signature(family.pipeline, values));
  const Call call(signature, arguments);
  const std::optional<Refusal> refusal =
      call.size_refusal() || sizes_only ? call.size_refusal() : call.refusal();
  return refusal ? refusal->name : "";
}

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "wsmodel-test-XXXXXX";
  folder_ = mkdtemp(pattern.data());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& text) const {
  write_text_file(path(name), text);
  return path(name);
}

Outcome shell(const std::string& command) {
  const Scratch scratch;
  const int status =
      std::system(("(" + command + ") >" + scratch.path("out") + " 2>" + scratch.path("err")).c_str());
  return {WEXITSTATUS(status), read_text_file(scratch.path("out")), read_text_file(scratch.path("err"))};
}

Outcome run_wsmodel(const std::string& arguments, const std::string& environment) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "wsmodel";
  return shell("env " + environment + " '" + program + "' " + arguments);
}

std::string stand_in_toolkit(const Scratch& scratch, const std::string& flags) {
  std::filesystem::create_directory(scratch.path("lib64"));
  const std::string driver = scratch.path("lib64/libcuda.so.1");
  const Outcome built = shell("cc -shared -fPIC tests/codegen/stand_in_cuda.c -o " + driver + " " + flags);
  EXPECT_EQ(built.status, 0) << built.err;
  std::filesystem::create_symlink(driver, scratch.path("lib64/libcupti.so.13"));
  return scratch.path("");
}

std::string lacks_gpu() {
  return missing([] { Gpu::get(); });
}

std::string lacks_nvrtc() {
  return missing([] { compile_cuda("extern \"C\" __global__ void empty() {}"); });
}

std::string lacks_nvcc() { return shell("nvcc --version").status == 0 ? "" : "nvcc is not on the PATH"; }

}  // namespace wsmodel::test
