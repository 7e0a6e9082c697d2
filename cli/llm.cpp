#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

std::string gigabytes(double bytes) { return fmt::format("{:.1f} GB", bytes / 1e9); }

std::string memory_of(const LlmPrediction& model) {
  const std::string weights = gigabytes(model.weight_bytes) + " of weights";
  if (!model.memory_bytes) return weights + "; the machine file has no memory_mib to hold them against";
  if (model.weight_bytes <= *model.memory_bytes)
    return fmt::format("{}, of the GPU's {}", weights, gigabytes(*model.memory_bytes));
  const double gpus = std::ceil(model.weight_bytes / *model.memory_bytes * static_cast<double>(model.tp));
  return fmt::format("the model does not fit: {}, and the GPU has {}; it takes {} GPUs at least (--tp)",
                     weights, gigabytes(*model.memory_bytes), gpus);
}

std::vector<std::string> row_of(const LlmAttention& attention) {
  const std::optional<Prediction>& p = attention.kernel;
  const auto size = [&](const char* name) { return to_string(p.value().problem.settings.at(name)); };
  return {attention.window > 0 ? "sliding_attention" : "attention",
          p ? fmt::format("{}x{} on {} keys", size("batch"), size("seq"), size("seq_kv")) : "",
          std::to_string(attention.blocks.size()),
          fmt::format("{}{:.2f}", attention.lower_bound_for.empty() ? "" : ">=", attention.us),
          p ? p->bound : "",
          p ? config_flags(*p) : "at the GPU's peak rates"};
}

void print_pass(const LlmPrediction& model, const LlmPass& pass) {
  const double all_us = pass.with_attention_us.value_or(pass.total_us);
  const bool is_lower_bound =
      std::any_of(pass.attention_layers.begin(), pass.attention_layers.end(),
                  [](const LlmAttention& own) { return !own.lower_bound_for.empty(); });
  fmt::print(
      "\n{} of {} {}{}{}: {}{:.2f} us a block, {:.3f} ms in all\n", pass.phase, pass.tokens,
      pass.phase == "decode" ? "sequence" : "token", pass.tokens > 1 ? "s" : "",
      model.experts ? fmt::format(", on {} of {} experts", pass.active_experts, model.experts->count) : "",
      is_lower_bound ? "at least " : "",
      pass.block_us + (all_us - pass.total_us) / static_cast<double>(model.blocks), all_us / 1e3);
  std::vector<std::vector<std::string>> rows = {{"layer", "m x n x k", "calls", "us", "bound", "config"}};
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    const LlmLayer& layer = model.layers[i];
    const Prediction& p = pass.kernels[i];
    rows.push_back(
        {layer.name, fmt::format("{}x{}x{}", to_string(p.problem.settings.at("m")), layer.n, layer.k),
         std::to_string(layer.calls), fmt::format("{:.2f}", p.predicted_us), p.bound, config_flags(p)});
  }
  for (const LlmAttention& attention : pass.attention_layers) rows.push_back(row_of(attention));
  if (!model.quant_method.empty()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const bool is_layer = i > 0 && i <= model.layers.size();
      rows[i].insert(rows[i].begin() + 2, is_layer ? weights_of(model, model.layers[i - 1])
                                          : i == 0 ? "weights"
                                                   : "");
    }
  }
  print_table(rows);
  for (const LlmAttention& attention : pass.attention_layers) {
    if (attention.lower_bound_for.empty()) continue;
    fmt::print("No kernel does {}, so {} of the blocks count a lower bound.\n", attention.lower_bound_for,
               attention.blocks.size());
  }
  if (pass.fits == false && pass.kv_bytes > 0) {
    fmt::print("This pass does not fit in the GPU's memory: its keys and values add {} to the weights.\n",
               gigabytes(pass.kv_bytes));
  }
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
                                  model.tp > 1 ? fmt::format("each of {} GPUs", model.tp) : "one GPU"));
  if (const std::optional<LlmExperts>& experts = model.experts) {
    print_line("experts", fmt::format("{} of {} for each token, {}", experts->per_token, experts->count,
                                      experts->skew > 0 ? fmt::format("with a skew of {}%", experts->skew)
                                                        : "evenly loaded"));
  }
  if (!model.quant_method.empty()) print_line("quantized", "by " + model.quant_method);
  print_line("memory", memory_of(model));
  print_line("predicted", fmt::format("by {}, {}, {} L2, {}", any.engine, any.machine, any.l2, any.regime));
  print_line("left out", fmt::format("{}", fmt::join(model.left_out, ", ")));
  if (written) {
    print_line("wrote", fmt::format("{}: {} kernels, which lose {:.1f}% against one for each of {} shapes",
                                    arguments.output, written->cover.kernels.size(),
                                    100 * written->cover.loss, written->cover.shapes.size()));
  }
  for (const LlmPass& pass : model.passes) print_pass(model, pass);
}

}  // namespace wsmodel::cli
