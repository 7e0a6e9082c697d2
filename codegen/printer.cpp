#include "codegen/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codegen/source_writer.h"
#include "model/resources.h"
#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

/// What a role's steps touch, and so what it must declare.
struct Uses {
  std::set<ChannelId> channels;
  std::set<StagingId> stagings;
  std::set<std::string> maps;
};

class StepPrinter {
 public:
  StepPrinter(const Pipeline& pipeline, const Values& values, SourceWriter& out)
      : pipeline_(pipeline), values_(values), out_(out) {}

  void print(const Steps& steps) {
    for (const Step& step : steps) step.visit([&](const auto& s) { this->print_step(s); });
  }
  [[nodiscard]] const Uses& uses() const { return uses_; }

 private:
  [[nodiscard]] bool is_fixed_at(const Expr& e, Int value) const {
    return e.bind(values_, ~pipeline_.runtime_symbols()).is(value);
  }
  const std::string& channel(ChannelId id) {
    uses_.channels.insert(id);
    return pipeline_.channels[id].name;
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

  void print_step(const ForItems& loop) {
    out_.line("const int items = params.scheduler.item_count(cluster);");
    out_.open("for (int item_index = 0; item_index < items; ++item_index)");
    out_.line("const WorkItem item = params.scheduler.item(cluster, rank_m, rank_n, item_index);");
    print(loop.body);
    out_.close();
  }
  void print_step(const ForSteps& loop) {
    out_.line("#pragma unroll 1");
    block("for (int step = 0; step < item.steps; ++step)", loop.body);
  }
  void print_step(const Repeat& loop) {
    if (is_fixed_at(loop.count, 0)) return;
    out_.line("#pragma unroll");
    block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", loop.counter.text(), loop.count.text()),
          loop.body);
  }
  void print_step(const If& branch) {
    if (is_fixed_at(branch.condition, 1)) {
      print(branch.body);
    } else if (!is_fixed_at(branch.condition, 0)) {
      block("if (" + branch.condition.text() + ")", branch.body);
    }
  }

  void print_step(const Acquire& step) { out_.call(channel(step.channel) + ".acquire", {}); }
  void print_step(const Put& step) {
    out_.wrapped(channel(step.channel) + ".put(",
                 split(replace_all(step.bytes.text(), ") + (", ") +\n("), '\n'), "", ");");
  }
  void print_step(const Get& step) { out_.call(channel(step.channel) + ".get", {}); }
  void print_step(const Consumed& step) { out_.call(channel(step.channel) + ".consumed", {}); }
  void print_step(const Sync& /*step*/) { out_.call("sync_warpgroup", {}); }
  void print_step(const Fence& /*step*/) { out_.call("fence_async_proxy", {}); }
  void print_step(const Skip& /*step*/) const { refuse("a skip over slots"); }
  void print_step(const Tally& /*step*/) const { refuse("a reduction across CTAs"); }

  void print_step(const Load& load) {
    const std::string& ring = channel(load.channel);
    const Tensor& tensor = pipeline_.tensors[load.box.tensor];
    const bool shared_along_n = tensor.follows == Axis::M;
    out_.open("if (copy == " + load.issuer.text() + ")");
    out_.call(fmt::format("tma_load<{}, {}>", load.box.rows.text(), load.multicast.text()),
              {map(load.box), tensor.rows.text(), load.box.row.text(), load.box.column.text(),
               ring + ".slot() + " + load.offset_bytes.text(), ring + ".barrier()",
               shared_along_n ? "ranks_along_n<cluster_m, cluster_n>(rank_m)"
                              : "ranks_along_m<cluster_m>(rank_n)"});
    out_.close();
  }
  void print_step(const Store& store) {
    uses_.stagings.insert(store.staging);
    out_.call("tma_store", {map(store.box), store.box.row.text(), store.box.column.text(),
                            pipeline_.stagings[store.staging].name + ".slot()"});
  }
  void print_step(const Work& work) {
    if (work.call.empty()) refuse("work without a device function");
    if (work.unit == Unit::Tensor) out_.call("begin_mmas", {});
    out_.line(work.call + ";");
    if (work.unit == Unit::Tensor) out_.call("commit_mmas", {});
  }
  void print_step(const Wait& wait) {
    if (wait.unit != Unit::Tensor && wait.unit != Unit::Store) refuse("a wait for loads");
    const char* function = wait.unit == Unit::Tensor ? "wait_for_mmas" : "wait_for_stores";
    out_.call(fmt::format("{}<{}>", function, wait.in_flight.text()), {});
    if (!wait.call.empty()) out_.line(wait.call + ";");
  }

  const Pipeline& pipeline_;
  const Values& values_;
  SourceWriter& out_;
  Uses uses_;
};

std::string at_offset(const Expr& offset) { return offset.is(0) ? "smem" : "smem + " + offset.text(); }

void print_channel_factories(const Pipeline& pipeline, const SmemLayout& layout, SourceWriter& out) {
  for (std::size_t id = 0; id < pipeline.channels.size(); ++id) {
    const Channel& channel = pipeline.channels[id];
    out.open(fmt::format("WSMODEL_DEVICE auto make_{}(unsigned smem)", channel.name));
    out.line("const unsigned barriers = " + at_offset(layout.barrier_offsets[id]) + ";");
    out.call(fmt::format("return Channel<{}, {}, {}>", channel.depth.text(), channel.slot_bytes.text(),
                         channel.cluster_scope ? "cluster_size" : "1"),
             {at_offset(layout.channel_offsets[id]), "barriers"});
    out.close();
    out.line();
  }
}

void print_role(const Pipeline& pipeline, const Values& values, const Role& role, const Uses& uses,
                const SmemLayout& layout, SourceWriter& out) {
  out.open(
      fmt::format("WSMODEL_DEVICE void run_{}(const Params& params, unsigned smem, int copy)", role.name));
  out.line("const int cluster = blockIdx.x / cluster_size;");
  out.line("const int rank_m = blockIdx.x % cluster_m, rank_n = blockIdx.x / cluster_m % cluster_n;");
  for (const ChannelId id : uses.channels)
    out.line(fmt::format("auto {0} = make_{0}(smem);", pipeline.channels[id].name));
  for (const StagingId id : uses.stagings) {
    const Staging& staging = pipeline.stagings[id];
    out.call(fmt::format("Staging<{}, {}> {}", staging.depth.text(), staging.slot_bytes.text(), staging.name),
             {at_offset(layout.staging_offsets[id]), "copy"});
  }
  if (!role.locals.empty()) out.line(role.locals);
  StepPrinter(pipeline, values, out).print(role.body);
  out.close();
  out.line();
}

void print_dispatch(const Pipeline& pipeline, const Values& values, SourceWriter& out) {
  Int first_warp = 0;
  for (const Role& role : pipeline.roles) {
    const Int end_warp = first_warp + 4 * role.warpgroups().evaluate(values);
    const std::string condition = fmt::format("if (warp < {})", end_warp);
    const bool is_last = &role == &pipeline.roles.back();
    out.open(first_warp == 0 ? condition : is_last ? "else" : "else " + condition);
    out.call(fmt::format("set_registers<{}, launch_registers>", role.registers.text()), {});
    const std::string warp = first_warp == 0 ? "warp" : fmt::format("(warp - {})", first_warp);
    if (role.warps == 1) {
      out.line(fmt::format("if ({0} < {1} && elect_one()) run_{2}(params, smem, {0});", warp,
                           role.copies.text(), role.name));
    } else {
      out.line(fmt::format("run_{}(params, smem, {} / {});", role.name, warp, role.warps));
    }
    out.close();
    first_warp = end_warp;
  }
}

}  // namespace

std::string print_constants(const Pipeline& pipeline, const Values& values) {
  SourceWriter out;
  SymbolSet knobs;
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    const Symbol& knob = pipeline.symbols[slot];
    knobs.set(slot);
    if (knob.labels.empty())
      out.line(
          fmt::format("[[maybe_unused]] constexpr int {} = {};  // {}", knob.name, values[slot], knob.help));
  }
  out.line();
  out.line("constexpr int cluster_size = cluster_m * cluster_n;");
  const SymbolSet printable = knobs | (SymbolSet().set() >> (max_symbols - builtin::Copy));
  for (const Expr& definition : pipeline.definitions) {
    if ((definition.symbols() & ~printable).any()) continue;
    const Int value = definition.evaluate(values);
    const Expr& formula = definition.operands()[0];
    // Formulas over the machine's limits are given by their value.
    const bool as_value =
        formula.is_constant() || (formula.symbols() & ~knobs).any() || formula.text().size() > 60;
    out.line(
        fmt::format("[[maybe_unused]] constexpr int {} = {}", definition.name(),
                    as_value ? fmt::format("{};", value) : fmt::format("{};  // {}", formula.text(), value)));
  }
  const Int at_launch = launch_registers(thread_count(pipeline.roles)).evaluate(values);
  const bool reallocates = std::any_of(pipeline.roles.begin(), pipeline.roles.end(), [&](const Role& role) {
    return role.registers.evaluate(values) != at_launch;
  });
  out.line(fmt::format("[[maybe_unused]] constexpr int launch_registers = {};", at_launch));
  out.line(fmt::format("[[maybe_unused]] constexpr int least_launch_registers = {};",
                       reallocates ? at_launch : 0));
  return out.text();
}

std::string print_kernel(const Pipeline& pipeline, const Values& values, const std::string& symbol) {
  const SmemLayout layout = smem_layout(pipeline.channels, pipeline.stagings);
  SourceWriter out;
  print_channel_factories(pipeline, layout, out);
  std::set<std::string> maps;
  for (const Role& role : pipeline.roles) {
    SourceWriter discarded;
    StepPrinter survey(pipeline, values, discarded);
    survey.print(role.body);
    print_role(pipeline, values, role, survey.uses(), layout, out);
    maps.insert(survey.uses().maps.begin(), survey.uses().maps.end());
  }

  out.line("extern \"C\" __global__ void __launch_bounds__(threads, 1)");
  out.open(fmt::format("{}(const __grid_constant__ Params params)", symbol));
  out.line(fmt::format("extern __shared__ __align__({}) unsigned char shared[];", smem_alignment));
  out.line("const unsigned smem = smem_address(shared);");
  out.line("const int warp = warp_index();");
  out.open("if (threadIdx.x == 32)");
  for (const std::string& map : maps) out.call("prefetch", {"params." + map});
  out.close();
  for (const Channel& channel : pipeline.channels) {
    out.call(fmt::format("make_{}(smem).initialize", channel.name),
             {channel.writers.text(), channel.readers.text()});
  }
  out.call("publish_barriers<cluster_size>", {});
  print_dispatch(pipeline, values, out);
  out.close();
  return out.text();
}

std::string print_wgmma(Int width, const std::string& type) {
  const Int registers = width / 2;
  constexpr Int registers_per_line = 16;
  SourceWriter out;
  out.line(fmt::format("// d (64 x {}) = a (64 x 16) * b^T, plus d if `accumulate`. Asynchronous.", width));
  out.open(fmt::format(
      "WSMODEL_DEVICE void wgmma(float (&d)[{}], unsigned long long a, unsigned long long b, int accumulate)",
      registers));
  out.line("asm volatile(");
  out.line(fmt::format(R"(    "{{.reg .pred p; setp.ne.b32 p, %{}, 0;\n")", registers + 2));
  out.line(fmt::format(R"(    "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{")", width, type));
  std::vector<std::string> outputs;
  std::string operands;
  for (Int i = 0; i < registers; ++i) {
    outputs.push_back(fmt::format(R"("+f"(d[{}]))", i));
    operands += fmt::format("%{}{}", i, i + 1 < registers ? ", " : "");
    if ((i + 1) % registers_per_line != 0 && i + 1 < registers) continue;
    out.line("    \"" + operands + "\"");
    operands.clear();
  }
  out.line(fmt::format(R"(    "}}, %{}, %{}, p, 1, 1, 0, 0;}}")", registers, registers + 1));
  out.wrapped("    : ", outputs, ",", "");
  out.line(R"(    : "l"(a), "l"(b), "r"(accumulate));)");
  out.close();
  return out.text();
}

}  // namespace wsmodel
