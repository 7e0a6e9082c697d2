// Loops with bounds of their own, boxes anywhere, stores that add, and rings that lie over each other.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "sim/simulate.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

class Loops : public testing::Test {
 protected:
  /// A GEMM's two roles. `FILL` and `USE` stand for what each does with one slot.
  Problem pipeline(const std::string& dma, const std::string& math, const std::string& more = "",
                   const std::string& grid = "") {
    std::string text = fmt::format(
        "sizes: {{m: 8192, n: 4096, k: 4096}}\n"
        "parameters: {{tile_m: 128, tile_n: 128, tile_k: 64}}\n"
        "grid: {{raster_group: 8, {}}}\n"
        "tensors:\n"
        "  a: {{rows: m, columns: k, dtype: bf16}}\n"
        "  b: {{rows: n, columns: k, dtype: bf16}}\n"
        "  d: {{rows: m, columns: n, dtype: fp32}}\n"
        "channels:\n"
        "  ring: {{depth: 4, bytes: 32768}}\n"
        "{}\n"
        "roles:\n"
        "  dma: {{warps: 1, steps: [for_items: [{}]]}}\n"
        "  math: {{warps: 4, copies: 2, steps: [for_items: [{}]]}}\n",
        grid, more, dma, math);
    text = replace_all(text, "FILL",
                       "acquire: ring, put: ring, load: {tensor: a, into: ring, columns: 64}, "
                       "load: {tensor: b, into: ring, columns: 64}");
    text = replace_all(text, "USE",
                       "get: ring, mma: {m: 64, n: 128, k: 64, reads: ring}, wait: mmas, consumed: ring");
    return {scratch_.write(fmt::format("p{}.yaml", ++files_), text), {}};
  }
  /// The same loops in both roles, around `BODY`.
  Problem looped(const std::string& loops, const std::string& grid = "") {
    return pipeline(replace_all(loops, "BODY", "FILL"), replace_all(loops, "BODY", "USE") + ", write: d", "",
                    grid);
  }

  static Prediction predicted(const Problem& problem, const std::string& engine) {
    return predict(problem, {}, {.engine = engine});
  }
  static void expect_alike(const Problem& problem, const Problem& other, double share) {
    for (const char* engine : {"sim", "analytic", "ode"}) {
      EXPECT_NEAR(predicted(problem, engine).predicted_us / predicted(other, engine).predicted_us, 1, share)
          << engine;
    }
  }
  static std::string verdict(const Problem& problem) {
    return message_of<Error>([&] { predicted(problem, "analytic"); });
  }

  const std::string sound = "(nothing was thrown)";

 private:
  Scratch scratch_;
  int files_ = 0;
};

TEST_F(Loops, AnyCutOfTheSameStepsTakesTheSameTime) {
  const Problem plain = looped("for_steps: [BODY]");
  expect_alike(looped("{for: j, below: 64, do: [BODY]}"), plain, 0.03);
  expect_alike(looped("{for: j, below: 10, do: [BODY]}, {for: j, from: 10, below: 64, do: [BODY]}"), plain,
               0.03);
  expect_alike(looped("{for: i, below: 4, do: [{for: j, from: 16 * i, below: 16 * i + 16, do: [BODY]}]}"),
               plain, 0.04);
  expect_alike(pipeline("{for: j, below: 64, do: [FILL]}",
                        "{for: i, below: 8, do: [{for: j, below: 8, do: [USE]}]}, write: d"),
               plain, 0.04);
}

TEST_F(Loops, BoundsThatFollowTheItemCountTheWorkThatIsDone) {
  const Problem bounded = looped("{for: j, from: item.m, below: 64, do: [BODY]}");
  expect_alike(bounded, looped("for_steps: [{if: step >= item.m, then: [BODY]}]"), 0.08);
  const auto flop = [](const Problem& problem) {
    const Prediction prediction = predicted(problem, "analytic");
    return prediction.tflops * prediction.predicted_us * 1e6;
  };
  constexpr double of_step = 2.0 * 128 * 128 * 64;
  EXPECT_NEAR(flop(bounded) / (32 * (64 * 65 / 2.0) * of_step), 1, 0.001);
  const Problem triangle = looped("{for: i, below: 9, do: [{for: j, below: i, do: [BODY]}]}");
  EXPECT_NEAR(flop(triangle) / (32 * 64 * 36 * of_step), 1, 0.001);
}

TEST_F(Loops, LoopsThatWaitForUnlikeUnitsDoNotOverlap) {
  const std::string read = "{for: j, below: 64, do: [get: ring, consumed: ring]}";
  const std::string compute = "{for: j, below: 64, do: [sfu: {ops: 4096}]}";
  const std::string fill = "{for: j, below: 64, do: [FILL]}";
  const std::string both = read + ", " + compute;
  for (const char* engine : {"sim", "analytic", "ode"}) {
    const double apart = predicted(pipeline(fill, read), engine).predicted_us +
                         predicted(pipeline("sync", compute), engine).predicted_us;
    EXPECT_NEAR(predicted(pipeline(fill, both), engine).predicted_us / apart, 0.95, 0.12) << engine;
  }
}

TEST_F(Loops, ASampleOfANestIsCloseToTheWhole) {
  for (const char* loops :
       {"{for: i, below: 300, do: [{for: j, below: 4, do: [BODY]}, sfu: {ops: 8192}]}",
        "{for: i, below: 2, do: [{for: j, from: item.n, below: 600, do: [BODY, sfu: {ops: 4096}]}]}"}) {
    Problem problem = looped(loops);
    problem.settings = {{"m", 2048}, {"n", 2048}, {"k", 38400}};
    const Request request(problem, {}, h100());
    const Values values = request.pick(closed_form, Legality::Hardware).values;
    const auto run = [&](Int budget) {
      return sim::simulate(request.family().pipeline, values, h100(), {budget});
    };
    const sim::Result sample = run(20'000);
    EXPECT_LT(sample.simulated_share, 0.3) << loops;
    EXPECT_NEAR(sample.estimate.time_us / run(100'000'000).estimate.time_us, 1, 0.05) << loops;
  }
}

TEST_F(Loops, TheCheckFindsAFaultInOneTripOfALongNest) {
  const auto nest = [&](const std::string& leaks) {
    const std::string head = "{for: i, below: 20000, do: [{for: j, from: i, below: i + 3000, do: [";
    return verdict(pipeline(head + "FILL]}]}",
                            head + "get: ring, {if: not (" + leaks + "), then: [consumed: ring]}]}]}"));
  };
  EXPECT_EQ(nest("i == 20000"), sound);
  EXPECT_THAT(nest("i == 12345 and j == 14000"), HasSubstr("deadlock"));
  EXPECT_EQ(nest("i == 12345 and j == 12344"), sound);
  EXPECT_THAT(nest("j == 22998"), HasSubstr("deadlock"));
}

TEST_F(Loops, TheCheckMeetsItemsWithNoTripAndWithOne) {
  const std::string lagging =
      "{for: j, from: item.m, below: LAST, do: [get: ring, {if: j > item.m, then: [consumed: ring]}]}, "
      "consumed: ring";
  const auto up_to = [&](const char* last) {
    return verdict(pipeline(fmt::format("{{for: j, from: item.m, below: {}, do: [FILL]}}", last),
                            replace_all(lagging, "LAST", last)));
  };
  EXPECT_EQ(up_to("64"), sound);
  EXPECT_THAT(up_to("63"), testing::AnyOf(HasSubstr("race"), HasSubstr("deadlock")));
}

TEST_F(Loops, WhatCannotBeCountedIsRefused) {
  EXPECT_THAT(verdict(looped("{for: j, below: j, do: [BODY]}")), HasSubstr(":"));
  EXPECT_THAT(verdict(looped("{for: j, below: item.parts, do: [BODY]}")), HasSubstr("not on a split tile"));
  EXPECT_THAT(verdict(looped("{for: j, below: 2, do: [{for: j, below: 2, do: [BODY]}]}")),
              HasSubstr("is taken"));
  EXPECT_THAT(verdict(looped("{for: j, below: 64, do: [BODY]}", "split_k: 2")),
              HasSubstr("not the trips of for"));
  EXPECT_THAT(verdict(looped("{for: i, below: 100000, do: [{for: j, below: 100000, do: [BODY]}]}")),
              HasSubstr("more than 1073741824 trips"));
}

TEST_F(Loops, TilesShareWhatTheirBoxesSayInAFlatGrid) {
  const std::string row = "row: (item.m / 256 * 8 + item.m % 8) * 128";
  const std::string column = "item.m % 256 / 8 * 128";
  const Problem flat = pipeline(
      fmt::format("for_steps: [acquire: ring, put: ring, load: {{tensor: a, into: ring, columns: 64, {}}}, "
                  "load: {{tensor: b, into: ring, rows: 128, columns: 64, row: {}}}]",
                  row, column),
      fmt::format("for_steps: [USE], write: {{tensor: d, {} + 64 * copy, column: {}}}", row, column), "",
      "m: m * (n / 128), n: 128");
  const Problem plain = looped("for_steps: [BODY]");
  EXPECT_NEAR(predicted(flat, "sim").predicted_us / predicted(plain, "sim").predicted_us, 1, 0.04);
  // The closed form counts their misses, but not which of their requests merge.
  EXPECT_THAT(predicted(flat, "analytic").predicted_us / predicted(plain, "analytic").predicted_us,
              AllOf(testing::Ge(1), testing::Lt(1.4)));
}

TEST_F(Loops, AnAddReadsItsBoxOnceAndThenFindsItInL2) {
  const auto floor_and_time = [&](const char* add, int times, const char* engine) {
    const Prediction prediction = predicted(
        pipeline("sync",
                 fmt::format("{{for: j, below: {}, do: [write: {{tensor: d, add: {}}}]}}", times, add)),
        engine);
    return std::pair(prediction.floor_us, prediction.predicted_us);
  };
  for (const char* engine : {"sim", "analytic"}) {
    const auto [written_floor, written] = floor_and_time("no", 1, engine);
    const auto [added_floor, added] = floor_and_time("yes", 1, engine);
    const auto [again_floor, again] = floor_and_time("yes", 8, engine);
    EXPECT_GT(added_floor, 2 * written_floor);
    EXPECT_GT(added, 1.2 * written) << engine;
    EXPECT_EQ(again_floor, added_floor);
    EXPECT_THAT(again / added, AllOf(testing::Gt(1.5), testing::Lt(7))) << engine;
  }
}

TEST_F(Loops, ARingOverAnotherTakesNoRoomAndNeedsItDead) {
  const auto staged = [&](const std::string& before, const std::string& after, const std::string& dma_wait) {
    return pipeline("for_steps: [FILL], " + dma_wait,
                    "for_steps: [USE], " + before +
                        "alu: {ops: 64, writes: out}, fence, sync, store: {tensor: d, from: out}, " + after,
                    "stagings: {out: {bytes: 32768, over: ring}}\nbarriers: {used: cta, stored: cta}");
  };
  const Problem right = staged("meet: used, ", "wait: stores, meet: stored", "meet: stored");
  ASSERT_EQ(verdict(right), sound);
  EXPECT_LT(predicted(right, "analytic").smem_bytes, 4 * 32768 + 1024);
  EXPECT_THAT(verdict(staged("", "wait: stores, meet: stored", "meet: stored")),
              AllOf(HasSubstr("writes out, which lies over slot"), HasSubstr("may still read it")));
  EXPECT_THAT(verdict(staged("meet: used, ", "meet: stored, wait: stores", "meet: stored")),
              HasSubstr("may still need out"));
  EXPECT_THAT(verdict(staged("meet: used, ", "wait: stores, sync", "sync")), HasSubstr("race"));
}

TEST_F(Loops, ASlotThatAnotherRingHasOverwrittenIsNotRead) {
  const auto reading = [&](const std::string& order) {
    return verdict(pipeline("sync", "{if: copy == 0, then: [" + order + "]}",
                            "  one: {depth: 1, bytes: 1024}\n  two: {depth: 1, bytes: 1024, over: one}"));
  };
  const auto fill = [](const char* ring) { return fmt::format("alu: {{ops: 1, writes: {}}}, sync, ", ring); };
  const auto read = [](const char* ring) { return fmt::format("alu: {{ops: 1, reads: {}}}, sync, ", ring); };
  const std::string start = "{if: item_index == 0, then: [acquire: one, acquire: two, ";
  EXPECT_EQ(reading(start + fill("one") + read("one") + fill("two") + read("two") + "]}"), sound);
  EXPECT_THAT(reading(start + fill("one") + fill("two") + read("one") + "]}"),
              HasSubstr("has written another ring over it"));
}

}  // namespace
}  // namespace wsmodel::test
