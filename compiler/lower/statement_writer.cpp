#include "compiler/lower/statement_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/codes.h"
#include "compiler/lower/tile_loop.h"
#include "model/cost/physics.h"

namespace wsmodel::compiler {
namespace {

std::string combining(const ScalarOp& op, Type type) {
  return fmt::format("[&]({0} a, {0} b) {{ return {1}; }}", cuda_name(type),
                     fmt::format(fmt::runtime(op.cuda(type)), "a", "b"));
}

}  // namespace

bool is_transposed(const Kernel& kernel, const DotOperand& operand) {
  return !operand.is_in_registers && kernel.tiles[operand.id].inner != operand.summed;
}

Type type_of(const Kernel& kernel, const DotOperand& operand) {
  return operand.is_in_registers ? kernel.variables[operand.id].type : kernel.tiles[operand.id].type;
}

Expr depth_of(const Kernel& kernel, const Statement& dot) {
  return kernel.tiles[dot.b.id].shape[dot.b.summed];
}

std::string wgmma_name(const Kernel& kernel, const Statement& dot) {
  int earlier = 0;
  bool is_past = false;
  for_each_statement(kernel.body, [&](const Statement& each) {
    is_past |= &each == &dot;
    earlier += static_cast<int>(!is_past && each.kind == Statement::Kind::Dot);
  });
  return fmt::format("wgmma{}", earlier);
}

std::vector<TileRef> StatementWriter::tile_refs(const std::set<int>& variables) const {
  std::vector<TileRef> refs;
  refs.reserve(variables.size());
  for (const int variable : variables) refs.push_back({t_.register_tiles[variable]});
  return refs;
}

std::vector<ChannelId> StatementWriter::channels_of(const std::set<int>& tiles) const {
  std::set<ChannelId> channels;
  for (const int tile : tiles) channels.insert(t_.channels[k_.tiles[tile].ring]);
  return {channels.begin(), channels.end()};
}

Step StatementWriter::using_tiles(Work work, const Statement& statement, std::string text) const {
  const Touches touches(statement);
  work.reads = channels_of(touches.tiles);
  return on_tiles(printed_as(std::move(work), std::move(text)), tile_refs(touches.reads),
                  tile_refs(touches.writes));
}

Access StatementWriter::access_of(Direction direction, int argument, Formula offset, Formula mask,
                                  const Statement& statement) {
  // A vector that a statement broadcasts is read once.
  Shape shape = statement.shape;
  if (direction == Direction::Read && shape.size() == 2 && offset->coordinates != 3) {
    const int kept = offset->moves_along(1) ? 1 : 0;
    shape = {shape[kept]};
    for (Formula* formula : {&offset, &mask})
      *formula = k_.f.replaced(k_.f.at_origin(*formula, 1U << (1 - kept)), k_.f.coordinate(kept),
                               k_.f.coordinate(0));
  }
  if (direction == Direction::Read && offset->coordinates == 0) shape = {};
  const Window window = k_.affine.window_of(offset, mask, shape, true);
  const bool is_vector = k_.has_large_dots && direction == Direction::Read && shape.size() < 2;
  const bool is_spaced = window.inner < 0 && offset->coordinates != 0 && !is_vector;
  const Expr spacing = is_spaced ? model_.spacing_of(argument, offset, shape) : 1;
  // A read moves DRAM's whole accesses. A write is priced by its pieces.
  const Expr moved = direction == Direction::Read ? spacing : 1;
  Access access = {direction, model_.box_of(direction, argument, window, shape, statement.line, moved),
                   moved};
  Box& box = access.box;
  const Expr sharers = t_.team * t_.cluster_n;
  const Expr own = t_.rank_n() * t_.team + t_.member;
  const Expr by_rows = sharers <= box.rows;
  box.rows = select(by_rows, ceil_div(box.rows, sharers), box.rows),
  box.columns = select(by_rows, box.columns, ceil_div(box.columns, sharers));
  box.row = box.row + select(by_rows, own * box.rows, 0),
  box.column = box.column + select(by_rows, 0, own * box.columns);

  const bool is_along = window.inner >= 0 && (shape.size() == 1 || window.inner == statement.across);
  if (is_along)
    access.lane_elements = t_.run_length, access.piece_elements = t_.run_length * min(32, t_.column_threads);
  if (!is_along && window.inner >= 0 && k_.has_large_dots) access.piece_elements = 8;
  if (is_spaced && direction == Direction::Write) {
    access.piece_elements = max(1, sector_bytes / bytes_of(k_.program.arguments[argument].type) / spacing);
    access.leaves_gaps = model_.leaves_gaps(argument, offset, spacing);
  }
  access.is_plain = !k_.has_large_dots;
  access.is_vector = is_vector;
  access.round_width = k_.has_large_dots && !is_vector ? 64 * moved : box.columns;
  return access;
}

Steps StatementWriter::reads_of(const std::vector<Formula>& reads, const Statement& statement) {
  Steps steps;
  for (const Formula read : reads)
    steps.push_back(
        unprinted(access_of(Direction::Read, read->id, read->operands[0], read->operands[1], statement)));
  return steps;
}

Steps StatementWriter::prefetches_for(std::span<const Statement> later) {
  Steps steps;
  FormulaSet asked;
  for (const Statement& s : later) {
    for (const Formula read : nodes_of(s.formulas())) {
      if (read->kind != Node::Kind::Read || !read->is_pure() || s.kind == Statement::Kind::Fetch) continue;
      const Formula offset = read->operands[0];
      const int contiguous = k_.affine.contiguous_dimension(offset, s.shape);
      const bool is_vector = offset->coordinates != 3;
      if (offset->coordinates == 0 || (!is_vector && contiguous < 0) || !asked.insert(offset).second)
        continue;
      const int inner = contiguous >= 0 ? contiguous : offset->moves_along(0) ? 1 : 0;
      const auto extent = [&](int dimension) {
        return offset->moves_along(dimension) ? s.shape[dimension] : 1;
      };
      steps.push_back(code(
          fmt::format("prefetch_lines<{}, {}, {}, {}>({}, {});", cuda_name(read->type),
                      extent(1 - inner).text(), extent(inner).text(), is_vector, coder_.pointer(read->id),
                      coder_.lambda("return Target{{{}, {}}};", {offset, read->operands[1]}, {inner}))));
    }
  }
  return steps;
}

std::string StatementWriter::unless_spare(const std::string& text) { return braced("if (!is_spare) ", text); }

Steps StatementWriter::steps_of(const Statement& s) {
  using enum Statement::Kind;
  if (s.kind == Let) return let(s.name, s.value);
  if (s.kind == Order) return ordering();
  if (s.kind == Dot) return dot(s);
  if (s.kind == WarpDot) return warp_dot(s);
  if (s.kind == Unpack) return unpacking(s);
  if (s.kind == Reduce) return reduction(s);
  if (s.kind == Share) return share(s);
  if (s.is_staged) return staged_store(s);

  const TileLoop loop(t_, coder_, s);
  const Steps reads = reads_of(loop.reads(), s);
  const Work work = loop.work(innermost_);
  if (s.kind == Assign) return reads + Steps{using_tiles(work, s, loop.code())};
  if (s.kind == Print) return reads + Steps{using_tiles(work, s, unless_spare(loop.code()))};
  Access write = access_of(Direction::Write, s.target, s.offset, s.mask, s);
  write.adds = s.op != nullptr;
  return reads + Steps{using_tiles(work, s, unless_spare(loop.code())),
                       on_tiles(unprinted(write), tile_refs(Touches(s).reads))};
}

ChannelId StatementWriter::channel_of(const Statement& share) const {
  return t_.channels[k_.tiles[share.target].ring];
}

Steps StatementWriter::fill(const Statement& share) {
  const TileLoop loop(t_, coder_, share);
  const Steps reads = reads_of(loop.reads(), share);
  Work work = loop.work(innermost_);
  work.writes = channel_of(share);
  if (share.value->kind != Node::Kind::Atomic) return reads + Steps{using_tiles(work, share, loop.code())};
  // The program that comes last must see all that the others stored before they came.
  const Step fence = printed_as(Fence{true}, "fence_gpu();");
  work.instructions.misses = 1;
  return reads + Steps{fence, using_tiles(work, share, loop.code()), fence};
}

Steps StatementWriter::write_operand(const Statement& share) {
  return placed(fill(share) + Steps{Fence{}}, share);
}

Steps StatementWriter::share(const Statement& s) {
  const SharedTile& tile = k_.tiles[s.target];
  const ChannelId channel = channel_of(s);
  Steps steps;
  if (early_ && early_->share == &s) {
    early_.reset();
  } else if (tile.is_multiplied) {
    steps = Steps{Acquire{channel}} + write_operand(s) + Steps{sync_team()};
  } else {
    steps = Steps{next_slot(channel)} + fill(s) + Steps{sync_team()};
  }
  if (s.op != nullptr) {
    const TileTerms& own = t_.tiles[s.target];
    const bool is_along = s.dimension == tile.inner;
    // A warp scans 32 of a row's elements in five shuffles, and a lane goes down a column.
    const Expr rounds = is_along ? ceil_div(own.outer, t_.team_threads / 32) * ceil_div(own.inner, 32)
                                 : own.outer * ceil_div(own.inner, t_.team_threads);
    const Expr lanes =
        rounds * (is_along ? t_.member_threads : min(t_.member_threads, round_up(own.inner, 32)));
    const Work work = {.unit = Unit::Lanes,
                       .instructions = {.full_rate = lanes * (is_along ? 8 : 3),
                                        .half_rate = is_along ? 6 * lanes : 0,
                                        .dependent = rounds * t_.member_threads * (is_along ? 12 : 1)},
                       .smem_bytes = 2 * lanes * bytes_of(tile.type),
                       .writes = channel};
    steps = steps + Steps{printed_as(work, fmt::format("scan<{}, {}>({}, {});", is_along, s.is_reversed,
                                                       coder_.tile(s.target), combining(*s.op, tile.type))),
                          sync_team()};
  }
  return steps + Steps{unprinted(Put{channel}), unprinted(Get{channel, true})};
}

Step StatementWriter::next_slot(ChannelId channel) const {
  return printed_as(Acquire{channel}, t_.p.channels[channel].name + ".skip(1);");
}

Steps StatementWriter::warp_dot(const Statement& s) {
  const Int bytes = bytes_of(type_of(k_, s.b));
  const Expr depth = depth_of(k_, s);
  const Expr rows = t_.row_count(s.shape[0]);
  const bool is_k_inner = !is_transposed(k_, s.b);
  const bool is_exact = s.is_exact && bytes == 4;
  // Of a lane. Each has a 32nd of the second operand for an MMA, and a quarter for plain products.
  const Expr elements = depth * s.shape[1] / (is_exact ? 4 : 32);
  const Expr loads = is_exact != is_k_inner ? elements / t_.run_length : elements;
  const Expr mmas = ceil_div(rows, 2) * elements * bytes / 8;
  // An mma.sync holds its pipe about as long as three conversions.
  const Instructions<Expr> each =
      is_exact
          ? Instructions<Expr>{.full_rate = loads + rows * elements, .half_rate = rows * depth}
          : Instructions<Expr>{.full_rate = loads, .half_rate = 3 * mmas, .dependent = depth * bytes / 8};
  const auto of_all = [&](const Expr& count) { return count * t_.member_threads; };
  const Work work = {.unit = Unit::Lanes,
                     .instructions = each.map(of_all, std::identity()),
                     .smem_bytes = of_all(is_exact ? 4 * loads : elements * bytes)};
  const std::string& sums = k_.variables[s.target].name;
  return {using_tiles(work, s,
                      fmt::format("{}{}<{}>({}, {}, {});", s.clears ? sums + " = {};\n" : "",
                                  is_exact ? "multiply_exactly" : "multiply_in_warp", is_k_inner, sums,
                                  k_.variables[s.a.id].name, coder_.tile(s.b.id)))};
}

Steps StatementWriter::unpacking(const Statement& s) {
  const Packing& form = s.packing;
  const Variable& weights = k_.variables[s.target];
  const Expr blocks = t_.row_count(s.shape[0]) / 2 * (s.shape[1] / 64);
  const Expr quarters = unpacking_quarters(form.bits, form.exponent_bits, Int{form.is_signed},
                                           Int{form.zero_points}, Int{weights.type == Type::Fp16});
  const Work work = {
      .unit = Unit::Lanes,
      .instructions = {.full_rate = blocks * 128 * 12, .half_rate = blocks * quarters * 128 * 4},
      .smem_bytes = (512 * form.bits + 256) * blocks};
  // What the mask has kept from being loaded must count as zeros.
  Window window;
  for_each_statement(k_.body, [&](const Statement& fetch) {
    if (fetch.kind == Statement::Kind::Fetch && fetch.target == s.a.id) window = fetch.window;
  });
  const auto left = [&](Formula count) {
    return coder_.scalar(count != nullptr ? count : k_.f.wide(most_items));
  };
  return {using_tiles(
      work, s,
      fmt::format("{0}_unpack({0}, {1}, {2}, member, {3}, {4});", weights.name, coder_.tile(s.a.id),
                  coder_.tile(s.b.id), left(window.rows), left(window.columns)))};
}

Steps StatementWriter::ordering() const {
  const Step in_cta = printed_as(Sync{}, fmt::format("order_accesses<{}>();", has_staged_stores()));
  if (t_.cluster_n.is(1)) return {in_cta};
  // Each warpgroup sends a word to each CTA, once the accesses of its own are visible there.
  const Step fence = printed_as(Fence{true}, "fence_cluster();");
  return {in_cta,
          If{1 < t_.cluster_n,
             {fence, sync(), Acquire{t_.parts}, Put{t_.parts, 4 * t_.cluster_n},
              Scatter{t_.parts, t_.cluster_n, 4, "greet_peers(parts.slot(), parts.barrier(), member)"},
              Get{t_.parts, true}, fence, sync_team(), Consumed{t_.parts}}}};
}

Steps StatementWriter::dot(const Statement& s) {
  const Int bytes = bytes_of(type_of(k_, s.b));
  const Expr depth = depth_of(k_, s);
  const Expr bands = t_.row_count(s.shape[0]) / 2;
  const Expr width = t_.width(s.shape[1]);
  const Expr slices = depth * bytes / 32;
  const Work work = {.unit = Unit::Tensor,
                     .flop = 2 * bands * 64 * width * depth,
                     .mmas = bands * slices,
                     .smem_bytes = bands * ((s.a.is_in_registers ? 0 : 64) + width) * depth * bytes,
                     .density = 2 / bytes};
  const std::string& sums = k_.variables[s.target].name;
  const std::string a = s.a.is_in_registers ? k_.variables[s.a.id].name : coder_.tile(s.a.id);
  // ptxas would wait for sums that an earlier dot is still adding to.
  const bool is_busy =
      std::ranges::count(in_flight_, s.target, &Statement::target) > 0 || growing_.contains(s.target);
  const std::string ready = (is_busy ? "" : fmt::format("{}({});\n", s.clears ? "forget" : "settle", sums)) +
                            (s.a.is_in_registers ? "settle(" + a + ");\n" : "");
  return {using_tiles(work, s,
                      fmt::format("{}multiply<{}, {}, {}, {}>({}, {}, {}, member, {});", ready,
                                  wgmma_name(k_, s), slices.text(), is_transposed(k_, s.a),
                                  is_transposed(k_, s.b), sums, a, coder_.tile(s.b.id), !s.clears))};
}

Steps StatementWriter::vote(const Statement& s) {
  Steps meet = {
      printed_as(Sync{}, fmt::format("{0}() = any_in_team({0}() != 0);", k_.variables[s.target].name))};
  if (!early_ || early_->vote != &s) return meet;
  return Steps{Acquire{channel_of(*early_->share)}} + write_operand(*early_->share) + meet;
}

Steps StatementWriter::reduction(const Statement& s) {
  const TileLoop loop(t_, coder_, s);
  const Variable& result = k_.variables[s.target];
  const Axes left(result.shape, result.across);
  const bool is_along_row = s.dimension == s.across;
  const std::string along = is_along_row ? "Columns<0>" : "Rows<0>";
  const std::string other = is_along_row ? fmt::format("Rows<{}>", left.rows.text())
                                         : fmt::format("Columns<{}>", left.columns.text());
  const std::string combine = combining(*s.op, result.type);
  const std::string in_thread = fmt::format(
      "const auto combine = {0};\nfor_each<{1}>([&](At at) {{ {2}(at) = {3}; }});\n{4}", combine, left.text(),
      result.name, Coder::constant(result.type, identity_of(*s.op, result.type).value_or(Number{})),
      loop.code());
  if (s.meeting != Statement::Meeting::Tree)
    return reads_of(loop.reads(), s) + Steps{using_tiles(loop.work(innermost_), s, braced("", in_thread))} +
           (s.meeting == Statement::Meeting::Vote ? vote(s) : Steps{});
  const std::string text = fmt::format("{}\ncombine_lanes<{}>({}, combine);", in_thread, along, result.name);

  // A shuffle and an operation for each level of the tree, which waits for the one before.
  const Expr results = t_.member_threads * t_.elements_of_thread(left);
  Expr across = 0;
  for (Int lanes = 1; lanes < 32; lanes *= 2) across = across + (lanes < t_.column_threads);
  const Expr levels = is_along_row ? across : 5 - across;
  const Instructions<Expr> tree = {.full_rate = levels * results,
                                   .half_rate = levels * results,
                                   .dependent = 2 * levels * t_.member_threads};
  Work work = loop.work(innermost_);
  work.instructions = work.instructions + tree;
  const Expr parts = t_.parts_of(s);
  const Work write = {
      .unit = Unit::Lanes, .instructions = {.full_rate = results}, .smem_bytes = results, .writes = t_.parts};
  const Work add = {.unit = Unit::Lanes,
                    .instructions = {.full_rate = results * parts * 5 / 4, .dependent = results * parts},
                    .smem_bytes = results * parts,
                    .reads = {t_.parts}};
  const std::vector<TileRef> own = tile_refs({s.target});

  const Steps in_cta = {on_tiles(printed_as(write, fmt::format("write_parts<{}, {}>(parts.slot(), {});",
                                                               along, other, result.name)),
                                 own),
                        sync_team()};
  // The warpgroups may hold unequal numbers of rows, so the first expects the bytes of all.
  const Expr bytes = t_.bytes_of_parts(s);
  const Expr each = ceil_div(bytes, t_.team * t_.cluster_n);
  const Steps in_cluster = {
      printed_as(Put{t_.parts, each * t_.cluster_n},
                 fmt::format("if (leads_warpgroup()) parts.put(member == 0 ? {} : 0);", bytes.text())),
      on_tiles(Scatter{t_.parts, t_.cluster_n, each,
                       fmt::format("send_parts<{}, {}>(parts.slot(), parts.barrier(), {})", along, other,
                                   result.name)},
               own)};

  const Step combined = on_tiles(printed_as(add, fmt::format("combine_parts<{}, {}>(parts.slot(), {}, {});",
                                                             along, other, result.name, combine)),
                                 {}, own);
  const Steps by_signals = {Acquire{t_.parts},
                            If{Int{!is_along_row}, in_cta + Steps{Put{t_.parts}}},
                            If{Int{is_along_row}, in_cluster},
                            Get{t_.parts, true},
                            combined,
                            sync_team(),
                            Consumed{t_.parts}};
  // There are two slots, so the next reduction's barrier shows that all have read this one's.
  const Steps by_barrier = Steps{next_slot(t_.parts)} + in_cta +
                           Steps{unprinted(Put{t_.parts}), unprinted(Get{t_.parts, true}), combined,
                                 unprinted(Sync{}), unprinted(Consumed{t_.parts})};
  const Steps meeting = {If{1 < t_.cluster_n, by_signals}, If{equal(t_.cluster_n, 1), by_barrier}};
  return reads_of(loop.reads(), s) + Steps{using_tiles(work, s, braced("", text)), If{1 < parts, meeting}};
}

}  // namespace wsmodel::compiler
