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
  int parts;  // CTAs that share the tile's reduction.
};

/// Divides numbers below 2^31 by multiplying. A GPU has no divider, and a tile's few divisions would
/// otherwise cost as much as a short main loop.
struct Divisor {
  int value;
  unsigned multiplier;
  unsigned shift;

  WSMODEL_HOST_DEVICE static Divisor of(int value) {
    unsigned shift = 31;
    while ((1ULL << (shift - 31)) < static_cast<unsigned>(value)) ++shift;
    return {value, static_cast<unsigned>(((1ULL << shift) + value - 1) / value), shift};
  }
  WSMODEL_HOST_DEVICE int divide(int number) const {
    return static_cast<int>(static_cast<unsigned long long>(static_cast<unsigned>(number)) * multiplier >>
                            shift);
  }
};

/// Persistent CTAs take tiles round-robin, a cluster at a time. The order walks down a band of rows before
/// it moves across, so that a wave covers a compact block whose operands stay in L2.
struct TileScheduler {
  int columns;  // Like rows, counted in clusters.
  int steps;
  int cluster_m;
  int cluster_n;
  int clusters;  // Resident at once.
  int full_waves;
  int left_over;
  int full_bands;
  Divisor band_size;
  Divisor band_height;
  Divisor last_band_height;

  WSMODEL_HOST_DEVICE static TileScheduler make(int rows, int columns, int steps, int cluster_m,
                                                int cluster_n, int group, int most_clusters) {
    const int items = rows * columns;
    const int clusters = items < most_clusters ? items : most_clusters;
    const int height = rows < group ? rows : group;
    return {columns,
            steps,
            cluster_m,
            cluster_n,
            clusters,
            items / clusters,
            items % clusters,
            rows / height,
            Divisor::of(height * columns),
            Divisor::of(height),
            Divisor::of((rows - 1) % height + 1)};
  }

  WSMODEL_HOST_DEVICE int item_count(int cluster) const { return full_waves + (cluster < left_over ? 1 : 0); }

  WSMODEL_HOST_DEVICE WorkItem item(int cluster, int rank_m, int rank_n, int index) const {
    const int position = cluster + index * clusters;
    const int band = band_size.divide(position);
    const int within = position - band * band_size.value;
    const Divisor height = band < full_bands ? band_height : last_band_height;
    const int across = height.divide(within);
    const int row = band * band_height.value + within - across * height.value;
    // Odd bands run backwards, and so start on the columns that L2 still holds.
    const int column = (band & 1) == 0 ? across : columns - 1 - across;
    return {row * cluster_m + rank_m, column * cluster_n + rank_n, 0, steps, 1};
  }
};
// end generated text

}  // namespace wsmodel
