// Stores that go through a staging slot, in chunks of 64 rows.

#include <fmt/format.h>

#include "compiler/lower/statement_writer.h"
#include "compiler/lower/tile_loop.h"

namespace wsmodel::compiler {
namespace {

/// How a warpgroup's part of a tile is cut.
struct Chunks {
  Axes axes;
  Expr bands;
  Expr columns;
  Expr in_band;

  Chunks(const Terms& t, const Statement& store)
      : axes(store.shape, store.across),
        bands(t.row_count(axes.rows) / 2),
        columns(t.chunk_bytes(store) / bytes_of(store.value->type)),
        in_band(t.width(axes.columns) / columns) {}
};

}  // namespace

Step StatementWriter::for_chunks(const Statement& s, const Steps& each) const {
  const Chunks chunks(t_, s);
  return Repeat{t_.band, chunks.bands, {Repeat{t_.chunk, chunks.in_band, each}}};
}

Steps StatementWriter::fill_chunk(const Statement& s, const Steps& await_slot) {
  const TileLoop loop(t_, coder_, s);
  const Chunks chunks(t_, s);
  Work work = loop.work(innermost_);
  const auto of_chunk = [&](const Expr& count) { return count / (chunks.bands * chunks.in_band); };
  work.instructions = work.instructions.map(of_chunk, of_chunk), work.smem_bytes = of_chunk(work.smem_bytes);
  const std::string fill =
      loop.code(fmt::format("for_runs_of_chunk<{}, {}_t>(band, chunk, ", chunks.axes.text(), s.name));
  const Expr writes = 64 * chunks.columns / (bytes_of(s.value->type) == 2 ? 8 : 2);
  const Work stage = {.unit = Unit::Lanes,
                      .instructions = {.full_rate = 2 * writes, .dependent = writes},
                      .stages = t_.staging};
  return Steps{using_tiles(work, s, fmt::format("Chunk<{}_t> staged;\n{}", s.name, fill))} + await_slot +
         Steps{printed_as(stage, fmt::format("staged.write({}_t{{staging.next_slot()}});", s.name))};
}

Steps StatementWriter::find_corner(const Statement& s) const {
  if (s.is_mappable == nullptr) return {};
  const Expr rows = Axes(s.shape, s.across).rows;
  return {code(fmt::format("const Corner {0}_corner = Corner::of<{0}_t, {1}>({2}, {3});", s.name, rows.text(),
                           coder_.pointer(s.target), coder_.window(s.window, rows)))};
}

Step StatementWriter::send_chunk(const Statement& s) {
  const Chunks chunks(t_, s);
  Box box = model_.box_of(Direction::Write, s.target, s.window, s.shape, s.line);
  box.row = box.row + (t_.band * t_.row_warpgroups + t_.member / t_.column_warpgroups) * 64;
  box.column = box.column +
               (t_.rank_n() * t_.column_warpgroups + t_.member % t_.column_warpgroups) *
                   t_.width(chunks.axes.columns) +
               t_.chunk * chunks.columns;
  box.rows = min(64, chunks.axes.rows), box.columns = chunks.columns;
  const bool has_map = s.is_mappable != nullptr;
  const std::string store = fmt::format(
      "store_chunk<{}, {}>({}_t{{staging.slot()}}, member, band, chunk, {}, {}, {}, {});", chunks.axes.text(),
      s.op != nullptr, s.name, has_map ? "&params." + s.name + "_map" : "nullptr",
      has_map ? s.name + "_corner" : "Corner{}", coder_.pointer(s.target),
      TileLoop(t_, coder_, s).copying_out());
  // A wait counts groups, so a spare CTA makes empty ones.
  return printed_as(Store{.staging = t_.staging, .box = box, .adds = s.op != nullptr},
                    unless_spare(store) + braced(" else ", "commit_stores();"));
}

Steps StatementWriter::staged_store(const Statement& s) {
  // In a loop the last store has long ended, so one barrier also shows that the next slot is free.
  const Expr waits_ahead = Int{t_.stores_in_loop} && 1 < t_.store_buffers;
  const Steps each = fill_chunk(s, {If{!waits_ahead, {Wait{Unit::Store, t_.store_buffers - 1}, sync()}}}) +
                     Steps{Fence{}, If{waits_ahead, {Wait{Unit::Store, 0}}}, sync(), send_chunk(s)};
  return find_corner(s) + reads_of(TileLoop(t_, coder_, s).reads(), s) + Steps{for_chunks(s, each)};
}

Expr StatementWriter::can_be_sent_late(const Statement& s) const {
  const Chunks chunks(t_, s);
  return 1 < t_.store_buffers && equal(chunks.bands * chunks.in_band, 1);
}

Steps StatementWriter::staged_only(const Statement& s) {
  return reads_of(TileLoop(t_, coder_, s).reads(), s) + Steps{for_chunks(s, fill_chunk(s, {}))};
}

Steps StatementWriter::sent_late(Statement s, int loop, Formula next_trip) {
  Formulas& f = k_.f;
  const Formula own_trip = f.map("sub", {next_trip, f.constant(next_trip->type, 1)});
  Window& w = s.window;
  for (Formula* part : {&s.offset, &s.mask, &w.origin, &w.pitch, &w.rows, &w.columns, &w.holds}) {
    if (*part != nullptr) *part = f.replaced(*part, f.leaf(Node::Kind::Counter, Type::I32, loop), own_trip);
  }
  return find_corner(s) + Steps{for_chunks(s, {send_chunk(s)})};
}

}  // namespace wsmodel::compiler
