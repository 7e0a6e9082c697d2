#pragma once

#include <vector>

#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// Swizzled TMA boxes repeat every 1024 bytes, so every slot starts on such a boundary.
constexpr Int smem_alignment = 1024;
/// A slot's two mbarriers.
constexpr Int barrier_bytes_per_slot = 16;

/// Where each ring lies in a CTA's shared memory. Those over one channel lie side by side from its start.
struct SmemLayout {
  std::vector<Expr> channel_offsets;
  std::vector<Expr> staging_offsets;
  std::vector<Expr> barrier_offsets;
  Expr total_bytes;
};

SmemLayout smem_layout(const std::vector<Channel>& channels, const std::vector<Staging>& stagings);

/// Whether any step may load the tensor into a channel, or write it.
bool is_loaded(const Pipeline& pipeline, TensorId tensor);
bool is_loaded_into(const Pipeline& pipeline, ChannelId channel);
bool is_written(const Pipeline& pipeline, TensorId tensor);

/// Warps that run steps, without those that only fill a role's last warpgroup.
Expr warp_count(const std::vector<Role>& roles);

/// Registers per thread at launch, with `threads` in all on an SM. `setmaxnreg` shares out only these.
Expr launch_registers(const Expr& threads);
Expr launch_registers(const Pipeline& pipeline);

/// What the compiled kernel must launch with for its roles to share registers out, or 0 if they do not.
Int least_launch_registers(const Pipeline& pipeline, const Values& values);

/// The shared memory that each of an SM's CTAs may have.
Expr smem_limit(const Expr& ctas_per_sm);

/// Adds the knob `store_buffers`, which is 2 if the channels leave room for `stagings` as they then are.
Expr add_store_buffers(Pipeline& pipeline, const std::vector<Staging>& stagings, const Expr& ctas_per_sm);

/// Defines `threads`, `smem_bytes` and `launch_smem_bytes`, and adds the rules that hold for any kernel. Call
/// it last.
void add_resource_rules(Pipeline& pipeline);
void remove_resource_rules(Pipeline& pipeline);

}  // namespace wsmodel
