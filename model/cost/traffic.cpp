#include "model/cost/traffic.h"

#include <algorithm>
#include <cmath>

#include "model/cost/physics.h"

namespace wsmodel {
namespace {

/// The tile order, in clusters: `rows` are cut into bands of `height`, each `length` long.
struct Bands {
  double rows, height, length;
};

Bands bands_of(const Demand& d) {
  const double rows = d.transposed != 0 ? d.columns : d.rows;
  return {rows, std::min(d.group, rows), d.transposed != 0 ? d.rows : d.columns};
}

ByAxis by_axis(const Demand& d, double of_rows, double of_columns) {
  return d.transposed != 0 ? ByAxis{of_columns, of_rows} : ByAxis{of_rows, of_columns};
}

}  // namespace

FullestGpcs fullest_gpcs(const Demand& d, const Limits& limits, double clusters) {
  const auto sms = static_cast<double>(limits.sms);
  const auto gpcs = static_cast<double>(limits.gpcs);
  const auto reachable = static_cast<double>(limits.sms_in_large_clusters + 2 * limits.larger_gpcs);
  const double size = cluster_size_of(d);
  const double ctas = clusters * size;
  const double largest = std::min(sms, 2 * std::ceil(sms / gpcs / 2));
  // The SMs that large clusters cannot reach lie in one GPC, and others take them first.
  const double loose = std::clamp(sms - reachable, 0.0, largest / 2);
  const double rest_of_that = std::max(0.0, 2 * std::floor(sms / gpcs / 2) - loose);
  if (size > 2) {
    const double tenants = std::round(d.resident_clusters * size / d.usable_sms);
    const double in_that = std::min(std::floor(rest_of_that * tenants / size), std::floor(clusters / gpcs));
    const double others = std::max(1.0, gpcs - 1);
    const double most = std::ceil((clusters - in_that) / others);
    return {most * size, clusters - in_that - (most - 1) * others};
  }
  // Of two tenants, the second ones take their seats as the first did.
  const double rounds = std::ceil(ctas / sms) - 1;
  const double last = ctas - rounds * sms;
  const double first = std::min(last, loose);
  const double share = (last - first) / (sms - loose);
  const double in_that = rounds * (loose + rest_of_that) + first +
                         (size == 1 && d.as_clusters == 0 ? share * rest_of_that
                                                          : std::min(rest_of_that, (last - first) / gpcs));
  const double in_largest = std::max(size, (rounds + share) * largest);
  if (in_that > in_largest) return {in_that, 1};
  return {std::min(ctas, in_largest), std::max(1.0, static_cast<double>(limits.larger_gpcs))};
}

ByAxis repeated_shares(const Demand& d, const Limits& limits, double clusters, double tiles) {
  const Bands bands = bands_of(d);
  const double per_gpc = std::max(1.0, clusters / static_cast<double>(limits.gpcs));
  const bool in_a_run = cluster_size_of(d) == 1 && d.as_clusters == 0;
  // Over several waves, neighbours run the parts of one tile, which share nothing.
  const double apart = tiles < d.rows * d.columns * d.batches && !streams_k(d) ? clusters / tiles : 1;
  const double span =
      std::max(1.0, std::min({in_a_run ? per_gpc / apart : clusters, tiles, d.rows * d.columns}));
  const double down = std::min(span, bands.height * std::max(1.0, span / (bands.height * bands.length)));
  const double along = std::min(bands.length, 1 + (span - 1) / bands.height);
  const auto share = [&](double distinct) {
    if (in_a_run) return 1 - std::min(1.0, distinct / span);
    // Other parts of K, and other problems of a batch, have operands of their own.
    const double pool = distinct * clusters / span;
    return 1 - pool / (pool + (per_gpc - 1) * 0.6);
  };
  const ByAxis shares = by_axis(d, share(down), share(along));
  return {d.cluster_n > 1 ? 0 : shares[0], d.cluster_m > 1 ? 0 : shares[1]};
}

Misses count_misses(const Demand& d, const Machine& machine, double wave_tiles, double tile_output_bytes) {
  const Rates& r = machine.rates;
  const Bands bands = bands_of(d);
  const double rows = bands.rows;
  const double columns = bands.length;
  // The bands are of rows here. Operand bytes behind one row of clusters, and behind one column:
  double row_bytes = 0;
  double column_bytes = 0;
  for (std::size_t i = 0; i < d.loads.size(); ++i) {
    const Demand::Stream& load = d.loads[i];
    if (load.is_private) continue;
    if ((load.follows == Axis::M) == (d.transposed == 0)) {
      row_bytes += load.tensor_bytes / rows;
    } else {
      column_bytes += load.tensor_bytes / columns;
    }
  }
  const double tiles = std::min(wave_tiles, rows * columns);  // Of one problem in the batch.
  const double wave_rows = std::min({rows, tiles, std::max(bands.height, tiles / columns)});
  const double wave_columns = tiles / wave_rows;
  const double problems = wave_tiles / tiles;
  Misses misses = {
      by_axis(d, problems * wave_rows * row_bytes, problems * wave_columns * column_bytes), 1, {1, 1}};

  const double row_room = row_bytes * (columns * d.cluster_n > 1 ? 1 + r.l2_shared_cost : 1);
  const double column_room = column_bytes * (rows * d.cluster_m > 1 ? 1 + r.l2_shared_cost : 1);
  misses.first_share = first_touch_share(
      machine, d.batches * (rows * row_room + columns * (column_room + rows * tile_output_bytes)));
  const double later_waves = rows * columns * d.batches / wave_tiles - 1;
  if (later_waves <= 0) return misses;

  const double in_wave = wave_rows * row_room + wave_columns * column_room + tiles * tile_output_bytes;
  const double in_band = wave_rows * row_room + columns * (column_room + wave_rows * tile_output_bytes);
  // Every other band runs backwards, so the columns at its start are the youngest.
  const double lost_in_band = (evicted_share(r, 0.75 * in_wave + 0.25 * in_band) +
                               evicted_share(r, 0.25 * in_wave + 0.75 * in_band)) /
                              2;
  // Where a problem's tiles fill many waves, those of short tiles read little of it again.
  const double read_again = std::min(1.0, d.steps / d.reach_steps + tiles / (rows * columns));
  const auto later_share = [&](double all, double in_one, double lost) {
    const double fresh = std::clamp((all * d.batches / (problems * in_one) - 1) / later_waves, 0.0, 1.0);
    return fresh * misses.first_share + (1 - fresh) * lost * read_again;
  };
  misses.later_share = by_axis(d, later_share(rows, wave_rows, evicted_share(r, in_wave)),
                               later_share(columns, wave_columns, lost_in_band));
  return misses;
}

}  // namespace wsmodel
