#include "sim/memory.h"

#include <algorithm>

#include "model/pipeline/resources.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

Memory::Memory(const Pipeline& pipeline, const Values& values, const RealMachine& machine, Clock& clock,
               const std::vector<Seat>& seats, const Plan& plan)
    : rates_(machine.rates),
      clock_(clock),
      seats_(seats),
      first_touch_share_(first_touch_share(
          machine, plan.footprint.bytes + rates_.l2_shared_cost * plan.footprint.shared_bytes)),
      wave_share_(plan.item_share),
      tile_columns_(pipeline.schedule.tile_n.evaluate(values)),
      tensors_(shapes_of(pipeline, values)),
      sms_(machine.limits.sms),
      gpcs_(machine.limits.gpcs),
      cache_(pipeline.tensors.size()),
      crowds_(pipeline.tensors.size()) {
  const Schedule& schedule = pipeline.schedule;
  cluster_sides_ = {(schedule.tile_m * schedule.cluster_m).evaluate(values),
                    (schedule.tile_n * schedule.cluster_n).evaluate(values)};
  std::array<double, 2> panel_bytes = {0, 0};
  double all_bytes = 0;
  double output_bytes = 0;
  for (TensorId id = 0; id < std::ssize(pipeline.tensors); ++id) {
    const TensorShape& shape = tensors_[id];
    const double bytes = static_cast<double>(shape.rows * shape.layers) *
                         static_cast<double>(shape.columns * shape.element_bytes) *
                         static_cast<double>(pipeline.schedule.batches.evaluate(values));
    all_bytes += bytes;
    sharings_.push_back(sharing_of(pipeline, id));
    if (is_written(pipeline, id)) {
      output_bytes += bytes;
    } else if (!sharings_[id].is_private) {
      panel_bytes[static_cast<int>(sharings_[id].axis)] += bytes;
    }
  }
  const auto steps = static_cast<double>(ceil_div(schedule.steps, schedule.split).evaluate(values));
  for (const int axis : {0, 1})
    together_[axis] = togetherness(steps, panel_bytes[axis] / (panel_bytes[0] + panel_bytes[1] + 1));
  first_load_ns_ = cold_share(machine) * first_load_ns(rates_, all_bytes);
  overwrites_ = first_touch_share_ < 0.5;
  if (!overwrites_) dirty_bytes_ = left_dirty_bytes(machine, output_bytes, all_bytes);
}

Placed Memory::place(const Box& box, const Values& values) const {
  const Int rows = box.rows.evaluate(values);
  const Int end_row = box.end_row.evaluate(values);
  return place(box, end_row == 0 ? rows : std::clamp<Int>(end_row - box.row.evaluate(values), 0, rows),
               values);
}

Placed Memory::place(const Box& box, Int rows, const Values& values) const {
  const TensorShape& tensor = tensors_[box.tensor];
  const Int row = box.row.evaluate(values);
  const Int column = box.column.evaluate(values);
  const auto [real_rows, real_columns, box_bytes, empty_bytes] =
      tensor.overlap(row, column, rows, box.columns.evaluate(values));
  const auto matrix =
      static_cast<std::uint64_t>(box.batch.evaluate(values) * tensor.layers + box.layer.evaluate(values));
  return {box.tensor,
          (matrix * tensor.rows + row) * tensor.columns + column,
          real_rows,
          real_columns,
          Footprint::of(static_cast<double>(tensor.transposed ? real_columns : real_rows),
                        (tensor.transposed ? real_rows : real_columns) * tensor.element_bytes,
                        tensor.pitch_bytes, (tensor.transposed ? row : column) * tensor.element_bytes),
          static_cast<double>(box_bytes),
          static_cast<double>(empty_bytes)};
}

Placed Memory::place(const Load& load, const Values& values) const {
  Placed box = place(load.box, load.box.rows.evaluate(values), values);
  // The next group reads the rest at about the same time, and pays for its misses.
  if (!load.box.end_row.is(0) && box.rows > 0)
    box.own_share = static_cast<double>(place(load.box, values).rows) / static_cast<double>(box.rows);
  if (!load.fills_rows) box.filled_bytes = 0;
  const TensorShape& tensor = tensors_[box.tensor];
  const Int columns = load.box.columns.evaluate(values);
  box.has_short_rows =
      !tensor.transposed && columns * tensor.element_bytes < line_bytes && columns < tensor.columns;
  box.zero_requests =
      zero_requests((tensor.transposed ? box.rows : box.columns) * tensor.element_bytes,
                    (tensor.transposed ? load.box.rows.evaluate(values) : columns) * tensor.element_bytes);
  const Int reach = load.promotion_bytes.evaluate(values) / tensor.element_bytes;
  if (reach <= box.columns || box.columns == 0 || tensor.transposed) return box;
  const Int column = load.box.column.evaluate(values);
  box.promoted_boxes =
      std::max<Int>(0, std::min(reach - column % reach, tensor.columns - column) / box.columns - 1);
  return box;
}

WarpCopy Memory::describe(const Copy& copy, const Placed& placed, const Values& values) const {
  const Int blocks = copy.blocks.evaluate(values);
  const Int run = copy.run.evaluate(values);
  const bool transposed = tensors_[copy.box.tensor].transposed;
  const Int real_rows = transposed           ? apply(Op::CeilDivide, placed.rows, 64) * placed.columns
                        : placed.columns > 0 ? placed.rows
                                             : 0;
  const Int length = (transposed ? copy.box.columns : copy.box.rows).evaluate(values);
  const bool diverges = copy.active_lanes || placed.rows < copy.box.rows.evaluate(values) ||
                        placed.columns < copy.box.columns.evaluate(values);
  const Int issued = length == 0 ? 0 : diverges ? run : length;
  return {static_cast<double>(length == 0 ? 0 : blocks),
          static_cast<double>(blocks * issued),
          static_cast<double>(real_rows),
          diverges,
          static_cast<double>(copy.lane_bytes.evaluate(values)),
          copy.gathered.evaluate(values) != 0};
}

StoreCost Memory::direct_store(const Access& access, const Placed& placed, const Values& values) const {
  const TensorShape& tensor = tensors_[access.box.tensor];
  const Int piece_bytes = access.piece_elements.evaluate(values) * tensor.element_bytes;
  const Footprint share = placed.real.times(1 / static_cast<double>(access.sharers.evaluate(values)));
  return direct_store_cost(rates_, share, share.bytes / static_cast<double>(piece_bytes),
                           units_touched(tensor.pitch_bytes | piece_bytes, 0, piece_bytes, sector_bytes),
                           access.leaves_gaps.evaluate(values) != 0 ? 1 : 0);
}

StoreCost Memory::tma_store(const Placed& box) const {
  const TensorShape& tensor = tensors_[box.tensor];
  const Int row_bytes = std::max(box.columns, std::min(tile_columns_, tensor.columns)) * tensor.element_bytes;
  return tma_store_cost(rates_, box.real, 1, row_bytes, box.columns * tensor.element_bytes,
                        tensor.pitch_bytes);
}

Real Memory::from_dram(Real bytes, Real now) {
  clock_.activity().dram_bytes += plain(bytes);
  return dram_.serve(now, bytes / rates_.dram_gb_per_s, rates_.dram_knee_ns);
}

/// A saturated DRAM serves the GPCs in turn, however many requests each has waiting.
Real Memory::fetch_from_dram(Real bytes, const Seat& seat, Real now) {
  GpcPorts& own = gpcs_[seat.gpc];
  double rivals = 0;
  for (const GpcPorts& gpc : gpcs_) rivals += &gpc != &own && gpc.misses_done > now ? 1 : 0;
  // The loop from the queue back to itself would make the derivatives chaotic, here and wherever a time is
  // `plain`.
  const Real backlog = plain(dram_.backlog(now));
  const Real saturation = backlog > 0 ? backlog / (backlog + rates_.dram_latency_ns) : 0;
  const Real turns = 1 + rivals * saturation * rates_.dram_fairness;
  return own.misses_done =
             std::max(from_dram(bytes, now), own.misses.serve(now, turns * bytes / rates_.dram_gb_per_s));
}

/// Makes room in L2, and returns when the write-backs that this takes are done.
Real Memory::allocate(Real bytes, Real now) {
  traffic_ += bytes;
  if (dirty_bytes_ <= 0) return now;
  const Real evicted = std::min(bytes * write_back_share(rates_, dirty_bytes_), dirty_bytes_ * wave_share_);
  dirty_bytes_ -= evicted / wave_share_;
  return from_dram(evicted * write_back_cost_, now);
}

/// Requests leave a GPC on the same way as stores do, and some SMs lie further from L2 than others.
Real Memory::request_delay(const Seat& seat, Real now) const {
  const Real longest = clock_.ns(rates_.store_blocking_cycles);
  const Real queued = gpcs_[seat.gpc].stores.backlog(now);
  const Real distance = static_cast<double>(seat.sm * 37 % 64) / 32 - 1;
  return (queued > 0 ? longest * queued / (longest + queued) : 0) +
         distance * rates_.latency_spread * clock_.ns(rates_.l2_latency_cycles);
}

Real Memory::lost_since(const CachedBox& cached) const {
  return evicted_share(rates_, (traffic_ - cached.traffic_at_use) * (1 + rates_.l2_shared_cost));
}

/// Within a wave L2 is followed box by box, and so is data that lies in no panel.
Real Memory::missing_share(const Placed& box, const CachedBox& cached, Via via,
                           const Requester& requester) const {
  const Sharing& sharing = sharings_[box.tensor];
  const bool in_panel = via != Via::Plain && !sharing.is_private;
  // CTAs that use a box in the same wave and step count as in step. How far they drift apart turns on chance,
  // and no sample would show it.
  if (in_panel && requester.step && cached.step == requester.step && cached.wave == requester.wave) return 0;
  if (cached.wave >= (in_panel ? requester.wave : 0)) return lost_since(cached);
  const std::size_t place = place_of_age(sharing, box.tensor);
  if (!in_panel || place >= requester.item.ages.size()) return first_touch_share_;
  const Age& panel = requester.item.ages[place];
  const bool is_new = sharing.is_even && requester.step &&
                      (*requester.step < panel.first_step || *requester.step >= panel.end_step);
  if (is_new || panel.bytes >= Age::never_used) return first_touch_share_;
  const Real lost = evicted_share(rates_, panel.bytes + rates_.l2_shared_cost * panel.shared_bytes);
  return lost + panel.new_share * (first_touch_share_ - lost);
}

void Memory::bring_in(const Placed& box, Real missed, const Requester& requester, CachedBox& cached,
                      Real now) {
  const Seat& seat = seats_[requester.cta];
  // The more of a box is missing, the more surely some of it must wait for DRAM.
  const Real share = std::min<Real>(1.0, 4 * missed / box.real.bytes);
  const TensorShape& tensor = tensors_[box.tensor];
  const Int cluster_bytes =
      tensor.transposed ? cluster_sides_[static_cast<int>(tensor.follows)] * tensor.element_bytes : 0;
  const Real cost = dram_cost(rates_, box.real, static_cast<double>(cluster_bytes));
  for (Int i = 0; i <= box.promoted_boxes; ++i) {
    CachedBox& own = i == 0 ? cached : cache_[box.tensor][box.key + i * box.columns];
    allocate(missed, now);
    const Real streamed = fetch_from_dram(missed * cost, seat, now);
    own.ready =
        now + share * (std::max(*sms_[seat.sm].warm_at, now) + streamed - 2 * now + rates_.dram_latency_ns);
    own.traffic_at_use = traffic_;
    own.wave = std::max(own.wave, requester.wave);
  }
}

Real Memory::through_fabric(Real bytes, Real port_bytes, const Seat& seat, Real now) {
  return std::max(l2_.serve(now, clock_.ns(bytes / rates_.l2_bytes_per_cycle)),
                  gpcs_[seat.gpc].loads.serve(now, clock_.ns(port_bytes / rates_.gpc_load_bytes_per_cycle),
                                              clock_.ns(rates_.l2_latency_cycles)));
}

Real Memory::through_crowd(const Placed& box, CachedBox& cached, Real missing, Real now) {
  const double requests = lone_requests(box.real, box.is_cut());
  if (requests <= 0) return now;
  Crowd& crowd = crowds_[box.tensor];
  const Real stay = crowd.slices.backlog(now) + clock_.ns(rates_.l2_latency_cycles);
  const auto gone = [&](Real since) { return std::clamp<Real>(plain(now - since) / plain(stay), 0.0, 1.0); };
  crowd.bytes += box.real.bytes * gone(cached.requested_at) - crowd.bytes * gone(crowd.counted_at);
  crowd.counted_at = cached.requested_at = now;
  const Real share = std::max<Real>(0.0, 1 - missing * rates_.crowd_miss_saving);
  return crowd.slices.serve(now, clock_.ns(share * crowded_cycles(rates_, requests, crowd.bytes)));
}

Memory::Fetch Memory::fetch(const Placed& box, Via via, const Requester& requester, Real now) {
  const Seat& seat = seats_[requester.cta];
  std::optional<Real>& warm_at = sms_[seat.sm].warm_at;
  if (!warm_at) warm_at = now + first_load_ns_;
  leading_wave_ = std::max(leading_wave_, requester.wave);
  Fetch result = {now, {now, State::WaitL2}, 0, 0};
  if (box.filled_bytes > 0)
    dram_.serve(now, clock_.ns(idle_dram_cycles(rates_, box.filled_bytes)), rates_.dram_knee_ns);
  if (box.real.bytes == 0) {
    if (box.filled_bytes > 0)
      result.at_gpc.time = through_fabric(box.filled_bytes, box.filled_bytes, seat, now);
    return result;
  }

  CachedBox& cached = cache_[box.tensor][box.key];
  const Real lost = missing_share(box, cached, via, requester);
  if (const Real missed = box.real.bytes * box.own_share * lost; missed > 0)
    bring_in(box, missed, requester, cached, now);
  cached.traffic_at_use = traffic_;
  cached.wave = std::max(cached.wave, requester.wave);
  cached.step = requester.step;

  const bool by_threads = via == Via::Copy || via == Via::Plain;
  Real& served = cached.served[seat.gpc % merge_groups];
  const Real window = clock_.ns(rates_.l2_latency_cycles);
  const Real in_flight =
      served > 0 && window > 0 && via != Via::Multicast
          ? std::clamp<Real>(1 - plain(now - std::max(served, cached.ready)) / window, 0.0, 1.0)
          : 0;
  result.miss_ns = std::clamp<Real>(cached.ready - now, 0.0, rates_.dram_latency_ns);
  const Real missing = result.miss_ns > 0 ? plain(result.miss_ns / rates_.dram_latency_ns) : 0;
  // A row that the edge cuts short costs as much as a whole one.
  const Real cut_bytes = box.is_cut() ? box.box_bytes - box.real.bytes : 0;
  const double together = requester.wave == 0 ? together_[static_cast<int>(sharings_[box.tensor].axis)] : 0;
  const Real sent = (fabric_bytes(rates_, box.real, by_threads) + cut_bytes) *
                    (1 - in_flight * merge_saving(rates_, box.real, box.has_short_rows || box.is_cut(),
                                                  by_threads, together, missing));
  clock_.activity().l2_bytes += plain(sent);
  const Real port_bytes = via == Via::Multicast ? sent * rates_.multicast_cost : sent;
  Real done = through_fabric(sent + box.filled_bytes, port_bytes + box.filled_bytes, seat, now);
  if (!by_threads) done = std::max(done, through_crowd(box, cached, missing, now));
  if (in_flight < 0.5) served = done;

  result.latency_ns = result.miss_ns + request_delay(seat, now);
  result.at_gpc = {std::max(done, *warm_at), State::WaitL2};
  if (const Real streamed = cached.ready - result.miss_ns; streamed > result.at_gpc.time)
    result.at_gpc = {streamed, State::WaitDram};
  return result;
}

Completion Memory::arrive(const Placed& box, const Fetch& fetch, SmPorts& sm, Real through_port,
                          Real duration, Real latency_cycles) {
  clock_.activity().smem_bytes += box.box_bytes;
  // A box streams through every unit at once, so the slowest sets its time.
  Completion landed =
      through_port > fetch.at_gpc.time ? Completion{through_port, State::WaitTma} : fetch.at_gpc;
  const Real latency = clock_.ns(latency_cycles) + fetch.latency_ns;
  if (landed.time - fetch.issued - duration < latency / 2) landed.cause = State::WaitLatency;
  landed.time += latency;
  sm.loads_land = std::max(sm.loads_land, landed.time);
  return landed;
}

Real Memory::issuing_cycles(const Placed& box) const {
  const auto rows =
      static_cast<double>(box.count * (tensors_[box.tensor].transposed ? box.columns : box.rows));
  const double extra = box.real.extra_requests() + rows * box.zero_requests;
  return box.count * rates_.tma_box_cycles + (box.real.bytes == 0
                                                  ? empty_box_cycles(rates_, box.box_bytes)
                                                  : tma_port_cycles(rates_, box.box_bytes, extra));
}

Completion Memory::deliver(const Placed& box, const Fetch& fetch, int cta, bool is_issuer) {
  const Real real = is_issuer ? issuing_cycles(box) : box.box_bytes / rates_.sm_load_bytes_per_cycle;
  const Real duration = clock_.ns(real + box.filled_bytes / rates_.sm_load_bytes_per_cycle);
  SmPorts& sm = sms_[seats_[cta].sm];
  return arrive(box, fetch, sm, sm.loads.serve(std::max(fetch.issued, sm.warm_at.value_or(0)), duration),
                duration, rates_.l2_latency_cycles);
}

Completion Memory::deliver_copy(const Placed& box, const Fetch& fetch, int cta, double lane_bytes,
                                Real issued) {
  SmPorts& sm = sms_[seats_[cta].sm];
  // Only so many bytes can be in flight, so a miss also slows the copies behind it.
  const Real latency = clock_.ns(rates_.copy_latency_cycles) + fetch.miss_ns;
  const Real duration = std::max(clock_.ns(copy_port_cycles(rates_, box.real, box.box_bytes, lane_bytes)),
                                 box.real.bytes / rates_.copy_window_bytes * latency);
  const Real through_port =
      std::max(sm.copies.serve(fetch.issued, duration),
               sm.loads.serve(fetch.issued, clock_.ns(box.real.bytes / rates_.sm_load_bytes_per_cycle)));
  const Completion landed = arrive(box, fetch, sm, through_port, duration, rates_.copy_latency_cycles);
  // Plain loads have landed once the warp is through with them.
  const Real last = issued + (lane_bytes < 4 ? 0 : clock_.ns(rates_.copy_latency_cycles) + fetch.latency_ns);
  return last > landed.time ? Completion{last, State::WaitWriter} : landed;
}

Real Memory::takes_copies_at(int cta, Real now) const {
  return now + sms_[seats_[cta].sm].copies.backlog(now) - clock_.ns(rates_.copy_queue_cycles);
}

Real Memory::write(const StoreCost& store, int cta, Real now) {
  const Seat& seat = seats_[cta];
  GpcPorts& gpc = gpcs_[seat.gpc];
  Real left = std::max({sms_[seat.sm].stores.serve(now, clock_.ns(store.sm_cycles)),
                        gpc.stores.serve(now, clock_.ns(store.gpc_cycles)),
                        l2_stores_.serve(now, clock_.ns(store.l2_cycles))});
  gpc.loads.serve(now, clock_.ns(store.gpc_cycles * rates_.store_load_conflict),
                  clock_.ns(rates_.l2_latency_cycles));
  clock_.activity().l2_bytes += plain(store.bytes);
  if (store.bytes > 0 && !overwrites_) {
    const Real added = store.bytes / wave_share_;
    dirty_bytes_ += added;
    write_back_cost_ += (store.dram_bytes / store.bytes - write_back_cost_) * added / dirty_bytes_;
    if (store.fill_bytes > 0) left = std::max(left, from_dram(store.fill_bytes, now));
    // A store waits for the write-back that makes room for it.
    left = std::max(left, now + (allocate(store.bytes, now) - now) * write_back_share(rates_, dirty_bytes_));
  }
  return sms_[seat.sm].stores_left = std::max(sms_[seat.sm].stores_left, left);
}

Real Memory::add(const StoreCost& store, const Placed& box, int cta, Real now) {
  CachedBox& cached = cache_[box.tensor][box.key];
  const StoreCost cost = adding_cost(store, cached.wave >= 0 ? lost_since(cached) : first_touch_share_);
  cached.wave = std::max<Int>(cached.wave, 0);
  cached.traffic_at_use = traffic_;
  clock_.activity().l2_bytes += plain(l2_cost_of_add * store.bytes - cost.bytes);
  return write(cost, cta, now);
}

Real Memory::read(const Access& access, const Placed& placed, const Values& values, int cta, Real now) {
  const Int sharers = access.sharers.evaluate(values);
  const Real bytes = placed.real.bytes / static_cast<double>(sharers);
  const Real pieces = bytes / static_cast<double>(tensors_[placed.tensor].element_bytes *
                                                  access.piece_elements.evaluate(values));
  // It was prefetched into L2, so its bytes take DRAM's time from the loads, but it waits for none of them.
  if (!access.is_vector) allocate(bytes, now), from_dram(bytes, now);
  const Int across = access.swapped.evaluate(values) != 0 ? placed.rows : placed.columns;
  const auto rounds =
      static_cast<double>(apply(Op::CeilDivide, across, access.round_width.evaluate(values) * sharers));
  return sms_[seats_[cta].sm].stores.serve(now, clock_.ns(pieces * rates_.read_piece_cycles)) +
         clock_.ns(rounds * (access.is_vector ? rates_.copy_latency_cycles : rates_.thread_latency_cycles));
}

Real Memory::read_sums(Real bytes, Real traffic_at_write, const Requester& requester, Real now) {
  const Seat& seat = seats_[requester.cta];
  clock_.activity().l2_bytes += plain(bytes);
  // The further the last to arrive lags, the more of the sums L2 has lost. One that has fallen waves behind
  // would go on doing so in those that are skipped.
  const Real since = (traffic_ - traffic_at_write) / (leading_wave_ > requester.wave + 1 ? wave_share_ : 1);
  const Real lost = evicted_share(rates_, rates_.partial_loss * since);
  const Real latency =
      clock_.ns(rates_.thread_latency_cycles) + lost * rates_.dram_latency_ns + request_delay(seat, now);
  const Real streaming = clock_.ns(bytes / rates_.sm_copy_bytes_per_cycle);
  // The window's time includes the latency of the bytes that fill it last.
  const Real duration = std::max(streaming, bytes / rates_.copy_window_bytes * latency);
  return latency +
         std::max({sms_[seat.sm].copies.serve(now, duration) - std::min(latency, duration - streaming),
                   gpcs_[seat.gpc].loads.serve(now, clock_.ns(bytes / rates_.gpc_load_bytes_per_cycle),
                                               clock_.ns(rates_.l2_latency_cycles)),
                   lost > 0 ? now + lost * (from_dram(lost * bytes, now) - now) : now});
}

Real Memory::send_to_peers(Real bytes, int cta, Real now) {
  return sms_[seats_[cta].sm].stores.serve(now, clock_.ns(bytes / rates_.peer_bytes_per_cycle));
}

Real Memory::counter_delay(int cta, bool releases, Real now) const {
  const Seat& seat = seats_[cta];
  const SmPorts& sm = sms_[seat.sm];
  const Real queued =
      std::max({sm.loads.backlog(now), sm.copies.backlog(now), gpcs_[seat.gpc].loads.backlog(now)});
  const Real delay = queued + request_delay(seat, now);
  if (!releases) return delay;
  return delay + store_backlog(cta, now) +
         rates_.tally_landing_share * std::max<Real>(0.0, sm.loads_land - now) +
         clock_.ns(rates_.tally_write_back_cycles) * write_back_share(rates_, dirty_bytes_);
}

Real Memory::store_backlog(int cta, Real now) const {
  return std::max<Real>(0.0, sms_[seats_[cta].sm].stores_left - now);
}

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
