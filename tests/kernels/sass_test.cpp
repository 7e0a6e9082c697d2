#include <deque>
#include <regex>
#include <set>
#include <sstream>

#include "base/parallel.h"
#include "codegen/runtime/compiler.h"
#include "tests/properties/draw.h"

// The instructions that the families count for a step, against those that ptxas makes.

namespace wsmodel::test {
namespace {

struct SassInstruction {
  std::string opcode;
  std::string target;
  bool falls_through;

  [[nodiscard]] bool is_mma() const { return opcode.ends_with("GMMA"); }
};

class Sass {
 public:
  explicit Sass(const std::string& listing) {
    const std::regex instruction(R"(\*/\s+(@\S+ )?\s*(\w+)\S*\s*(!?U?P\d, )?(?:`\((\S+)\))?)");
    std::istringstream lines(listing);
    for (std::string line; std::getline(lines, line);) {
      std::smatch parts;
      if (line.starts_with(".L_")) labels_[line.substr(0, line.find(':'))] = code_.size();
      if (!std::regex_search(line, parts, instruction)) continue;
      const bool leaves = parts[2] == "BRA" || parts[2] == "EXIT";
      code_.push_back({parts[2], parts[2] == "BRA" ? parts[4].str() : "",
                       !leaves || parts[1].matched || parts[3].matched});
    }
  }

  /// The shortest way from an MMA back to itself, which takes none of the rare branches.
  [[nodiscard]] std::vector<SassInstruction> main_loop() const {
    std::vector<SassInstruction> shortest;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!code_[at].is_mma()) continue;
      const std::vector<SassInstruction> loop = loop_through(at);
      if (!loop.empty() && (shortest.empty() || loop.size() < shortest.size())) shortest = loop;
    }
    return shortest;
  }

 private:
  [[nodiscard]] std::vector<SassInstruction> loop_through(std::size_t start) const {
    std::map<std::size_t, std::size_t> before;
    for (std::deque open = {start}; !open.empty() && !before.contains(start); open.pop_front()) {
      const std::size_t at = open.front();
      const auto visit = [&](std::size_t next) {
        if (next < code_.size() && before.emplace(next, at).second) open.push_back(next);
      };
      if (code_[at].falls_through) visit(at + 1);
      if (!code_[at].target.empty()) visit(labels_.at(code_[at].target));
    }
    std::vector<SassInstruction> loop;
    for (std::size_t at = start; before.contains(start) && (loop.empty() || at != start); at = before.at(at))
      loop.push_back(code_[at]);
    return loop;
  }

  std::vector<SassInstruction> code_;
  std::map<std::string, std::size_t> labels_;
};

void expect_counts_as_compiled(const Problem& problem, const Config& pins) {
  const Request request(problem, pins, h100());
  const Family& family = request.family();
  const Values values = request.pick(closed_form, Legality::Generatable).values;
  const Scratch scratch;
  const std::string cubin =
      scratch.write("k.cubin", compile_cuda(family.source(family.pipeline, values, "k")));
  const std::vector<SassInstruction> loop = Sass(shell("nvdisasm --print-code " + cubin).out).main_loop();
  const auto compiled = [&](const std::set<std::string>& opcodes) {
    return static_cast<double>(std::ranges::count_if(
        loop, [&](const SassInstruction& each) { return opcodes.contains(each.opcode); }));
  };

  const Demand demand = family.demand.evaluate(values);
  const auto& math = *std::ranges::find_if(demand.roles, [](const auto& role) { return role.step.flop > 0; });
  const auto per_thread = [&](double count) { return count / (128 * math.instances); };
  const Instructions<double> counted = math.step.instructions.map(per_thread, per_thread);
  SCOPED_TRACE(flags_of(request, values));
  EXPECT_EQ(math.step.mmas / math.instances, compiled({"HGMMA", "QGMMA"}));
  EXPECT_EQ(counted.sfu, compiled({"MUFU"}));
  // The loop's own comparisons and addresses use these pipes too, and the step's rate pays for them.
  constexpr double of_the_loop = 16;
  const double half_rate =
      compiled({"F2FP", "FSETP", "FSEL", "FMNMX", "LOP3", "SHF", "PRMT", "VIADD", "HADD2", "HMUL2", "HFMA2"});
  const double full_rate = compiled({"FFMA", "FADD", "FMUL", "IMAD", "LDS"});
  EXPECT_NEAR(counted.half_rate, half_rate, 0.15 * half_rate + of_the_loop);
  EXPECT_GE(counted.full_rate, 0.85 * full_rate - of_the_loop);
  EXPECT_LE(counted.issued(), static_cast<double>(loop.size()));
}

TEST(Sass, TheMainLoopHasTheInstructionsThatAreCounted) {
  SKIP_IF(lacks_nvrtc());
  SKIP_IF(shell("nvdisasm --version").status == 0 ? "" : "nvdisasm is not on the PATH");
  const auto attention = [](Int head_dim, const char* dtype) {
    return attention_problem(4, 32, 4096, head_dim, {{"dtype", dtype}, {"accumulation", "fast"}});
  };
  const auto narrow = [](const Settings& types) { return gemm_problem(64, 8192, 4096, types); };
  const std::vector<std::pair<Problem, Config>> kernels = {
      {attention(128, "bf16"), {{"tile_n", 128}, {"overlap", "no"}}},
      {attention(64, "fp16"), {{"tile_n", 128}, {"overlap", "yes"}}},
      {attention(256, "bf16"), {{"tile_n", 64}}},
      {attention(128, "e4m3"), {{"tile_n", 128}}},
      {narrow({}), {}},
      {narrow({{"dtype", "e4m3"}, {"accumulation", "promoted"}}), {{"tile", "64x128x128"}}},
      {narrow({{"dtype", "e4m3"}, {"scale", "block"}}), {{"tile", "64x128x128"}, {"swap", "no"}}},
      {narrow({{"dtype", "e4m3"}, {"scale", "block"}}), {{"tile", "64x128x128"}, {"swap", "yes"}}},
      {narrow({{"dtype_b", "int4"}, {"group_size", 128}}), {{"tile_k", 256}}},
      {narrow({{"dtype_b", "int3"}, {"group_size", 32}}), {{"tile_k", 128}}},
      {narrow({{"dtype_b", "int8"}}), {{"tile_k", 64}}},
      {narrow({{"dtype_a", "fp16"}, {"dtype_b", "uint8"}, {"zero_points", "yes"}}), {{"tile_k", 128}}},
      {narrow({{"dtype_b", "e3m2"}}), {{"tile", "64x128x128"}, {"math_warpgroups", 2}}}};
  parallel_for(kernels.size(),
               [&](std::size_t i) { expect_counts_as_compiled(kernels[i].first, kernels[i].second); });
}

}  // namespace
}  // namespace wsmodel::test
