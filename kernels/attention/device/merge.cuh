// Tiles whose keys are split.

// Of the whole warp. After a divergent branch, the compiler would keep no address in a uniform register.
WSMODEL_DEVICE bool has_rows(const Params& params, const Tile& tile, int band) {
  return __any_sync(~0u, row_of(params, tile, band, 0).exists | row_of(params, tile, band, 1).exists);
}

WSMODEL_DEVICE void write_part(const Params& params, const WorkItem& item, int band, const Tile& tile,
                               Output& output, Softmax& softmax) {
  if (!has_rows(params, tile, band)) return;
  softmax.finish(output);
  float4* part = part_of(params, item, band, item.part);
  const auto own = [&](int i) { return at(output, i); };
#pragma unroll
  for (int i = 0; i < outputs; i += 4)
    __stcg(part + i / 4 * 128, float4{own(i), own(i + 1), own(i + 2), own(i + 3)});
  __stcg(part + outputs / 4 * 128, float4{softmax.base[0], softmax.base[1], softmax.sum[0], softmax.sum[1]});
}

// It reads its own part back too, so that the result does not depend on which CTA is last.
WSMODEL_DEVICE void merge_parts(const Params& params, const WorkItem& item, int band, const Tile& tile,
                                Output& output, Softmax& softmax) {
  clear(output);
  const int parts = has_rows(params, tile, band) ? item.parts : 0;
#pragma unroll
  for (int first = 0; first < outputs; first += merged_at_once) {
    softmax.base[0] = softmax.base[1] = Softmax::no_base;
    softmax.sum[0] = softmax.sum[1] = 0;
#pragma unroll 1
    for (int index = 0; index < parts; ++index) {
      const float4* part = part_of(params, item, band, index);
      const float4 state = __ldcg(part + outputs / 4 * 128);
      float kept[2], added[2];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const float base = half == 0 ? state.x : state.y, next = fmaxf(base, softmax.base[half]);
        kept[half] = softmax.ratio(softmax.base[half], next), added[half] = softmax.ratio(base, next);
        softmax.base[half] = next;
        softmax.sum[half] = softmax.sum[half] * kept[half] + (half == 0 ? state.z : state.w) * added[half];
      }
#pragma unroll
      for (int i = first; i < first + merged_at_once; i += 4) {
        const float4 quad = __ldcg(part + i / 4 * 128);
        const float other[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
        for (int j = 0; j < 4; ++j)
          at(output, i + j) = at(output, i + j) * kept[j / 2] + other[j] * added[j / 2];
      }
    }
  }
}
