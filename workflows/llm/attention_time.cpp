#include "workflows/llm/attention_time.h"

#include <fmt/format.h>

#include <algorithm>

#include "workflows/llm/attention_program.h"
#include "workflows/llm/steps.h"
#include "workflows/request.h"

namespace wsmodel::llm {
namespace {

/// The products of a query with a key, where a query sees at most `reach` keys.
double pairs_in(const AttentionWork& work, Int reach) {
  const auto up_to = [&](Int length) {
    const Int growing = std::min(length, reach);
    return growing * (growing + 1) / 2 + (length - growing) * reach;
  };
  return static_cast<double>(work.sequences) *
         static_cast<double>(up_to(work.keys) - up_to(work.keys - work.queries));
}

class AttentionTimer {
 public:
  AttentionTimer(const BlockAttention& block, const std::string& dtype, const Machine& machine,
                 const Options& options)
      : block_(block), dtype_(dtype), machine_(machine), options_(options) {}

  [[nodiscard]] LlmAttention time(const AttentionWork& work) const {
    if (block_.state_bytes > 0) return recurrence(work);
    if (block_.chosen_keys > 0) return on_chosen_keys(work);
    if (block_.kind == AttentionKind::Chunked) return in_chunks(work);
    if (block_.kind == AttentionKind::Latent && work.decodes) return on_latents(work);
    return on_heads(work, block_.window);
  }

 private:
  [[nodiscard]] Prediction kernel_for(const Problem& problem, const Config& pins) const {
    const Request request(problem, pins, machine_);
    Options options = options_;
    // That engine has formulas for the built-in families alone.
    if (request.family().is_from_file() && parse_engine(options.engine) == Engine::Paper)
      options.engine = "analytic";
    return request.describe(request.pick(options, Legality::Generatable), parse_engine(options.engine));
  }

  /// The longer of some MMAs and of some reads, each at the GPU's peak rate.
  [[nodiscard]] double peak_us(double flop, double bytes, bool is_fp8 = false) const {
    const Rates& rates = machine_.rates;
    const double flop_per_us = rates.tensor_flop_per_cycle * static_cast<double>(machine_.limits.sms) *
                               std::max(rates.clock_mhz, rates.sustained_mhz);
    const double tensor_us = flop / flop_per_us / (is_fp8 ? 2 : 1);
    const double in_l2 = machine_.conditions.warm_l2 ? rates.l2_warm_mb * 1e6 : 0;
    return std::max(tensor_us, (bytes - in_l2) / rates.dram_gb_per_s / 1e3);
  }

  /// Where a query sees at most `reach` keys, and multiplies `width` elements for each.
  [[nodiscard]] double floor_us(const AttentionWork& work, Int reach, Int width) const {
    const auto keys_read = static_cast<double>(std::min(work.keys, reach + work.queries - 1));
    const auto sequences = static_cast<double>(work.sequences);
    // A quantized cache may feed FP8 MMAs.
    return peak_us(2 * pairs_in(work, reach) * static_cast<double>(block_.heads * width),
                   sequences * keys_read * block_.bytes_per_key(), block_.kv_bits < 16);
  }

  /// With the kernel that merges its parts, whose sums are in fp32.
  [[nodiscard]] LlmAttention launched(const AttentionLaunch& launch, const AttentionWork& work,
                                      Int columns) const {
    LlmAttention attention = {.kernel = kernel_for(launch.problem, launch.pins)};
    attention.us = attention.kernel->predicted_us;
    const double outputs =
        static_cast<double>(work.sequences * work.queries) * static_cast<double>(block_.heads * columns);
    if (launch.parts > 1)
      attention.us += streaming_us(4 * outputs * static_cast<double>(launch.parts), 2 * outputs, machine_);
    return attention;
  }

  /// By the kernel that `wsmodel.torch.attention` launches, or as the floor if it takes no such call.
  [[nodiscard]] LlmAttention on_heads(const AttentionWork& work, Int window) const {
    // The cache holds only the window, which a decode sees whole and a prefill extends.
    if (work.decodes && window > 0) return on_heads({true, work.sequences, 1, window}, 0);
    if (window > 0 && work.keys > work.queries + window)
      return on_heads({false, work.sequences, work.queries, work.queries + window}, window);
    const Int size = block_.key_size;
    const Int value_size = block_.value_size;
    const bool is_quantized = work.decodes && block_.kv_bits < 16;
    const auto floor_for = [&](const std::string& lacking) {
      return LlmAttention{.us = floor_us(work, window > 0 ? window : work.keys, size + value_size),
                          .lower_bound_for = lacking};
    };
    for (const Int columns : {size, value_size}) {
      if (columns > 256 || columns % 8 != 0)
        return floor_for(fmt::format("attention with heads of {}", columns));
    }
    if (is_quantized && !block_.is_kv_fp8) return floor_for("attention on a quantized cache that is not FP8");

    const bool is_built_in = size == value_size && (size == 64 || size == 128 || size == 256) &&
                             !(is_quantized || block_.has_soft_cap || block_.has_sinks || block_.has_alibi);
    if (!is_built_in)
      return launched(attention_program(block_, work, window, machine_.limits.sms), work, value_size);
    const Problem problem = {"attention",
                             {{"batch", work.sequences},
                              {"heads", block_.heads},
                              {"kv_heads", block_.kv_heads},
                              {"seq", work.queries},
                              {"seq_kv", work.keys},
                              {"head_dim", size},
                              {"dtype", dtype_},
                              {"causal", work.decodes ? "no" : "yes"},
                              {"window", window},
                              {"layout", "bshd"}}};
    return launched({problem}, work, size);
  }

  /// A call for the queries that end a begun chunk, one for a batch of whole chunks, and one for the rest.
  [[nodiscard]] LlmAttention in_chunks(const AttentionWork& work) const {
    const Int chunk = block_.window;
    const Int earlier = (work.keys - work.queries) % chunk;
    const Int first = earlier > 0 ? std::min(work.queries, chunk - earlier) : 0;
    const Int rest = work.queries - first;
    LlmAttention longest;
    double us = 0;
    for (const AttentionWork& call : {AttentionWork{work.decodes, work.sequences, first, earlier + first},
                                      {work.decodes, work.sequences * (rest / chunk), chunk, chunk},
                                      {work.decodes, work.sequences, rest % chunk, rest % chunk}}) {
      if (call.sequences == 0 || call.queries == 0) continue;
      const LlmAttention own = on_heads(call, 0);
      us += own.us;
      if (own.us >= longest.us) longest = own;
    }
    longest.us = us;
    return longest;
  }

  /// The shipped mla_decode, with the keys split as `wsmodel.torch.mla_decode` splits them.
  [[nodiscard]] LlmAttention on_latents(const AttentionWork& work) const {
    constexpr Int latent = 512;
    constexpr Int rotary = 64;
    // Of a program's heads, and of a page's keys.
    constexpr Int tile = 64;
    LlmAttention attention = {.us = floor_us(work, work.keys, 2 * block_.latent + block_.rotary)};
    if (block_.latent != latent || block_.rotary != rotary) {
      attention.lower_bound_for =
          fmt::format("attention on latents of {} + {}", block_.latent, block_.rotary);
    } else if (block_.kv_bits < 16) {
      attention.lower_bound_for = "attention on quantized latents";
    }
    if (!attention.lower_bound_for.empty()) return attention;

    const auto cut = [](Int whole, Int parts) { return (whole + parts - 1) / parts; };
    const Int pages = cut(work.keys, tile);
    const Int parts = parts_for(work.sequences * cut(block_.heads, tile), pages, machine_.limits.sms);
    const Problem problem = {
        "mla_decode",
        {{"batch", work.sequences * parts}, {"heads", block_.heads}, {"pages", cut(pages, parts)}}};
    return launched({.problem = problem, .parts = parts}, work, latent);
  }

  /// As if the chosen keys were the last ones, after an indexer that scores all keys in FP8 at peak rates.
  [[nodiscard]] LlmAttention on_chosen_keys(const AttentionWork& work) const {
    LlmAttention attention = work.decodes ? on_latents({true, work.sequences, 1, block_.chosen_keys})
                                          : on_heads(work, block_.chosen_keys);
    const auto size = static_cast<double>(block_.index_size);
    const double flop = 2 * pairs_in(work, work.keys) * static_cast<double>(block_.index_heads) * size;
    attention.us += peak_us(flop, static_cast<double>(work.sequences * work.keys) * size, true);
    attention.lower_bound_for = block_.index_size > 0 ? "attention on the keys that its indexer chooses"
                                                      : "attention on the keys that an earlier indexer chose";
    return attention;
  }

  /// For each token it updates the state and multiplies it by a query. A delta rule first does so by a key.
  [[nodiscard]] LlmAttention recurrence(const AttentionWork& work) const {
    const bool is_mamba = block_.kind == AttentionKind::Mamba;
    const auto tokens = static_cast<double>(work.sequences * work.queries);
    const auto values = static_cast<double>(block_.heads * block_.value_size);
    const auto keys = static_cast<double>(block_.kv_heads * block_.key_size);
    const double states = static_cast<double>(work.sequences) * static_cast<double>(block_.state_bytes);
    return {.us = peak_us((is_mamba ? 4 : 6) * tokens * values * static_cast<double>(block_.key_size),
                          4 * tokens * (keys + values) + (work.keys > work.queries ? 2 : 1) * states),
            .lower_bound_for =
                is_mamba ? "linear_attention by Mamba-2's scan" : "linear_attention by a gated delta rule"};
  }

  const BlockAttention& block_;
  const std::string& dtype_;
  const Machine& machine_;
  const Options& options_;
};

}  // namespace

LlmAttention time_attention(const BlockAttention& block, const AttentionWork& work, const std::string& dtype,
                            const Machine& machine, const Options& options) {
  LlmAttention attention = AttentionTimer(block, dtype, machine, options).time(work);
  attention.work = fmt::format("{}x{}", work.sequences, work.queries);
  if (block.state_bytes > 0) return attention;
  const Int seen = std::max(block.window, block.chosen_keys);
  attention.work += fmt::format(" on {}{} keys", seen > 0 ? fmt::format("{} of ", seen) : "", work.keys);
  return attention;
}

}  // namespace wsmodel::llm
