// A second, slow Q K^T for FP8. Nothing here synchronizes beyond a warp.
//
// wgmma keeps 14 bits of a score, which for a large one is too few to tell its weight. FP16 holds every FP8
// number, and its MMAs keep 25. Their operands come from global memory, as K's slot may be refilled by now.

// Four columns, in a word for each of two rows of Q and one of K.
WSMODEL_DEVICE void add_products(float (&four)[4], unsigned first_query, unsigned second_query,
                                 unsigned key) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(four[0]), "+f"(four[1]), "+f"(four[2]), "+f"(four[3])
      : "r"(fp16_pair_of(first_query)), "r"(fp16_pair_of(second_query)), "r"(fp16_pair_of(first_query >> 16)),
        "r"(fp16_pair_of(second_query >> 16)), "r"(fp16_pair_of(key)), "r"(fp16_pair_of(key >> 16)));
}

// What a lane loads of a row at once. Three MATH warpgroups leave each other few registers.
constexpr int piece_bytes = math_warpgroups < 3 ? 16 : 4;
struct alignas(piece_bytes) Piece {
  unsigned words[piece_bytes / 4];
};

// The cursor is hidden from the compiler, which would keep its start and its offset in registers too.
WSMODEL_DEVICE Piece next_piece(const char*& cursor) {
  const Piece piece = *reinterpret_cast<const Piece*>(cursor);
  cursor += piece_bytes;
  asm volatile("" : "+l"(cursor));
  return piece;
}

// What is masked stays so. It takes 8 keys at a time, and each lane of a quad has a quarter of the columns.
WSMODEL_DEVICE void rescore(const Params& params, Tile tile, int band, int first_key, Scores& scores) {
  constexpr int quarter = head_dim / 4;
  settle(tile);
  const char* queries[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Row row = row_of(params, tile, band, half);
    queries[half] = params.q + (row.exists ? offset_of(params, params.q_strides, tile, row) : 0) +
                    thread_index() % 4 * quarter;
  }
#pragma unroll 1
  for (int group = 0; group < block_keys / 8; ++group) {
    const int lane = thread_index() % 32, key = least(first_key + 8 * group + lane / 4, tile.keys - 1);
    const char* keys = params.k + offset_of_key(params, params.k_strides, tile, key) + lane % 4 * quarter;
    float four[4] = {};
#pragma unroll 1
    for (int done = 0; done < quarter; done += piece_bytes) {
      const Piece first = next_piece(queries[0]), second = next_piece(queries[1]), own = next_piece(keys);
#pragma unroll
      for (int i = 0; i < piece_bytes / 4; ++i)
        add_products(four, first.words[i], second.words[i], own.words[i]);
    }
    queries[0] -= quarter, queries[1] -= quarter;
#pragma unroll
    for (int i = 0; i < block_keys / 2; ++i)
      scores[i] = i / 4 == group && scores[i] != masked() ? four[i % 4] : scores[i];
  }
}
