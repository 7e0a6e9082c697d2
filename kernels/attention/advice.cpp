#include "kernels/attention/terms.h"

namespace wsmodel::attention {

std::vector<Rule> advice(const Terms& t, const Schedule& s) {
  std::vector<Rule> all;
  const auto advise = [&](const char* name, const Expr& holds, const std::vector<Expr>& unless_pinned) {
    all.push_back(advice_rule(name, holds, unless_pinned));
  };
  const Expr tiles = s.tiles();
  const Expr resident = s.resident_clusters();
  const Expr is_decode = t.seq * t.group <= 16;
  const Expr is_ragged = t.min_seq < t.seq || t.min_seq_kv < t.seq_kv;
  const Expr tapers = (t.causal || t.min_seq < t.seq) && 1 < t.token_tiles;
  const Expr keys = select(t.window, min(t.seq_kv, t.window + min(t.seq, t.tile_tokens)), t.seq_kv);

  advise("rows_fit", t.tile_m < t.seq * t.group + band_rows && t.cluster_m <= t.packs * t.token_tiles,
         {t.tile_m, t.math_warpgroups, t.cluster_m});
  advise("keys_fit", t.tile_n < keys + 32, {t.tile_n});
  // Code that runs for the first time comes from DRAM, and a wide step has more of it than a few steps repay.
  const Expr keys_of_a_cta = keys * tiles / min(resident, tiles * t.split_k);
  advise("short_decodes_have_little_code",
         implies(is_decode,
                 (t.tile_n <= 32 || 24 * t.tile_n <= keys_of_a_cta) && (!t.overlap || 4096 <= keys_of_a_cta)),
         {t.tile_n, t.overlap});
  // More bytes in flight only lengthen DRAM's queue, which then favours the SMs of the emptier GPCs.
  constexpr Int enough_in_flight = 96 << 10;
  advise("decodes_keep_dram_fair",
         implies(is_decode, (t.k_stages + t.v_stages) * t.stage_bytes <= enough_in_flight),
         {t.tile_n, t.k_stages, t.v_stages});
  // Otherwise more of a window's few steps lie on its edges.
  advise("windows_end_on_steps", implies(t.window && 1 < t.token_tiles, divides(t.tile_n, t.tile_m)),
         {t.tile_n});
  advise("order_has_an_effect", implies(t.order, tapers && resident < tiles), {t.order});
  advise("persistence_has_an_effect", t.persistent || resident < tiles * t.split_k, {t.persistent});
  advise("splits_fill_the_gpu",
         implies(equal(t.reduction, 1),
                 tiles * t.split_k <= select(is_ragged, 8, 2) * resident && 2 * t.split_k <= s.steps),
         {t.split_k, t.reduction});
  const Expr last_wave = tiles % resident;
  advise("stream_k_fills_the_last_wave",
         implies(equal(t.reduction, 2), 0 < last_wave && !tapers && !is_ragged &&
                                            t.split_k <= resident / last_wave + 1 && t.split_k <= 8 &&
                                            4 * t.split_k <= s.steps),
         {t.split_k, t.reduction});
  // A few more SMs read DRAM no faster, and each of a helper's short items waits in its queue again.
  advise(
      "decodes_have_helpers_enough",
      implies(equal(t.reduction, 2) && is_decode, last_wave <= 8 * (resident - last_wave * (t.split_k - 1))),
      {t.split_k, t.reduction});
  // Beyond this many waves it has been measured to gain about 1% at best, which the engines cannot resolve.
  advise("stream_k_has_a_share_to_gain", !equal(t.reduction, 2) || tiles <= 16 * resident,
         {t.split_k, t.reduction});
  // After many waves the ways to share the last differ little, and would crowd other tiles off the short
  // list.
  advise("one_stream_k_of_many_waves",
         !equal(t.reduction, 2) || tiles <= 8 * resident ||
             (divides(t.split_k, 8) && (equal(t.split_k, 8) || resident / last_wave + 1 < 2 * t.split_k)),
         {t.split_k, t.reduction});
  // Left to themselves they fall into step, and then want the same unit at the same time.
  advise("warpgroups_keep_apart", t.overlap || t.pingpong || t.fp8 || equal(t.math_warpgroups, 1),
         {t.schedule});
  advise("queries_before_deep_rings", !t.persistent || t.q_in_registers || t.k_stages <= 2 || 1 < t.q_stages,
         {t.k_stages, t.q_stages});
  advise("rings_alike", t.v_stages <= t.k_stages, {t.k_stages, t.v_stages});
  return all;
}

}  // namespace wsmodel::attention
