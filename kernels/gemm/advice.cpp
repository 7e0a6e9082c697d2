#include "kernels/gemm/terms.h"
#include "model/schedule/group_loads.h"

namespace wsmodel::gemm {

using builtin::symbol;

std::vector<Rule> advice(const Terms& t, const Schedule& s) {
  std::vector<Rule> all;
  const auto advise = [&](const char* name, const Expr& holds, const std::vector<Expr>& unless_pinned) {
    all.push_back(advice_rule(name, holds, unless_pinned));
  };
  const Expr sms = symbol(builtin::Sms);
  const Expr tiles = s.tiles();
  const Expr resident = s.resident_clusters();
  const Expr lone_tiles = ceil_div(t.m, t.tile_m) * ceil_div(t.n, t.tile_n);
  const Expr usual_rows = select(t.grouped, ceil_div(t.m, groups_with_rows(s.groups)), t.m);

  // Every legal config meets this one, which spares the search each warp count of a tile that is too large.
  advise("tile_fits_registers",
         (t.tall + t.promoted * mma_rows) * t.wide * t.ctas_per_sm * (1 + t.pingpong) <=
             symbol(builtin::RegistersPerSm) * 7 / 8,
         {});
  advise("swap_frees_the_tile",
         implies(t.swapped && !t.packed, !divides(128, t.tile_m) || widest_mma < t.tile_n), {t.swap});
  advise("rows_fit", t.tile_m < t.m + mma_rows && (t.cluster_m - 1) * t.tile_m < t.m,
         {t.tile_m, t.cluster_m});
  advise("columns_fit", t.tile_n < t.n + mma_rows * t.halves && (t.cluster_n - 1) * t.tile_n < t.n,
         {t.tile_n, t.cluster_n});
  advise("narrow_tiles_fill_sms",
         mma_rows <= t.wide || lone_tiles <= 4 * sms || select(t.swapped, usual_rows, t.n) < 2 * mma_rows,
         {t.tile_m, t.tile_n});
  advise("small_multicast", t.cluster_m * t.cluster_n <= 4, {t.cluster_m, t.cluster_n});
  advise("large_clusters_in_one_wave", t.cluster_m * t.cluster_n <= 2 || tiles <= 2 * resident,
         {t.cluster_m, t.cluster_n});
  // Tenants hide each other's epilogue as turns do, and only a tile of one step needs both.
  advise("tenants_have_work",
         implies(1 < t.ctas_per_sm, (!t.pingpong || t.k <= t.tile_k) && t.reduction < Int{InWorkspace} &&
                                        resident < 2 * tiles * t.split_k / s.cluster_k()),
         {t.ctas_per_sm, t.schedule});
  advise("turns_have_work", implies(t.pingpong, resident < tiles), {t.schedule});
  advise("splits_fill_one_wave",
         implies(t.in_cluster || equal(t.reduction, Int{InWorkspace}),
                 tiles * t.split_k <= resident * s.cluster_k() && t.split_k * 256 <= t.k),
         {t.split_k, t.reduction});
  const Expr last_wave = tiles % resident;
  const Expr helps = ceil_div(last_wave, resident - last_wave) * (s.hand_off_steps + 2) < s.steps;
  advise("stream_k_fills_the_last_wave",
         implies(equal(t.reduction, Int{StreamK}),
                 0 < last_wave && helps && t.split_k <= resident / last_wave + 1 && resident < 4 * tiles &&
                     tiles <= 32 * resident && t.split_k <= 4 && t.split_k * 512 <= t.k),
         {t.split_k, t.reduction});
  advise("copies_are_needed",
         t.loader < Int{CpAsyncWait} && (t.a.by_tma || !t.tma_serves_a || t.a_is_narrow) &&
             (t.b.by_tma || !t.tma_serves_b || t.b_is_narrow),
         {t.loader, t.tma_operand});
  // DRAM pays again for a sector whose halves two CTAs write, as they drift apart. A short K cannot hide
  // that.
  const Expr splits_sectors = t.stores_by_tma && !divides(16, select(t.ldd, t.ldd, t.b.rows));
  advise("few_tiles_share_sectors",
         implies(splits_sectors && t.k <= 512 && 8 * sms * 64 * 128 / t.batch <= t.m * t.n,
                 select(t.n <= 2 * widest_mma, t.n, widest_mma) <= t.tile_n * t.cluster_n),
         {t.tile_n, t.cluster_n});
  advise("shallow_stages", t.packed || t.tile_k * t.input_bytes <= 2 * swizzle_bytes, {t.tile_k});
  // With scales that cost nothing, a deep stage saves little, and two of them cannot hide a miss.
  advise("scaled_steps_have_slack", implies(t.scale_loader, 3 <= t.stages), {t.stages, t.tile_k});
  all.back().costs_smem = true;
  // DRAM serves a long queue out of order, and a CTA that unpacks is too slow to catch up with a late stage.
  constexpr Int most_queued_bytes = 96 << 10;
  advise(
      "short_queue_of_weights",
      !t.packed || t.stages <= 3 || t.stages * t.ctas_per_sm * t.halves * t.code_bytes <= most_queued_bytes,
      {t.stages});
  // A slot is held a step longer than it is read, and a short step is mostly barriers.
  advise("unpacking_has_slack", implies(t.packed, 3 <= t.stages && (mma_rows <= t.wide || 128 <= t.tile_k)),
         {t.stages, t.tile_k});
  all.back().costs_smem = true;
  // With two bands and two slabs in 104 registers, ptxas often serializes the MMAs.
  advise("tenants_unpack_little",
         implies(t.packed && 1 < t.ctas_per_sm && 1 < t.math_warpgroups,
                 t.bands * t.slabs < 4 || equal(t.bands, 1)),
         {t.ctas_per_sm});
  // It does so too if whole slabs of several bands have about 88 beside the accumulators, and not with 80
  // or 96. With small groups, whose scales take 8 more, 80 are too few as well.
  const Expr spare = t.math_registers - t.accumulators;
  advise("unpacking_is_not_serialized",
         implies(equal(t.group_slices, 4) && 1 < t.bands,
                 spare < select(0 < t.group_size && t.group_size < 64, 0, 84) || 92 <= spare),
         {t.tile_m});
  return all;
}

}  // namespace wsmodel::gemm
