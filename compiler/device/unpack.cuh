// A tile of packed weights. Each row of the two shared tiles holds one band, and a zero scale makes any code
// a zero. `bands` and `words` say how much of the codes has been loaded.
template <class T, class R, class C, class CodeBox, class ScaleBox>
WSMODEL_DEVICE void unpack(Fragments<T, R, C>& weights, CodeBox codes, ScaleBox scales, int member, i64 bands,
                           i64 words) {
#pragma unroll
  for (int i = 0; i < R::count / 2; ++i) {
    const int band = least(i * row_warpgroups + member, CodeBox::outer - 1);
#pragma unroll
    for (int slab = 0; slab < C::extent / 64; ++slab) {
      const int first = slab * 128 * weight_bits,
                group = group_size == 0 ? 0 : slab * 64 / greatest(1, group_size);
      Codes own = read_codes(codes.address(band, first), scales.address(band, 0), group, threadIdx.x % 128);
#pragma unroll
      for (int k = 0; k < Codes::groups; ++k) {
        if (band >= bands || first >= words) own.factors[k] = {0, 0};
      }
#pragma unroll
      for (int slice = 0; slice < 4; ++slice) {
        const uint4 made = weights_of(own, slice);
        unsigned* const w = weights.words[i][4 * slab + slice];
        w[0] = made.x, w[1] = made.y, w[2] = made.z, w[3] = made.w;
      }
    }
  }
}
