#pragma once

#include "model/schedule/unequal_tiles.h"

// Compiled for the host here, and for the device as part of a program's kernel.

namespace wsmodel {

// begin generated text
/// Deals a column of programs whose loops grow longer from row to row.
struct FoldedTiles {
  WholeTiles tiles;
  FoldedOrder fold;

  WSMODEL_HOST_DEVICE static FoldedTiles of(int rows, int batches, int order, int cluster_m, bool persistent,
                                            int resident) {
    return {
        WholeTiles::of(rows, 1, batches, 1, rows, false, cluster_m, 1, persistent ? resident : 0x7FFFFFFF),
        FoldedOrder::make(order, rows, batches, resident, persistent)};
  }
  WSMODEL_HOST_DEVICE int launched() const { return tiles.launched(); }
  WSMODEL_HOST_DEVICE SplitKPlan plan() const { return tiles.plan(); }
  WSMODEL_HOST_DEVICE int item_count(int reduction, int cluster) const {
    return tiles.item_count(reduction, cluster);
  }
  WSMODEL_HOST_DEVICE WorkItem item(int /*reduction*/, int cluster, ClusterShape rank, int index) const {
    const TileOrder::Tile tile = fold.tile(cluster + index * tiles.clusters);
    return {tile.row * tiles.shape.m + rank.m, 0, 0, 1, 1, 0, 0, tile.batch};
  }
};
// end generated text

}  // namespace wsmodel
