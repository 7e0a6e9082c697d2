#include "model/resources.h"

#include <algorithm>

namespace wsmodel {

using builtin::symbol;

namespace {

/// Whether `holds` for any step but a loop or a branch.
template <class Predicate>
bool any_step(const Steps& steps, const Predicate& holds) {
  return std::any_of(steps.begin(), steps.end(), [&](const Step& any) {
    return any.visit([&](const auto& step) {
      if constexpr (requires { step.body; }) {
        return any_step(step.body, holds);
      } else {
        return holds(any);
      }
    });
  });
}

template <class Predicate>
bool any_step(const Pipeline& pipeline, const Predicate& holds) {
  return std::any_of(pipeline.roles.begin(), pipeline.roles.end(),
                     [&](const Role& role) { return any_step(role.body, holds); });
}

template <class Kind>
bool touches(const Step& step, TensorId tensor) {
  const Kind* kind = std::get_if<Kind>(&step);
  return kind != nullptr && kind->box.tensor == tensor;
}

}  // namespace

bool is_loaded(const Pipeline& pipeline, TensorId tensor) {
  return any_step(
      pipeline, [&](const Step& step) { return touches<Load>(step, tensor) || touches<Copy>(step, tensor); });
}

bool is_written(const Pipeline& pipeline, TensorId tensor) {
  return any_step(pipeline, [&](const Step& step) {
    return touches<Store>(step, tensor) ||
           (touches<Access>(step, tensor) && std::get<Access>(step).direction == Direction::Write);
  });
}

SmemLayout smem_layout(const std::vector<Channel>& channels, const std::vector<Staging>& stagings) {
  SmemLayout layout;
  Expr end = 0;
  for (const Channel& channel : channels) {
    layout.channel_offsets.push_back(end);
    end = end + channel.depth * channel.slot_bytes;
  }
  for (const Staging& staging : stagings) {
    layout.staging_offsets.push_back(end);
    end = end + staging.copies * staging.depth * staging.slot_bytes;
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
  for (const Role& role : roles) warps = warps + role.copies * role.warps;
  return warps;
}

Expr thread_count(const std::vector<Role>& roles) {
  Expr warpgroups = 0;
  for (const Role& role : roles) warpgroups = warpgroups + role.warpgroups();
  return warpgroups * 4 * symbol(builtin::WarpSize);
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
  for (const Role& role : pipeline.roles) {
    registers = registers + role.warpgroups() * 4 * symbol(builtin::WarpSize) * role.registers;
  }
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
  add("tile_count", schedule.tiles(), most_items / (schedule.cluster_m * schedule.cluster_n * schedule.split),
      "the output has {} tiles or more, and a 32-bit scheduler counts {}");
}

}  // namespace wsmodel
