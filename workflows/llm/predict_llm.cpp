#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "workflows/llm/model_config.h"
#include "workflows/request.h"

namespace wsmodel {
namespace {

constexpr Int most_keys = Int{1} << 30;

std::vector<LlmPass> passes_of(LlmOptions what, const LlmPrediction& model) {
  constexpr std::size_t most_passes = 256;
  // A GEMM has at most 2^30 rows.
  const Int rows_of_token =
      model.experts ? model.experts->per_token * std::max<Int>(1, model.ep / model.tp) : 1;
  const Int most_tokens = std::min(Int{1} << 24, (Int{1} << 30) / rows_of_token);
  if (what.prefill.empty() && what.decode.empty()) what.prefill = {2048}, what.decode = {1};
  std::vector<LlmPass> passes;
  for (const auto& [phase, counts] : {std::pair{"prefill", what.prefill}, {"decode", what.decode}}) {
    if (counts.size() > most_passes) throw InputError(phase, "expected at most 256 counts");
    for (const Int tokens : counts) {
      passes.push_back({phase, parse_integer(phase, std::to_string(tokens), 1, most_tokens)});
      if (model.experts) passes.back().active_experts = std::ssize(own_expert_rows(model, tokens));
    }
  }
  return passes;
}

Int rows_in(const LlmPass& pass, const LlmLayer& layer, Int context) {
  if (pass.phase == "decode" || layer.rows == LlmRows::Tokens) return pass.tokens;
  return layer.rows == LlmRows::Keys ? context + pass.tokens : 1;
}

/// Adds all else to a pass that has its layers' kernels.
void complete_pass(const ModelConfig& config, Int context, const Machine& machine, const Options& options,
                   LlmPass& pass) {
  const LlmPrediction& model = config.model;
  Int launches = 0;
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    const LlmLayer& layer = model.layers[i];
    if (!layer.runs_in(pass.phase)) continue;
    const double us = pass.kernels[i].predicted_us * static_cast<double>(layer.calls);
    if (!layer.blocks.empty()) pass.block_us += us / static_cast<double>(model.blocks);
    pass.total_us += us;
    launches += layer.calls;
  }
  if (pass.phase == "prefill" || context > 0) {
    llm::add_attention(config.attention, model.dtype, context, machine, options, pass);
    for (const LlmAttention& own : pass.attention_layers) launches += std::ssize(own.blocks);
  }
  const std::vector<Int> rows = model.experts ? own_expert_rows(model, pass.tokens) : std::vector<Int>{};
  pass.steps = llm::price_steps(config.steps, pass, std::reduce(rows.begin(), rows.end()), machine);
  for (const LlmStep& step : pass.steps) launches += step.calls;
  pass.steps.push_back({"gaps", launches, 0, machine.rates.sustained_gap_us});
  pass.pass_us = pass.with_attention_us.value_or(pass.total_us);
  for (const LlmStep& step : pass.steps) pass.pass_us += step.us * static_cast<double>(step.calls);
}

std::vector<std::string> shared_notes(const LlmPrediction& model) {
  std::optional<std::vector<std::string>> notes;
  for (const LlmPass& pass : model.passes) {
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
      if (!model.layers[i].runs_in(pass.phase)) continue;
      const std::vector<std::string>& own = pass.kernels[i].outside_calibration;
      if (!notes) notes = own;
      std::erase_if(*notes, [&](const std::string& note) { return std::ranges::count(own, note) == 0; });
    }
  }
  return notes.value_or(std::vector<std::string>());
}

}  // namespace

LlmPrediction predict_llm(const std::string& path, const LlmOptions& what, const Options& options) {
  const Machine machine = machine_for(options);
  const Int context = parse_integer("context", std::to_string(what.context), 0, most_keys);
  const ModelConfig config = read_model_config(path, what);
  LlmPrediction model = config.model;
  model.passes = passes_of(what, model);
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
        if (!layer.runs_in(pass.phase)) return;
        const Request request(problem_of(model, layer, rows_in(pass, layer, context)), {}, machine);
        pass.kernels[i % layers] =
            request.describe(request.pick(options, Legality::Generatable), parse_engine(options.engine));
      },
      [&](std::size_t done, std::size_t total) { report_progress(options, "solving", done, total); });

  if (machine.limits.memory_mib > 0)
    model.memory_bytes = static_cast<double>(machine.limits.memory_mib << 20);
  for (LlmPass& pass : model.passes) {
    complete_pass(config, context, machine, options, pass);
    if (model.memory_bytes) pass.fits = model.weight_bytes + pass.kv_bytes <= *model.memory_bytes;
  }
  if (!model.passes.back().with_attention_us)
    model.left_out.insert(model.left_out.begin(), "attention in a decode without a context");
  model.outside_calibration = shared_notes(model);
  return model;
}

}  // namespace wsmodel
