#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/role_writer.h"
#include "compiler/lower/tile_loop.h"

namespace wsmodel::compiler {
namespace {

/// The program without its tiles. One warp loads each tile by TMA, and all four copy the others.
class DmaWriter final : RoleWriter {
 public:
  explicit DmaWriter(Terms& terms) : RoleWriter(terms) {}

  Role role() {
    Role role = {"dma", t_.dma_warps, 1, t_.dma_registers, {}};
    role.needs_all_lanes = true;
    if (t_.dma_warps.operands()[0].is(0)) return role;
    for_each_statement(k_.body, [&](const Statement& fetch) {
      if (fetch.kind == Statement::Kind::Fetch && fetch.is_mappable != nullptr)
        role.body.push_back(If{is_owner(k_.tiles[fetch.target].ring, t_.place_of(fetch.target)),
                               {code(fmt::format("prefetch(params.{}_map);", fetch.name))}});
    });
    const auto end =
        k_.program.roles
            ? std::find_if(k_.body.rbegin(), k_.body.rend(), std::mem_fn(&Statement::is_of_dma)).base()
            : k_.body.end();
    role.body.push_back(for_programs(walk({k_.body.begin(), end})));
    for (int ring = 0; ring < std::ssize(k_.rings); ++ring) {
      if (k_.rings[ring].follows) continue;
      const Channel& channel = t_.p.channels[t_.channels[ring]];
      if (t_.first_tile(ring).is_copied()) role.body.push_back(Wait{Unit::Load});
      if (!t_.first_tile(ring).is_by_tma()) continue;
      role.locals.push_back({fmt::format("int {}_landing;", channel.name), channel.depth});
      // A CTA may not exit while a peer can still release one of its slots.
      const Step drain = Repeat{t_.lap, channel.depth, {Acquire{t_.channels[ring]}}};
      role.body.push_back(If{1 < channel.peers, {If{is_owner(ring, 0), {drain}}}});
    }
    for (const Variable& variable : k_.variables) {
      if (variable.is_replicated) role.locals.push_back(declaration_of(variable));
    }
    return role;
  }

 private:
  [[nodiscard]] Expr is_owner(int ring, std::size_t place) const {
    return equal(builtin::symbol(builtin::Instance), t_.owner_of(ring, place));
  }

  [[nodiscard]] bool is_own(const Statement& statement) const {
    const auto holds_own = [&](const Block& block) {
      return std::ranges::any_of(block, [&](const Statement& each) { return is_own(each); });
    };
    return statement.kind == Statement::Kind::Fetch || holds_own(statement.body) ||
           holds_own(statement.otherwise) ||
           (statement.kind == Statement::Kind::Assign && k_.variables[statement.target].is_replicated);
  }

  Steps walk(std::span<const Statement> block) {
    return in_scope([&] {
      Steps steps;
      for (const Statement& statement : block)
        steps = steps + placed(is_own(statement) ? own_steps(statement) : other_steps(statement), statement);
      return steps;
    });
  }

  Steps own_steps(const Statement& s) {
    if (s.kind == Statement::Kind::Fetch) return fetch(sliced(s));
    if (s.kind == Statement::Kind::For) {
      Steps ahead;
      for (const Statement& each : s.body) {
        if (s.is_conditional || !can_look_ahead(each)) continue;
        loops_ahead_[each.name] = &s;
        ahead.push_back(code(fmt::format("Corners {}_corners;", each.name)));
      }
      return ahead + Steps{count_trips(s), loop(s, walk(s.body), 0)};
    }
    if (s.kind == Statement::Kind::If) return branch(s, walk(s.body), walk(s.otherwise));
    return {code(fmt::format("{}() = {};", k_.variables[s.target].name, coder_.scalar(s.value)))};
  }

  /// Whether a fetch's window in any trip follows from the trip's number.
  [[nodiscard]] bool can_look_ahead(const Statement& s) const {
    return s.kind == Statement::Kind::Fetch && k_.tiles[s.target].source == SharedTile::Source::Box &&
           s.window.is_pure();
  }

  Steps other_steps(const Statement& s) {
    if (s.kind != Statement::Kind::Let) return empty_loops(s);
    const Steps own = let(s.name, s.value);
    return own + let(s.name + "_of_partner", of_partner(s.value));
  }

  /// The simulator thins long loops only if every role has them.
  Steps empty_loops(const Statement& s) {
    const auto inside = [&](const Block& block) {
      Steps steps;
      for (const Statement& each : block) steps = steps + empty_loops(each);
      return steps;
    };
    Steps steps;
    if (s.kind == Statement::Kind::For) steps = {loop(s, inside(s.body), 0)};
    if (s.kind == Statement::Kind::If &&
        (holds_any(s.body, Statement::Kind::For) || holds_any(s.otherwise, Statement::Kind::For)))
      steps = branch(s, inside(s.body), inside(s.otherwise));
    for (Step& step : steps) step.code = "";
    return steps;
  }

  Formula of_partner(Formula formula) {
    if (formula == nullptr) return nullptr;
    return k_.f.replaced(formula, k_.f.leaf(Node::Kind::ProgramId, Type::I32, t_.m_axis),
                         k_.f.leaf(Node::Kind::ProgramId, Type::I32, partner_axis));
  }

  /// Of this CTA's part of the tile.
  Statement sliced(Statement fetch) {
    const SharedTile& tile = k_.tiles[fetch.target];
    if (tile.sliced < 0 || t_.cluster_n.is(1)) return fetch;
    Formulas& f = k_.f;
    fetch.shape = t_.slice_of(tile);
    const Formula first = f.map("mul", {f.leaf(Node::Kind::ProgramId, Type::I32, slice_axis),
                                        f.constant(Type::I32, fetch.shape[tile.sliced])});
    const Formula coordinate = f.coordinate(tile.sliced);
    fetch.value = f.replaced(fetch.value, coordinate, f.map("add", {coordinate, first}));
    Window& window = fetch.window;
    const bool is_along = tile.sliced == window.inner;
    if (!is_along && window.pitch == nullptr) return fetch;
    window.origin = f.plus(window.origin, is_along ? first : f.times(first, window.pitch));
    if (Formula& left = is_along ? window.columns : window.rows; left != nullptr) left = f.minus(left, first);
    return fetch;
  }

  Steps fetch(const Statement& s) {
    const SharedTile& tile = k_.tiles[s.target];
    const std::vector<int>& group = k_.rings[tile.ring].tiles;
    const ChannelId channel = t_.channels[tile.ring];
    const std::size_t place = t_.place_of(s.target);
    if (tile.is_copied()) {
      return (place == 0 ? Steps{Acquire{channel}} : Steps{}) + copy(s) +
             (place + 1 == group.size() ? Steps{PutLanes{channel, true, 1}} : Steps{});
    }

    // The bytes are expected after the loads have gone out, as only then is it known which of them TMA makes.
    const std::string& ring = t_.name_of_ring(tile.ring);
    Steps steps = corner_ahead(s);
    if (place < t_.issuers) steps = steps + Steps{Acquire{channel}, code(ring + "_landing = 0;")};
    steps = steps + (tile.source == SharedTile::Source::Box ? load_box(s) : load_rows(s));
    Expr bytes = 0;
    for (std::size_t own = place % t_.issuers; own < group.size(); own += t_.issuers)
      bytes = bytes + t_.tiles[group[own]].outer * t_.tiles[group[own]].padded_inner *
                          bytes_of(k_.tiles[group[own]].type);
    if (place + t_.issuers >= group.size())
      steps.push_back(
          printed_as(Put{channel, bytes}, fmt::format("if (elect_one()) {0}.put({0}_landing);", ring)));
    return {If{is_owner(tile.ring, place), steps}};
  }

  [[nodiscard]] std::string corner_of(const Statement& s, bool has_partner) {
    const auto of = [&](const Window& window) {
      return fmt::format("Corner::of<{}_t>({}, {})", k_.tiles[s.target].name, coder_.pointer(s.value->id),
                         coder_.window(window, t_.tiles[s.target].outer));
    };
    Window partners = s.window;
    for (Formula* part : {&partners.origin, &partners.rows, &partners.columns, &partners.holds})
      *part = of_partner(*part);
    return of(s.window) + (has_partner ? ".beside(" + of(partners) + ")" : "");
  }

  /// The step that `write` makes for a config in which a pair may share the tile, or for one in which it
  /// cannot.
  template <class Write>
  Steps by_sharing(const Statement& s, const Write& write) {
    const Expr& is_shared = t_.tiles[s.target].is_shared;
    const Steps alone = {If{!is_shared, {write(false)}}};
    return is_shared.operands()[0].is(0) ? alone : alone + Steps{If{is_shared, {write(true)}}};
  }

  /// Later trips have other values than those that this trip has named.
  template <class Write>
  Steps without_names_of(const Statement& loop, const Write& write) {
    return in_scope([&] {
      std::erase_if(coder_.names,
                    [&](const auto& named) { return named.first->counters.contains(loop.target); });
      return write();
    });
  }

  /// It comes before the wait for a slot, so that little lies between a release and the next load.
  Steps corner_ahead(const Statement& s) {
    if (!loops_ahead_.contains(s.name)) return {};
    const Statement& loop = *loops_ahead_.at(s.name);
    const std::string trip = model_.counter(loop.target).text();
    const auto write = [&](bool has_partner) {
      const std::string of_trip =
          braced("[&](int " + trip + ") ", "return " + corner_of(s, has_partner) + ";");
      return issuing(20,
                     fmt::format("{}_corners.move_to({}, {}, {});", s.name, trip, trips_name(loop), of_trip));
    };
    return without_names_of(loop, [&] { return by_sharing(s, write); });
  }

  /// The arguments of a plain copy.
  [[nodiscard]] std::string copying(const Statement& s) const {
    const Formula read = s.value;
    const Coder::Context context = {k_.tiles[s.target].inner};
    return fmt::format(
        "{}, {}, {}, {}", coder_.tile(s.target), coder_.pointer(read->id),
        coder_.lambda(fmt::format("return Source<{}>{{{{{{}}, {{}}, {{}}}}}};", cuda_name(read->type)),
                      read->operands, context),
        coder_.lambda("return {};", {is_copied_as_one(s)}, context));
  }

  [[nodiscard]] Int chunk_bytes_of(const Statement& s) const {
    const SharedTile& tile = k_.tiles[s.target];
    return tile.is_swizzled() ? 16 : std::max(4, bytes_of(tile.type));
  }

  /// cp.async fills with zeros.
  [[nodiscard]] Formula is_copied_as_one(const Statement& s) const {
    const std::vector<Formula>& x = s.value->operands;
    return k_.f.both(is_whole_chunk(k_, s.value->id, x[0], x[1], k_.tiles[s.target].inner, chunk_bytes_of(s)),
                     k_.f.either(k_.f.truth(Int{x[2]->equals(0)}), x[1]));
  }

  /// A warp's instructions for an address, its tests and a box's coordinates.
  static Step issuing(Int instructions, std::string text) {
    return printed_as(lane_work({.full_rate = 32 * instructions, .dependent = 32 * instructions}),
                      std::move(text));
  }

  [[nodiscard]] Load load_of(const Statement& s, const Box& box) const {
    const int ring = k_.tiles[s.target].ring;
    return {.channel = t_.channels[ring],
            .box = box,
            .issuer = t_.owner_of(ring, t_.place_of(s.target)),
            .fills_rows = true};
  }

  Steps load_box(const Statement& s) {
    const SharedTile& tile = k_.tiles[s.target];
    const TileTerms& own = t_.tiles[s.target];
    const auto loop = loops_ahead_.find(s.name);
    const auto write = [&](bool has_partner) {
      const bool is_known = loop != loops_ahead_.end();
      return issuing(
          is_known      ? 16
          : has_partner ? 80
                        : 45,
          braced(fmt::format("if (const Corner corner = {}; corner.way != Corner::by_threads) ",
                             is_known ? s.name + "_corners.now" : corner_of(s, has_partner)),
                 fmt::format("{0}_landing += load_box<{1}, {2}>({3}, params.{4}_map, corner, {0}.barrier());",
                             t_.name_of_ring(tile.ring), own.pieces.text(), own.sharers.text(),
                             coder_.tile(s.target), s.name)) +
              braced(" else ", fmt::format("copy_box_now({});", copying(s))));
    };

    Box box = model_.box_of(Direction::Read, s.value->id, s.window, s.shape, s.line);
    const Expr& sharers = own.sharers;
    const Expr rank = builtin::symbol(builtin::RankM) + t_.rank_n();
    box.rows = own.outer / own.pieces, box.columns = own.slab_bytes / bytes_of(tile.type);
    box.row = box.row + (t_.piece * sharers + select(1 < sharers, rank, 0)) * box.rows;
    box.column = box.column + t_.slab * box.columns;
    Load load = load_of(s, box);
    load.multicast = sharers;
    const Step boxes = Repeat{
        t_.piece, own.pieces / sharers, {Repeat{t_.slab, own.padded_inner / box.columns, {unprinted(load)}}}};
    const Steps steps = loop == loops_ahead_.end()
                            ? by_sharing(s, write)
                            : without_names_of(*loop->second, [&] { return by_sharing(s, write); });
    return steps + Steps{boxes};
  }

  Steps load_rows(const Statement& s) {
    const TileTerms& own = t_.tiles[s.target];
    const std::string& ring = t_.name_of_ring(k_.tiles[s.target].ring);
    const Formula columns = s.window.columns != nullptr ? s.window.columns : k_.f.wide(own.inner);
    return {issuing(24, fmt::format("{0}_landing += load_rows({1}, {2}, {3}, {4}, {0}.barrier());", ring,
                                    coder_.tile(s.target), coder_.pointer(s.value->id),
                                    coder_.window(s.window, own.outer), coder_.scalar(columns))),
            unprinted(load_of(s, model_.box_of(Direction::Read, s.value->id, s.window, s.shape, s.line)))};
  }

  Steps copy(const Statement& s) {
    const SharedTile& tile = k_.tiles[s.target];
    const Int bytes = bytes_of(tile.type);
    Box box = model_.box_of(Direction::Read, s.value->id, s.window, s.shape, s.line);
    const Expr slabs = ceil_div(box.columns * bytes, 128);
    box.columns = min(box.columns, 128 / bytes), box.column = box.column + t_.slab * box.columns;
    // The first program's second row stands for all.
    const Formula sample = k_.f.rewritten(is_copied_as_one(s), [&](Formula node) -> Formula {
      const bool varies = node->kind == Node::Kind::Coordinate || node->kind == Node::Kind::ProgramId ||
                          node->kind == Node::Kind::Counter;
      return varies ? k_.f.constant(Type::I32, Int{node == k_.f.coordinate(1 - tile.inner)}) : nullptr;
    });
    Copy copy = {t_.channels[tile.ring],
                 box,
                 1,
                 ceil_div(box.rows, 4),
                 select(model_.exact(sample).value_or(1), chunk_bytes_of(s), std::min<Int>(2, bytes)),
                 Int{s.window.origin->reads_memory && s.window.pitch == nullptr}};
    copy.for_threads = !tile.is_swizzled();
    return {code(fmt::format("copy_box<128, {}>({});", chunk_bytes_of(s), copying(s))),
            Repeat{t_.slab, slabs, {unprinted(copy)}}};
  }

  /// The fetches whose corners are worked out for many trips at once, and their loops.
  std::map<std::string, const Statement*> loops_ahead_;
};

}  // namespace

Role dma_role(Terms& terms) { return DmaWriter(terms).role(); }

}  // namespace wsmodel::compiler
