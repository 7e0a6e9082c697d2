#pragma once

#include <algorithm>
#include <vector>

#include "model/pipeline/pipeline.h"
#include "sim/events.h"

// A pipeline's tensors, channels and cluster, once a config is bound.

namespace wsmodel::sim {

/// How much of a box lies inside its tensor.
struct Overlap {
  Int rows, columns;
  /// With the zeros that follow the rows' ends.
  Int box_bytes;
  /// Of the rows beyond the edge.
  Int empty_bytes;

  /// What a load counts on its barrier.
  [[nodiscard]] Int landed_bytes(const Load& load) const {
    return box_bytes + (load.fills_rows ? empty_bytes : 0);
  }
};

struct TensorShape {
  Int rows, columns, element_bytes, pitch_bytes, layers;
  bool transposed;
  Axis follows;

  [[nodiscard]] Overlap overlap(Int row, Int column, Int box_rows, Int box_columns) const {
    const Int real_rows = std::clamp<Int>(rows - row, 0, box_rows);
    const Int loaded_rows = transposed && real_rows > 0 ? box_rows : real_rows;
    return {real_rows, std::clamp<Int>(columns - column, 0, box_columns),
            loaded_rows * box_columns * element_bytes,
            (box_rows - loaded_rows) * box_columns * element_bytes};
  }
  [[nodiscard]] Overlap overlap(const Box& box, const Values& values) const {
    return overlap(box.row.evaluate(values), box.column.evaluate(values), box.rows.evaluate(values),
                   box.columns.evaluate(values));
  }
};

inline std::vector<TensorShape> shapes_of(const Pipeline& pipeline, const Values& values) {
  std::vector<TensorShape> shapes;
  shapes.reserve(pipeline.tensors.size());
  for (const Tensor& t : pipeline.tensors) {
    shapes.push_back({t.rows.evaluate(values), t.columns.evaluate(values), t.element_bytes.evaluate(values),
                      t.pitch_bytes().evaluate(values), t.layers.evaluate(values),
                      t.transposed.evaluate(values) != 0, t.follows});
  }
  return shapes;
}

struct RingShape {
  int depth, peers, peer_stride;
  /// The arrivals that fill a slot, and those that free it.
  Int puts, releases;
};

inline std::vector<RingShape> rings_of(const Pipeline& pipeline, const Values& values) {
  std::vector<RingShape> rings;
  rings.reserve(pipeline.channels.size());
  const auto at = [&](const Expr& e) { return static_cast<int>(e.evaluate(values)); };
  for (const Channel& c : pipeline.channels) {
    rings.push_back({at(c.depth), at(c.peers), at(c.peer_stride), at(c.writers) + at(c.copying_warps),
                     Int{at(c.readers)} * at(c.peers)});
  }
  return rings;
}

/// Like the hardware, a wait sees only the phase's parity, so a role that laps another is not stopped.
inline bool blocks(Int phase, Side side, Int lap) {
  return (phase & 1) == ((side == Side::Full ? lap : lap + 1) & 1);
}

/// CTAs of a cluster whose ranks lie evenly apart, one of which is `own`.
struct Peers {
  int first, count, stride;

  static Peers around(int own, int count, int stride) {
    return {own - own / stride % count * stride, count, stride};
  }
  /// Those that receive a multicast of a tensor.
  static Peers receiving(int own, int count, Axis follows, int cluster_m) {
    return around(own, count, follows == Axis::M ? cluster_m : 1);
  }
  [[nodiscard]] int operator[](int index) const { return first + index * stride; }
};

/// What a `Scatter` sends to the peer with this index.
inline Int dealt_bytes(const Scatter& scatter, const Values& values, int peer, int peers) {
  return apply(Op::CeilDivide, scatter.units.evaluate(values) - peer, peers) *
         scatter.unit_bytes.evaluate(values);
}

inline ClusterShape cluster_shape(const Schedule& schedule, const Values& values) {
  const auto at = [&](const Expr& e) { return static_cast<int>(e.evaluate(values)); };
  return {at(schedule.cluster_m), at(schedule.cluster_n), at(schedule.cluster_k())};
}

inline ClusterShape rank_of(int cta, const ClusterShape& shape) {
  return {cta % shape.m, cta / shape.m % shape.n, cta / shape.m / shape.n % shape.k};
}

}  // namespace wsmodel::sim
