#include "workflows/llm/attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "workflows/request.h"

namespace wsmodel::llm {
namespace {

/// One block's attention. The queries are the last of their sequence, and none sees a later key.
struct Work {
  bool decodes;
  Int sequences;
  Int queries;
  Int keys;
  /// The most keys that a query sees.
  Int reach;

  /// Of one sequence: the keys that some query sees, and the products of a query with a key.
  [[nodiscard]] Int keys_read() const { return std::min(keys, reach + queries - 1); }
  [[nodiscard]] double pairs() const {
    const auto up_to = [&](Int length) {
      const Int growing = std::min(length, reach);
      return growing * (growing + 1) / 2 + (length - growing) * reach;
    };
    return static_cast<double>(up_to(keys) - up_to(keys - queries));
  }
};

double cache_bytes(const ModelConfig& config, const Work& work, Int keys) {
  return static_cast<double>(work.sequences * keys) * 2 *
         static_cast<double>(config.kv_heads * config.head_dim) * static_cast<double>(config.kv_bits) / 8;
}

/// The longer of its MMAs and of reading its keys and values, each at the GPU's peak rate.
double floor_us(const ModelConfig& config, const Work& work, const Machine& machine) {
  const Rates& rates = machine.rates;
  const double flop = 4 * work.pairs() * static_cast<double>(work.sequences) *
                      static_cast<double>(config.heads * config.head_dim);
  const double flop_per_us = rates.tensor_flop_per_cycle * static_cast<double>(machine.limits.sms) *
                             std::max(rates.clock_mhz, rates.sustained_mhz);
  // A quantized cache may feed FP8 MMAs, which have twice the rate.
  const double tensor_us = flop / flop_per_us / (config.kv_bits < 16 ? 2 : 1);
  const double in_l2 = machine.conditions.warm_l2 ? rates.l2_warm_mb * 1e6 : 0;
  return std::max(tensor_us,
                  (cache_bytes(config, work, work.keys_read()) - in_l2) / rates.dram_gb_per_s / 1e3);
}

/// Why no kernel does even a part of the work, or nothing.
std::string missing_kernel(const ModelConfig& config, const Work& work) {
  if (config.head_dim != 64 && config.head_dim != 128 && config.head_dim != 256)
    return fmt::format("attention with heads of {}", config.head_dim);
  return work.decodes && config.kv_bits < 16 ? "attention on a quantized cache" : "";
}

/// The last queries on the keys that the last one sees, which without a window is all of the work.
Problem last_window(const ModelConfig& config, const Work& work) {
  return {"attention",
          {{"batch", work.sequences},
           {"heads", config.heads},
           {"kv_heads", config.kv_heads},
           {"seq", std::min(work.queries, work.reach)},
           {"seq_kv", work.reach},
           {"head_dim", config.head_dim},
           {"dtype", config.model.dtype},
           {"causal", work.decodes ? "no" : "yes"},
           {"layout", "bshd"}}};
}

LlmAttention attention_of(const ModelConfig& config, const Work& work, const Machine& machine,
                          const Options& options) {
  LlmAttention attention = {.window = work.reach < work.keys ? work.reach : 0,
                            .us = floor_us(config, work, machine),
                            .lower_bound_for = missing_kernel(config, work)};
  if (!attention.lower_bound_for.empty()) return attention;
  const Request request(last_window(config, work), {}, machine);
  const Prediction kernel =
      request.describe(request.pick(options, Legality::Generatable), parse_engine(options.engine));
  if (attention.window > 0)
    attention.lower_bound_for = fmt::format("attention in a sliding window of {} keys", attention.window);
  if (attention.window == 0 || kernel.predicted_us >= attention.us) {
    attention.us = kernel.predicted_us;
    attention.kernel = kernel;
  }
  return attention;
}

}  // namespace

void add_attention(const ModelConfig& config, Int context, const Machine& machine, const Options& options,
                   LlmPass& pass) {
  const bool decodes = pass.phase == "decode";
  const Int keys = decodes ? context : context + pass.tokens;
  std::map<Int, std::vector<Int>, std::greater<>> blocks_by_reach;
  for (Int block = 0; block < config.model.blocks; ++block) {
    const Int window = config.windows[block];
    blocks_by_reach[window > 0 ? std::min(window, keys) : keys].push_back(block);
  }
  double all_us = pass.total_us;
  for (const auto& [reach, blocks] : blocks_by_reach) {
    const Work work = {decodes, decodes ? pass.tokens : 1, decodes ? 1 : pass.tokens, keys, reach};
    LlmAttention& attention =
        pass.attention_layers.emplace_back(attention_of(config, work, machine, options));
    attention.blocks = blocks;
    all_us += attention.us * static_cast<double>(blocks.size());
    pass.kv_bytes += cache_bytes(config, work, reach) * static_cast<double>(blocks.size());
  }
  pass.with_attention_us = all_us;
  if (decodes) pass.kv_read_us = pass.kv_bytes / machine.rates.dram_gb_per_s / 1e3;
  if (const LlmAttention& last = pass.attention_layers.back(); last.lower_bound_for.empty())
    pass.attention = last.kernel;
}

}  // namespace wsmodel::llm
