#pragma once

// Compiled for the host here, and for the device as part of every generated kernel.

#define WSMODEL_HOST_DEVICE

namespace wsmodel {

// begin generated text
/// One output tile and the part of its reduction loop that a CTA runs.
struct WorkItem {
  int m;  // Position in tiles.
  int n;
  int first_step;
  int steps;
  int parts;  // CTAs whose sums of the tile meet in the workspace.
  int part = 0;
  int shared_tile = 0;  // Counts the tiles that have several parts.
  int batch = 0;
  int first_row = 0;  // These two are set only among groups: the tile's first row, and its group's end.
  int end_row = 0;
};

/// Divides numbers below 2^31 by multiplying, as a GPU has no divider.
struct Divisor {
  int value;
  unsigned multiplier, shift;

  WSMODEL_HOST_DEVICE static Divisor of(int value) {
    unsigned shift = 31;
    while ((1ULL << (shift - 31)) < static_cast<unsigned>(value)) ++shift;
    return {value, static_cast<unsigned>(((1ULL << shift) + value - 1) / value), shift};
  }
  WSMODEL_HOST_DEVICE int divide(int number) const {
    return static_cast<int>(1ULL * static_cast<unsigned>(number) * multiplier >> shift);
  }
};

/// Numbers the tiles, which are counted in clusters. The order walks down a band of rows before it moves
/// across, so that a wave covers a compact block whose operands stay in L2.
struct TileOrder {
  int transposed;  // Whether the bands are of columns instead.
  int length;      // Of a band.
  int full_bands;
  Divisor batch_size, band_size, band_height, last_band_height;
  struct Tile {
    int batch, row, column;
  };

  WSMODEL_HOST_DEVICE static TileOrder make(int rows, int columns, int group, bool transposed) {
    const int across_bands = transposed ? columns : rows;
    const int length = transposed ? rows : columns;
    const int height = across_bands < group ? across_bands : group;
    return {transposed ? 1 : 0,
            length,
            across_bands / height,
            Divisor::of(rows * columns),
            Divisor::of(height * length),
            Divisor::of(height),
            Divisor::of((across_bands - 1) % height + 1)};
  }

  WSMODEL_HOST_DEVICE Tile tile(int position) const {
    const int batch = batch_size.divide(position);
    position -= batch * batch_size.value;
    const int band = band_size.divide(position);
    const int within = position - band * band_size.value;
    const Divisor height = band < full_bands ? band_height : last_band_height;
    const int forward = height.divide(within);
    const int down = band * band_height.value + within - forward * height.value;
    // Odd bands run backwards, and so start on the operands that L2 still holds.
    const int along = (band & 1) == 0 ? forward : length - 1 - forward;
    return {batch, transposed != 0 ? along : down, transposed != 0 ? down : along};
  }
};

/// Where the sums of CTAs that share a tile's K meet.
enum Reduction : unsigned char { NoReduction, InCluster, InWorkspace, StreamK };

/// Which tiles are shared, and among how many clusters. A shared tile has `owners` that run equal parts of
/// its first `owned_steps`. Under stream-K only the last wave is shared, and the clusters left over are
/// helpers, which each run the remaining steps of several tiles. So the CTAs of a wave stay at the same few
/// places in K, and keep finding each other's operands in L2.
struct SplitKPlan {
  int clusters;
  int whole_tiles;
  int shared_tiles;
  int owners;
  int owned_steps;
  int helpers;

  /// `hand_off_steps` is what a helper loses on each tile by writing its sums out.
  WSMODEL_HOST_DEVICE static SplitKPlan make(int tiles, int steps, int reduction, int split,
                                             int hand_off_steps, int most_clusters) {
    const auto lesser = [](int a, int b) { return a < b ? a : b; };
    SplitKPlan split_plan = {0, tiles, 0, 1, steps, 0};
    if (reduction == InWorkspace) {
      split_plan = {0, 0, tiles, lesser(split, steps), steps, 0};
    } else if (const int shared = tiles % most_clusters; reduction == StreamK && shared > 0) {
      const int owners = lesser(lesser(split, steps), most_clusters / shared);
      const int helpers = lesser(shared, most_clusters - owners * shared);
      split_plan = {0, tiles - shared, shared, owners, steps, 0};
      if (owners < split && helpers > 0) {
        // A helper is to finish before the owners do.
        const int visits = owners * ((shared + helpers - 1) / helpers);
        const int helped_steps = (steps - visits * hand_off_steps) / (visits + 1);
        if (helped_steps > 0) split_plan.owned_steps -= helped_steps, split_plan.helpers = helpers;
      }
    }
    if (split_plan.parts() == 1) split_plan = {0, tiles, 0, 1, steps, 0};
    split_plan.clusters = lesser(most_clusters, split_plan.dealt() + split_plan.helpers);
    return split_plan;
  }

  WSMODEL_HOST_DEVICE int parts() const { return owners + (helpers > 0 ? 1 : 0); }
  /// The items that go round-robin, which is all but the helpers'.
  WSMODEL_HOST_DEVICE int dealt() const { return whole_tiles + shared_tiles * owners; }
};

struct ClusterShape {
  int m, n, k;
};

/// Deals whole tiles round-robin, as `TileScheduler` does for a kernel with no reduction.
struct WholeTiles {
  TileOrder order;
  ClusterShape shape;
  int steps, clusters, full_waves, left_over;

  /// Of a grid that is counted in clusters, of which at most so many run.
  WSMODEL_HOST_DEVICE static WholeTiles of(int rows, int columns, int batches, int steps, int band,
                                           bool transposed, int cluster_m, int cluster_n, int most_clusters) {
    const int tiles = rows * columns * batches, clusters = tiles < most_clusters ? tiles : most_clusters;
    const TileOrder order = TileOrder::make(rows, columns, band, transposed);
    return {order, {cluster_m, cluster_n, 1}, steps, clusters, tiles / clusters, tiles % clusters};
  }
  WSMODEL_HOST_DEVICE int launched() const { return clusters; }
  WSMODEL_HOST_DEVICE SplitKPlan plan() const {
    return {clusters, full_waves * clusters + left_over, 0, 1, steps, 0};
  }
  WSMODEL_HOST_DEVICE int item_count(int /*reduction*/, int cluster) const {
    return full_waves + (cluster < left_over);
  }
  WSMODEL_HOST_DEVICE WorkItem item(int /*reduction*/, int cluster, ClusterShape rank, int index) const {
    const TileOrder::Tile tile = order.tile(cluster + index * clusters);
    return {tile.row * shape.m + rank.m, tile.column * shape.n + rank.n, 0, steps, 1, 0, 0, tile.batch};
  }
};

/// Gives each CTA its items.
struct TileScheduler {
  TileOrder order;
  SplitKPlan split_plan;
  ClusterShape shape;
  int steps;
  int full_waves;
  int left_over;
  int part_steps;
  int longer_parts;  // Those that have one step more.
  // Within one wave, neighbours run the same part of different tiles, and so share operands. Over several,
  // they run the parts of one tile, whose sums then stay in L2.
  int by_parts;
  Divisor run;
  Divisor helpers;

  WSMODEL_HOST_DEVICE static TileScheduler make(const TileOrder& order, const SplitKPlan& split_plan,
                                                ClusterShape shape, int steps) {
    // Every CTA of a cluster needs a step. One beyond the edge of K adds zeros.
    const int owned = split_plan.owned_steps < shape.k ? shape.k : split_plan.owned_steps;
    const int cuts = split_plan.owners * shape.k;
    const bool by_parts =
        split_plan.shared_tiles > 0 && split_plan.shared_tiles * split_plan.owners <= split_plan.clusters;
    return {order,
            split_plan,
            shape,
            steps,
            split_plan.dealt() / split_plan.clusters,
            split_plan.dealt() % split_plan.clusters,
            owned / cuts,
            owned % cuts,
            by_parts ? 1 : 0,
            Divisor::of(by_parts ? split_plan.shared_tiles : split_plan.owners),
            Divisor::of(split_plan.helpers > 0 ? split_plan.helpers : 1)};
  }

  /// Of a grid that is counted in clusters, of which `resident` run at once.
  WSMODEL_HOST_DEVICE static TileScheduler of(int rows, int columns, int batches, int steps, int band,
                                              bool transposed, int cluster_m, int cluster_n, int reduction,
                                              int split, int hand_off_steps, bool persistent, int resident) {
    return make(TileOrder::make(rows, columns, band, transposed),
                SplitKPlan::make(rows * columns * batches, steps, reduction, split, hand_off_steps,
                                 persistent ? resident : 0x7FFFFFFF),
                {cluster_m, cluster_n, reduction == InCluster ? split : 1}, steps);
  }

  WSMODEL_HOST_DEVICE int launched() const { return split_plan.clusters; }
  WSMODEL_HOST_DEVICE SplitKPlan plan() const { return split_plan; }

  /// In these two, a kernel passes its `reduction` as a constant, which compiles the other cases away.
  WSMODEL_HOST_DEVICE int item_count(int reduction, int cluster) const {
    const int helper = cluster - left_over;
    if (helper < 0) return full_waves + 1;
    if (reduction != StreamK || helper >= split_plan.helpers) return full_waves;
    return full_waves + 1 + helpers.divide(split_plan.shared_tiles - 1 - helper);
  }

  WSMODEL_HOST_DEVICE WorkItem item(int reduction, int cluster, ClusterShape rank, int index) const {
    int position = cluster + index * split_plan.clusters;
    WorkItem item = {0, 0, 0, steps, 1};
    if (reduction == InCluster) {
      take_part(rank.k, item);
    } else if (reduction != NoReduction && position >= split_plan.whole_tiles) {
      item.parts = split_plan.parts();
      if (reduction == InWorkspace || cluster < left_over || split_plan.helpers == 0) {
        const int major = run.divide(position - split_plan.whole_tiles);
        const int minor = position - split_plan.whole_tiles - major * run.value;
        item.shared_tile = by_parts != 0 ? minor : major;
        item.part = by_parts != 0 ? major : minor;
        take_part(item.part, item);
      } else {
        item.shared_tile = cluster - left_over + (index - full_waves) * split_plan.helpers;
        item.part = split_plan.owners;
        item.first_step = split_plan.owned_steps;
        item.steps = steps - split_plan.owned_steps;
      }
      position = split_plan.whole_tiles + item.shared_tile;
    }
    const TileOrder::Tile tile = order.tile(position);
    item.m = tile.row * shape.m + rank.m;
    item.n = tile.column * shape.n + rank.n;
    item.batch = tile.batch;
    return item;
  }

  WSMODEL_HOST_DEVICE void take_part(int part, WorkItem& item) const {
    item.first_step = part * part_steps + (part < longer_parts ? part : longer_parts);
    item.steps = part_steps + (part < longer_parts ? 1 : 0);
  }
};
// end generated text

}  // namespace wsmodel
