#include "model/pipeline/resources.h"

#include <algorithm>
#include <utility>

namespace wsmodel {

using builtin::symbol;

namespace {

template <class Predicate>
bool any_step(const Pipeline& pipeline, const Predicate& holds) {
  return std::ranges::any_of(pipeline.roles,
                             [&](const Role& role) { return wsmodel::any_step(role.body, holds); });
}

/// Each role's warps in whole warpgroups, with those of the roles that pack behind it, which then have none.
std::vector<Expr> allotted_warps(const std::vector<Role>& roles) {
  std::vector<Expr> warps(roles.size());
  Expr packed = 0;
  for (std::size_t i = roles.size(); i-- > 0;) {
    packed = roles[i].instances * roles[i].warps + packed;
    if (!roles[i].packs) warps[i] = round_up(std::exchange(packed, 0), roles[i].ends_cta ? 1 : 4);
  }
  return warps;
}

template <class Kind>
bool touches(const Step& step, TensorId tensor) {
  const Kind* kind = std::get_if<Kind>(&step);
  return kind != nullptr && kind->box.tensor == tensor;
}

Expr thread_count(const std::vector<Role>& roles) {
  Expr warps = 0;
  for (const Expr& own : allotted_warps(roles)) warps = warps + own;
  return warps * symbol(builtin::WarpSize);
}

}  // namespace

bool is_loaded(const Pipeline& pipeline, TensorId tensor) {
  return any_step(
      pipeline, [&](const Step& step) { return touches<Load>(step, tensor) || touches<Copy>(step, tensor); });
}

bool is_loaded_into(const Pipeline& pipeline, ChannelId channel) {
  return any_step(pipeline, [&](const Step& step) {
    const auto* load = std::get_if<Load>(&step);
    const auto* copy = std::get_if<Copy>(&step);
    return (load != nullptr && load->channel == channel) || (copy != nullptr && copy->channel == channel);
  });
}

bool is_written(const Pipeline& pipeline, TensorId tensor) {
  return any_step(pipeline, [&](const Step& step) {
    return touches<Store>(step, tensor) ||
           (touches<Access>(step, tensor) && std::get<Access>(step).direction == Direction::Write);
  });
}

SmemLayout smem_layout(const std::vector<Channel>& channels, const std::vector<Staging>& stagings) {
  SmemLayout layout = {std::vector<Expr>(channels.size()), std::vector<Expr>(stagings.size()), {}, {}};
  // Places the rings that lie over `host`, and returns where they end.
  const std::function<Expr(std::optional<ChannelId>, Expr)> place = [&](auto host, Expr end) {
    for (ChannelId id = 0; id < std::ssize(channels); ++id) {
      if (channels[id].over != host || channels[id].lies_last) continue;
      const Expr start = layout.channel_offsets[id] = end;
      const Expr guests_end = place(id, start);
      end = start + channels[id].depth * channels[id].slot_bytes;
      if (guests_end.identity() != start.identity()) end = max(end, guests_end);
    }
    for (StagingId id = 0; id < std::ssize(stagings); ++id) {
      if (stagings[id].over != host) continue;
      layout.staging_offsets[id] = end;
      end = end + stagings[id].instances * stagings[id].depth * stagings[id].slot_bytes;
    }
    return end;
  };
  Expr end = place(std::nullopt, 0);
  for (ChannelId id = 0; id < std::ssize(channels); ++id) {
    if (channels[id].lies_last)
      layout.channel_offsets[id] = std::exchange(end, end + channels[id].depth * channels[id].slot_bytes);
  }
  for (const Channel& channel : channels) {
    layout.barrier_offsets.push_back(end);
    end = end + channel.depth * barrier_bytes_per_slot;
  }
  layout.total_bytes = end;
  return layout;
}

Expr warp_count(const std::vector<Role>& roles) {
  Expr warps = 0;
  for (const Role& role : roles) warps = warps + role.instances * role.warps;
  return warps;
}

Expr launch_registers(const Expr& threads) {
  return min(symbol(builtin::RegistersPerSm) / threads / 8 * 8, symbol(builtin::MaxRegisters));
}

Expr launch_registers(const Pipeline& pipeline) {
  return launch_registers(thread_count(pipeline.roles) * pipeline.schedule.ctas_per_sm);
}

Int least_launch_registers(const Pipeline& pipeline, const Values& values) {
  const Int at_launch = launch_registers(pipeline).evaluate(values);
  for (const Role& role : pipeline.roles) {
    if (role.registers.evaluate(values) != at_launch) return at_launch;
  }
  return 0;
}

Expr smem_limit(const Expr& ctas_per_sm) {
  constexpr Int reserved_for_each_cta = 1024;
  return (symbol(builtin::MaxSmem) + reserved_for_each_cta) / ctas_per_sm - reserved_for_each_cta;
}

void remove_resource_rules(Pipeline& pipeline) {
  Pipeline bare("bare");
  add_resource_rules(bare);
  std::erase_if(pipeline.definitions,
                [&](const Expr& named) { return bare.lookup(named.name()).has_value(); });
  for (const Rule& added : bare.rules)
    std::erase_if(pipeline.rules, [&](const Rule& rule) { return rule.name == added.name; });
}

Expr add_store_buffers(Pipeline& pipeline, const std::vector<Staging>& stagings, const Expr& ctas_per_sm) {
  const Expr two_fit = smem_layout(pipeline.channels, stagings).total_bytes <= smem_limit(ctas_per_sm);
  return pipeline.add(Symbol{.name = "store_buffers",
                             .help = "staging slots of each MATH warpgroup",
                             .domain = {1, 2},
                             .fallback = select(two_fit, 2, 1),
                             .yields = true});
}

void add_resource_rules(Pipeline& pipeline) {
  const Expr threads = pipeline.define("threads", thread_count(pipeline.roles));
  const Expr smem =
      pipeline.define("smem_bytes", smem_layout(pipeline.channels, pipeline.stagings).total_bytes);
  const Schedule& schedule = pipeline.schedule;
  // CTAs that are not persistent would share an SM with as many others as fit, and so would clusters that
  // cannot reach every SM.
  pipeline.define("launch_smem_bytes", select(schedule.persistent && schedule.cluster_size() <= 2, smem,
                                              max(smem, smem_limit(schedule.ctas_per_sm + 1) + 1024)));
  const Expr cluster = schedule.cluster_size();
  Expr registers = 0;
  const std::vector<Expr> warps = allotted_warps(pipeline.roles);
  for (std::size_t i = 0; i < warps.size(); ++i)
    registers = registers + warps[i] * symbol(builtin::WarpSize) * pipeline.roles[i].registers;
  const Expr pool = threads * launch_registers(threads * schedule.ctas_per_sm);
  const Expr largest_cluster = min(symbol(builtin::MaxCluster), schedule.allowed_sms());

  const auto add = [&](std::string name, const Expr& used, const Expr& available, std::string explanation) {
    pipeline.rules.push_back({std::move(name),
                              Rule::Source::Hardware,
                              used <= available,
                              std::move(explanation),
                              {used, available}});
  };
  add("threads", threads, symbol(builtin::MaxThreads), "the roles need {} threads, and a CTA has at most {}");
  add("shared_memory", smem, smem_limit(schedule.ctas_per_sm),
      "needs {} B of shared memory, and a CTA has {} B");
  add("register_pool", registers, pool, "the roles ask for {} registers, and the launch allocates {}");
  add("cluster_size", cluster, largest_cluster, "the cluster has {} CTAs, and at most {} fit");
  add("sm_count", schedule.sm_limit, symbol(builtin::Sms),
      "sms is {}, and the machine has {}; for a larger one, pass --machine a file with `extends: h100` and "
      "`limits: {{sms: N}}`");
  add("tile_count", schedule.tiles(), most_items / (schedule.cluster_m * schedule.cluster_n * schedule.split),
      "the output has {} tiles or more, and a 32-bit scheduler counts {}");
}

}  // namespace wsmodel
