// Small kernels written as pipelines. Each expected time is worked out by hand.

#include <set>

#include "tests/sim/harness.h"

namespace wsmodel::test {
namespace {

using builtin::symbol;

constexpr Int load = 10;
constexpr Int mma = 100;

Steps main_loop(ChannelId ring) {
  return {ForSteps{{Get{ring}, Work{.unit = Unit::Tensor, .flop = mma, .reads = {ring}}, Wait{Unit::Tensor},
                    Consumed{ring}}}};
}

// ---- Ping-pong: two warpgroups take alternate tiles, and turns on the tensor core. ----

constexpr Int tiles = 6;
constexpr Int steps = 8;

Pipeline ping_pong(Int epilogue, bool takes_turns) {
  Pipeline p("ping_pong");
  p.schedule.extent_m = tiles;
  p.schedule.steps = steps;
  const ChannelId ring = p.add(Channel{"ring", 4, load});
  const std::array turn = {p.add(Channel{"turn_0", 1, 0}), p.add(Channel{"turn_1", 1, 0})};
  p.roles = {loader_of(p, ring, load)};
  for (const int me : {0, 1}) {
    const Expr index = symbol(builtin::ItemIndex);
    const Steps await = {If{0 < index, {Get{turn[me]}, Sync{}, Consumed{turn[me]}}}};
    const Steps pass = {Acquire{turn[1 - me]}, Sync{}, Put{turn[1 - me]}};
    const Steps tile = (takes_turns ? await + main_loop(ring) + pass : main_loop(ring)) +
                       Steps{lane_work({.full_rate = epilogue})};
    p.roles.push_back(
        {me == 0 ? "ping" : "pong",
         1,
         4,
         232,
         {ForItems{{If{equal(index % 2, me), tile}, If{equal(index % 2, 1 - me), {Skip{ring, steps}}}}}}});
  }
  return p;
}

TEST(PingPong, HidesEveryEpilogueButTheLast) {
  EXPECT_DOUBLE_EQ(run_ns(ping_pong(500, true), unit_machine(1)), load + tiles * steps * mma + 500);
}

TEST(PingPong, IsBoundByAnEpilogueLongerThanTheMainLoop) {
  // The two share the ALUs, which are then never idle after the first tile.
  EXPECT_DOUBLE_EQ(run_ns(ping_pong(2000, true), unit_machine(1)), load + steps * mma + tiles * 2000);
}

TEST(PingPong, WithoutTurnsTheSecondWarpgroupMistakesAnEarlierLapForItsOwn) {
  EXPECT_THAT(message_of<CheckFailed>([] { run(ping_pong(500, false), unit_machine(1)); }),
              HasSubstr("race: pong 0 of CTA 0 may take an earlier phase of slot 0 of ring in CTA 0"));
}

// ---- Stream-K: all steps are cut evenly among the CTAs, and the last to finish a tile reduces it. ----

constexpr Int reduction = 30;

Pipeline stream_k(int tile_count, int ctas) {
  Pipeline p("stream_k");
  p.schedule.custom = [=](const Values&) {
    constexpr int length = steps;
    const int each = tile_count * length / ctas;
    std::vector<std::vector<WorkItem>> items(ctas);
    for (int step = 0; step < tile_count * length;) {
      const int tile = step / length;
      const int end = std::min((tile + 1) * length, (step / each + 1) * each);
      const int parts = ((tile + 1) * length - 1) / each - tile * length / each + 1;
      items[step / each].push_back({tile, 0, step % length, end - step, parts});
      step = end;
    }
    return items;
  };
  const ChannelId ring = p.add(Channel{"ring", 4, load});
  const Steps finish = {
      AtomicArrive{},
      If{symbol(builtin::ArrivedLast), {lane_work({.full_rate = reduction * symbol(builtin::ItemParts)})}}};
  p.roles = {loader_of(p, ring, load), {"math", 1, 4, 232, {ForItems{main_loop(ring) + finish}}}};
  return p;
}

TEST(StreamK, FillsTheLastWaveAndReducesEachTileOnce) {
  // Five tiles on four CTAs are 10 steps each: 8, 2 | 6, 4 | 4, 6 | 2, 8. Whole tiles would take 16.
  SpanLog log;
  const double ns = run(stream_k(5, 4), unit_machine(4), &log).estimate.time_us * 1e3;
  std::multiset<std::pair<int, double>> reductions;
  for (const sim::Span& span : log.spans) {
    if (span.state == sim::State::Epilogue) reductions.emplace(span.who.cta, span.end - span.begin);
  }
  // A tile's first part runs last in its CTA, so that CTA reduces it.
  const std::multiset<std::pair<int, double>> expected = {
      {0, reduction}, {0, 2 * reduction}, {1, 2 * reduction}, {2, 2 * reduction}, {3, reduction}};
  EXPECT_EQ(reductions, expected);
  EXPECT_DOUBLE_EQ(ns, load + 10 * mma + 3 * reduction);
}

// ---- Attention: K and V rings, and a softmax on the SFU between two MMAs. ----

constexpr Int softmax = 150;
constexpr Int blocks = 20;

Pipeline attention(Int warpgroups, bool awaits_values = true) {
  Pipeline p("attention");
  p.schedule.steps = blocks;
  const ChannelId keys = p.add(Channel{"keys", 2, load, 1, warpgroups});
  const ChannelId values = p.add(Channel{"values", 2, load, 1, warpgroups});
  const Steps fetch = {Acquire{keys},   Put{keys, load},   load_of(p, keys, load),
                       Acquire{values}, Put{values, load}, load_of(p, values, load)};
  const Steps scores = {Get{keys}, Work{.unit = Unit::Tensor, .flop = mma, .reads = {keys}},
                        Wait{Unit::Tensor}, Consumed{keys}, lane_work({.sfu = softmax})};
  const Step take = awaits_values ? Step(Get{values}) : Step(Skip{values, 1});
  const Steps output = {take, Work{.unit = Unit::Tensor, .flop = mma, .reads = {values}}, Wait{Unit::Tensor},
                        Consumed{values}};
  p.roles = {{"dma", 1, 1, 40, {ForItems{{ForSteps{fetch}}}}},
             {"math", warpgroups, 4, 160, {ForItems{{ForSteps{scores + output}}}}}};
  return p;
}

TEST(Attention, OneWarpgroupLeavesTheTensorCoreIdleDuringSoftmax) {
  EXPECT_DOUBLE_EQ(run_ns(attention(1), unit_machine(1)), load + blocks * (2 * mma + softmax));
}

TEST(Attention, ThreeWarpgroupsHideSoftmaxBehindEachOthersMmas) {
  const sim::Result result = run(attention(3), unit_machine(1));
  Pipeline longer = attention(3);
  longer.schedule.steps = blocks + 10;
  EXPECT_NEAR(run_ns(longer, unit_machine(1)) - result.estimate.time_us * 1e3, mma * 2 * 3 * 10, 1e-6);
  EXPECT_EQ(result.estimate.bound, Bound::Tensor);
}

TEST(Attention, TheClosedFormReadsTheSameDescription) {
  const Machine machine = unit_machine(1);
  const Pipeline p = attention(3);
  const DemandModel demand(p);
  const double ns =
      1e3 * estimate(Engine::Analytic, {p, demand, machine}, bind_settings(p, machine.limits, {}, {}).values)
                .time_us;
  EXPECT_NEAR(ns / run_ns(p, machine), 1, 0.02);
}

TEST(Attention, ReadingValuesWithoutWaitingIsARace) {
  EXPECT_THAT(message_of<CheckFailed>([] { run(attention(2, false), unit_machine(1)); }),
              HasSubstr("reads slot 0 of values"));
}

}  // namespace
}  // namespace wsmodel::test
