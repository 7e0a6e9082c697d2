// TMA loads, and a lane's own accesses. A slot holds slabs, each with the same `slab_bytes` of all its rows.

// Or else zeros. A branch round each access would keep the accesses, and any shuffles, from overlapping.
WSMODEL_DEVICE uint2 load_if(bool is_wanted, const char* address) {
  uint2 content = {0, 0};
  asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p ld.global.v2.u32 {%0, %1}, [%2];}"
               : "+r"(content.x), "+r"(content.y)
               : "l"(address), "r"(static_cast<unsigned>(is_wanted)));
  return content;
}

WSMODEL_DEVICE void store_if(bool is_wanted, char* address, uint2 content) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.u32 [%0], {%1, %2};}" ::"l"(address),
               "r"(content.x), "r"(content.y), "r"(static_cast<unsigned>(is_wanted)));
}

template <int Receivers>
WSMODEL_DEVICE void load_box(const TensorMap& map, int slab, int first, int second, int head, int outer,
                             unsigned destination, unsigned barrier) {
  const int column = slab * (slab_bytes / input_bytes);
  if constexpr (Receivers == 1) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(destination),
        "l"(&map), "r"(column), "r"(first), "r"(second), "r"(head), "r"(outer), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;" ::"r"(destination),
        "l"(&map), "r"(column), "r"(first), "r"(second), "r"(head), "r"(outer), "r"(barrier),
        "h"(static_cast<unsigned short>((1 << Receivers) - 1))
        : "memory");
  }
}

// Rows beyond the sequence's end may hold anything. They reach only outputs that are never written.
WSMODEL_DEVICE void load_queries(const Params& params, const Tile& tile, int band, int slab, unsigned slot,
                                 unsigned barrier) {
  const Sequences& all = params.scheduler.queries;
  load_box<1>(params.q_map, slab, tile.first_head,
              all.start(tile.sequence) + tile.first_token + band * band_tokens, tile.kv_head,
              all.starts != nullptr ? 0 : tile.sequence, slot + band * band_bytes + slab * 64 * slab_bytes,
              barrier);
}

// The steps on a window's edge come last. Some rows see little of them, and would start with a poor base.
WSMODEL_DEVICE int key_in_turn(const Tile& tile, int key) {
  constexpr int edge = (cluster_m * tile_tokens + tile_n - 2) / tile_n * tile_n;
  if (window == 0 || tile.span <= edge) return key;
  return key + edge < tile.span ? key + edge : key + edge - tile.span;
}

// One box of keys or values: the coordinates that `map_tokens` describes, and its place in the slot.
struct Run {
  int zeros, end, head, outer, row;
};

WSMODEL_DEVICE Run find_run(const Params& params, const Tile& tile, int step, int rank, int box) {
  const Sequences& all = params.scheduler.keys;
  const int row = rank * (tile_n / cluster_m) + box * box_tokens;
  // A box wholly beyond the end gets the first key again, which is masked there. With no real row at all, a
  // multicast would touch the map's base, which is no valid address.
  const int key = key_in_turn(tile, step * tile_n) + row, left = tile.keys - key;
  const int first = left > 0 ? key : 0, real = greatest(1, least(box_tokens, left));
  if constexpr (page_size > 0) {
    constexpr unsigned tokens = greatest(page_size, 1);
    [[maybe_unused]] const int page =
        params.block_table[tile.sequence * params.block_table_stride + first / tokens];
    return {box_tokens - real, static_cast<int>(first % tokens) + real, tile.kv_head, page, row};
  } else {
    return {box_tokens - real, all.start(tile.sequence) + tile.skipped + first + real, tile.kv_head,
            all.starts != nullptr ? 0 : tile.sequence, row};
  }
}

WSMODEL_DEVICE void load_tokens(const TensorMap& map, const Run& run, int slab, unsigned slot,
                                unsigned barrier) {
  load_box<cluster_m>(map, slab, run.zeros, run.end, run.head, run.outer,
                      slot + (slab * tile_n + run.row) * slab_bytes, barrier);
}
