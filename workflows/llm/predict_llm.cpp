#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "workflows/llm/attention.h"
#include "workflows/llm/expert_load.h"
#include "workflows/llm/model_config.h"
#include "workflows/request.h"

namespace wsmodel {
namespace {

constexpr Int most_keys = Int{1} << 30;

std::vector<LlmPass> passes_of(LlmOptions what, const std::optional<LlmExperts>& experts) {
  constexpr std::size_t most_passes = 256;
  // A GEMM has at most 2^30 rows.
  const Int most_tokens = std::min(Int{1} << 24, (Int{1} << 30) / (experts ? experts->per_token : 1));
  if (what.prefill.empty() && what.decode.empty()) what.prefill = {2048}, what.decode = {1};
  std::vector<LlmPass> passes;
  for (const auto& [phase, counts] : {std::pair{"prefill", what.prefill}, {"decode", what.decode}}) {
    if (counts.size() > most_passes) throw InputError(phase, "expected at most 256 counts");
    for (const Int tokens : counts) {
      passes.push_back({phase, parse_integer(phase, std::to_string(tokens), 1, most_tokens)});
      if (experts) passes.back().active_experts = std::ssize(llm::expert_rows(*experts, tokens));
    }
  }
  return passes;
}

}  // namespace

LlmPrediction predict_llm(const std::string& path, const LlmOptions& what, const Options& options) {
  const Machine machine = machine_for(options);
  const Int context = parse_integer("context", std::to_string(what.context), 0, most_keys);
  const ModelConfig config = read_model_config(path, what);
  LlmPrediction model = config.model;
  model.passes = passes_of(what, model.experts);
  for (const LlmPass& pass : model.passes) {
    if (pass.phase == "prefill" && context + pass.tokens > most_keys)
      throw InputError("context", fmt::format("with the prefill's tokens, it may be at most {}", most_keys));
  }
  const std::size_t layers = model.layers.size();
  for (LlmPass& pass : model.passes) pass.kernels.resize(layers);

  parallel_for(
      model.passes.size() * layers,
      [&](std::size_t i) {
        LlmPass& pass = model.passes[i / layers];
        const LlmLayer& layer = model.layers[i % layers];
        const Int tokens = layer.name == "lm_head" && pass.phase == "prefill" ? 1 : pass.tokens;
        const Request request(problem_of(model, layer, tokens), {}, machine);
        pass.kernels[i % layers] =
            request.describe(request.pick(options, Legality::Generatable), parse_engine(options.engine));
      },
      [&](std::size_t done, std::size_t total) { report_progress(options, "solving", done, total); });

  if (machine.limits.memory_mib > 0)
    model.memory_bytes = static_cast<double>(machine.limits.memory_mib << 20);
  for (LlmPass& pass : model.passes) {
    for (std::size_t i = 0; i < layers; ++i) {
      const double us = pass.kernels[i].predicted_us * static_cast<double>(model.layers[i].calls);
      if (model.layers[i].name != "lm_head") pass.block_us += us / static_cast<double>(model.blocks);
      pass.total_us += us;
    }
    if (pass.phase == "prefill" || context > 0) llm::add_attention(config, context, machine, options, pass);
    if (model.memory_bytes) pass.fits = model.weight_bytes + pass.kv_bytes <= *model.memory_bytes;
  }
  if (!model.passes.back().with_attention_us)
    model.left_out.insert(model.left_out.begin(), "attention in a decode without a context");
  return model;
}

}  // namespace wsmodel
