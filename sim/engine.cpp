#include "sim/engine.h"

#include <random>
#include <utility>

#include "sim/transfers.h"

namespace wsmodel::sim {
namespace {

/// Runs each agent's instructions.
class Engine : public TransferGrid {
 public:
  Engine(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
         const Pacing& pacing, Listener* listener)
      : TransferGrid(pipeline, values, machine, plan, pacing, listener),
        item_cycles_(
            rates_.item_cycles + (pipeline.schedule.tile_steps ? rates_.unequal_item_cycles : 0) +
            (pipeline.schedule.groups.evaluate(values) != 0 ? rates_.grouped_item_cycles : 0) +
            (pipeline.schedule.reduction.evaluate(values) >= InWorkspace ? rates_.shared_item_cycles : 0)),
        first_item_cycles_(
            rates_.first_item_cycles + (pipeline.schedule.tile_steps ? rates_.unequal_first_item_cycles : 0) +
            (pipeline.schedule.groups.evaluate(values) != 0 ? rates_.grouped_start_cycles : 0)) {}

  Run run() {
    while (!agenda_.empty()) {
      Agent& earliest = agents_[agenda_.pop()];
      if (clock_.advance(earliest.now) && listener_ != nullptr)
        listener_->on_clock(earliest.now, 1e3 / clock_.ns(1));
      resume(earliest);
      // Until it needs a shared unit, a woken agent may run ahead, which saves it a trip through the queue.
      while (!woken_.empty()) {
        Agent& agent = agents_[woken_.back()];
        woken_.pop_back();
        resume(agent);
      }
    }
    report_deadlock();
    run_.role_ns.resize(pipeline_.roles.size());
    for (const Agent& agent : agents_) {
      for (int state = 0; state < state_count; ++state)
        run_.role_ns[agent.who.role][state] += agent.ns_in[state];
    }
    run_.cycles = clock_.cycles_until(run_.end_ns);
    run_.work = clock_.total_activity();
    return std::move(run_);
  }

 private:
  /// Runs an agent until it ends, blocks, or must let earlier events go first.
  void resume(Agent& agent) {
    const Program& program = *agent.program;
    while (agent.next < std::ssize(program)) {
      const int current = agent.next++;
      if (!program[current].visit(
              [&](const auto& instruction) { return this->perform(agent, instruction); })) {
        agent.next = current;
        return;
      }
    }
    end(agent);
  }

  // Each `perform` returns whether its instruction ran.
  using TransferGrid::perform;

  bool perform(Agent& agent, const NextItem& loop) {
    const Cta& cta = ctas_[agent.who.cta];
    Values& values = agent.values;
    agent.past_main_loop = false;
    if (!NextItem::begins_another(values)) {
      agent.next = loop.exit;
      return true;
    }
    agent.item = &assignment_[cta.source][wave_of(agent)];
    loop.enter(agent.item->work, values);
    spend(agent, item_cycles_ + (values[builtin::ItemIndex] == 0 ? first_item_cycles_ : 0) +
                     coldness(agent) * rates_.cold_item_cycles);
    return true;
  }

  bool perform(Agent& agent, const NextStep& loop) {
    if (agent.in_main_loop) spend(agent, agent.warps > 1 ? rates_.math_step_cycles : rates_.dma_step_cycles);
    agent.in_main_loop = NextStep::begins_another(agent.values, agent.in_main_loop);
    Int& step = agent.values[builtin::StepIndex];
    if (agent.in_main_loop) step = agent.item->steps.next(agent.item->work, step);
    agent.past_main_loop = !agent.in_main_loop;
    agent.has_copied = agent.has_unpacked = false;
    if (agent.in_main_loop) return true;
    agent.next = loop.exit;
    if (const std::optional<double> since = std::exchange(agent.working_since, std::nullopt)) {
      const auto& mmas = agent.in_flight[static_cast<int>(Unit::Tensor)].operations;
      run_.sms[seats_[agent.who.cta].sm].loops.emplace_back(
          *since, std::max(agent.now, mmas.empty() ? 0 : mmas.back().time));
    }
    return true;
  }

  static bool perform(Agent& /*agent*/, const TileAccess& /*access*/) { return true; }

  static bool perform(Agent& agent, const Jump& jump) {
    agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const JumpUnless& jump) {
    if (jump.is_rare) spend(agent, rates_.branch_cycles);
    if (jump.condition.evaluate(agent.values) == 0) agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const Acquire& step) { return enter(agent, step.channel, Side::Empty); }
  bool perform(Agent& agent, const Get& step) {
    return enter(agent, step.channel, Side::Full, step.acquired);
  }

  bool perform(Agent& agent, const Put& put) {
    spend(agent, rates_.arrive_cycles);
    signal(current_use(agent, put.channel), Side::Full, {agent.now, State::WaitWriter}, 1,
           static_cast<double>(put.bytes.evaluate(agent.values)));
    return true;
  }

  bool perform(Agent& agent, const PutLanes& put) {
    spend(agent, rates_.copy_arrive_cycles);
    const SlotUse use = current_use(agent, put.channel);
    const bool later = put.on_landing && agent.copies.time > agent.now;
    signal(use, Side::Full, later ? agent.copies : Completion{agent.now, State::WaitWriter}, 1, 0);
    return true;
  }

  bool perform(Agent& agent, const Consumed& step) {
    spend(agent, rates_.arrive_cycles);
    const Int sequence = agent.cursors[step.channel].released++;
    const int own = agent.who.cta;
    const Peers peers = ctas_[own].rings[step.channel].peers_of(own);
    for (int peer = 0; peer < peers.count; ++peer) {
      const int cta = peers[peer];
      const double arrival = agent.now + (cta == own ? 0 : clock_.ns(rates_.cluster_signal_cycles));
      signal(use_of(cta, step.channel, sequence), Side::Empty, {arrival, State::WaitReader}, 1, 0);
    }
    return true;
  }

  static bool perform(Agent& agent, const Skip& skip) {
    Int count = skip.count.evaluate(agent.values);
    // A role that passes over another's whole main loop has only those of its steps to pass that run.
    if (agent.item != nullptr && !agent.in_main_loop && count > agent.item->steps.edge) {
      const WorkItem& item = agent.item->work;
      count -=
          (item.steps - agent.item->steps.count(item)) * ((count + item.steps / 2) / std::max(1, item.steps));
    }
    agent.cursors[skip.channel].skip(count);
    return true;
  }

  bool perform(Agent& agent, const Work& work) {
    if (must_yield(agent)) return false;
    if (agent.in_main_loop && !agent.working_since) agent.working_since = agent.now;
    if (work.unit == Unit::Tensor) {
      multiply(agent, work);
    } else if (work.unit == Unit::Sfu && !has_shared_sfu(agent, work)) {
      --agent.next;
    } else {
      compute(agent, work);
    }
    return true;
  }

  void multiply(Agent& agent, const Work& work) {
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    const Int density = work.density.evaluate(agent.values);
    const double flop = at(work.amount) / static_cast<double>(density);
    const double smem_bytes = at(work.smem_bytes);
    const double cycles = tensor_cycles(rates_, flop, at(work.mmas), smem_bytes);
    const State cause =
        cycles > flop / rates_.tensor_flop_per_cycle ? State::WaitNarrowMma : State::WaitTensor;
    Sm& sm = sm_of(agent);
    const double interleaved =
        agent.alternates || agent.has_softmax ? 0 : rates_.mma_lockstep * (agent.team - 1);
    const double switching =
        agent.has_softmax && !work.joins ? rates_.softmax_switch_cycles * (agent.team - 1) : 0;
    const double served =
        sm.units[static_cast<int>(Unit::Tensor)].serve(agent.now, clock_.ns(switching + cycles));
    if (listener_ != nullptr) [[unlikely]]
      listener_->on_mmas(agent.who, served - clock_.ns(cycles), served);
    const double done =
        std::max({served, sm.smem.serve(agent.now, clock_.ns(smem_bytes / rates_.smem_bytes_per_cycle)),
                  agent.now + clock_.ns(cycles * (1 + interleaved))});
    sm.last_mma = {done, cause};
    sm.sfu.keep_tensor_busy(rates_, agent.now, served);
    clock_.activity().flop += flop;
    if (density > 1) clock_.activity().fp8_flop += flop;
    clock_.activity().smem_bytes += smem_bytes;
    auto& groups = agent.in_flight[static_cast<int>(Unit::Tensor)].operations;
    if (work.joins && !groups.empty()) groups.pop_back();
    track(agent, Unit::Tensor, {done + clock_.ns(rates_.mma_latency_cycles), cause});
    const double mmas = at(work.mmas);
    const double cold = coldness(agent) * rates_.cold_mma_cycles;
    if (agent.unpacks) {
      sm.units[static_cast<int>(Unit::Alu)].serve(
          agent.now, clock_.ns(rates_.unpack_conflict * flop / rates_.tensor_flop_per_cycle));
      advance(agent, done - clock_.ns(queued_cycles(rates_, cycles, mmas)), cause);
      spend(agent, unpacked_issue_cycles(rates_, 1, mmas) + cold);
    } else if (!agent.has_softmax) {
      advance(agent, done - clock_.ns(queued_cycles(rates_, cycles * (1 + interleaved), mmas)), cause);
      spend(agent, rates_.mma_issue_cycles + cold);
    } else if (work.interleaved.evaluate(agent.values) == 0) {
      advance(agent,
              done - clock_.ns(rates_.mma_queue_cycles +
                               rates_.softmax_queue_depth * cycles / std::max(1.0, mmas)),
              cause);
      spend(agent, softmax_issue_cycles(rates_, work.joins ? 0 : 1, mmas) + cold);
    }
  }

  /// Returns whether the agent is through. If not, it is to look again when it next runs.
  bool has_shared_sfu(Agent& agent, const Work& work) {
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    SharedSfu& sfu = sm_of(agent).sfu;
    if (!std::exchange(agent.is_on_sfu, true) && at(work.amount) > 0) {
      const double alone =
          sfu_issue_cycles(rates_, at(work.amount), at(work.streamed), at(work.half_rate)) / lanes_of(agent);
      // With equal times the warpgroups would lock into one pattern, which those of a GPU drift out of.
      const double luck = 1 + std::min(rates_.softmax_jitter, 0.9) *
                                  (2 * static_cast<double>(agent.random()) / std::minstd_rand::modulus - 1);
      sfu.begin(rates_, id_of(agent), agent.now,
                clock_.ns(luck * sfu_cycles(rates_, at(work.amount), at(work.half_rate))),
                clock_.ns(luck * alone));
      clock_.activity().sfu_ops += at(work.amount);
    }
    const double end = sfu.end_of(rates_, id_of(agent), agent.now);
    agent.is_on_sfu = end > agent.now;
    advance(agent, end, agent.past_main_loop ? State::Epilogue : State::Computing);
    return !agent.is_on_sfu;
  }

  /// Operations in a main loop and the MMAs that run meanwhile slow each other. Returns the operations'
  /// delay.
  double contend_with_mmas(const Agent& agent, double operations) {
    Server& tensor = sm_of(agent).units[static_cast<int>(Unit::Tensor)];
    const double together = std::min(clock_.ns(operations * rates_.loop_issue_cycles / lanes_of(agent)),
                                     tensor.backlog(agent.now));
    if (together > 0) tensor.serve(agent.now, rates_.promotion_mma_conflict * together);
    return rates_.promotion_conflict * together;
  }

  /// All but the SFU's part, within which any independent operations have been issued.
  void compute(Agent& agent, const Work& work) {
    const auto on_alu = [&](const Expr& e) {
      return work.unit == Unit::Alu ? static_cast<double>(e.evaluate(agent.values)) : 0;
    };
    const double amount = on_alu(work.amount);
    const double streamed = on_alu(work.streamed);
    const double half_rate = on_alu(work.half_rate);
    const double unpacking = on_alu(work.unpacking);
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    const double cold = agent.past_main_loop || agent.in_main_loop || agent.has_softmax ? coldness(agent) : 0;
    const double cycles =
        (amount * rates_.warp_issue_cycles +
         streamed * (agent.past_main_loop ? rates_.stream_issue_cycles : rates_.loop_issue_cycles) +
         half_rate * rates_.half_rate_issue_cycles + unpacking * rates_.unpack_issue_cycles +
         (cold > 0 ? cold * (at(work.amount) + at(work.streamed) + at(work.half_rate) + unpacking) *
                         rates_.cold_issue_cycles
                   : 0)) /
            lanes_of(agent) +
        cold * rates_.cold_block_cycles + static_cast<double>(work.stall_cycles.evaluate(agent.values)) +
        static_cast<double>(work.votes.evaluate(agent.values)) * rates_.vote_cycles;
    agent.alternates |= agent.in_main_loop;
    agent.unpacks |= unpacking > 0;
    const bool begins_step = unpacking > 0 && !std::exchange(agent.has_unpacked, true);
    clock_.activity().sfu_ops += unpacking * rates_.unpack_power_share;
    double done = agent.now + clock_.ns(cycles);
    if (agent.in_main_loop && !agent.has_softmax && !agent.unpacks)
      done += contend_with_mmas(agent, streamed);
    if (const double busy = alu_cycles(rates_, amount + streamed, half_rate) +
                            unpack_cycles(rates_, unpacking, begins_step ? lanes_of(agent) : 0);
        busy > 0)
      done =
          std::max(done, sm_of(agent).units[static_cast<int>(Unit::Alu)].serve(agent.now, clock_.ns(busy)));
    if (const auto bytes = static_cast<double>(work.smem_bytes.evaluate(agent.values)); bytes > 0) {
      // Like TMA, threads do not wait for the MMAs that are queued, but take their time from them.
      const double duration = clock_.ns(bytes / rates_.smem_bytes_per_cycle);
      sm_of(agent).smem.serve(agent.now, duration);
      done = std::max(done, sm_of(agent).thread_smem.serve(agent.now, duration));
      clock_.activity().smem_bytes += bytes;
    }
    advance(agent, done, agent.past_main_loop ? State::Epilogue : State::Computing);
  }

  bool perform(Agent& agent, const Wait& wait) {
    InFlight& unit = agent.in_flight[static_cast<int>(wait.unit)];
    const Int allowed = std::max<Int>(0, wait.in_flight.evaluate(agent.values));
    while (std::ssize(unit.operations) > allowed) {
      advance(agent, unit.operations.front().time, unit.operations.front().cause);
      unit.operations.erase(unit.operations.begin());
    }
    if (wait.unit == Unit::Load && agent.copies.time > agent.now)
      advance(agent, agent.copies.time + (agent.in_main_loop ? clock_.ns(rates_.copy_wait_cycles) : 0),
              agent.copies.cause);
    return true;
  }

  bool perform(Agent& agent, const Sync& /*step*/) {
    spend(agent, rates_.sync_cycles);
    return true;
  }

  bool perform(Agent& agent, const Fence& fence) {
    spend(agent, fence.releases       ? rates_.thread_latency_cycles
                 : agent.in_main_loop ? rates_.fence_cycles
                                      : rates_.staging_fence_cycles);
    return true;
  }

  bool perform(Agent& agent, const TakeStamp& stamp) {
    if (listener_ != nullptr) {
      listener_->on_stamp(agent.who, stamp.label, stamp.everywhere.evaluate(agent.values) != 0, agent.now,
                          clock_.cycles_until(agent.now));
    }
    return true;
  }

  double item_cycles_;
  double first_item_cycles_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
            const Pacing& pacing, Listener* listener) {
  return Engine(pipeline, values, machine, plan, pacing, listener).run();
}

}  // namespace wsmodel::sim
