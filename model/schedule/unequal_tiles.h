#pragma once

#include "model/schedule/scheduler.h"

// For tiles whose main loops differ in length. Compiled for the host here, and for the device.

namespace wsmodel {

// begin generated text
enum Order : unsigned char { InRows, Paired, LongestFirst };

/// Renumbers a column of tiles whose loops grow longer from row to row. Over two waves, a cluster gets a
/// tile from each end, which together take the same time in every cluster, and a wave stays within a few
/// problems of the batch, whose operands L2 holds. The tiles that are left go longest first: under `Paired`
/// less than two waves of them, and under `LongestFirst` two waves more.
struct FoldedOrder {
  int paired_tiles;
  int early_pairs;  // Whose tiles come from two neighbouring problems. The late problems are sorted as one.
  int first_late;
  int long_tiles;    // Of the sorted tiles: those at the front that are left,
  int middle_tiles;  // and those after them that are paired.
  int last_wave;
  int snakes;  // Whether the last waves run to and fro, as they must if no cluster takes another's work.
  Divisor wave, rows, late_batches;

  WSMODEL_HOST_DEVICE static FoldedOrder make(int order, int rows, int batches, int wave, bool snakes) {
    const int tiles = rows * batches;
    const int pairs_each = tiles / 2 / wave - (order == LongestFirst && tiles / 2 >= wave ? 1 : 0);
    const int left = tiles - 2 * wave * pairs_each;
    const int early = (batches - (left > 0 ? (left + rows - 1) / rows : 1)) / 2 * 2;
    return {tiles - left,
            early / 2 * rows,
            early,
            (left + 1) / 2,
            (batches - early) * rows - left,
            (tiles - 1) / wave,
            snakes ? 1 : 0,
            Divisor::of(wave),
            Divisor::of(rows),
            Divisor::of(batches - early)};
  }

  WSMODEL_HOST_DEVICE TileOrder::Tile tile(int position) const {
    const int index = wave.divide(position);
    const int seat = position - index * wave.value;
    int sorted = 0;
    if (position < paired_tiles) {
      const int pair = index / 2 * wave.value + seat;
      const int second = index & 1;
      if (pair < early_pairs) {
        const int couple = rows.divide(pair);
        const int row = pair - couple * rows.value;
        return {2 * couple + second, second != 0 ? row : rows.value - 1 - row, 0};
      }
      sorted = long_tiles + (second != 0 ? middle_tiles - 1 - (pair - early_pairs) : pair - early_pairs);
    } else {
      const bool backwards = (snakes & (last_wave - index)) != 0;
      sorted = position - paired_tiles + (backwards ? wave.value - 1 - 2 * seat : 0);
      if (sorted >= long_tiles) sorted += middle_tiles;
    }
    const int from_end = late_batches.divide(sorted);
    return {first_late + sorted - from_end * late_batches.value, rows.value - 1 - from_end, 0};
  }
};

/// Deals tiles as if all had the most steps, and then cuts each item down to its tile's own.
struct UnequalScheduler : TileScheduler {
  FoldedOrder fold;
  int folds;
  double per_step;

  /// `equal` numbers the tiles down the rows, and then through the batch. `resident` clusters run at once.
  WSMODEL_HOST_DEVICE static UnequalScheduler make(const TileScheduler& equal, int tile_order, int resident,
                                                   bool persistent, int most_steps) {
    const int rows = equal.order.batch_size.value;
    const int batches = (equal.split_plan.whole_tiles + equal.split_plan.shared_tiles) / rows;
    return {equal, FoldedOrder::make(tile_order, rows, batches, resident, persistent),
            tile_order != InRows ? 1 : 0, 1.0 / most_steps};
  }

  /// Of one column of tiles, as `TileScheduler::of`.
  WSMODEL_HOST_DEVICE static UnequalScheduler of(int rows, int batches, int most_steps, int tile_order,
                                                 int cluster_m, int reduction, int split, int hand_off_steps,
                                                 bool persistent, int resident) {
    return make(TileScheduler::of(rows, 1, batches, most_steps, rows, false, cluster_m, 1, reduction, split,
                                  hand_off_steps, persistent, resident),
                tile_order, resident, persistent, most_steps);
  }

  WSMODEL_HOST_DEVICE WorkItem uncut_item(int reduction, int cluster, ClusterShape rank, int index) const {
    WorkItem placed = item(reduction, cluster, {0, rank.n, rank.k}, index);
    if (folds != 0) {
      const int row = shape.m == 1 ? placed.m : shape.m == 2 ? placed.m / 2 : placed.m / shape.m;
      const TileOrder::Tile tile = fold.tile(placed.batch * fold.rows.value + row);
      placed.batch = tile.batch;
      placed.m = tile.row * shape.m;
    }
    placed.m += rank.m;
    return placed;
  }

  /// A part may be left with no step.
  WSMODEL_HOST_DEVICE void cut(WorkItem& part, int tile_steps) const {
    // The margin is below any true fraction, and above what rounding loses.
    const auto scaled = [&](int step) {
      return static_cast<int>((static_cast<double>(step) * tile_steps + 0.25) * per_step);
    };
    const int end = scaled(part.first_step + part.steps);
    part.first_step = scaled(part.first_step);
    part.steps = end - part.first_step;
  }
};
// end generated text

}  // namespace wsmodel
