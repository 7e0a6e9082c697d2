#include "tests/properties/draw.h"

#include <cmath>
#include <cstdlib>

#include "formats/families.h"

namespace wsmodel::test {

ProblemDraw::ProblemDraw(int index, Int largest)
    : random_(GTEST_FLAG_GET(random_seed) * Int{1'000'000} + index), largest_(largest) {}

Int ProblemDraw::size(Int least, Int most) {
  const double share = static_cast<double>(random_() % 4096) / 4096;
  const auto low = static_cast<double>(least);
  return static_cast<Int>(low * std::pow(static_cast<double>(most + 1) / low, share));
}

Int ProblemDraw::count() {
  return size(1, largest_ == most_items && one_in(4) ? largest_ : largest_ > 8192 ? 1024 : 16);
}

Problem ProblemDraw::any_gemm() {
  const std::string dtype = one_of({"bf16", "fp16", "e4m3"});
  Settings s = {{"dtype", dtype},
                {"epilogue", one_of({"none", "none", "alpha+beta", "bias+gelu", "swiglu"})}};
  if (dtype != "e4m3") s["layout_b"] = one_of({"nk", "kn"});
  if (one_in(4)) s["batch"] = count();
  if (one_in(6)) {
    s["gather"] = "yes";
  } else if (dtype != "e4m3" && one_in(4)) {
    s["layout_a"] = "km";
  }
  const Int unit = one_in(4) ? 1 : 16;
  const Int m = size(1, largest_);
  const Int n = multiple_of(2 * unit);
  return gemm_problem(m, n, multiple_of(unit), s);
}

Problem ProblemDraw::any_inference_gemm(int kind) {
  Settings s = {{"epilogue", one_of({"none", "none", "swiglu"})}};
  if (kind == 0) {
    const std::string type = one_of({"int2", "uint4", "int4", "uint7", "int8", "e2m1", "e3m2", "e4m3"});
    s.insert({{"dtype_a", one_of({"bf16", "fp16"})},
              {"dtype_b", type},
              {"group_size", one_of({"0", "32", "64", "128"})},
              {"zero_points", type[0] != 'e' && one_in(2) ? "yes" : "no"}});
  }
  if (kind == 1) s.insert({{"dtype", "e4m3"}, {"scale", "block"}});
  if (kind == 2 || one_in(3)) s.insert({{"groups", size(1, 256)}, {"skew", one_of({"0", "100", "300"})}});
  if (one_in(4)) s["gather"] = "yes";
  const Int m = size(1, largest_);
  const Int n = multiple_of(256);
  return gemm_problem(m, n, multiple_of(16), s);
}

Problem ProblemDraw::any_attention() {
  const Int kv_heads = size(1, 32);
  const Int seq = one_in(5) ? 1 : size(1, largest_);
  const Int seq_kv = seq > 1 && one_in(2) ? seq : size(1, largest_);
  Settings s = {{"dtype", one_of({"bf16", "fp16", "e4m3"})},
                {"kv_heads", kv_heads},
                {"seq_kv", seq_kv},
                {"causal", one_of({"no", "yes"})},
                {"lse", one_of({"no", "yes"})}};
  if (one_in(3)) s["min_seq_kv"] = size(1, seq_kv);
  if (one_in(5)) s["min_seq"] = size(1, seq);
  if (one_in(4)) s["page_size"] = 8 * size(1, 32);
  const bool may_have_window = to_string(s["causal"]) == "yes" && to_string(s["dtype"]) != "e4m3";
  if (may_have_window && !s.contains("page_size") && kv_heads % 2 == 0) s["window"] = 1 + seq_kv / kv_heads;
  const Int batch = count();
  const Int heads = kv_heads * size(1, 8);
  return attention_problem(batch, heads, seq, Int{64} << random_() % 3, s);
}

Problem ProblemDraw::any_pipeline() {
  Problem problem = {one_of({"configs/pipelines/cutlass.yaml", "configs/pipelines/dequantize.yaml",
                             "configs/pipelines/gemm_layernorm.yaml", "configs/pipelines/pilot_gemm.yaml",
                             "configs/pipelines/round_robin.yaml", "configs/pipelines/sparse_gather.yaml",
                             "configs/pipelines/thunderkittens.yaml", "configs/pipelines/two_dma_warps.yaml",
                             "configs/pipelines/attention_backward.yaml", "configs/pipelines/rmsnorm.yaml",
                             "configs/pipelines/softmax.yaml"}),
                     {}};
  const Pipeline& pipeline = family_of(problem.kernel).pipeline;
  // A kernel that holds whole rows keeps their width within what an SM holds.
  const bool has_whole_rows = !pipeline.find("k") || problem.kernel.find("layernorm") != std::string::npos;
  for (const std::string name : {"m", "n", "k", "seq"}) {
    if (pipeline.find(name))
      problem.settings[name] = name == "n" && has_whole_rows ? 64 * size(1, 512) : multiple_of(16);
  }
  if (pipeline.find("seq")) problem.settings["batch"] = count();
  return problem;
}

Problem ProblemDraw::any(int turn) {
  switch (turn % 8) {
    case 0:
    case 1: return any_gemm();
    case 2:
    case 3: return any_inference_gemm(static_cast<int>(random_() % 3));
    case 4: return any_pipeline();
    default: return any_attention();
  }
}

std::optional<Values> first_pick(const Request& request) {
  try {
    return request.rank({Engine::Analytic}, Legality::Hardware).candidates.front().values;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

int case_count(int usual) {
  const char* asked = std::getenv("WSMODEL_CASES");
  return asked != nullptr ? std::stoi(asked) : usual;
}

std::string flags_of(const Request& request, const Values& values) {
  const Prediction p = request.describe(values, Engine::Analytic, {.time_us = 1});
  return problem_flags(p) + " " + config_flags(p) + " --l2 " + p.l2 + " --regime " + p.regime;
}

}  // namespace wsmodel::test
