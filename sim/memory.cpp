#include "sim/memory.h"

#include <algorithm>
#include <utility>

namespace wsmodel::sim {

Memory::Memory(const Pipeline& pipeline, const Values& values, const Machine& machine, Clock& clock, int ctas)
    : rates_(machine.rates),
      clock_(clock),
      load_ports_(ctas),
      store_ports_(ctas),

      cache_(pipeline.tensors.size()) {
  const Int cluster_size = pipeline.schedule.cluster_size().evaluate(values);

  const Int gpcs = machine.limits.gpcs;

  // Lone CTAs fill one GPC after another, while consecutive clusters go to different GPCs.
  for (Int cta = 0; cta < ctas; ++cta)
    gpc_.push_back(static_cast<int>(cluster_size == 1 ? cta * gpcs / ctas : cta / cluster_size % gpcs));
  for (const Tensor& t : pipeline.tensors) {
    tensors_.push_back(
        {t.rows.evaluate(values), t.columns.evaluate(values), t.element_bytes.evaluate(values)});
  }
}

Memory::Placed Memory::place(const Box& box, const Values& values) const {
  const Shape& tensor = tensors_[box.tensor];
  const Int row = box.row.evaluate(values);
  const Int column = box.column.evaluate(values);
  const Int rows = box.rows.evaluate(values);
  const Int columns = box.columns.evaluate(values);
  const Int real_rows = std::clamp<Int>(tensor.rows - row, 0, rows);
  const Int inside = real_rows * std::clamp<Int>(tensor.columns - column, 0, columns);
  return {row, column, static_cast<double>(real_rows * columns * tensor.element_bytes),
          static_cast<double>(inside * tensor.element_bytes),

          (tensor.columns | column) * tensor.element_bytes};
}

Memory::Fetch Memory::fetch(const Load& load, const Values& values, int cta, double now) {
  const Box& box = load.box;
  const Placed placed = place(box, values);
  const double line_bytes = placed.real_bytes * load_cost(rates_, placed.strides);
  const double port_cycles = (line_bytes + placed.bytes - placed.real_bytes) / rates_.sm_load_bytes_per_cycle;
  Fetch result = {now, placed.bytes, port_cycles, {now, State::WaitL2}, 0};
  if (placed.real_bytes == 0) return result;

  const auto [entry, is_new] =
      cache_[box.tensor].try_emplace((placed.row << 31) + placed.column, CachedBox{0, traffic_});
  CachedBox& cached = entry->second;
  const double age = traffic_ - cached.traffic_at_use;
  const double missed = placed.real_bytes * (is_new ? 1 : evicted_share(rates_, age));
  if (missed > 0) cached.ready = dram_.serve(now, missed / rates_.dram_gb_per_s) + rates_.dram_latency_ns;
  // A hit on a box that was just used pushes nothing else out.
  if (is_new || age > rates_.l2_usable_mb * 1e6 / 4) traffic_ += placed.real_bytes;
  cached.traffic_at_use = traffic_;
  clock_.activity().l2_bytes += placed.real_bytes;
  clock_.activity().dram_bytes += missed;

  // CTAs of one wave run in step, and a GPC merges plain requests that are in flight together.
  const Int wave = values[builtin::ItemIndex];
  if (std::exchange(cached.wave, wave) != wave) cached.asked_by = 0;
  const std::uint64_t gpc = std::uint64_t{1} << gpc_[cta];
  const double unmerged = (cached.asked_by & gpc) != 0 && load.multicast.is(1) ? 1 - merge_saving(rates_) : 1;
  cached.asked_by |= gpc;

  const double served = l2_.serve(now, clock_.ns(unmerged * line_bytes / rates_.l2_bytes_per_cycle));
  result.miss_latency = std::clamp(cached.ready - now, 0.0, rates_.dram_latency_ns);
  const double streamed = cached.ready - result.miss_latency;
  result.at_l2 = {served, State::WaitL2};
  if (streamed > result.at_l2.time) result.at_l2 = {streamed, State::WaitDram};
  return result;
}

Completion Memory::deliver(const Fetch& fetch, int cta, bool is_issuer) {
  const double duration = clock_.ns(fetch.port_cycles + (is_issuer ? rates_.tma_box_cycles : 0));
  const double through_port = load_ports_[cta].serve(fetch.issued, duration);
  clock_.activity().smem_bytes += fetch.bytes;

  // A box streams through every unit at once, so the slowest sets its time.
  Completion landed =
      through_port > fetch.at_l2.time ? Completion{through_port, State::WaitTma} : fetch.at_l2;
  const double latency = clock_.ns(rates_.l2_latency_cycles) + fetch.miss_latency;
  if (landed.time - fetch.issued - duration < latency / 2) landed.cause = State::WaitLatency;
  landed.time += latency;
  return landed;
}

double Memory::store(const Box& box, const Values& values, int cta, double now) {
  const Placed placed = place(box, values);
  const double l2_cycles =
      placed.real_bytes * l2_store_cost(rates_, placed.strides) / rates_.l2_store_bytes_per_cycle;
  const double port_cycles = rates_.tma_box_cycles + placed.real_bytes *
                                                         sm_store_cost(rates_, placed.strides) /
                                                         rates_.sm_store_bytes_per_cycle;
  double done = std::max(store_ports_[cta].serve(now, clock_.ns(port_cycles)),
                         l2_stores_.serve(now, clock_.ns(l2_cycles)));
  traffic_ += placed.real_bytes;
  written_ += placed.real_bytes;
  clock_.activity().l2_bytes += placed.real_bytes;
  if (written_ > rates_.l2_dirty_mb * 1e6) {
    // The write-back that makes room for the store competes with loads.
    done = std::max(
        done, dram_.serve(now, placed.real_bytes * (1 + rates_.dram_write_cost) / rates_.dram_gb_per_s));
    clock_.activity().dram_bytes += placed.real_bytes;
  }
  return done;
}

}  // namespace wsmodel::sim
