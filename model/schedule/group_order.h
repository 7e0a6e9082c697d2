#pragma once

#include "model/schedule/scheduler.h"

// Compiled for the host here, and for the device as part of every grouped kernel.

namespace wsmodel {

// begin generated text
/// Where a group ends: in rows, and in rows of clusters.
struct alignas(8) GroupEnd {
  int row;
  int tile_row;
};

/// Goes through the groups one after another, so that each one's B is read from DRAM once. Within a group it
/// walks down a band of rows before it moves across.
struct GroupOrder {
  const GroupEnd* ends;
  int groups;
  int columns;  // Of clusters.
  int band_height;
  int tile_m;
  int clusters;
  int steps;
  ClusterShape shape;

  WSMODEL_HOST_DEVICE int item_count(int /*reduction*/, int cluster) const {
    return (ends[groups - 1].tile_row * columns - cluster + clusters - 1) / clusters;
  }

  WSMODEL_HOST_DEVICE WorkItem item(int /*reduction*/, int cluster, ClusterShape rank, int index) const {
    const int position = cluster + index * clusters;
    int group = 0;
    for (int left = groups; left > 1; left -= left / 2) {
      if (ends[group + left / 2 - 1].tile_row * columns <= position) group += left / 2;
    }
    const GroupEnd start = group > 0 ? ends[group - 1] : GroupEnd{0, 0};
    const GroupEnd end = ends[group];
    const unsigned within = position - start.tile_row * columns;
    const int top = static_cast<int>(within / (band_height * columns)) * band_height;
    const int below = end.tile_row - start.tile_row - top;
    const unsigned height = below < band_height ? below : band_height;
    const unsigned in_band = within - top * columns;
    const int row = (top + static_cast<int>(in_band % height)) * shape.m + rank.m;

    WorkItem item = {start.tile_row * shape.m + row, static_cast<int>(in_band / height) * shape.n + rank.n, 0,
                     steps, 1};
    item.batch = group;
    item.first_row = start.row + row * tile_m;
    item.end_row = end.row;
    return item;
  }
};
// end generated text

}  // namespace wsmodel
