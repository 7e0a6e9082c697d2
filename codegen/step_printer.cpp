#include "codegen/step_printer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

/// Settles the choices in an expression that the config makes, and keeps the names of the rest.
Expr simplify(const Expr& e, const Values& values, const SymbolSet& runtime) {
  // Generated code has no names for the machine's limits.
  if (e.op() == Op::Symbol && e.value() < builtin::Instance) return e.evaluate(values);
  if (e.operands().empty() || e.op() == Op::Named) return e;
  std::vector<Expr> operands;
  for (const Expr& operand : e.operands()) {
    const bool is_condition =
        e.op() == Op::And || e.op() == Op::Or || (e.op() == Op::Select && operands.empty());
    const bool is_fixed = (operand.symbols() & runtime).none();
    const Int value = is_fixed ? operand.evaluate(values) : -1;
    const bool is_neutral =
        value == 1 && (e.op() == Op::Multiply || (e.op() == Op::Divide && !operands.empty()));
    operands.push_back(is_fixed && (is_condition || is_neutral) ? Expr(value)
                                                                : simplify(operand, values, runtime));
  }
  return Expr::make(e.op(), std::move(operands));
}

Expr zeroed(const Expr& e, const SymbolSet& counters) {
  if ((e.symbols() & counters).none() || e.op() == Op::Named) return e;
  std::vector<Expr> operands;
  for (const Expr& operand : e.operands()) operands.push_back(zeroed(operand, counters));
  return operands.empty() ? 0 : Expr::make(e.op(), std::move(operands));
}

/// The symbols that its text has. A definition is printed as a constant.
SymbolSet spelled_in(const Expr& e) {
  if (e.op() == Op::Symbol) return e.symbols();
  SymbolSet spelled;
  for (std::size_t i = 0; e.op() != Op::Named && i < e.operands().size(); ++i)
    spelled |= spelled_in(e.operands()[i]);
  return spelled;
}

/// What changes while a kernel runs, or from one launch to the next.
SymbolSet varying_symbols(const Pipeline& pipeline) {
  SymbolSet varying = pipeline.runtime_symbols();
  for (std::size_t slot = 0; slot < pipeline.symbols.size(); ++slot) {
    if (pipeline.symbols[slot].is_argument) varying.set(slot);
  }
  return varying;
}

/// Adds the channels that an instance acquires, and those whose next slot it gets.
void find_waits(const Steps& steps, const Values& values, const SymbolSet& known,
                std::set<ChannelId>& acquired, std::set<ChannelId>& got) {
  for (const Step& step : steps) {
    if (const auto* acquire = std::get_if<Acquire>(&step)) acquired.insert(acquire->channel);
    if (const auto* get = std::get_if<Get>(&step); get != nullptr && !get->acquired) got.insert(get->channel);
    if (const auto* branch = std::get_if<If>(&step);
        branch != nullptr && branch->condition.bind(values, known).is(0))
      continue;
    step.visit([&](const auto& kind) {
      if constexpr (requires { kind.body; }) find_waits(kind.body, values, known, acquired, got);
    });
  }
}

std::set<ChannelId> channels_filled_ahead(const Pipeline& pipeline, const Role& role, Values values) {
  const SymbolSet known = (~varying_symbols(pipeline)).set(builtin::Instance);
  std::set<ChannelId> both;
  for (Int instance = 0; instance < role.instances.evaluate(values); ++instance) {
    values[builtin::Instance] = instance;
    std::set<ChannelId> acquired;
    std::set<ChannelId> got;
    find_waits(role.body, values, known, acquired, got);
    std::ranges::set_intersection(acquired, got, std::inserter(both, both.end()));
  }
  return both;
}

class StepPrinter {
 public:
  StepPrinter(const Pipeline& pipeline, const Role& role, const Values& values, const Uses& surveyed,
              SourceWriter& out)
      : pipeline_(pipeline),
        values_(values),
        varying_(varying_symbols(pipeline)),
        leader_(role.warps.evaluate(values) > 1 ? "leads_warpgroup()"
                : surveyed.all_lanes            ? "elect_one()"
                                                : ""),
        signalled_twice_(surveyed.signalled_twice),
        out_(out) {
    uses_.filled_ahead = channels_filled_ahead(pipeline, role, values);
    uses_.all_lanes = role.needs_all_lanes;
  }

  void print(const Steps& steps) {
    for (const Step& step : steps) {
      if (step.code) {
        print_own_code(step, *step.code);
      } else {
        step.visit([&](const auto& s) { this->print_step(s); });
      }
    }
  }
  [[nodiscard]] const Uses& uses() const { return uses_; }

 private:
  [[nodiscard]] bool is_fixed_at(const Expr& e, Int value) const {
    return e.bind(values_, ~pipeline_.runtime_symbols() & ~(varying_ & spelled_in(e))).is(value);
  }
  [[nodiscard]] std::string text(const Expr& e) const {
    return simplify(zeroed(e, lone_counters_), values_, varying_).text();
  }
  void call_unless_empty(const std::string& call) {
    if (!call.empty()) out_.line(call + ";");
  }
  const std::string& channel(ChannelId id) {
    uses_.channels.insert(id);
    return pipeline_.channels[id].name;
  }
  std::string filled(ChannelId id) {
    const std::string& name = channel(id);
    return uses_.filled_ahead.contains(id) ? filling_view(pipeline_.channels[id]) : name;
  }
  std::string map(const Box& box) {
    uses_.maps.insert(box.map);
    return "params." + box.map;
  }
  void block(const std::string& head, const Steps& body) {
    out_.open(head);
    print(body);
    out_.close();
  }
  [[noreturn]] void refuse(const char* what) const {
    throw InputError(
        fmt::format("{} uses {}, which can be simulated but not printed as CUDA", pipeline_.name, what));
  }

  void print_own_code(const Step& step, const std::string& code) {
    if (const auto* work = std::get_if<Work>(&step); work != nullptr && work->stages)
      uses_.stagings.insert(*work->stages);
    if (const auto* acquire = std::get_if<Acquire>(&step)) uses_.channels.insert(acquire->channel);
    if (std::holds_alternative<ForSteps>(step)) out_.line("#pragma unroll 1");
    step.visit([&](const auto& kind) {
      if constexpr (requires { kind.body; }) {
        code.empty() ? print(kind.body) : block(code, kind.body);
      } else if (!code.empty()) {
        for (const std::string& line : split(code, '\n')) out_.line(line);
      }
    });
  }

  void print_step(const ForItems& loop) {
    const std::string reduction = pipeline_.schedule.reduction.text();
    const bool is_grouped = pipeline_.schedule.groups.evaluate(values_) != 0;
    const char* scheduler = is_grouped ? "group_order(params)" : "params.scheduler";
    out_.line(fmt::format("const int items = {}.item_count({}, cluster);", scheduler, reduction));
    out_.open("for (int item_index = 0; item_index < items; ++item_index)");
    out_.line(
        fmt::format("const WorkItem item = {}.item({}, cluster, {{rank_m, rank_n, rank_k}}, item_index);",
                    scheduler, reduction));
    for (const std::string& declaration : loop.locals) out_.line(declaration);
    print(loop.body);
    out_.close();
  }
  void print_step(const ForSteps& loop) {
    out_.line("#pragma unroll 1");
    if (loop.bounds) {
      const auto& [counter, begin, end] = *loop.bounds;
      return block(
          fmt::format("for (int {0} = {1}; {2}; ++{0})", counter.text(), text(begin), text(counter < end)),
          loop.body);
    }
    // The compiler would keep a branch that only passes over the first step.
    const If* guard = loop.body.size() == 1 ? std::get_if<If>(&loop.body.front()) : nullptr;
    const bool skips_first = guard != nullptr && guard->condition.text() == "0 < step";
    block(fmt::format("for (int step = {:d}; step < item.steps; ++step)", skips_first),
          skips_first ? guard->body : loop.body);
  }
  void print_step(const Repeat& loop) {
    if (is_fixed_at(loop.count, 0) || prints_nothing(loop.body)) return;
    if (is_fixed_at(loop.count, 1) && !is_in_a_call(loop)) {
      const bool outer = std::exchange(is_among_mmas_, has_mmas(loop.body));
      lone_counters_.set(loop.counter.value());
      print(loop.body);
      lone_counters_.reset(loop.counter.value());
      is_among_mmas_ = outer;
      return;
    }
    out_.line(has_many_boxes(loop) ? "#pragma unroll 4" : "#pragma unroll");
    const bool outer = std::exchange(is_among_mmas_, has_mmas(loop.body));
    block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", loop.counter.text(), text(loop.count)),
          loop.body);
    is_among_mmas_ = outer;
  }
  void print_step(const If& branch) {
    const auto* release = branch.body.size() == 1 ? std::get_if<Consumed>(&branch.body.front()) : nullptr;
    if (is_fixed_at(branch.condition, 1)) {
      print(branch.body);
    } else if (release != nullptr && is_among_mmas_) {
      uses_.released.insert(release->channel);
      out_.call(channel(release->channel) + ".consumed_if", {text(branch.condition)});
    } else if (!is_fixed_at(branch.condition, 0) && !prints_nothing(branch.body)) {
      block("if (" + text(branch.condition) + ")", branch.body);
    }
  }
  /// Whether a call that the config has may read the loop's counter.
  [[nodiscard]] bool is_in_a_call(const Repeat& loop) const {
    SourceWriter trial;
    StepPrinter printer(*this, trial);
    printer.lone_counters_ = SymbolSet(lone_counters_).set(loop.counter.value());
    printer.print(loop.body);
    return words_in(trial.text()).contains(loop.counter.name());
  }
  /// Unrolled whole, such a loop holds more coordinates than a DMA warp has registers for.
  [[nodiscard]] bool has_many_boxes(const Repeat& loop) const {
    constexpr Int most_unrolled = 8;
    bool loads = false;
    for_each_step(loop.body, [&](const Step& step) {
      step.visit([&]<typename Kind>(const Kind&) { loads |= std::is_same_v<Kind, Load>; });
    });
    return loads && is_fixed_at(most_unrolled < loop.count, 1);
  }
  [[nodiscard]] bool prints_nothing(const Steps& steps) const {
    SourceWriter trial;
    StepPrinter(*this, trial).print(steps);
    return trial.text().empty();
  }

  void print_step(const Acquire& step) { out_.call(filled(step.channel) + ".acquire", {}); }
  void print_step(const Put& step) {
    const std::string guard = leader_.empty() ? "" : "if (" + leader_ + ") ";
    out_.wrapped(guard + filled(step.channel) + ".put(",
                 split(replace_all(text(step.bytes), ") + (", ") +\n("), '\n'), "", ");");
  }
  void print_step(const PutLanes& step) {
    if (step.on_landing && step.after_plain_stores.evaluate(values_) != 0)
      uses_.signalled_twice.insert(step.channel);
    out_.call(filled(step.channel) + (step.on_landing ? ".put_on_landing" : ".put_lanes"), {});
    if (signalled_twice_.contains(step.channel)) out_.call(filled(step.channel) + ".put_lanes", {});
  }
  void print_step(const Get& step) {
    out_.call(channel(step.channel) + (step.acquired ? ".get_acquired" : ".get"), {});
  }
  void print_step(const Consumed& step) {
    uses_.released.insert(step.channel);
    out_.call(channel(step.channel) + ".consumed", {});
  }
  void print_step(const Skip& step) {
    out_.call(channel(step.channel) + ".skip", {text(step.count)});
    if (uses_.filled_ahead.contains(step.channel))
      out_.call(filled(step.channel) + ".skip", {text(step.count)});
  }
  void print_step(const Sync& /*step*/) { out_.call("sync_warpgroup", {}); }
  void print_step(const Fence& /*step*/) { out_.call("fence_async_proxy", {}); }
  void print_step(const Access& access) { call_unless_empty(access.call); }
  void print_step(const Partials& partials) { out_.line(required(partials.call) + ";"); }
  void print_step(const Scatter& scatter) { out_.line(required(scatter.call) + ";"); }
  void print_step(const AtomicArrive& tally) { out_.line("arrived_last = " + required(tally.call) + ";"); }
  void print_step(const TakeStamp& stamp) {
    uses_.stamps = true;
    out_.call("stamps.take",
              {std::to_string(stamp.label), text(stamp.everywhere), stamp.reads_timer ? "true" : "false"});
  }
  void print_step(const Copy& copy) {
    uses_.all_lanes = true;
    out_.line(required(copy.call) + ";");
  }
  [[nodiscard]] std::string required(const std::string& call) const {
    if (call.empty()) refuse("a step without a device function");
    return call;
  }

  [[nodiscard]] std::string issues(const Load& load) const {
    if (text(load.issuer) == "copy") return leader_.empty() ? "true" : leader_;
    return "copy == " + text(load.issuer) + (leader_.empty() ? "" : " && " + leader_);
  }
  void print_step(const Load& load) {
    const std::string ring = filled(load.channel);
    if (!load.call.empty()) {
      map(load.box);
      return out_.line(fmt::format("if ({}) {};", issues(load), load.call));
    }
    const Box& box = load.box;
    const Tensor& tensor = pipeline_.tensors[box.tensor];
    const bool shared_along_n = tensor.follows == Axis::M;
    out_.open("if (" + issues(load) + ")");
    out_.call(
        fmt::format("tma_load<{}, {}, {}>", text(box.rows), text(load.multicast), text(tensor.transposed)),
        {map(box), text(tensor.rows), text(box.row), text(box.column), text(box.batch),
         ring + ".slot() + " + text(load.offset_bytes), ring + ".barrier()",
         shared_along_n ? "ranks_along_n<cluster_m, cluster_n>(rank_m, rank_k)"
                        : "ranks_along_m<cluster_m, cluster_n>(rank_n, rank_k)"});
    out_.close();
  }
  void print_step(const Store& store) {
    uses_.stagings.insert(store.staging);
    if (!store.call.empty()) {
      map(store.box);
      return out_.line(store.call + ";");
    }
    out_.call(store.adds ? "tma_add" : "tma_store",
              {map(store.box), text(store.box.row), text(store.box.column), text(store.box.batch),
               pipeline_.stagings[store.staging].name + ".slot()"});
  }
  void print_step(const Work& work) {
    if (work.stages) uses_.stagings.insert(*work.stages);
    if (work.unit != Unit::Tensor) return call_unless_empty(work.call);
    if (!work.joins || !out_.take_back("commit_mmas();")) out_.call("begin_mmas", {});
    out_.line(required(work.call) + ";");
    out_.call("commit_mmas", {});
  }
  void print_step(const Wait& wait) {
    if (wait.unit == Unit::Load) {
      if (!uses_.all_lanes || !wait.in_flight.is(0))
        refuse("a wait for TMA loads, or for some of its copies");
      out_.call("wait_for_copies", {});
    } else {
      const char* function = wait.unit == Unit::Tensor ? "wait_for_mmas" : "wait_for_stores";
      out_.call(fmt::format("{}<{}>", function, text(wait.in_flight)), {});
    }
    call_unless_empty(wait.call);
  }

  StepPrinter(const StepPrinter& other, SourceWriter& out)
      : pipeline_(other.pipeline_),
        values_(other.values_),
        varying_(other.varying_),
        out_(out),
        uses_(other.uses_) {}

  const Pipeline& pipeline_;
  const Values& values_;
  SymbolSet varying_;
  /// The condition that picks the one thread for a step that only one may take.
  std::string leader_;
  std::set<ChannelId> signalled_twice_;
  SourceWriter& out_;
  Uses uses_;
  /// A branch between the MMA groups of a step would keep the compiler from overlapping them.
  bool is_among_mmas_ = false;
  /// Of the loops around it that have one trip, and so are not printed.
  SymbolSet lone_counters_;
};

}  // namespace

Uses print_steps(const Pipeline& pipeline, const Role& role, const Values& values, const Uses& surveyed,
                 SourceWriter& out) {
  StepPrinter printer(pipeline, role, values, surveyed, out);
  printer.print(role.body);
  return printer.uses();
}

std::string filling_view(const Channel& channel) { return channel.name + "_filling"; }

std::string print_expr(const Pipeline& pipeline, const Expr& expr, const Values& values) {
  return simplify(expr, values, varying_symbols(pipeline)).text();
}

}  // namespace wsmodel
