#include "sim/memory.h"

#include <algorithm>
#include <utility>

namespace wsmodel::sim {

Memory::Memory(const Pipeline& pipeline, const Values& values, const Machine& machine, Clock& clock, int ctas,
               double wave_share)
    : rates_(machine.rates),
      clock_(clock),
      sms_(static_cast<int>(std::min<Int>(ctas, pipeline.schedule.usable_sms().evaluate(values)))),
      load_ports_(sms_),
      copy_ports_(sms_),
      store_ports_(sms_),
      cache_(pipeline.tensors.size()),
      wave_share_(wave_share) {
  const Int cluster_size = pipeline.schedule.cluster_size().evaluate(values);
  const Int gpcs = machine.limits.gpcs;
  // Lone CTAs fill one GPC after another. Clusters go round them, and the smallest is full halfway through.
  const Int halfway = machine.limits.sms / 2 / cluster_size;
  for (int cta = 0; cta < ctas; ++cta) {
    const Int cluster = sm_of(cta) / cluster_size;
    const Int scattered = cluster < halfway ? cluster % gpcs : cluster % std::max<Int>(1, gpcs - 1);
    gpc_.push_back(static_cast<int>(cluster_size == 1 ? sm_of(cta) * gpcs / sms_ : scattered));
  }
  for (const Tensor& t : pipeline.tensors) {
    tensors_.push_back({t.rows.evaluate(values), t.columns.evaluate(values), t.element_bytes.evaluate(values),
                        t.pitch_bytes().evaluate(values), t.layers.evaluate(values),
                        t.transposed.evaluate(values) != 0});
  }
}

Memory::Extent Memory::real_extent(const Box& box, const Values& values) const {
  const Shape& tensor = tensors_[box.tensor];
  return {std::clamp<Int>(tensor.rows - box.row.evaluate(values), 0, box.rows.evaluate(values)),
          std::clamp<Int>(tensor.columns - box.column.evaluate(values), 0, box.columns.evaluate(values))};
}

WarpCopy Memory::describe(const Copy& copy, const Values& values) const {
  const auto [rows, columns] = real_extent(copy.box, values);
  const Int blocks = copy.blocks.evaluate(values);
  const Int run = copy.run.evaluate(values);
  const bool transposed = tensors_[copy.box.tensor].transposed;
  const Int real_rows = transposed ? apply(Op::CeilDivide, rows, 64) * columns : columns > 0 ? rows : 0;
  const Int length = (transposed ? copy.box.columns : copy.box.rows).evaluate(values);
  const bool diverges = rows < copy.box.rows.evaluate(values) || columns < copy.box.columns.evaluate(values);
  const Int issued = length == 0 ? 0 : diverges ? run : length;
  return {static_cast<double>(length == 0 ? 0 : blocks),
          static_cast<double>(blocks * issued),
          static_cast<double>(real_rows),
          diverges,
          static_cast<double>(copy.lane_bytes.evaluate(values)),
          copy.gathered.evaluate(values) != 0};
}

Memory::Placed Memory::place(const Box& box, const Values& values) const {
  const Shape& tensor = tensors_[box.tensor];
  const Int row = box.row.evaluate(values);
  const Int column = box.column.evaluate(values);
  const Int rows = box.rows.evaluate(values);
  const Int columns = box.columns.evaluate(values);
  const Int real_rows = std::clamp<Int>(tensor.rows - row, 0, rows);
  const Int loaded_rows = tensor.transposed && real_rows > 0 ? rows : real_rows;
  const Int inside = real_rows * std::clamp<Int>(tensor.columns - column, 0, columns);
  const auto matrix =
      static_cast<std::uint64_t>(box.batch.evaluate(values) * tensor.layers + box.layer.evaluate(values));
  return {(matrix * tensor.rows + row) * tensor.columns + column,
          static_cast<double>(loaded_rows * columns * tensor.element_bytes),
          static_cast<double>(inside * tensor.element_bytes),
          tensor.pitch_bytes | (tensor.transposed ? row : column) * tensor.element_bytes};
}

Memory::Fetch Memory::fetch(const Box& box, Via via, Int wave, const Values& values, int cta, double now) {
  const Placed placed = place(box, values);
  const double line_bytes = placed.real_bytes * load_cost(rates_, placed.strides);
  Fetch result = {now,
                  placed.bytes,
                  placed.real_bytes,
                  line_bytes,
                  misaligned_share(placed.strides, 128),
                  {now, State::WaitL2},
                  0};
  if (placed.real_bytes == 0) return result;

  const auto [entry, is_new] = cache_[box.tensor].try_emplace(placed.key, CachedBox{0, traffic_});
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
  if (std::exchange(cached.wave, wave) != wave) cached.asked_by = 0;
  const std::uint64_t gpc = std::uint64_t{1} << gpc_[cta];
  const bool merges = (cached.asked_by & gpc) != 0 && via != Via::Multicast;
  const double saved = merges ? placed.real_bytes * merge_saving(rates_, wave == 0, via == Via::Copy) : 0;
  cached.asked_by |= gpc;

  const double served = l2_.serve(now, clock_.ns((line_bytes - saved) / rates_.l2_bytes_per_cycle));
  result.miss_latency = std::clamp(cached.ready - now, 0.0, rates_.dram_latency_ns);
  const double streamed = cached.ready - result.miss_latency;
  result.at_l2 = {served, State::WaitL2};
  if (streamed > result.at_l2.time) result.at_l2 = {streamed, State::WaitDram};
  return result;
}

Completion Memory::arrive(const Fetch& fetch, Server& port, double port_cycles, double latency_cycles) {
  const double duration = clock_.ns(port_cycles);
  const double through_port = port.serve(fetch.issued, duration);
  clock_.activity().smem_bytes += fetch.bytes;

  // A box streams through every unit at once, so the slowest sets its time.
  Completion landed =
      through_port > fetch.at_l2.time ? Completion{through_port, State::WaitTma} : fetch.at_l2;
  const double latency = clock_.ns(latency_cycles) + fetch.miss_latency;
  if (landed.time - fetch.issued - duration < latency / 2) landed.cause = State::WaitLatency;
  landed.time += latency;
  return landed;
}

Completion Memory::deliver(const Fetch& fetch, int cta, bool is_issuer) {
  const double streaming =
      (fetch.line_bytes + fetch.bytes - fetch.real_bytes) / rates_.sm_load_bytes_per_cycle;
  return arrive(fetch, load_ports_[sm_of(cta)], streaming + (is_issuer ? rates_.tma_box_cycles : 0),
                rates_.l2_latency_cycles);
}

Completion Memory::deliver_copy(const Fetch& fetch, int cta, double lane_bytes, double issued) {
  // Only so many bytes can be in flight, so a miss also slows the copies behind it.
  const double latency_cycles = rates_.copy_latency_cycles + fetch.miss_latency / clock_.ns(1);
  const double port_cycles =
      std::max(copy_port_cycles(rates_, fetch.bytes, lane_bytes, fetch.misaligned_share),
               fetch.real_bytes / rates_.copy_window_bytes * latency_cycles);
  const Completion landed = arrive(fetch, copy_ports_[sm_of(cta)], port_cycles, rates_.copy_latency_cycles);
  // Plain loads have landed once the warp is through with them.
  const double last =
      issued + (lane_bytes < 4 ? 0 : clock_.ns(rates_.copy_latency_cycles) + fetch.miss_latency);
  return last > landed.time ? Completion{last, State::WaitWriter} : landed;
}

double Memory::write(double bytes, double port_cycles, double l2_cycles, int cta, double now) {
  double done = std::max(store_ports_[sm_of(cta)].serve(now, clock_.ns(port_cycles)),
                         l2_stores_.serve(now, clock_.ns(l2_cycles)));
  traffic_ += bytes;
  written_ += bytes / wave_share_;
  clock_.activity().l2_bytes += bytes;
  if (written_ > rates_.l2_dirty_mb * 1e6) {
    // The write-back that makes room for the store competes with loads.
    done = std::max(done, dram_.serve(now, bytes * (1 + rates_.dram_write_cost) / rates_.dram_gb_per_s));
    clock_.activity().dram_bytes += bytes;
  }
  return done;
}

double Memory::store(const Box& box, const Values& values, int cta, double now) {
  const Placed placed = place(box, values);
  const double bytes = placed.real_bytes;
  return write(
      bytes,
      rates_.tma_box_cycles + bytes * sm_store_cost(rates_, placed.strides) / rates_.sm_store_bytes_per_cycle,
      bytes * l2_store_cost(rates_, placed.strides) / rates_.l2_store_bytes_per_cycle, cta, now);
}

double Memory::access(const Access& access, const Values& values, int cta, double now) {
  const Box& box = access.box;
  const Placed placed = place(box, values);
  const Int sharers = access.sharers.evaluate(values);
  const double bytes = placed.real_bytes / static_cast<double>(sharers);
  const double pieces = bytes / static_cast<double>(tensors_[box.tensor].element_bytes *
                                                    access.piece_elements.evaluate(values));
  if (access.direction == Direction::Write) {
    return write(bytes, std::max(bytes / rates_.sm_store_bytes_per_cycle, pieces * rates_.write_piece_cycles),
                 bytes / rates_.l2_store_bytes_per_cycle + pieces * rates_.l2_piece_cycles, cta, now);
  }
  // It was prefetched into L2, so its bytes take DRAM's time from the loads, but it waits for none of them.
  if (!access.is_vector) dram_.serve(now, bytes / rates_.dram_gb_per_s);
  const auto [rows, columns] = real_extent(box, values);
  const Int across = access.swapped.evaluate(values) != 0 ? rows : columns;
  const auto rounds =
      static_cast<double>(apply(Op::CeilDivide, across, access.round_width.evaluate(values) * sharers));
  return store_ports_[sm_of(cta)].serve(now, clock_.ns(pieces * rates_.read_piece_cycles)) +
         clock_.ns(rounds * rates_.thread_latency_cycles);
}

double Memory::exchange(const Partials& partials, const Values& values, int cta, double now) {
  const auto count = static_cast<double>(partials.count.evaluate(values));
  const double bytes = count * static_cast<double>(partials.bytes.evaluate(values));
  if (partials.direction == Direction::Write)
    return write(bytes, bytes / rates_.partial_write_bytes_per_cycle, bytes / rates_.l2_store_bytes_per_cycle,
                 cta, now);
  clock_.activity().l2_bytes += bytes;
  // The more has been written, the further the last to arrive lags, and the more of the sums L2 has lost.
  const double lost = std::min(1.0, rates_.partial_loss * evicted_share(rates_, written_));
  const double round = clock_.ns(rates_.partial_latency_cycles) + lost * rates_.dram_latency_ns;
  return std::max({store_ports_[sm_of(cta)].serve(now, clock_.ns(bytes / rates_.partial_bytes_per_cycle)),
                   l2_.serve(now, clock_.ns(bytes / rates_.l2_bytes_per_cycle)),
                   lost > 0 ? dram_.serve(now, lost * bytes / rates_.dram_gb_per_s) : now}) +
         count * static_cast<double>(partials.rounds.evaluate(values)) * round;
}

double Memory::send_to_peers(double bytes, int cta, double now) {
  return store_ports_[sm_of(cta)].serve(now, clock_.ns(bytes / rates_.peer_bytes_per_cycle));
}

}  // namespace wsmodel::sim
