#include "codegen/printer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "codegen/step_printer.h"
#include "model/pipeline/resources.h"

namespace wsmodel {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const Pipeline& pipeline, const Values& values)
      : pipeline_(pipeline), values_(values), channels_(pipeline.channels) {
    for (Channel& channel : channels_) {
      if (channel.depth.evaluate(values) == 0) channel.depth = 0;
    }
    layout_ = smem_layout(channels_, pipeline.stagings);
    std::set<ChannelId> signalled_twice;
    for (const Role& role : pipeline.roles) {
      SourceWriter discarded;
      uses_.push_back(print_steps(pipeline, role, values, {}, discarded));
      signalled_twice.merge(uses_.back().signalled_twice);
    }
    // A barrier's count holds for every role that fills the channel.
    for (Uses& uses : uses_) uses.signalled_twice = signalled_twice;
  }

  std::string print(const std::string& symbol, const std::string& early_call) && {
    out_.line(
        "// Each channel's depth and slot size, and where in shared memory its slots and barriers lie.");
    for (std::size_t id = 0; id < channels_.size(); ++id) print_channel_factory(id);
    out_.line();
    for (std::size_t role = 0; role < uses_.size(); ++role) print_role(pipeline_.roles[role], uses_[role]);
    out_.line("extern \"C\" __global__ void __launch_bounds__(threads, ctas_per_sm)");
    out_.open(fmt::format("{}(const __grid_constant__ Params params)", symbol));
    print_prologue(early_call);
    print_dispatch();
    out_.close();
    return (uses_.front().stamps ? std::string(embedded_file("codegen/device/stamps.cuh")) : "") +
           out_.text();
  }

 private:
  [[nodiscard]] std::string text(const Expr& e) const { return print_expr(pipeline_, e, values_); }
  [[nodiscard]] std::string at_offset(const Expr& offset) const {
    const Int bytes = offset.evaluate(values_);
    return bytes == 0 ? "smem" : fmt::format("smem + {}", bytes);
  }

  void print_channel_factory(std::size_t id) {
    const Channel& channel = channels_[id];
    if (channel.depth.is(0)) return;
    const bool is_switch = channel.depth.op() >= Op::Less && channel.depth.op() <= Op::Or;
    out_.open(fmt::format("WSMODEL_DEVICE auto make_{}(unsigned smem)", channel.name));
    out_.call(
        fmt::format("return Channel<{}, {}, {}, {}>", text(is_switch ? 1 : channel.depth),
                    channel.slot_bytes.evaluate(values_), text(channel.peers), text(channel.peer_stride)),
        {at_offset(layout_.channel_offsets[id]), at_offset(layout_.barrier_offsets[id])});
    out_.close();
  }

  void print_role(const Role& role, const Uses& uses) {
    if (role.instances.evaluate(values_) == 0) return;
    out_.open(
        fmt::format("WSMODEL_DEVICE void run_{}(const Params& params, unsigned smem, int copy)", role.name));
    out_.line("const int cluster = blockIdx.x / cluster_size;");
    out_.line("const int rank_m = blockIdx.x % cluster_m, rank_n = blockIdx.x / cluster_m % cluster_n;");
    out_.line("const int rank_k = blockIdx.x % cluster_size / (cluster_m * cluster_n);");
    for (const ChannelId id : uses.channels)
      out_.line(fmt::format("auto {0} = make_{0}(smem);", channels_[id].name));
    for (const ChannelId id : uses.filled_ahead)
      out_.line(fmt::format("auto {} = {};", filling_view(channels_[id]), channels_[id].name));
    for (const ChannelId id : uses.released) {
      if (channels_[id].releasing_threads)
        out_.call(channels_[id].name + ".prepare_to_release_each", {});
      else
        out_.call(channels_[id].name + ".prepare_to_release", {"blockIdx.x % cluster_size"});
    }
    for (const StagingId id : uses.stagings) {
      const Staging& staging = pipeline_.stagings[id];
      out_.line(fmt::format("Staging<{}, {}> {} = {{{} + copy * {}}};", text(staging.depth),
                            text(staging.slot_bytes), staging.name, at_offset(layout_.staging_offsets[id]),
                            (staging.depth * staging.slot_bytes).evaluate(values_)));
    }
    if (uses.stamps) {
      out_.call("Stamps stamps", {role.warps.evaluate(values_) > 1 ? "leads_warpgroup()"
                                  : uses.all_lanes                 ? "threadIdx.x % 32 == 0"
                                                                   : "true",
                                  "Stamps::at_entry"});
    }
    for (const Local& local : role.locals) {
      if (local.needed.evaluate(values_) != 0) out_.line(local.declaration);
    }
    print_steps(pipeline_, role, values_, uses, out_);
    out_.close();
    out_.line();
  }

  void print_prologue(const std::string& early_call) {
    if (uses_.front().stamps) out_.call("Stamps::enter", {});
    out_.line(fmt::format("extern __shared__ __align__({}) unsigned char shared[];", smem_alignment));
    out_.line("const auto smem = static_cast<unsigned>(__cvta_generic_to_shared(shared));");
    out_.line("const int warp = warp_index();");
    std::vector<std::string> prefetches;
    for (const Uses& uses : uses_) {
      for (const std::string& map : uses.maps) prefetches.push_back("prefetch(params." + map + ")");
    }
    out_.open("if (warp == threads / 32 - 1 && elect_one())");
    if (!prefetches.empty()) out_.wrapped("", prefetches, ",", ";");
    out_.close();
    for (ChannelId id = 0; id < std::ssize(channels_); ++id) {
      const Channel& channel = channels_[id];
      if (channel.depth.is(0)) continue;
      const Int warp_arrivals = uses_.front().signalled_twice.contains(id) ? 64 : 32;
      out_.call(fmt::format("make_{}(smem).initialize", channel.name),
                {"warp", text(channel.writers + channel.copying_warps * warp_arrivals),
                 text(channel.releasing_threads.value_or(channel.readers))});
    }
    out_.call("publish_barriers<cluster_size>", {});
    if (!early_call.empty()) out_.line(early_call);
    out_.call("follow_earlier_kernels", {});
    if (pipeline_.schedule.groups.evaluate(values_) != 0) out_.call("tabulate_groups", {"params"});
  }

  void print_dispatch() {
    const bool clustered = pipeline_.schedule.cluster_size().evaluate(values_) > 1;
    Int first_warp = 0;
    for (std::size_t index = 0; index < uses_.size(); ++index) {
      const Role& role = pipeline_.roles[index];
      const Uses& uses = uses_[index];
      const Int end_warp = first_warp + 4 * role.warpgroups().evaluate(values_);
      if (end_warp == first_warp) continue;
      const std::string condition = fmt::format("if (warp < {})", end_warp);
      out_.open(first_warp == 0 ? condition : index + 1 == uses_.size() ? "else" : "else " + condition);
      if (const Int more = (role.registers - launch_registers(pipeline_)).evaluate(values_); more != 0) {
        out_.line(fmt::format(R"(asm volatile("setmaxnreg.{}.sync.aligned.u32 %0;" ::"n"({}));)",
                              more > 0 ? "inc" : "dec", text(role.registers)));
      }
      // A role that signals no peer could wait last, but gains nothing, and racecheck would hang on it.
      if (clustered) out_.call("await_cluster", {});
      const std::string warp = first_warp == 0 ? "warp" : fmt::format("(warp - {})", first_warp);
      if (role.warps.evaluate(values_) == 1) {
        out_.line(fmt::format("if ({0} < {1}{2}) run_{3}(params, smem, {0});", warp, text(role.instances),
                              uses.all_lanes ? "" : " && elect_one()", role.name));
      } else {
        out_.line(
            fmt::format("run_{}(params, smem, {} / {});", role.name, warp, role.warps.evaluate(values_)));
      }
      out_.close();
      first_warp = end_warp;
    }
  }

  const Pipeline& pipeline_;
  const Values& values_;
  /// With a constant depth of 0 where the config has no use for one.
  std::vector<Channel> channels_;
  SmemLayout layout_;
  std::vector<Uses> uses_;
  SourceWriter out_;
};

}  // namespace

bool is_taken_in_roles(const std::string& name) {
  constexpr std::string_view locals =
      " params smem copy cluster rank_m rank_n rank_k items item_index item step cluster_size "
      "launch_registers ";
  return locals.find(" " + name + " ") != std::string_view::npos || is_reserved_in_cpp(name);
}

std::map<std::string, Int> constants_of(const Pipeline& pipeline, const Values& values) {
  std::map<std::string, Int> constants = {
      {"cluster_size", pipeline.schedule.cluster_size().evaluate(values)},
      {"launch_registers", launch_registers(pipeline).evaluate(values)},
      {"least_launch_registers", least_launch_registers(pipeline, values)}};
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    for (const int slot : pipeline.slots_of(kind)) {
      if (!pipeline.symbols[slot].is_argument) constants[pipeline.symbols[slot].name] = values[slot];
    }
  }
  for (const Expr& definition : pipeline.definitions)
    constants[definition.name()] = definition.evaluate(values);
  return constants;
}

std::string print_constants(const Pipeline& pipeline, const Values& values,
                            const std::set<std::string>& used) {
  std::vector<std::string> declarators;
  std::vector<std::string> pins;
  for (const auto& [name, value] : constants_of(pipeline, values)) {
    if (!used.contains(name)) continue;
    declarators.push_back(fmt::format("{} = {}", name, value));
    pins.push_back(fmt::format("{} == {}", name, value));
  }
  SourceWriter out;
  out.wrapped("constexpr int ", declarators, ",", ";");
  out.wrapped("static_assert(", pins, " &&", ",");
  out.line(
      "              \"the code is cut to these values; for others, change the command above and run it\");");
  return out.text();
}

std::string print_kernel(const Pipeline& pipeline, const Values& values, const std::string& symbol,
                         const std::string& early_call) {
  return KernelPrinter(pipeline, values).print(symbol, early_call);
}

}  // namespace wsmodel
