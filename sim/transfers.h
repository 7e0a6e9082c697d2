#pragma once

#include <boost/container_hash/hash.hpp>

#include <map>
#include <utility>

#include "model/pipeline/resources.h"
#include "sim/barriers.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// One warpgroup's part of a tile whose sums meet in the workspace.
struct SharedTile {
  Int arrived = 0;
  Real traffic_at_first_write = 0;
};

/// A grid whose agents move data to and from global memory and their peers.
class TransferGrid : public BarrierGrid {
 public:
  TransferGrid(const Pipeline& pipeline, const Values& values, const RealMachine& machine,
               const RolePrograms& programs, const Plan& plan, const Pacing& pacing, Listener* listener)
      : BarrierGrid(pipeline, values, machine, programs, plan, pacing, listener),
        tenants_(static_cast<double>(pipeline.schedule.ctas_per_sm.evaluate(values))),
        cta_warps_(static_cast<double>(warp_count(pipeline.roles).evaluate(values))) {}

 protected:
  [[nodiscard]] Int wave_of(const Agent& agent) const {
    return ctas_[agent.who.cta].first_item + agent.values[builtin::ItemIndex];
  }
  /// The share of a first time's costs that the current instruction pays.
  [[nodiscard]] Real coldness(Agent& agent) const {
    if (agent.fetched[agent.next - 1]) return 0;
    agent.fetched[agent.next - 1] = true;
    return cold_share(machine_);
  }
  /// Runs the current instruction again, unless this was the last of its pieces.
  static bool has_more(Agent& agent, Int pieces) {
    agent.piece = agent.piece + 1 < pieces ? agent.piece + 1 : 0;
    if (agent.piece > 0) --agent.next;
    return agent.piece > 0;
  }
  [[nodiscard]] double lanes_of(const Agent& agent) const {
    return agent.warps * static_cast<double>(machine_.limits.warp_size);
  }
  /// Takes time from the tensor cores' reads of shared memory.
  void use_smem(int cta, Real now, Real bytes, Real cycles_per_kb) {
    sms_[seats_[cta].sm].smem.serve(now, clock_.ns(bytes / 1024 * cycles_per_kb));
  }

  [[nodiscard]] Memory::Requester requester(const Agent& agent) const {
    static const PlannedItem outside_items{};
    std::size_t step = 0;
    for (const NextStep* loop : agent.loops) {
      const Int trip = agent.values[loop->counter];
      if (loop->is_main && agent.loops.size() == 1) {
        step = agent.values[builtin::ItemFirstStep] + trip;
      } else {
        boost::hash_combine(step, std::pair(loop->exit, trip));
      }
    }
    return {agent.who.cta, wave_of(agent), agent.item != nullptr ? *agent.item : outside_items,
            agent.loops.empty() ? std::nullopt : std::optional(static_cast<Int>(step))};
  }
  Memory::Fetch fetch_box(const Agent& agent, const Placed& box, Memory::Via via) {
    return memory_.fetch(box, via, requester(agent), agent.now);
  }

  /// A load's box, with those of its group if all of them lie inside their tensor.
  Placed take_boxes(Agent& agent, const Load& load) const {
    Placed box = memory_.place(load, agent.values);
    const int count = (*agent.load_groups)[agent.next - 1];
    if (count == 1) return box;
    const auto is_whole = [&](const Placed& placed) {
      return placed.rows == load.box.rows.value() && placed.columns == load.box.columns.value() &&
             placed.own_share == 1 && placed.promoted_boxes == 0;
    };
    if (!is_whole(box)) return box;
    // Any of them may lie outside, as a gated product's boxes go from one half of its weights to the other.
    for (int i = count - 1; i > 0; --i) {
      if (!is_whole(memory_.place(std::get<Load>((*agent.program)[agent.next + i - 1]), agent.values)))
        return box;
    }
    agent.next += count - 1;
    box.real = box.real.times(count);
    box.box_bytes *= count;
    box.count = count;
    return box;
  }

  bool perform(Agent& agent, const Load& load) {
    if (must_yield(agent)) return false;
    const Placed box = take_boxes(agent, load);
    const double landed_bytes = box.box_bytes + box.filled_bytes;
    if (landed_bytes == 0) return true;
    const auto count = static_cast<int>(load.multicast.evaluate(agent.values));
    const Memory::Fetch fetch = fetch_box(agent, box, count == 1 ? Memory::Via::Tma : Memory::Via::Multicast);
    const int own = agent.who.cta;
    const Peers receivers =
        Peers::receiving(own, count, pipeline_.tensors[load.box.tensor].follows, cluster_.m);
    SlotUse use = current_use(agent, load.channel);
    for (int receiver = 0; receiver < count; ++receiver) {
      use.cta = receivers[receiver];
      Completion landed = memory_.deliver(box, fetch, use.cta, use.cta == own);
      if (box.count > 1) {
        const Real last_issued = agent.now + clock_.ns((box.count - 1) * rates_.tma_issue_cycles);
        landed.time =
            std::max(landed.time, last_issued + clock_.ns(rates_.l2_latency_cycles) + fetch.latency_ns);
      }
      use_smem(use.cta, agent.now, landed_bytes, rates_.tma_conflict_cycles_per_kb);
      signal(use, Side::Full, landed, 0, -landed_bytes);
      if (use.cta == own && agent.awaits_loads) track(agent, Unit::Load, landed);
    }
    spend(agent, box.count * rates_.tma_issue_cycles);
    return true;
  }

  bool perform(Agent& agent, const Copy& copy) {
    if (must_yield(agent)) return false;
    const int cta = agent.who.cta;
    const Placed box = memory_.place(copy.box, agent.values);
    const WarpCopy part = memory_.describe(copy, box, agent.values);
    const Memory::Fetch fetch = fetch_box(agent, box, Memory::Via::Copy);
    const Real crowded = crowding(rates_, agent.team * tenants_, (cta_warps_ - agent.team) * tenants_);
    spend(agent, crowded * (copy_cycles(rates_, part) +
                            (std::exchange(agent.has_copied, true) ? 0 : rates_.copy_step_cycles)));
    advance(agent,
            agent.now + part.rounds() * (clock_.ns(crowded * rates_.thread_latency_cycles) +
                                         fetch.miss_ns * rates_.plain_miss_cost),
            State::WaitLatency);
    if (box.box_bytes == 0) return true;
    use_smem(cta, fetch.issued, box.box_bytes, rates_.copy_conflict_cycles_per_kb);
    sm_of(agent).tensor.serve(fetch.issued,
                              clock_.ns(box.box_bytes / 1024 * rates_.copy_stall_cycles_per_kb));
    const Completion landed = memory_.deliver_copy(box, fetch, cta, part.lane_bytes, agent.now);
    if (landed.time > agent.copies.time) agent.copies = landed;
    advance(agent, memory_.takes_copies_at(cta, fetch.issued), State::WaitTma);
    return true;
  }

  bool perform(Agent& agent, const Scatter& scatter) {
    if (must_yield(agent)) return false;
    const Int units = scatter.units.evaluate(agent.values);
    const auto unit_bytes = static_cast<double>(scatter.unit_bytes.evaluate(agent.values));
    const Real sent =
        memory_.send_to_peers(static_cast<double>(units) * unit_bytes, agent.who.cta, agent.now);
    const Completion landed = {sent + clock_.ns(rates_.thread_latency_cycles), State::WaitPeers};
    const Peers peers = ctas_[agent.who.cta].rings[scatter.channel].peers_of(agent.who.cta);
    SlotUse use = current_use(agent, scatter.channel);
    for (int peer = 0; peer < std::min<Int>(peers.count, units); ++peer) {
      use.cta = peers[peer];
      signal(use, Side::Full, landed, 0,
             -static_cast<double>(dealt_bytes(scatter, agent.values, peer, peers.count)));
    }
    spend(agent, coldness(agent) * rates_.cold_block_cycles);
    advance(agent, sent, State::WaitPeers);
    return true;
  }

  /// Threads store in pieces, so that SMs which store at the same time also finish together.
  static Int pieces_of(double bytes) { return std::min(most_pieces, 1 + static_cast<Int>(bytes / 12'000)); }
  void write_piece(Agent& agent, const StoreCost& store, Real issue_cycles, State state,
                   std::optional<Placed> added_to = {}) {
    const Int pieces = pieces_of(plain(store.bytes));
    const Real share = 1 / static_cast<double>(pieces);
    if (added_to) added_to->key += agent.piece;
    const Real left = added_to ? memory_.add(store.times(share), *added_to, agent.who.cta, agent.now)
                               : memory_.write(store.times(share), agent.who.cta, agent.now);
    spend(agent, issue_cycles * share);
    advance(agent, left - clock_.ns(rates_.store_queue_cycles), state);
    has_more(agent, pieces);
  }

  /// The warps wait for each round of loads before they issue the next.
  void read_plainly(Agent& agent, const Access& access, Placed box) {
    const Int sharers = access.sharers.evaluate(agent.values);
    const Int rounds =
        apply(Op::CeilDivide, box.columns, access.round_width.evaluate(agent.values) * sharers);
    if (rounds == 0 || box.rows == 0) return;
    const Int pieces = std::min(most_pieces, rounds);
    box.key += agent.piece + agent.who.cta % sharers * pieces;
    box.real = box.real.times(1 / static_cast<double>(pieces * sharers));
    box.box_bytes = box.real.bytes;
    const Memory::Fetch fetch = fetch_box(agent, box, Memory::Via::Plain);
    const Completion landed = memory_.deliver_copy(box, fetch, agent.who.cta, 16, agent.now);
    const Real more_waits = static_cast<double>(rounds) / static_cast<double>(pieces) - 1;
    advance(agent, landed.time,
            fetch.miss_ns > 0 && landed.cause != State::WaitLatency ? State::WaitDram : landed.cause);
    advance(agent, fetch.issued + (1 + more_waits) * (clock_.ns(rates_.copy_latency_cycles) + fetch.miss_ns),
            State::WaitLatency);
    has_more(agent, pieces);
  }

  bool perform(Agent& agent, const Access& access) {
    if (must_yield(agent)) return false;
    const Values& values = agent.values;
    const Placed box = memory_.place(access.box, values);
    if (access.direction == Direction::Read && access.is_plain && !access.is_vector) {
      read_plainly(agent, access, box);
      return true;
    }
    if (access.direction == Direction::Read) {
      advance(agent, memory_.read(access, box, values, agent.who.cta, agent.now),
              agent.in_main_loop() ? State::WaitLatency : State::Epilogue);
      return true;
    }
    const Int elements = access.swapped.evaluate(values) != 0
                             ? box.rows * access.box.columns.evaluate(values)
                             : box.columns * access.box.rows.evaluate(values);
    const Real each = static_cast<double>(elements) / static_cast<double>(access.sharers.evaluate(values)) /
                      lanes_of(agent);
    const Real stores = each / static_cast<double>(access.lane_elements.evaluate(values));
    const Real operations = each * static_cast<double>(access.operations.evaluate(values));
    const Real cold = coldness(agent);
    write_piece(
        agent, memory_.direct_store(access, box, values),
        rates_.copy_block_cycles + stores * rates_.write_issue_cycles + operations * rates_.lane_issue_cycles,
        access.is_plain && memory_.is_dram_busy(agent.now) ? State::WaitDram : State::WaitStore,
        access.adds ? std::optional(box) : std::nullopt);
    spend(agent, cold * (rates_.cold_block_cycles +
                         (operations + store_instructions * stores) * rates_.cold_issue_cycles));
    return true;
  }

  SharedTile& shared_tile_of(const Agent& agent) {
    const Values& values = agent.values;
    return shared_tiles_
        .try_emplace({values[builtin::ItemBatch], values[builtin::ItemM], values[builtin::ItemN],
                      agent.who.role, agent.member},
                     SharedTile{agent.item->absent_parts, memory_.traffic()})
        .first->second;
  }

  bool perform(Agent& agent, const Partials& partials) {
    if (must_yield(agent)) return false;
    const auto bytes = static_cast<double>(partials.bytes.evaluate(agent.values));
    const Real cold = coldness(agent);
    if (partials.direction == Direction::Write) {
      write_piece(agent, partial_store_cost(rates_, bytes), 0, State::WaitPeers);
    } else {
      const Int rounds = partials.rounds.evaluate(agent.values);
      const Int count = std::max<Int>(1, partials.count.evaluate(agent.values));
      const Int at_once = partials.at_once.evaluate(agent.values);
      const Int all_rounds = rounds * ((count + at_once - 1) / at_once);
      advance(agent,
              memory_.read_sums(bytes * static_cast<double>(count) / static_cast<double>(all_rounds),
                                shared_tile_of(agent).traffic_at_first_write, requester(agent), agent.now),
              State::WaitPeers);
      has_more(agent, all_rounds);
    }
    spend(agent, cold * rates_.cold_block_cycles);
    return true;
  }

  bool perform(Agent& agent, const Store& store) {
    if (must_yield(agent)) return false;
    const Placed box = memory_.place(store.box, agent.values);
    const StoreCost cost = memory_.tma_store(box);
    const Real left = store.adds ? memory_.add(cost, box, agent.who.cta, agent.now)
                                 : memory_.write(cost, agent.who.cta, agent.now);
    use_smem(agent.who.cta, agent.now, box.box_bytes, rates_.staging_conflict_cycles_per_kb);
    track(agent, Unit::Store, {left + clock_.ns(rates_.store_latency_cycles), State::WaitStore});
    spend(agent, rates_.tma_issue_cycles);
    return true;
  }

  static void track(Agent& agent, Unit unit, const Completion& completion) {
    agent.in_flight[static_cast<int>(unit)].operations.push_back(completion);
  }

  bool perform(Agent& agent, const AtomicArrive& tally) {
    if (must_yield(agent)) return false;
    // Others see the count halfway through its round trip, and an arrival follows the CTA's stores.
    const Real half = clock_.ns(tally.only_if_last ? rates_.tally_check_cycles : rates_.tally_cycles) / 2;
    if (has_more(agent, 2)) {
      advance(agent, agent.now + half + memory_.counter_delay(agent.who.cta, !tally.only_if_last, agent.now),
              State::WaitPeers);
      return true;
    }
    Int& arrived = shared_tile_of(agent).arrived;
    const bool last = arrived + 1 == agent.values[builtin::ItemParts];
    if (last || !tally.only_if_last) ++arrived;
    agent.values[builtin::ArrivedLast] = last ? 1 : 0;
    advance(agent, agent.now + half, State::WaitPeers);
    return true;
  }

 private:
  /// Of one access, which bounds what it costs to simulate.
  static constexpr Int most_pieces = 16;

  double tenants_;
  double cta_warps_;
  std::map<std::array<Int, 5>, SharedTile> shared_tiles_;
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
