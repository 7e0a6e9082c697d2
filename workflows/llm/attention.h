#pragma once

#include "model/machine/machine.h"
#include "workflows/llm/quantization.h"
#include "workflows/llm/text_config.h"
#include "wsmodel/llm.h"

namespace wsmodel::llm {

enum class AttentionKind : std::uint8_t {
  None,
  Plain,
  /// Its window starts anew at each multiple of its length.
  Chunked,
  /// MLA. All heads share one cached latent, which a prefill expands.
  Latent,
  /// These two keep a state and no keys.
  DeltaRule,
  Mamba
};

/// One block's attention, on one GPU.
struct BlockAttention {
  AttentionKind kind = AttentionKind::None;
  Int heads = 0;
  Int kv_heads = 0;
  Int key_size = 0;
  Int value_size = 0;
  /// The most keys that a query sees, or 0 for all.
  Int window = 0;
  /// The two parts of a latent.
  Int latent = 0;
  Int rotary = 0;
  /// If not 0, the keys that are chosen for each query; and the heads and key size of the block's own
  /// indexer.
  Int chosen_keys = 0;
  Int index_heads = 0;
  Int index_size = 0;
  /// Of one sequence.
  Int state_bytes = 0;
  /// Of a cached element.
  Int kv_bits = 16;
  bool is_kv_fp8 = false;
  /// Or else it reads an earlier block's.
  bool has_own_cache = true;
  bool has_soft_cap = false;
  bool has_sinks = false;
  bool has_alibi = false;

  /// What attention reads of a key, and that with what an indexer caches.
  [[nodiscard]] double bytes_per_key() const;
  [[nodiscard]] double cached_bytes_per_key() const;
  bool operator==(const BlockAttention&) const = default;
};

BlockAttention read_attention(const TextConfig& text, Int block, const CacheType& cache);

/// Gives a pass that has its `total_us` the attention of every block, and its cache.
void add_attention(const std::vector<BlockAttention>& blocks, const std::string& dtype, Int context,
                   const Machine& machine, const Options& options, LlmPass& pass);

}  // namespace wsmodel::llm
