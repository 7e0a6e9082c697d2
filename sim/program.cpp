#include "sim/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/pipeline/loops.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

class Flattener {
 public:
  Flattener(const Pipeline& pipeline, int copy, const Values& values, bool with_tiles)
      : pipeline_(pipeline),
        with_tiles_(with_tiles),
        values_(values),
        known_(~pipeline.runtime_symbols()),
        spare_slot_(static_cast<int>(pipeline.symbols.size())) {
    values_[builtin::Instance] = copy;
    known_.set(builtin::Instance);
  }

  void add_all(const Steps& steps) {
    constexpr int most_unrolled = 100'000;
    for (const Step& step : steps) {
      if (++unrolled_ > most_unrolled) {
        throw InputError(
            fmt::format("a role's loops unroll to more than {} steps{}; a long loop is for or for_steps",
                        most_unrolled, pipeline_.place(step.line)));
      }
      const int first = here();
      step.visit([&](const auto& s) { this->add(s); });
      if (here() == first + 1 && program_.back().line == 0) program_.back().line = step.line;
      if (with_tiles_) add_tiles(step);
    }
  }
  Program take() { return std::move(program_); }

 private:
  [[nodiscard]] int here() const { return static_cast<int>(program_.size()); }

  template <class... Exprs>
  void bind(Exprs&... exprs) {
    ((exprs = hoist(bound(exprs))), ...);
  }
  [[nodiscard]] Expr bound(const Expr& expr) const {
    return counted_from_zero(expr, nest_).bind(values_, known_);
  }

  Expr hoist(const Expr& expr) {
    if (!in_item_ || expr.operands().empty() || spare_slot_ == max_symbols) return expr;
    const auto counts = [&](const LoopBounds& loop) { return expr.symbols()[loop.slot()]; };
    if (std::ranges::any_of(nest_, counts) || expr.symbols()[builtin::ArrivedLast]) {
      std::vector<Expr> parts;
      for (const Expr& part : expr.operands()) parts.push_back(hoist(part));
      return Expr::make(expr.op(), std::move(parts));
    }
    for (const auto& [slot, known] : invariants_) {
      if (is_same(known, expr)) return Expr::symbol("invariant", slot);
    }
    invariants_.emplace_back(spare_slot_, expr);
    return Expr::symbol("invariant", spare_slot_++);
  }

  void add_tiles(const Step& step) {
    TileUses uses = step.tiles;
    const TileRef implicit = {TileAccess::implicit_accumulator};
    const auto* access = std::get_if<Access>(&step);
    const bool moves_sums = (access != nullptr && access->direction == Direction::Write) ||
                            std::holds_alternative<Partials>(step) || std::holds_alternative<Scatter>(step);
    if (moves_sums && uses.reads.empty() && uses.writes.empty()) uses.reads = {implicit};
    if (is_mma(step)) {
      if (uses.writes.empty()) uses.writes = {implicit};
      // Its write covers the sums that it adds to.
      std::erase_if(uses.reads, [&](const TileRef& read) {
        return std::ranges::any_of(uses.writes, [&](const TileRef& written) {
          return written.tile == read.tile && is_same(written.index.value_or(-1), read.index.value_or(-1));
        });
      });
    }
    for (const bool writes : {false, true}) {
      for (TileRef& ref : writes ? uses.writes : uses.reads) {
        if (ref.index) bind(*ref.index);
        program_.emplace_back(TileAccess{ref, writes, is_mma(step)}).line = step.line;
      }
    }
  }

  template <class Head>
  void add_loop(const Head& loop, const Steps& body) {
    const int head = here();
    program_.emplace_back(loop);
    add_all(body);
    program_.emplace_back(Jump{head});
    std::get<Head>(program_[head]).exit = here();
  }
  void add(const ForItems& loop) {
    const int head = here();
    in_item_ = true;
    add_loop(NextItem{}, loop.body);
    in_item_ = false;
    std::get<NextItem>(program_[head]).invariants = std::exchange(invariants_, {});
  }
  void add(const ForSteps& loop) {
    const LoopBounds bounds = bounds_of(loop);
    const NextStep head = {0,
                           bounds.slot(),
                           bound(loop.bounds ? bounds.begin : builtin::symbol(builtin::ItemFirstStep)),
                           bound(loop.bounds ? bounds.trips() : bounds.end),
                           nest_.size(),
                           !loop.bounds};
    nest_.push_back(bounds);
    add_loop(head, loop.body);
    nest_.pop_back();
  }

  void add(const Repeat& loop) {
    const Int count = loop.count.evaluate(values_);
    const Int slot = loop.counter.value();
    known_.set(slot);
    for (values_[slot] = 0; values_[slot] < count; ++values_[slot]) add_all(loop.body);
    known_.reset(slot);
  }

  void add(const If& branch) {
    const Expr condition = bound(branch.condition);
    if (condition.is_constant()) {
      if (!condition.is(0)) add_all(branch.body);
      return;
    }
    const int head = here();
    program_.emplace_back(Jump{});
    add_all(branch.body);
    program_[head] = JumpUnless{condition, here(), branch.is_rare, branch.is_surveyed};
  }

  void bind_box(Box& box) {
    bind(box.row, box.column, box.rows, box.columns, box.layer, box.batch, box.end_row);
  }
  void add(Load load) {
    if (load.issuer.evaluate(values_) != values_[builtin::Instance]) return;
    bind_box(load.box);
    bind(load.multicast, load.promotion_bytes);
    program_.emplace_back(std::move(load));
  }
  /// Narrows the box to this warp's run.
  void add(Copy copy) {
    const bool transposed = pipeline_.tensors[copy.box.tensor].transposed.evaluate(values_) != 0;
    Expr& start = transposed ? copy.box.column : copy.box.row;
    Expr& length = transposed ? copy.box.columns : copy.box.rows;
    const Int run = copy.run.evaluate(values_);
    const Int first = values_[builtin::Instance] * run;
    start = start + first;
    length = std::clamp<Int>(length.evaluate(values_) - first, 0, run);
    if (copy.active_lanes)
      length = length * copy.active_lanes->evaluate(values_) / values_[builtin::WarpSize];
    if (copy.active_lanes && copy.active_lanes->evaluate(values_) == values_[builtin::WarpSize])
      copy.active_lanes.reset();
    bind_box(copy.box);
    bind(copy.blocks, copy.run, copy.lane_bytes, copy.gathered);
    program_.emplace_back(std::move(copy));
  }
  void add(Scatter scatter) {
    bind(scatter.units, scatter.unit_bytes);
    program_.emplace_back(std::move(scatter));
  }
  void add(Access access) {
    bind_box(access.box);
    bind(access.piece_elements, access.sharers, access.operations, access.lane_elements, access.swapped,
         access.round_width, access.leaves_gaps);
    program_.emplace_back(std::move(access));
  }
  void add(Partials partials) {
    bind(partials.bytes, partials.count, partials.rounds, partials.at_once);
    program_.emplace_back(std::move(partials));
  }
  void add(Store store) {
    bind_box(store.box);
    program_.emplace_back(std::move(store));
  }
  void add(Work work) {
    bind(work.flop, work.mmas, work.smem_bytes, work.density, work.interleaved);
    bool acts = work.unit == Unit::Tensor || !work.reads.empty() || work.writes || work.stages;
    Instructions<Expr>::each(work.instructions, [&](Expr& count) { bind(count), acts |= !count.is(0); });
    if (!acts && work.smem_bytes.is(0)) return;
    program_.emplace_back(std::move(work));
  }
  void add(Put put) {
    bind(put.bytes);
    program_.emplace_back(std::move(put));
  }
  void add(Skip skip) {
    bind(skip.count);
    program_.emplace_back(std::move(skip));
  }
  void add(Wait wait) {
    bind(wait.in_flight);
    program_.emplace_back(std::move(wait));
  }
  template <class Plain>
  void add(const Plain& step) {
    program_.emplace_back(step);
  }

  const Pipeline& pipeline_;
  bool with_tiles_;
  Values values_;
  SymbolSet known_;
  int spare_slot_;
  bool in_item_ = false;
  Nest nest_;
  int unrolled_ = 0;
  std::vector<std::pair<int, Expr>> invariants_;
  Program program_;
};

}  // namespace

RolePrograms flatten_roles(const Pipeline& pipeline, const Values& values, bool with_tiles) {
  RolePrograms programs;
  for (int role = 0; role < std::ssize(pipeline.roles); ++role) {
    for (int copy = 0; copy < pipeline.roles[role].instances.evaluate(values); ++copy) {
      Flattener flattener(pipeline, copy, values, with_tiles);
      flattener.add_all(pipeline.roles[role].body);
      programs.push_back({role, copy, flattener.take()});
    }
  }
  return programs;
}

void enter_cta(Values& values, const ClusterShape& rank, Int items) {
  values[builtin::RankM] = rank.m;
  values[builtin::RankN] = rank.n;
  values[builtin::RankK] = rank.k;
  values[builtin::ItemIndex] = -1;
  values[builtin::ItemCount] = items;
}

void NextItem::enter(const WorkItem& item, Values& values) const {
  values[builtin::ItemBatch] = item.batch;
  values[builtin::ItemPart] = item.part;
  values[builtin::ItemFirstRow] = item.first_row;
  values[builtin::ItemEndRow] = item.end_row;
  values[builtin::ItemM] = item.m;
  values[builtin::ItemN] = item.n;
  values[builtin::ItemFirstStep] = item.first_step;
  values[builtin::ItemSteps] = item.steps;
  values[builtin::ItemParts] = item.parts;
  for (const auto& [slot, expr] : invariants) values[slot] = expr.evaluate(values);
}

bool awaits_loads(const Program& program) {
  bool waits = false;
  for (const Instruction& instruction : program) {
    // The wait for cp.async does not cover TMA.
    if (std::holds_alternative<Copy>(instruction)) return false;
    const auto* wait = std::get_if<Wait>(&instruction);
    waits |= wait != nullptr && wait->unit == Unit::Load;
  }
  return waits;
}

}  // namespace wsmodel::sim
