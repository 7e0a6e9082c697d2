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

/// Persistent CTAs take tiles round-robin, a cluster at a time. The order walks down `group` rows of
/// clusters before it moves across, so that a wave covers a compact block whose operands stay in L2.
struct TileScheduler {
  int rows;  // Extent in clusters.
  int columns;
  int steps;
  int cluster_m;
  int cluster_n;
  int group;
  int clusters;  // Resident at once.

  WSMODEL_HOST_DEVICE int item_count(int cta) const {
    const int cluster = cta / (cluster_m * cluster_n);
    return (rows * columns - cluster + clusters - 1) / clusters;
  }

  WSMODEL_HOST_DEVICE WorkItem item(int cta, int index) const {
    const int rank = cta % (cluster_m * cluster_n);
    const int position = cta / (cluster_m * cluster_n) + index * clusters;
    const int band = position / columns / group;
    const int first_row = band * group;
    const int height = rows - first_row < group ? rows - first_row : group;
    const int within = position - first_row * columns;
    // Odd bands run backwards, and so start on the columns that L2 still holds.
    const int column = band % 2 == 0 ? within / height : columns - 1 - within / height;
    const int row = first_row + within % height;
    return {row * cluster_m + rank % cluster_m, column * cluster_n + rank / cluster_m, 0, steps, 1};
  }
};
// end generated text

}  // namespace wsmodel
