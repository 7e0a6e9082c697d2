#pragma once

#include <cmath>

#include "model/schedule/unequal_tiles.h"

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel::attention {

/// A generated file has its kernel's own. The host locates no tile.
constexpr int window = 0;

// begin generated text
/// Where the sequences of Q, or of K and V, lie.
struct Sequences {
  const int* starts;
  const int* lengths;
  int most;

  WSMODEL_HOST_DEVICE int start(int sequence) const { return starts != nullptr ? starts[sequence] : 0; }
  WSMODEL_HOST_DEVICE int length(int sequence) const {
    const int own = lengths != nullptr  ? lengths[sequence]
                    : starts != nullptr ? starts[sequence + 1] - starts[sequence]
                                        : most;
    return own < 0 ? 0 : own < most ? own : most;
  }
};

/// What an item's rows and keys are.
struct Tile {
  int sequence, kv_head;
  int first_head;  // Within the group.
  int first_token;
  int queries, keys;  // Of the sequence.
  WorkItem item;
  int skipped;  // The keys before its window. The others count from there.
  int span;     // Under a window, the keys of all its steps.

  /// Under a causal mask, the queries before `end` see the keys before this, if there are such.
  WSMODEL_HOST_DEVICE int diagonal(int end, int is_top_left) const {
    return end + (is_top_left != 0 ? -skipped : keys - queries);
  }
  WSMODEL_HOST_DEVICE int keys_seen(int end, int is_top_left) const {
    const int seen = diagonal(end, is_top_left);
    return seen < 0 ? 0 : seen < keys ? seen : keys;
  }
};

/// A row of the scheduler is some heads of one group, for a run of tokens. The heads count first.
struct Scheduler : UnequalScheduler {
  Sequences queries, keys;
  Divisor kv_heads, packs, step_keys;
  int heads_in_tile, tokens_in_tile;
  int is_causal, is_top_left, is_ragged;

  WSMODEL_HOST_DEVICE Tile locate(const WorkItem& at) const {
    const int sequence = kv_heads.divide(at.batch);
    const int token_tile = packs.divide(at.m);
    Tile tile = {sequence,
                 at.batch - sequence * kv_heads.value,
                 (at.m - token_tile * packs.value) * heads_in_tile,
                 token_tile * tokens_in_tile,
                 queries.most,
                 keys.most,
                 at,
                 0,
                 0};
    if (is_ragged != 0) tile.queries = queries.length(sequence), tile.keys = keys.length(sequence);
    if (window > 0) {
      // The CTAs of a cluster load the same keys.
      const int first_token = packs.divide(at.m - at.m % shape.m) * tokens_in_tile;
      tile.skipped = tile.keys_seen(first_token + 1 - window, is_top_left), tile.keys -= tile.skipped;
      tile.span = steps_of(tile, at.m - at.m % shape.m) * step_keys.value;
    }
    return tile;
  }

  /// The CTAs of a cluster all run as many steps as the last needs. The first has row `m`.
  WSMODEL_HOST_DEVICE int steps_of(const Tile& tile, int m) const {
    const int end = (packs.divide(m + shape.m - 1) + 1) * tokens_in_tile;
    const int seen = tile.keys_seen(end < tile.queries ? end : tile.queries, is_top_left);
    return step_keys.divide((is_causal != 0 ? seen : tile.keys) + step_keys.value - 1);
  }

  WSMODEL_HOST_DEVICE int tile_steps(WorkItem at, int rank) const {
    at.m -= rank;
    const Tile first = locate(at);
    const int own = steps_of(first, at.m);
    return first.first_token < first.queries ? own : 0;
  }

  WSMODEL_HOST_DEVICE WorkItem item(int sharing, int cluster, ClusterShape rank, int index) const {
    WorkItem own = uncut_item(sharing, cluster, rank, index);
    const int own_steps = tile_steps(own, rank.m);
    if (sharing == NoReduction) {
      own.steps = own_steps;
    } else {
      cut(own, own_steps);
    }
    return own;
  }
};

/// In bytes.
struct Strides {
  long long outer, head, token;
};
// end generated text

// begin generated host text
/// Times log2(e). Zero stands for the usual scale.
inline float softmax_scale(float given, int columns) {
  return static_cast<float>((given != 0 ? given : 1 / std::sqrt(columns)) / std::log(2.0));
}
// end generated host text

}  // namespace wsmodel::attention
