#include "workflows/llm/attention.h"

#include <algorithm>

#include "workflows/llm/attention_time.h"

namespace wsmodel::llm {
namespace {

std::string name_of(const BlockAttention& block) {
  if (block.state_bytes > 0) return "linear_attention";
  if (block.chosen_keys > 0) return "sparse_attention";
  if (block.kind == AttentionKind::Latent) return "latent_attention";
  if (block.kind == AttentionKind::Chunked) return "chunked_attention";
  return block.window > 0 ? "sliding_attention" : "attention";
}

/// Blocks that this makes equal take the same time.
BlockAttention as_seen_with(Int keys, BlockAttention block) {
  block.has_own_cache = true;
  if (block.chosen_keys >= keys) block.chosen_keys = block.index_heads = block.index_size = 0;
  if (block.window >= keys) block.window = 0;
  if (block.window == 0 && block.kind == AttentionKind::Chunked) block.kind = AttentionKind::Plain;
  return block;
}

}  // namespace

double BlockAttention::bytes_per_key() const {
  if (state_bytes > 0) return 0;
  const Int elements = kind == AttentionKind::Latent ? latent + rotary : kv_heads * (key_size + value_size);
  return static_cast<double>(elements) * static_cast<double>(kv_bits) / 8;
}

double BlockAttention::cached_bytes_per_key() const {
  return has_own_cache ? bytes_per_key() + static_cast<double>(index_size * kv_bits) / 8 : 0;
}

BlockAttention read_attention(const TextConfig& text, Int block, const CacheType& cache) {
  const auto value = [&](const char* name) { return text.value(name, block); };
  if (value("has_attention") == 0) return {};
  if (value("is_linear") != 0) {
    return {.kind = value("is_mamba") != 0 ? AttentionKind::Mamba : AttentionKind::DeltaRule,
            .heads = value("linear_heads"),
            .kv_heads = value("linear_key_heads"),
            .key_size = value("linear_key_head_dim"),
            .value_size = value("linear_value_head_dim"),
            .state_bytes = value("state_bytes")};
  }
  // It fails unless the heads form groups.
  static_cast<void>(value("group"));
  return {.kind = value("is_latent") != 0    ? AttentionKind::Latent
                  : value("is_chunked") != 0 ? AttentionKind::Chunked
                                             : AttentionKind::Plain,
          .heads = value("heads"),
          .kv_heads = value("kv_heads"),
          .key_size = value("key_size"),
          .value_size = value("value_size"),
          .window = value("window"),
          .latent = value("kv_lora_rank"),
          .rotary = value("qk_rope_head_dim"),
          .chosen_keys = value("index_topk"),
          .index_heads = value("has_indexer * index_n_heads"),
          .index_size = value("has_indexer * index_head_dim"),
          .kv_bits = cache.bits,
          .is_kv_fp8 = cache.is_fp8,
          .has_own_cache = value("has_own_keys") != 0,
          .has_soft_cap = value("attn_logit_softcapping") != 0,
          .has_sinks = value("has_sinks") != 0,
          .has_alibi = value("alibi") != 0};
}

void add_attention(const std::vector<BlockAttention>& blocks, const std::string& dtype, Int context,
                   const Machine& machine, const Options& options, LlmPass& pass) {
  const bool decodes = pass.phase == "decode";
  const AttentionWork work = {decodes, decodes ? pass.tokens : 1, decodes ? 1 : pass.tokens,
                              decodes ? context : context + pass.tokens};
  std::vector<BlockAttention> kinds;
  double all_us = pass.total_us;
  for (Int block = 0; block < std::ssize(blocks); ++block) {
    if (blocks[block].kind == AttentionKind::None) continue;
    const BlockAttention own = as_seen_with(work.keys, blocks[block]);
    const auto kind = static_cast<std::size_t>(std::ranges::find(kinds, own) - kinds.begin());
    if (kind == kinds.size()) {
      kinds.push_back(own);
      LlmAttention& added =
          pass.attention_layers.emplace_back(time_attention(own, work, dtype, machine, options));
      added.name = name_of(own);
      added.window = own.window;
    }
    pass.attention_layers[kind].blocks.push_back(block);
    all_us += pass.attention_layers[kind].us;

    const auto cached = static_cast<double>(own.window > 0 ? own.window : work.keys);
    pass.kv_bytes += static_cast<double>(work.sequences) *
                     (cached * blocks[block].cached_bytes_per_key() + static_cast<double>(own.state_bytes));
  }
  std::ranges::stable_sort(pass.attention_layers, {}, &LlmAttention::window);
  pass.with_attention_us = all_us;
  if (decodes) pass.kv_read_us = pass.kv_bytes / machine.rates.dram_gb_per_s / 1e3;
  if (kinds.size() != 1) return;
  const LlmAttention& first = pass.attention_layers.front();
  if (first.blocks.size() == blocks.size() && first.lower_bound_for.empty() && first.kernel &&
      first.kernel->predicted_us == first.us)
    pass.attention = first.kernel;
}

}  // namespace wsmodel::llm
