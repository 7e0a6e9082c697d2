#pragma once

#include <cmath>
#include <cstdint>

#include "codegen/device/tally.h"
#include "codegen/device/tensor_map.h"
#include "model/schedule/unequal_tiles.h"

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel::attention {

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

  /// Under a causal mask, by the queries before `end`.
  WSMODEL_HOST_DEVICE int keys_seen(int end, int is_top_left) const {
    const int seen = end + (is_top_left != 0 ? 0 : keys - queries);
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
                 at};
    if (is_ragged != 0) tile.queries = queries.length(sequence), tile.keys = keys.length(sequence);
    return tile;
  }

  /// The CTAs of a cluster all run as many steps as the last needs.
  WSMODEL_HOST_DEVICE int tile_steps(WorkItem at, int rank) const {
    at.m -= rank;
    const Tile first = locate(at);
    const int end = (packs.divide(at.m + shape.m - 1) + 1) * tokens_in_tile;
    const int seen = first.keys_seen(end < first.queries ? end : first.queries, is_top_left);
    const int own = step_keys.divide((is_causal != 0 ? seen : first.keys) + step_keys.value - 1);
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

struct Params {
  Scheduler scheduler;
  int group;
  float scale;  // Times log2(e).
  char* o;
  Strides o_strides;
  float* lse;
  long long lse_sequence_stride, lse_head_stride;
  const int* block_table;
  long long block_table_stride;
  const float* scale_q;
  const float* scale_k;
  const float* scale_v;
  Arrivals arrivals;  // The workspace's two parts.
  float* sums;
  const char *q, *k, *v;  // For the few rows that do not come by TMA.
  Strides q_strides, k_strides, v_strides;
  TensorMap q_map, k_map, v_map;
};
// end generated text

// begin generated host text
/// What a launch needs to know of the generated constants.
struct Variant {
  // begin variant
  int head_dim, input_bytes, causal, causal_align, layout, page_size, lse;
  int tile_n, math_warpgroups, packed_heads, band_tokens, slab_bytes, box_tokens;
  int cluster_m, deal, split_k, hand_off_steps, persistent, order;
  // end variant
};

/// One of Q, K, V and O. The outer index counts sequences or pages, and a packed batch has just one.
struct Tokens {
  char* base;
  long long outer, heads, tokens;
  Strides strides;
};

struct Tensors {
  Tokens q, k, v, o;
};

template <class Arguments>
Tensors tensors_of(const Variant& v, const Arguments& x) {
  const auto tensor = [&](const void* base, const int64_t* given, long long outer, long long heads,
                          long long tokens, bool packed, long long bytes) {
    const long long row = v.head_dim * bytes;
    Tokens t = {static_cast<char*>(const_cast<void*>(base)),
                packed ? 1 : outer,
                heads,
                tokens,
                {given[0] * bytes, given[1] * bytes, given[2] * bytes}};
    if (given[0] == 0 && given[1] == 0 && given[2] == 0) {
      t.strides = v.layout != 0 || packed ? Strides{tokens * heads * row, row, heads * row}
                                          : Strides{tokens * heads * row, tokens * row, row};
    }
    if (t.outer == 1) t.strides.outer = 0;
    return t;
  };
  const bool q_packed = x.q_starts != nullptr;
  const bool kv_packed = x.kv_starts != nullptr;
  const long long queries = q_packed ? x.q_tokens : x.seq;
  const long long keys = v.page_size > 0 ? v.page_size : kv_packed ? x.kv_tokens : x.seq_kv;
  const long long kv_outer = v.page_size > 0 ? x.pages : x.batch;
  return {tensor(x.q, x.q_strides, x.batch, x.heads, queries, q_packed, v.input_bytes),
          tensor(x.k, x.k_strides, kv_outer, x.kv_heads, keys, kv_packed, v.input_bytes),
          tensor(x.v, x.v_strides, kv_outer, x.kv_heads, keys, kv_packed, v.input_bytes),
          tensor(x.o, x.o_strides, x.batch, x.heads, queries, q_packed, 2)};
}

/// Of one head of keys, in clusters.
template <class Arguments>
long long rows_of(const Variant& v, const Arguments& x) {
  return cover(
      cover(x.heads / x.kv_heads, v.packed_heads) * cover(x.seq, 1LL * v.math_warpgroups * v.band_tokens),
      v.cluster_m);
}

/// `resident` is how many clusters the GPU runs at once. There must be a query.
template <class Arguments>
Scheduler scheduler_of(const Variant& v, const Arguments& x, int resident) {
  const auto whole = [](long long value) { return static_cast<int>(value); };
  const int rows = whole(rows_of(v, x));
  const long long seen = v.causal != 0 && v.causal_align != 0 && x.seq < x.seq_kv ? x.seq : x.seq_kv;
  const int steps = seen > 0 ? whole(cover(seen, v.tile_n)) : 1;
  constexpr int unlimited = 0x7FFFFFFF;
  const SplitKPlan split_plan = SplitKPlan::make(whole(rows * x.batch * x.kv_heads), steps, v.deal, v.split_k,
                                                 v.hand_off_steps, v.persistent != 0 ? resident : unlimited);
  const TileScheduler equal =
      TileScheduler::make(TileOrder::make(rows, 1, rows, false), split_plan, {v.cluster_m, 1, 1}, steps);
  return {
      UnequalScheduler::make(equal, v.order, resident, v.persistent != 0, steps),
      {x.q_starts, x.q_lengths, whole(x.seq)},
      {x.kv_starts, x.kv_lengths, whole(x.seq_kv)},
      Divisor::of(whole(x.kv_heads)),
      Divisor::of(whole(cover(x.heads / x.kv_heads, v.packed_heads))),
      Divisor::of(v.tile_n),
      v.packed_heads,
      v.math_warpgroups * v.band_tokens,
      v.causal,
      v.causal_align,
      x.q_starts != nullptr || x.q_lengths != nullptr || x.kv_starts != nullptr || x.kv_lengths != nullptr};
}

/// The workspace holds a counter for each warpgroup of each shared tile, and then what each part has summed.
inline long long counter_bytes(const Variant& v, const SplitKPlan& split_plan) {
  return cover(8LL * split_plan.shared_tiles * v.cluster_m * v.math_warpgroups, 256) * 256;
}
inline long long workspace_bytes(const Variant& v, const SplitKPlan& split_plan) {
  return counter_bytes(v, split_plan) + 4LL * split_plan.shared_tiles * split_plan.parts() * v.cluster_m *
                                            v.math_warpgroups * 64 * (v.head_dim + 8);
}
/// Enough for a launch on `resident` clusters or fewer.
template <class Arguments>
long long workspace_bytes(const Variant& v, const Arguments& x, int resident) {
  return workspace_bytes(
      v, largest_split_plan(scheduler_of(v, x, resident).split_plan, v.deal, v.split_k, resident));
}

/// A box's rows are its tokens, each with its heads.
inline int map_queries(EncodeTensorMap encode, const Variant& v, const Tokens& q, int group, TensorMap& map) {
  return map_tensor(encode, q.base, v.input_bytes,
                    {{v.head_dim, v.input_bytes, v.slab_bytes / v.input_bytes},
                     {group, q.strides.head, v.packed_heads},
                     {q.tokens, q.strides.token, v.band_tokens},
                     {q.heads / group, q.strides.head * group, 1},
                     {q.outer, q.strides.outer, 1}},
                    map);
}

/// Two dimensions both count tokens. The first is as long as a box, so one that starts n tokens along it ends
/// in n rows of zeros, and the second moves it to its place. That way no load reads beyond a length that
/// only the device knows. The base lies a box early, so that the second coordinate is never negative.
inline int map_tokens(EncodeTensorMap encode, const Variant& v, const Tokens& t, TensorMap& map) {
  const auto early =
      reinterpret_cast<uintptr_t>(t.base) - static_cast<uintptr_t>(v.box_tokens * t.strides.token);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it lies outside the allocation.
  return map_tensor(encode, reinterpret_cast<char*>(early), v.input_bytes,
                    {{v.head_dim, v.input_bytes, v.slab_bytes / v.input_bytes},
                     {v.box_tokens, t.strides.token, v.box_tokens},
                     {t.tokens + 1, t.strides.token, 1},
                     {t.heads, t.strides.head, 1},
                     {t.outer, t.strides.outer, 1}},
                    map);
}

/// Returns the driver's status. There must be a query.
template <class Arguments>
int make_params(EncodeTensorMap encode, const Variant& v, const Arguments& x, int resident, Params& params) {
  const Tensors tensors = tensors_of(v, x);
  params = {};
  params.scheduler = scheduler_of(v, x, resident);
  params.group = static_cast<int>(x.heads / x.kv_heads);
  params.scale = static_cast<float>((x.scale != 0 ? x.scale : 1 / std::sqrt(v.head_dim)) / std::log(2.0));
  params.o = tensors.o.base, params.o_strides = tensors.o.strides;
  params.q = tensors.q.base, params.q_strides = tensors.q.strides;
  params.k = tensors.k.base, params.k_strides = tensors.k.strides;
  params.v = tensors.v.base, params.v_strides = tensors.v.strides;
  params.lse = x.lse, params.lse_head_stride = tensors.q.tokens;
  params.lse_sequence_stride = x.q_starts != nullptr ? 0 : x.heads * x.seq;
  params.block_table = x.block_table, params.block_table_stride = x.block_table_stride;
  params.scale_q = x.scale_q, params.scale_k = x.scale_k, params.scale_v = x.scale_v;
  params.arrivals = arrivals_in(x.workspace);
  params.sums = static_cast<float*>(x.workspace) + counter_bytes(v, params.scheduler.split_plan) / 4;
  if (const int status = map_queries(encode, v, tensors.q, params.group, params.q_map)) return status;
  // With no key, nothing is loaded through these.
  if (x.seq_kv == 0 || tensors.k.tokens == 0 || tensors.k.outer == 0) {
    params.k_map = params.v_map = params.q_map;
    params.scheduler.keys = {nullptr, nullptr, 0};
    return 0;
  }
  if (const int status = map_tokens(encode, v, tensors.k, params.k_map)) return status;
  return map_tokens(encode, v, tensors.v, params.v_map);
}
// end generated host text

}  // namespace wsmodel::attention
