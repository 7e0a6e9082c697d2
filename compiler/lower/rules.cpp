#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/lowering.h"
#include "compiler/lower/statement_writer.h"
#include "model/expr/formula.h"
#include "model/pipeline/liveness.h"
#include "model/pipeline/loops.h"

namespace wsmodel::compiler {
namespace {

class RuleWriter {
 public:
  explicit RuleWriter(Terms& terms) : t_(terms), k_(terms.k), p_(terms.p) {}

  void add_all() {
    add_program_rules();
    for_each_statement(k_.body, [&](const Statement& statement) {
      if (statement.is_dot()) add_dot_rules(statement);
      if (statement.kind == Statement::Kind::Fetch || statement.kind == Statement::Kind::Share)
        add_tile_rules(statement);
      if (lets_dots_lag(k_, statement)) add_lag_rules(statement);
    });
    add_channel_rules();
    const Expr threads = *p_.lookup("threads") * t_.ctas_per_sm;
    require("threads_of_an_sm", threads <= 2048, "the CTAs of an SM need {} threads, and it has 2048",
            {threads});
    require("column_warpgroups", divides(t_.column_warpgroups, t_.team),
            "{} warpgroups cannot stand {} side by side", {t_.team, t_.column_warpgroups});
    require("pingpong", implies(t_.pingpong, equal(t_.math_warpgroups, 2) && !p_.channels[t_.parts].depth),
            "ping-pong needs two warpgroups, and no reduction across warps");
    require("cluster_n", equal(t_.cluster_n, 1) || (equal(t_.cluster_m, 1) && equal(t_.order, Int{InRows})),
            "CTAs that share a program take no other cluster_m than 1, and no other order than in_rows");
    require("dma_role", equal(t_.member_threads, 128) || equal(t_.dma_warps, 0),
            "a DMA role serves only whole warpgroups");
    add_register_rule();
    k_.has_large_dots ? add_dot_advice() : add_lane_advice();
  }

 private:
  void require(const char* name, const Expr& holds, const std::string& explanation,
               std::vector<Expr> figures = {}, Rule::Source source = Rule::Source::Hardware) {
    const auto is_same = [&](const Rule& rule) {
      return rule.name == name && rule.holds.text() == holds.text();
    };
    if (!holds.is(1) && std::ranges::none_of(p_.rules, is_same))
      p_.rules.push_back({name, source, holds, explanation, std::move(figures)});
  }
  void advise(const char* name, const Expr& holds, const std::vector<Expr>& unless_pinned) {
    const auto is_given = [&](const Expr& knob) {
      return knob.op() == Op::Symbol && p_.symbols[knob.value()].fallback.has_value();
    };
    if (std::ranges::none_of(unless_pinned, is_given))
      p_.rules.push_back(advice_rule(name, holds, unless_pinned));
  }
  [[nodiscard]] std::string at(const Statement& statement) const { return literal(p_.place(statement.line)); }

  void add_program_rules() {
    // A launch needs a config to find its grid empty, and then runs nothing.
    for (const Expr& extent : k_.program.grid) {
      require("empty_grid", Int{k_.program.may_guess} || 0 < extent, "the grid is empty, so nothing runs");
    }
    const std::vector<int> knobs = k_.program.symbols.slots_of(SymbolKind::Knob);
    std::size_t combinations = 1;
    for (const int slot : knobs) {
      const Symbol& knob = p_.symbols[slot];
      Expr is_listed = 0;
      for (const Int value : knob.domain)
        is_listed = is_listed || equal(Expr::symbol(knob.name, slot), value);
      require("listed_values", is_listed, knob.name + " is {}, which the program's author has not listed",
              {Expr::symbol(knob.name, slot)}, Rule::Source::User);
      combinations *= knob.domain.size();
    }
    if (combinations > k_.program.configs.size())
      require("listed_configs", is_one_of(k_.program.configs, knobs),
              "the program's author has not listed this combination of its knobs", {}, Rule::Source::User);
    for (const int index : k_.affine.relied_on()) {
      const Argument& argument = k_.program.arguments[index];
      require(
          "alignment", divides(argument.multiple, argument.size),
          fmt::format(
              "{} is {{}}, and the program was captured for multiples of {}; export it again with this size",
              argument.name, argument.multiple),
          {argument.size}, Rule::Source::User);
    }
  }

  [[nodiscard]] Expr is_one_of(std::span<const Values> configs, const std::vector<int>& knobs) const {
    // In halves, as a chain of a thousand would overflow the stack of whatever walks it.
    const std::size_t half = configs.size() / 2;
    if (half > 0) return is_one_of(configs.first(half), knobs) || is_one_of(configs.subspan(half), knobs);
    Expr all = 1;
    for (const int slot : knobs)
      all = all && equal(Expr::symbol(p_.symbols[slot].name, slot), configs[0][slot]);
    return all;
  }

  void add_dot_rules(const Statement& dot) {
    const Int slice = 32 / bytes_of(type_of(k_, dot.b));
    const Expr depth = depth_of(k_, dot);
    const Expr width = t_.width(dot.shape[1]);
    const std::string why =
        t_.n_axis && k_.unsliced_because.empty() ? "the grid cuts the columns" : k_.unsliced_because;
    const std::string alone = k_.always(dot.shape[1] <= widest_wgmma) || why.empty()
                                  ? ""
                                  : literal("; no cluster shares its columns, as " + why);
    require("dot_depth", divides(slice, depth),
            fmt::format("the dot{} sums over {{}} elements, which is no multiple of {}", at(dot), slice),
            {depth});
    require("dot_width", divides(8 * t_.column_parts(), dot.shape[1]) && width <= widest_wgmma,
            fmt::format(
                "the dot{} has {{}} columns, and each of {{}} warpgroups takes a multiple of 8 up to 256{}",
                at(dot), alone),
            {dot.shape[1], t_.column_parts()});
    if (dot.kind == Statement::Kind::Dot)
      require("dot_registers", width / 2 + spare_registers <= t_.at_launch,
              fmt::format("one wgmma of the dot{} needs {{}} registers, and a thread is launched with {{}}{}",
                          at(dot), alone),
              {width / 2 + spare_registers, t_.at_launch});
  }

  void add_tile_rules(const Statement& fill) {
    const SharedTile& tile = k_.tiles[fill.target];
    const TileTerms& own = t_.tiles[fill.target];
    if (tile.sliced >= 0) {
      const Expr& extent = tile.shape[tile.sliced];
      require("slices", equal(t_.cluster_n, 1) || divides(16 * t_.column_parts(), extent),
              fmt::format("the load{} has {{}} columns, and each of {{}} warpgroups takes a multiple of 16",
                          at(fill)),
              {extent, t_.column_parts()});
    }
    if (tile.is_multiplied) {
      require(
          "operand_rows", 32 <= own.slab_bytes,
          fmt::format("the operand{} has rows of {{}} B, and wgmma takes multiples of 32 for each warpgroup",
                      at(fill)),
          {own.inner * bytes_of(tile.type)});
    }
    require(
        "box_rows", equal(own.pieces, 1) || divides(8 * own.pieces, own.outer),
        fmt::format("the load{} has {{}} rows, which do not make {{}} boxes of a multiple of 8", at(fill)),
        {own.outer, own.pieces});
  }

  void add_lag_rules(const Statement& loop) {
    for (const Statement& each : loop.body) {
      if (each.kind != Statement::Kind::Fetch) continue;
      const Expr& depth = p_.channels[t_.channels[k_.tiles[each.target].ring]].depth;
      require("ring_depth", 2 <= depth,
              fmt::format("the loop{} holds a slot while it waits for the next, and so needs two", at(loop)));
    }
  }

  void add_channel_rules() {
    for (const auto& [channel, held] : t_.slot_uses.most_held) {
      const Roles::Channel& own = t_.given.channels[channel];
      for (const int ring : k_.rings_of_channel(channel)) {
        const Expr& depth = p_.channels[t_.channels[ring]].depth;
        require("ring_depth", held <= depth,
                fmt::format("math holds {} slots of {}{} at once, which has {{}}", held, own.name,
                            literal(p_.place(own.line))),
                {depth});
      }
    }
  }

  [[nodiscard]] Expr has_most_registers() const {
    return equal(t_.ctas_per_sm, 1) && !t_.pingpong && !t_.overlap &&
           (k_.has_large_dots ? equal(t_.math_warpgroups, 2) : 4 <= t_.math_warpgroups);
  }

  /// The model does not price spills. A program that must spill gets the whole register file.
  void add_register_rule() {
    constexpr Int for_addresses = 8;
    const Expr needed = peak_registers(p_, p_.roles.back()) + for_addresses;
    require("tile_registers", needed <= t_.math_registers || has_most_registers(),
            "its tiles need {} registers of each thread, which has {}", {needed, t_.math_registers});
  }

  void advise_registers(Int margin) {
    // Advice that no config follows would void all the rest.
    const Expr has_no_choice =
        Int{k_.has_large_dots && k_.program.configs.size() <= 1} && has_most_registers();
    advise("tiles_fit_registers",
           peak_registers(p_, p_.roles.back()) + margin <= t_.math_registers || has_no_choice,
           {k_.has_large_dots ? t_.math_warpgroups : t_.math_warps});
  }

  void add_dot_advice() {
    const Schedule& s = p_.schedule;
    Expr tallest = 1;
    Expr widest = 1;
    Expr shares = 0;
    for_each_statement(k_.body, [&](const Statement& each) {
      if (each.is_dot()) tallest = max(tallest, each.shape[0]), widest = max(widest, each.shape[1]);
      if (each.kind == Statement::Kind::Fetch) shares = shares || t_.tiles[each.target].is_shared;
    });
    const Expr waves = ceil_div(s.tiles(), s.resident_clusters());
    advise_registers(32);
    advise("warpgroups_have_rows", (t_.row_warpgroups - 1) * 64 < tallest, {t_.math_warpgroups});
    // Warpgroups side by side each read the first operand from shared memory.
    advise("rows_are_shared_first",
           implies(1 < t_.column_warpgroups, widest_wgmma * t_.cluster_n < widest || tallest <= 64),
           {t_.column_warpgroups, t_.math_warpgroups});
    if (!t_.cluster_n.is(1))
      advise("slices_are_wide", equal(t_.cluster_n, 1) || 128 * t_.cluster_n < widest, {t_.cluster_n});
    advise("pairs_share", implies(1 < t_.cluster_m, shares && 1 < s.extent_m), {t_.cluster_m});
    advise("turns_have_work", implies(t_.pingpong, t_.persistent && 1 < waves && equal(t_.ctas_per_sm, 1)),
           {t_.pingpong});
    advise("tenants_have_work", implies(1 < t_.ctas_per_sm, s.resident_clusters() < 2 * s.tiles()),
           {t_.ctas_per_sm});
    // Only where programs differ in length does the GPU deal them better than a fixed order does.
    advise("persistent", t_.persistent || (Int{has_own_loops(p_)} && 1 < waves), {t_.persistent});
    if (t_.stores_in_loop) {
      // DRAM turns from reads to writes less well, the more reads wait for it.
      constexpr Int most_bytes = Int{72} << 10;
      Expr bytes = 0;
      for (int ring = 0; ring < std::ssize(k_.rings); ++ring) {
        if (k_.rings[ring].is_streamed && !k_.rings[ring].follows && t_.first_tile(ring).is_fetched())
          bytes = bytes + p_.channels[t_.channels[ring]].slot_bytes;
      }
      advise("stores_get_their_turn", t_.stages <= 2 || t_.stages * t_.ctas_per_sm * bytes <= most_bytes,
             {t_.stages});
    }
    advise("orders_differ", implies(Int{InRows} < t_.order, 1 < waves), {t_.order});
  }

  void add_lane_advice() {
    Expr largest = 1;
    Expr tallest = 0;
    for_each_statement(k_.body, [&](const Statement& each) {
      if (!each.shape.empty())
        largest = max(largest, each.shape.front() * (each.shape.size() == 2 ? each.shape.back() : 1));
    });
    const Expr has_dma = 0 < t_.dma_warps;
    advise_registers(24);
    advise("threads_have_runs", equal(t_.math_warps, 1) || t_.team_threads * 4 <= largest, {t_.math_warps});
    for_each_statement(k_.body, [&](const Statement& dot) {
      if (dot.is_dot()) tallest = max(tallest, dot.shape[0]);
    });
    if (!tallest.is(0)) advise("warps_have_rows", 16 * (t_.math_warps - 1) < tallest, {t_.math_warps});
    // A DMA role runs ahead into the next program. Without one, the GPU deals the programs.
    advise("persistent", equal(t_.persistent, has_dma), {t_.persistent});
    // Programs without a loop hide each other's loads as well, as long as four fit an SM's registers.
    const Int least = holds_any(k_.body, Statement::Kind::For) ? 2048 : 16384;
    if (const std::optional<Expr> loader = p_.lookup("loader"))
      advise("rows_are_long", implies(has_dma, least <= largest), {*loader, t_.stages});
    advise("rings_are_shallow", implies(has_dma, 2 <= t_.stages && t_.stages <= 4), {t_.stages});
    advise("stages_have_use", has_dma || t_.stages <= 1, {t_.stages});
    advise("orders_differ", equal(t_.order, Int{InRows}) || t_.persistent, {t_.order});
  }

  Terms& t_;
  Kernel& k_;
  Pipeline& p_;
};

}  // namespace

void add_rules(Terms& terms) { RuleWriter(terms).add_all(); }

}  // namespace wsmodel::compiler
