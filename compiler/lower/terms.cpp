#include "compiler/lower/terms.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/estimates.h"
#include "model/pipeline/resources.h"

namespace wsmodel::compiler {
namespace {

using builtin::symbol;
using TileSource = SharedTile::Source;

constexpr Int longest_box_side = 256;

/// The least power of two that is no less, but at most `most`.
Expr power_above(const Expr& value, Int most) {
  Expr power = most;
  for (Int each = most / 2; each > 0; each /= 2) power = select(value <= each, each, power);
  return power;
}

/// The widest swizzle that rows of so many bytes can be cut into.
Expr slab_for(const Expr& bytes) {
  return select(divides(128, bytes), 128, select(divides(64, bytes), 64, select(divides(32, bytes), 32, 16)));
}

template <class Predicate>
bool any_statement(const Block& block, const Predicate& holds) {
  bool found = false;
  for_each_statement(block, [&](const Statement& statement) { found = found || holds(statement); });
  return found;
}

/// Whether a warpgroup can tell how many slots another's item takes.
bool has_countable_slots(const Kernel& kernel) {
  return std::ranges::all_of(kernel.body, [](const Statement& each) {
    const auto fetches_inside = [](const Statement& inner) {
      return holds_any(inner.body, Statement::Kind::Fetch) ||
             holds_any(inner.otherwise, Statement::Kind::Fetch);
    };
    return !fetches_inside(each) || (each.kind == Statement::Kind::For && each.value->is_pure() &&
                                     std::ranges::none_of(each.body, fetches_inside));
  });
}

}  // namespace

Axes::Axes(const Shape& shape, Layout across) {
  for (int dimension = 0; dimension < std::ssize(shape); ++dimension)
    (dimension == across ? columns : rows) = shape[dimension];
}

std::string Axes::text() const { return fmt::format("Rows<{}>, Columns<{}>", rows.text(), columns.text()); }

Terms::Terms(Kernel& kernel, Pipeline& pipeline, std::optional<Int> trips)
    : k(kernel), p(pipeline), given(k.program.roles.value_or(Roles{})) {
  if (k.program.roles) controls = std::make_unique<Controls>(k), slot_uses = follow_slots(k, *controls);
  if (given.dma.warps) issuers = given.dma.warps->value();
  choose_axes();
  k.has_large_dots ? add_dot_knobs() : add_lane_knobs();
  const Expr sms = p.add(Symbol{.name = "sms",
                                .help = "SMs that the kernel may use; 0 for all",
                                .fallback = 0,
                                .usual = 0,
                                .least = 0});
  p.schedule.sm_limit = sms;
  add_schedule();
  if (trips) {
    // A kernel serves other grids too, so its check has one SM, and five programs or more for each CTA.
    Schedule& s = p.schedule;
    s.sm_limit = cluster_m * cluster_n,
    s.extent_m = max(5 * ctas_per_sm, controls ? controls->cases() : 0) * cluster_m;
    s.extent_n = cluster_n, s.batches = 1;
  }
  model = std::make_unique<Estimates>(*this, trips);
  add_tiles();
  add_rings();
  add_stores();
  add_registers();
  model->add_counters();
  for (const auto& [counter, name] :
       {std::pair{&slab, "slab"}, {&piece, "piece"}, {&band, "band"}, {&chunk, "chunk"}, {&lap, "lap"}})
    *counter = p.add(Symbol{name, SymbolKind::Runtime});
}

Terms::~Terms() = default;

/// Programs that differ along M or N load the same tiles, and those of a batch do not.
void Terms::choose_axes() {
  unsigned used = 0;
  unsigned ignored = 0;
  std::optional<unsigned> of_slices;
  for_each_statement(k.body, [&](const Statement& statement) {
    for (const Formula formula : statement.formulas()) used |= formula->program_ids;
    if (statement.kind != Statement::Kind::Fetch || k.tiles[statement.target].source == TileSource::Words)
      return;
    ignored |= ~statement.window.origin->program_ids;
    if (const SharedTile& tile = k.tiles[statement.target]; tile.sliced >= 0 && tile.is_multiplied)
      of_slices = of_slices.value_or(0) | statement.window.origin->program_ids;
  });
  // Where no axis cuts a wide dot's columns, N is left to the CTAs that share them.
  const std::size_t most = of_slices && (*of_slices & used & ignored) == 0 ? 1 : 2;
  std::vector<int> shared;
  for (const int axis : {0, 1, 2})
    ((used & ignored) >> axis & 1 && shared.size() < most ? shared : batch_axes).push_back(axis);
  if (shared.empty()) shared = {0}, batch_axes = {1, 2};
  m_axis = shared.front();
  if (shared.size() == 2) n_axis = shared.back();
}

Expr Terms::knob(const char* name, const char* help, std::vector<Int> domain, bool is_detail) {
  return p.add(Symbol{.name = name, .help = help, .domain = std::move(domain), .is_detail = is_detail});
}

Expr Terms::settled(Expr own, const std::optional<Expr>& value) {
  p.symbols[own.value()].fallback = value;
  return own;
}

std::optional<Expr> Terms::given_depth(const Ring& ring) const {
  const std::optional<int>& channel = k.tiles[ring.tiles.front()].channel;
  return channel ? given.channels[*channel].depth : std::nullopt;
}

Expr Terms::choice(const char* name, const char* help, std::vector<std::string> labels) {
  return p.add(Symbol{.name = name, .help = help, .labels = std::move(labels)});
}

void Terms::add_dot_knobs() {
  math_warpgroups = settled(knob("math_warpgroups", "warpgroups that run the program", {1, 2, 3, 4}, true),
                            given.math.warps ? std::optional(*given.math.warps / 4) : std::nullopt);
  // A dot takes all of K from one warpgroup's registers.
  if (std::ranges::none_of(k.variables, &Variable::is_operand))
    column_warpgroups = knob("column_warpgroups", "warpgroups side by side across a tile", {1, 2});
  if (!holds_any(k.body, Statement::Kind::Share) && holds_any(k.body, Statement::Kind::Fetch) &&
      has_countable_slots(k))
    pingpong = choice("schedule", "whether the warpgroups share a program, or take alternate ones",
                      {"cooperative", "pingpong"});
  if (any_statement(k.body, [&](const Statement& each) { return find_overlap(k, each).has_value(); }))
    overlap =
        choice("overlap", "whether a loop's last dot runs beside the next trip's lane work", {"no", "yes"});
  cluster_m = settled(knob("cluster_m", "CTAs that share tiles by multicast", {1, 2}), given.cluster);
  if (!n_axis && std::ranges::any_of(k.tiles, [](const SharedTile& tile) { return tile.sliced >= 0; }))
    cluster_n = knob("cluster_n", "CTAs that share a program's columns", {1, 2, 4});
  ctas_per_sm = knob("ctas_per_sm", "CTAs on an SM at once", {1, 2});
  team = p.define("team", select(pingpong, 1, math_warpgroups));
  team_threads = p.define("team_threads", 128 * team);
  row_warpgroups = p.define("row_warpgroups", max(1, team / column_warpgroups));
  if (column_warpgroups.is_constant()) p.define("column_warpgroups", 1);
  member = select(pingpong, 0, symbol(builtin::Instance));
}

void Terms::add_lane_knobs() {
  math_warps = knob("math_warps", "warps that run the program", {1, 2, 4, 8, 16, 32});
  ctas_per_sm = knob("ctas_per_sm", "CTAs on an SM at once", {1, 2, 3, 4, 6, 8, 12, 16, 24, 32});
  math_warpgroups = p.define("math_warpgroups", ceil_div(math_warps, 4));
  row_warpgroups = team = p.define("team", math_warpgroups);
  team_threads = p.define("team_threads", 32 * math_warps), member_threads = min(128, team_threads);
  member = symbol(builtin::Instance);
  p.define("cluster_m", 1);

  Expr widest = 1;
  Expr largest = 1;
  int narrowest = 8;
  std::set<std::string> seen;
  for_each_statement(k.body, [&](const Statement& statement) {
    const Axes axes(statement.shape, statement.across);
    if (statement.kind == Statement::Kind::Fetch || axes.columns.is(0)) return;
    if (seen.insert(axes.text()).second)
      widest = max(widest, axes.columns), largest = max(largest, max(1, axes.rows) * axes.columns);
    if (statement.kind == Statement::Kind::Store)
      narrowest = std::min(narrowest, bytes_of(statement.value->type));
    for (const Formula node : nodes_of(statement.formulas())) {
      if (node->kind == Node::Kind::Read && node->moves_along(statement.across))
        narrowest = std::min(narrowest, bytes_of(node->type));
    }
  });
  // mma.sync has four lanes side by side, which must all have as much of K and of N.
  Expr shortest_side = 0;
  for_each_statement(k.body, [&](const Statement& dot) {
    if (!dot.is_dot()) return;
    for (const Expr& side : k.tiles[dot.b.id].shape) {
      const Expr run = select(divides(32, side), 8, select(divides(16, side), 4, 2));
      shortest_side = shortest_side.is(0) ? run : min(shortest_side, run);
    }
  });
  const bool has_dots = !shortest_side.is(0);
  // A lane moves 16 B at once, unless that would leave threads without work.
  run_length =
      p.define("run_length",
               power_above(has_dots ? shortest_side : min(widest, largest / team_threads), 16 / narrowest));
  column_threads = p.define(
      "column_threads", has_dots ? 4 : min(team_threads, power_above(ceil_div(widest, run_length), 1024)));
}

void Terms::add_schedule() {
  persistent = choice("persistent", "whether a CTA runs one program after another", {"no", "yes"});
  // A loaded length may bound the loop, as long as the program's id does not choose that length.
  const auto follows_m = [&](Formula node) { return (node->program_ids >> m_axis & 1) != 0; };
  const auto is_loaded_by_m = [&](Formula node) { return node->kind >= Node::Kind::Read && follows_m(node); };
  const auto grows_with_m = [&](const Statement& each) {
    return each.kind == Statement::Kind::For && follows_m(each.value) &&
           std::ranges::none_of(nodes_of({each.value}), is_loaded_by_m);
  };
  if (!n_axis && any_statement(k.body, grows_with_m))
    order = choice("order", "the order of programs whose loops differ in length",
                   {"in_rows", "paired", "longest_first"});
  if (cluster_n.is(1)) p.define("cluster_n", 1);

  const std::array<Expr, 3>& grid = k.program.grid;
  Schedule& s = p.schedule;
  s.extent_m = max(1, grid.at(m_axis));
  s.extent_n = n_axis ? max(1, grid.at(*n_axis)) : cluster_n;
  for (const int axis : batch_axes) s.batches = s.batches * max(1, grid.at(axis));
  s.cluster_m = cluster_m, s.cluster_n = cluster_n, s.ctas_per_sm = ctas_per_sm, s.persistent = persistent,
  s.order = order;
  s.group = !n_axis ? most_items
                    : p.add(Symbol{.name = "raster_group",
                                   .help = "clusters down a band of the grid's order",
                                   .fallback = 16 / cluster_m});
}

Expr Terms::row_count(const Expr& rows) const {
  if (rows.is(0)) return 1;
  return k.has_large_dots ? 2 * ceil_div(rows, 64 * row_warpgroups)
                          : ceil_div(rows, team_threads / column_threads);
}

Expr Terms::column_count(const Expr& columns) const {
  if (columns.is(0)) return 1;
  return k.has_large_dots ? width(columns) / 4 : ceil_div(columns, run_length * column_threads) * run_length;
}

Shape Terms::slice_of(const SharedTile& tile) const {
  Shape shape = tile.shape;
  if (tile.sliced >= 0) shape[tile.sliced] = shape[tile.sliced] / cluster_n;
  return shape;
}

Expr Terms::parts_of(const Statement& reduce) const {
  if (reduce.meeting != Statement::Meeting::Tree) return 1;
  if (reduce.dimension == reduce.across)
    return k.has_large_dots ? column_parts() : ceil_div(column_threads, 32);
  return k.has_large_dots ? 4 * row_warpgroups : team_threads / max(32, column_threads);
}

Expr Terms::bytes_of_parts(const Statement& reduce) const {
  const Variable& result = k.variables[reduce.target];
  return parts_of(reduce) * (result.shape.empty() ? 1 : result.shape[0]) * bytes_of(result.type);
}

Expr Terms::slab_bytes(const Statement& store) const {
  return slab_for(width(store.shape[store.across]) * bytes_of(store.value->type));
}

/// A loop pays for each chunk's fence in every trip.
Expr Terms::chunk_bytes(const Statement& store) const {
  const Expr row = width(store.shape[store.across]) * bytes_of(store.value->type);
  return select(Int{stores_in_loop} && divides(256, row), 256, slab_bytes(store));
}

std::size_t Terms::place_of(int tile) const {
  const std::vector<int>& group = k.rings[k.tiles[tile].ring].tiles;
  return std::ranges::find(group, tile) - group.begin();
}

Int Terms::owner_of(int ring, std::size_t place) const {
  for (int other = 0; other < k.rings[ring].follows.value_or(ring); ++other) {
    if (first_tile(other).is_by_tma() && !k.rings[other].follows) place += k.rings[other].tiles.size();
  }
  return static_cast<Int>(place % issuers);
}

/// Both CTAs of a pair must come to the load equally often. Whether they then want the same box is tested
/// there, so the first pair only has to show that it is worth a try.
Expr Terms::is_loaded_by_both(const Statement& fetch) {
  const auto is_in_step = [&](const Statement& control) {
    const auto is_it = [&](const Statement& each) { return &each == &fetch; };
    const bool holds_it = any_statement(control.body, is_it) || any_statement(control.otherwise, is_it);
    return !holds_it || (control.value->is_pure() && (control.value->program_ids >> m_axis & 1) == 0);
  };
  const Window& window = fetch.window;
  if (!fetch.may_multicast || any_statement(k.body, std::not_fn(is_in_step)) || !window.is_pure()) return 0;
  const auto origin_of = [&](Int program) {
    return k.f.rewritten(window.origin, [&](Formula node) -> Formula {
      if (!is_id_or_counter(node)) return nullptr;
      return k.f.constant(Type::I32, node->kind == Node::Kind::ProgramId && node->id == m_axis ? program : 0);
    });
  };
  return model->exact(k.f.map("eq", {origin_of(0), origin_of(1)})).value_or(0);
}

void Terms::add_tiles() {
  tiles.resize(k.tiles.size());
  // The CTAs of a pair release each other's slots, so loops that share slots agree on what is multicast.
  const auto slot_place_of = [&](int tile) {
    const int ring = k.tiles[tile].ring;
    return std::pair(k.rings[ring].follows.value_or(ring), place_of(tile));
  };
  const auto is_always_loaded_by_both = [&](int tile) {
    Expr all = 1;
    for_each_statement(k.body, [&](const Statement& each) {
      if (each.kind == Statement::Kind::Fetch && slot_place_of(each.target) == slot_place_of(tile))
        all = all && is_loaded_by_both(each);
    });
    return all;
  };
  std::set<int> done;
  for_each_statement(k.body, [&](const Statement& fill) {
    if (fill.kind != Statement::Kind::Fetch && fill.kind != Statement::Kind::Share) return;
    if (!done.insert(fill.target).second) return;
    const SharedTile& tile = k.tiles[fill.target];
    TileTerms& own = tiles[fill.target];
    const auto define = [&](const char* what, const Expr& value) {
      return p.define(tile.name + what, value);
    };
    const Shape shape = slice_of(tile);
    own.inner = shape[tile.inner];
    if (shape.size() == 2) own.outer = shape[1 - tile.inner];
    own.padded_outer = own.outer, own.padded_inner = own.inner;
    if (tile.source == TileSource::Exchange && shape.size() == 2) own.gap = 16;
    if (!tile.is_swizzled()) return;
    // wgmma reads whole bands, and a warpgroup's columns start a slab.
    const bool is_m_outer = (tile.as_rows >> (1 - tile.inner) & 1) != 0;
    own.padded_outer = define("_rows", round_up(own.outer, is_m_outer ? 64 * row_warpgroups : 8));
    const Expr sharers = (tile.as_columns >> tile.inner & 1) != 0 ? column_warpgroups : 1;
    const Expr row_bytes = own.inner * bytes_of(tile.type);
    // TMA asks for each row of each slab, so it loads a little more sooner than it cuts rows that fine.
    const Expr is_padded = Int{tile.source == TileSource::Box} && equal(sharers, 1) &&
                           equal(row_bytes % 64, 32) && 3 * round_up(row_bytes, 128) <= 4 * row_bytes;
    own.slab_bytes = define("_slab", select(is_padded, 128, slab_for(row_bytes / sharers)));
    if (tile.source != TileSource::Box) return;
    own.padded_inner = round_up(row_bytes, own.slab_bytes) / bytes_of(tile.type);
    const Expr least = ceil_div(own.outer, longest_box_side);
    own.is_shared = define("_is_shared", 1 < cluster_m && is_always_loaded_by_both(fill.target) &&
                                             divides(8 * round_up(least, 2), own.outer));
    const Expr is_common = Int{tile.sliced < 0} && divides(8 * round_up(least, cluster_n), own.outer);
    own.sharers = define("_sharers", select(1 < cluster_n && is_common, cluster_n, 1 + own.is_shared));
    own.pieces = define("_pieces", round_up(least, own.sharers));
  });
}

void Terms::add_rings() {
  // Only a swizzle needs more.
  const Int alignment = k.has_large_dots ? smem_alignment : 128;
  for (const bool is_streamed : {true, false}) {
    const auto needs_it = [&](const Ring& ring) {
      return k.tiles[ring.tiles[0]].is_fetched() && ring.is_streamed == is_streamed && !given_depth(ring);
    };
    if (std::ranges::none_of(k.rings, needs_it)) continue;
    if (is_streamed)
      stages =
          knob("stages", "slots of each ring that an innermost loop reads", {1, 2, 3, 4, 5, 6, 7, 8}, true);
    if (!is_streamed) outer_stages = knob("outer_stages", "slots of each other ring", {1, 2}, true);
  }
  std::vector<Expr> slot_bytes(k.rings.size());
  for (int id = 0; id < std::ssize(k.rings); ++id) {
    const Ring& ring = k.rings[id];
    Expr bytes = 0;
    for (const int index : ring.tiles) {
      const SharedTile& tile = k.tiles[index];
      TileTerms& own = tiles[index];
      const Expr inner = (tile.as_rows >> tile.inner & 1) != 0
                             ? round_up(own.padded_inner, 64 * row_warpgroups)
                             : own.padded_inner;
      own.offset = bytes.is(0) ? bytes : p.define(tile.name + "_offset", bytes);
      bytes = bytes + own.padded_outer * (round_up(inner * bytes_of(tile.type), 16) + own.gap) +
              (own.outer - 1) / 8 * own.gap;
      if (tile.is_swizzled() || tile.is_by_tma()) bytes = round_up(bytes, alignment);
    }
    Expr& slot = slot_bytes[ring.follows.value_or(id)];
    if (!ring.follows || !first_tile(id).is_fetched()) slot = ring.follows ? max(slot, bytes) : bytes;
  }
  for (int id = 0; id < std::ssize(k.rings); ++id) {
    const Ring& ring = k.rings[id];
    const SharedTile& first = first_tile(id);
    Expr sharers = 1;
    for (const int index : ring.tiles) sharers = max(sharers, tiles[index].sharers);
    if (ring.follows) {
      channels.push_back(channels[*ring.follows]);
      continue;
    }
    const std::string name = first.name + "_ring";
    const Expr depth =
        !first.is_fetched()
            ? 1
            : p.add(Symbol{.name = name + "_stages",
                           .help = "slots of one ring",
                           .fallback = given_depth(ring).value_or(ring.is_streamed ? stages : outer_stages),
                           .is_detail = true,
                           .most = 64});
    Channel channel = {name,
                       select(ring.guard, depth, 0),
                       p.define(name + "_bytes", slot_bytes[id]),
                       first.is_fetched() ? static_cast<Int>(issuers_of(id)) : team,
                       team,
                       sharers};
    if (first.is_copied()) channel.writers = 0, channel.copying_warps = 4;
    // racecheck sees no order between one thread's read and a copy that follows another thread's release.
    const auto is_read_by_lanes = [&](int tile) { return !k.has_large_dots || !k.tiles[tile].is_multiplied; };
    if (first.is_copied() && std::ranges::any_of(ring.tiles, is_read_by_lanes))
      channel.releasing_threads = team_threads;
    channel.lies_last = !first.is_swizzled() && !first.is_by_tma();
    channels.push_back(p.add(channel));
    Int warps = first.is_copied() ? most_dma_warps : 0;
    for (std::size_t place = 0; first.is_by_tma() && place < issuers_of(id); ++place)
      warps = std::max(warps, owner_of(id, place) + 1);
    if (warps > 0) dma_warps = max(dma_warps, select(ring.guard, warps, 0));
  }
  dma_warps = p.define("dma_warps", dma_warps);

  Expr part_bytes = 0;
  for_each_statement(k.body, [&](const Statement& reduce) {
    if (reduce.kind != Statement::Kind::Reduce) return;
    part_bytes = max(part_bytes, select(1 < parts_of(reduce), bytes_of_parts(reduce), 0));
  });
  if (holds_any(k.body, Statement::Kind::Order)) part_bytes = max(part_bytes, 1 < cluster_n);
  part_bytes = p.define("part_bytes", round_up(part_bytes, 16));
  parts = p.add(Channel{"parts", select(0 < part_bytes, select(1 < cluster_n, 1, 2), 0), part_bytes, team,
                        team, cluster_n});
  p.channels[parts].lies_last = true;
  baton = p.add(Channel{"baton", select(pingpong, 2, 0), 0});
}

void Terms::add_stores() {
  stores_in_loop = any_statement(k.body, [](const Statement& loop) {
    return loop.kind == Statement::Kind::For && any_statement(loop.body, std::mem_fn(&Statement::is_staged));
  });
  Expr bytes = 0;
  for_each_statement(k.body, [&](const Statement& store) {
    if (store.is_staged) bytes = max(bytes, 64 * chunk_bytes(store));
  });
  if (bytes.is(0)) return;
  bytes = p.define("staging_bytes", bytes);
  const auto staging_of = [&](const Expr& depth) {
    return Staging{"staging", depth, bytes, math_warpgroups};
  };
  store_buffers = add_store_buffers(p, {staging_of(2)}, ctas_per_sm);
  staging = p.add(staging_of(store_buffers));
}

/// The DMA warpgroup hands its spare registers over, unless there are plenty.
void Terms::add_registers() {
  const Expr has_dma = 0 < dma_warps;
  at_launch = launch_registers((math_warpgroups * member_threads + has_dma * 128) * ctas_per_sm);
  // ptxas drops the hand-over from a kernel that calls printf.
  const Expr hands_over =
      has_dma && at_launch < symbol(builtin::MaxRegisters) && Int{!holds_any(k.body, Statement::Kind::Print)};
  const bool copies = std::ranges::count(k.tiles, TileSource::Copy, &SharedTile::source) > 0;
  // A warp that multicasts works out its partner's corners too, unless an overlapped loop needs every
  // register.
  Expr kept =
      min(at_launch, select(Int{copies} || (1 < cluster_m && !overlap), 56, k.has_large_dots ? 40 : 32));
  if (given.math.registers)
    kept = max(24, min(kept, at_launch + (at_launch - *given.math.registers) * math_warpgroups));
  kept = given.dma.registers.value_or(kept);
  dma_registers = p.define("dma_registers", select(hands_over, kept, at_launch));
  const Expr raised =
      min(at_launch + (at_launch - kept) / math_warpgroups, symbol(builtin::MaxRegisters)) / 8 * 8;
  math_registers =
      p.define("math_registers", select(hands_over, given.math.registers.value_or(raised), at_launch));

  // Of elementwise work, the compiler holds only the loads whole, and those as they came.
  const bool flows = k.is_elementwise() && !holds_any(k.body, Statement::Kind::For);
  for (const Variable& variable : k.variables) {
    const bool is_loaded = any_statement(k.body, [&](const Statement& each) {
      return each.kind == Statement::Kind::Assign && &k.variables[each.target] == &variable &&
             each.value->reads_memory;
    });
    const Int bytes = flows                ? Int{is_loaded} * bytes_of(variable.type)
                      : variable.is_packed ? 2
                                           : std::max(4, bytes_of(variable.type));
    register_tiles.push_back(p.add(RegisterTile{
        variable.name, member_threads * bytes * elements_of_thread({variable.shape, variable.across})}));
  }
}

}  // namespace wsmodel::compiler
