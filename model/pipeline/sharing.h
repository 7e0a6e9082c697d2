#pragma once

#include "model/pipeline/loops.h"

// How the tiles share a tensor that they load. It follows from where the boxes lie.

namespace wsmodel {

struct Sharing {
  /// Tiles that differ along it load different parts, or *panels*.
  Axis axis = Axis::M;
  /// Whether each tile loads a part that is its own, and no panel that a row or a column shares.
  bool is_private = false;
  /// Whether the panels lie side by side in each problem of the batch, and the main loop goes once through
  /// one.
  bool is_even = true;
};
Sharing sharing_of(const Pipeline& pipeline, TensorId tensor);

/// What an item loads of a tensor that it does not share evenly.
struct Panel {
  /// A loop whose trips go through the panel, and the bytes that each of them adds.
  struct Sweep {
    LoopBounds loop;
    Expr bytes;
  };

  /// The first box, with every counter at 0. Items that agree in it share the panel.
  Box origin;
  std::vector<Sweep> sweeps;
};
Panel panel_of(const Pipeline& pipeline, TensorId tensor);

/// Whether an expression grows by equal steps with a symbol.
bool is_linear(const Expr& expr, int slot);

}  // namespace wsmodel
