// Channel operations, barriers and waits.

#include "formats/pipeline_file/step_fields.h"

namespace wsmodel::pipeline_file {
namespace {

using Use = Channel::Use;

ChannelId operated(const StepFields& f, const std::string& key = "channel", Use use = Use::Ring) {
  f.refuse_divergence();
  if (f.scope.hangs_on_arrival)
    f.node.fail(
        "which CTA arrives last is a matter of timing, so no signal and no wait may depend on arrived_last");
  return f.channel(f.at(key), use);
}

void needs_a_warpgroup(const StepFields& f, const std::string& step) {
  f.limit_generator(equal(f.role().warps, 4), step + " is generated only for a warpgroup");
}

Steps read_put(const StepFields& f) {
  const ChannelId channel = operated(f);
  f.draft.users[channel].putting.insert(f.scope.role);
  return {Put{channel, f.running("bytes", bytes_of_its_loads())}};
}

Steps read_put_lanes(const StepFields& f) {
  const ChannelId channel = operated(f);
  f.draft.users[channel].copying.insert(f.scope.role);
  return {PutLanes{channel, f.flag("on_landing", true), f.size("after_plain_stores", 0, 0)}};
}

Steps read_consumed(const StepFields& f) {
  const ChannelId channel = operated(f);
  needs_a_warpgroup(f, "consumed");
  f.draft.users[channel].releasing.insert(f.scope.role);
  return {Consumed{channel}};
}

Steps read_skip(const StepFields& f) {
  const Expr count = f.running("count", 1);
  if ((count.symbols() & f.scope.running).none()) return {Skip{operated(f), f.size("count", 1, 0)}};
  return {Skip{operated(f), count}};
}

/// The instances that take part in a barrier.
Expr participants(const StepFields& f, ChannelId barrier) {
  std::set<int>& roles = f.draft.users[barrier].taking_part;
  roles.insert(f.scope.role);
  return f.draft.copies_of(roles, false);
}

// Turn t is use number t of the channel: the turn before puts it, and its own instance gets it.
Steps pass_turn(ChannelId turns, const Expr& count) {
  return {Skip{turns, 1}, Put{turns}, Skip{turns, count - 2}};
}

Steps read_await_turn(const StepFields& f) {
  const ChannelId turns = operated(f, "barrier", Use::Turns);
  return {If{1 < participants(f, turns), {Get{turns}}}};
}

Steps read_pass_turn(const StepFields& f) {
  const ChannelId turns = operated(f, "barrier", Use::Turns);
  const Expr count = participants(f, turns);
  return {If{1 < count, pass_turn(turns, count)}};
}

/// Everyone releases the one slot, and waits until it is free.
Steps read_meet(const StepFields& f) {
  const ChannelId meeting = operated(f, "barrier", Use::Meeting);
  participants(f, meeting);
  f.limit_generator(0, "meet is not generated");
  const Expr releases = f.flag("relaxed") ? Expr(0) : 1 < f.draft.pipeline.channels[meeting].peers;
  return {If{releases, {Fence{.releases = true}}}, Consumed{meeting}, Acquire{meeting}};
}

Steps read_wait(const StepFields& f) {
  f.refuse_divergence();
  constexpr std::array units = {Unit::Tensor, Unit::Load, Unit::Store};
  const Unit unit = units.at(choose(f.at("for"), {"mmas", "loads", "stores"}));
  constexpr Int most_in_flight = 63;
  const Expr in_flight = f.size("in_flight", 0, 0, unit == Unit::Load ? 0 : most_in_flight);
  return {Wait{unit, in_flight, f.text("call")}};
}

Steps read_sync(const StepFields& f) {
  f.refuse_divergence();
  needs_a_warpgroup(f, "sync");
  return {Sync{}};
}

}  // namespace

const Expr& bytes_of_its_loads() {
  static const Expr marker = Expr::named("bytes of its loads", 0);
  return marker;
}

Steps barrier_prologue(const Draft& draft, int role) {
  Steps steps;
  for (const auto& [id, users] : draft.users) {
    const std::set<int>& roles = users.taking_part;
    if (!roles.contains(role)) continue;
    if (draft.pipeline.channels[id].use == Use::Meeting) {
      steps.emplace_back(Acquire{id});
      continue;
    }
    // The last in line opens the first turn.
    const Expr count = draft.copies_of(roles, false);
    const Expr place =
        draft.copies_of({roles.begin(), roles.find(role)}, false) + builtin::symbol(builtin::Instance);
    steps.emplace_back(
        If{1 < count,
           {If{equal(place, count - 1), pass_turn(id, count)}, If{place < count - 1, {Skip{id, place}}}}});
  }
  return steps;
}

std::vector<StepKind> signal_steps() {
  return {
      {"acquire", {"channel"}, [](const StepFields& f) { return Steps{Acquire{operated(f)}}; }},
      {"put", {"channel", "bytes"}, read_put},
      {"put_lanes", {"channel", "on_landing", "after_plain_stores"}, read_put_lanes},
      {"get",
       {"channel", "acquired"},
       [](const StepFields& f) {
         return Steps{Get{operated(f), f.flag("acquired")}};
       }},
      {"consumed", {"channel"}, read_consumed},
      {"skip", {"channel", "count"}, read_skip},
      {"await_turn", {"barrier"}, read_await_turn},
      {"pass_turn", {"barrier"}, read_pass_turn},
      {"meet", {"barrier", "relaxed"}, read_meet},
      {"wait", {"for", "in_flight", "reads", "writes", "call"}, read_wait},
      {"sync", {}, read_sync},
      {"fence", {}, [](const StepFields& /*f*/) { return Steps{Fence{}}; }},
  };
}

}  // namespace wsmodel::pipeline_file
