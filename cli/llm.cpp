#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

std::string gigabytes(double bytes) { return fmt::format("{:.{}f} GB", bytes / 1e9, bytes < 1e9 ? 3 : 1); }

std::string gpus_of(const LlmPrediction& model) {
  const std::int64_t gpus = std::max(model.tp, model.ep);
  if (gpus == 1) return "one GPU";
  return fmt::format(
      "each of {} GPUs{}", gpus,
      gpus > model.tp ? fmt::format(", which run {} batches side by side", gpus / model.tp) : "");
}

std::string experts_of(const LlmExperts& experts, std::int64_t ep) {
  return fmt::format(
      "{} of {} for each token, {}{}", experts.per_token, experts.count,
      experts.skew > 0 ? fmt::format("with a skew of {}%", experts.skew) : "evenly loaded",
      ep > 1 ? fmt::format("; a GPU has {}, and times are the busiest one's", experts.count / ep) : "");
}

std::string memory_of(const LlmPrediction& model) {
  const std::string weights = gigabytes(model.weight_bytes) + " of weights";
  if (!model.memory_bytes) return weights + "; the machine file has no memory_mib to hold them against";
  if (model.weight_bytes <= *model.memory_bytes)
    return fmt::format("{}, of the GPU's {}", weights, gigabytes(*model.memory_bytes));
  const auto gpus = static_cast<std::uint64_t>(std::ceil(model.weight_bytes / *model.memory_bytes *
                                                         static_cast<double>(std::max(model.tp, model.ep))));
  return fmt::format(
      "the model does not fit: {}, and the GPU has {}; it takes {} GPUs at least (try --tp {})", weights,
      gigabytes(*model.memory_bytes), gpus, std::bit_ceil(gpus));
}

std::vector<std::string> row_of(const LlmPrediction& model, const LlmLayer& layer, const Prediction& p) {
  return {layer.name,
          fmt::format("{}x{}x{}{}", to_string(p.problem.settings.at("m")), layer.n, layer.k,
                      layer.batch > 0 ? fmt::format(" for {} heads", layer.batch) : ""),
          weights_of(model, layer),
          std::to_string(layer.calls),
          fmt::format("{:.2f}", p.predicted_us),
          p.bound,
          config_flags(p)};
}

std::vector<std::string> row_of(const LlmAttention& attention) {
  const std::optional<Prediction>& p = attention.kernel;
  return {attention.name,
          attention.work,
          "",
          std::to_string(attention.blocks.size()),
          fmt::format("{}{:.2f}", attention.lower_bound_for.empty() ? "" : ">=", attention.us),
          p ? p->bound : "",
          p ? config_flags(*p) : "at the GPU's peak rates"};
}

std::vector<std::string> row_of(const LlmStep& step) {
  const bool moves = step.bytes > 0;
  return {step.name,
          moves ? fmt::format("{:.3f} MB", step.bytes / 1e6) : "",
          "",
          std::to_string(step.calls),
          fmt::format("{:.2f}", step.us),
          "",
          moves ? "a launch, and its bytes at DRAM's rate" : "between one kernel and the next"};
}

void print_rows(const LlmPrediction& model, const LlmPass& pass) {
  std::vector<std::vector<std::string>> rows = {
      {"layer", "m x n x k", "weights", "calls", "us", "bound", "config"}};
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    if (model.layers[i].runs_in(pass.phase)) rows.push_back(row_of(model, model.layers[i], pass.kernels[i]));
  }
  for (const LlmAttention& attention : pass.attention_layers) rows.push_back(row_of(attention));
  for (const LlmStep& step : pass.steps) rows.push_back(row_of(step));
  if (model.quant_method.empty()) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + 2);
  }
  print_table(rows);
}

void print_pass(const LlmPrediction& model, const LlmPass& pass) {
  const double kernels_us = pass.with_attention_us.value_or(pass.total_us);
  const bool is_lower_bound =
      std::any_of(pass.attention_layers.begin(), pass.attention_layers.end(),
                  [](const LlmAttention& own) { return !own.lower_bound_for.empty(); });
  fmt::print(
      "\n{} of {} {}{}{}: {}{:.3f} ms in all ({:.3f} linear, {}{:.3f} other)\n", pass.phase, pass.tokens,
      pass.phase == "decode" ? "sequence" : "token", pass.tokens > 1 ? "s" : "",
      model.experts
          ? fmt::format(", on {} of {} experts", pass.active_experts, model.experts->count / model.ep)
          : "",
      is_lower_bound ? "at least " : "", pass.pass_us / 1e3, pass.total_us / 1e3,
      pass.with_attention_us ? fmt::format("{:.3f} attention, ", (kernels_us - pass.total_us) / 1e3) : "",
      (pass.pass_us - kernels_us) / 1e3);
  print_rows(model, pass);
  for (const LlmAttention& attention : pass.attention_layers) {
    if (attention.lower_bound_for.empty()) continue;
    fmt::print("No kernel does {}, so {} of the blocks count a lower bound.\n", attention.lower_bound_for,
               attention.blocks.size());
  }
  if (pass.kv_bytes == 0) return;
  fmt::print("This pass {}: its keys and values add {} to the weights, for {} in all.\n",
             !pass.fits   ? "needs a cache"
             : *pass.fits ? "fits in the GPU's memory"
                          : "does not fit in the GPU's memory",
             gigabytes(pass.kv_bytes), gigabytes(model.weight_bytes + pass.kv_bytes));
}

}  // namespace

void run_llm(const Arguments& arguments) {
  const LlmPrediction model = predict_llm(arguments.subject, arguments.llm, arguments.options);
  std::optional<LlmKernels> written;
  if (!arguments.output.empty())
    written = write_llm_kernels(model, arguments.output, arguments.kernel_count,
                                arguments.name.empty() ? "llm" : arguments.name, arguments.options);
  if (arguments.json) return print_json(model, written);

  const Prediction& any = model.passes.front().kernels.front();
  print_line("model", fmt::format("{} in {}, {} blocks, on {}", model.model_type, model.dtype, model.blocks,
                                  gpus_of(model)));
  if (model.experts) print_line("experts", experts_of(*model.experts, model.ep));
  if (!model.quant_method.empty()) print_line("quantized", "by " + model.quant_method);
  print_line("memory", memory_of(model));
  print_line("cache", fmt::format("up to {:.1f} kB for each token", model.kv_bytes_per_token / 1e3));
  print_line("predicted", fmt::format("by {}, {}, {} L2, {}", any.engine, any.machine, any.l2, any.regime));
  print_outside_calibration(model.outside_calibration);
  print_line("left out", fmt::format("{}", fmt::join(model.left_out, ", ")));
  if (written) {
    print_line("wrote", fmt::format("{}: {} kernels, which lose {:.1f}% against one for each of {} shapes",
                                    arguments.output, written->cover.kernels.size(),
                                    100 * written->cover.loss, written->cover.shapes.size()));
  }
  for (const LlmPass& pass : model.passes) print_pass(model, pass);
}

}  // namespace wsmodel::cli
