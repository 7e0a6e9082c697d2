#include "api/llm/model_config.h"
#include "api/request.h"
#include "model/parallel.h"
#include "model/text.h"

namespace wsmodel {
namespace {

std::vector<LlmPass> passes_of(LlmOptions what) {
  constexpr std::size_t most_passes = 256;
  if (what.prefill.empty() && what.decode.empty()) what.prefill = {2048}, what.decode = {1};
  std::vector<LlmPass> passes;
  for (const auto& [phase, counts] : {std::pair{"prefill", what.prefill}, {"decode", what.decode}}) {
    if (counts.size() > most_passes) throw InputError(phase, "expected at most 256 counts");
    for (const Int tokens : counts)
      passes.push_back({phase, parse_integer(phase, std::to_string(tokens), 1, Int{1} << 24)});
  }
  return passes;
}

}  // namespace

LlmPrediction predict_llm(const std::string& path, const LlmOptions& what, const Options& options) {
  const Machine machine = machine_for(options);
  const Int context = parse_integer("context", std::to_string(what.context), 0, Int{1} << 30);
  const ModelConfig config = read_model_config(path, what);
  LlmPrediction model = config.model;
  model.passes = passes_of(what);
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

  // Where only some blocks have a window, all attend to that many keys at least.
  const Int keys = std::min(context, config.window.value_or(context));
  for (LlmPass& pass : model.passes) {
    for (std::size_t i = 0; i < layers; ++i) {
      const double us = pass.kernels[i].predicted_us;
      if (model.layers[i].name != "lm_head") pass.block_us += us;
      pass.total_us += us * static_cast<double>(model.layers[i].calls);
    }
    if (pass.phase == "decode" && keys > 0)
      pass.kv_read_us =
          config.kv_bytes * static_cast<double>(pass.tokens * keys) / machine.rates.dram_gb_per_s / 1e3;
  }
  return model;
}

}  // namespace wsmodel
