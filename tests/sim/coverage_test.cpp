// The protocol check reaches every step and item that a pipeline's conditions tell apart.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/families.h"
#include "model/schedule/item_lists.h"
#include "sim/protocol/cluster_run.h"
#include "sim/protocol/protocol.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using Check = std::function<void(const Pipeline&, const Values&)>;
using Parts = std::map<std::string, std::string>;

/// A ring that every step uses, and a side ring that is filled, read and freed on conditions.
std::string pipeline_text(Parts parts) {
  std::string text =
      R"(sizes: {m: 8, n: 8, batch: 1, steps: 64, sms: 0, persistent: 1, split_k: 1, cluster_m: 1}
parameters: {tile_m: 1, tile_n: 1, stages: STAGES}
grid: {raster_group: 3, reduction: REDUCTION}
tensors: {a: {rows: 64, columns: 64, dtype: bf16}}
channels: {ring: {depth: stages, bytes: 8192}, side: {depth: SIDES}, once: {depth: SIDES}}
roles:
  dma:
    warps: 1
    steps:
      - for_items:
          - {if: 'OPENS', then: [acquire: once, put: once]}
          - for_steps:
              - {if: 'FILLS', then: [acquire: side, put: side]}
              - acquire: ring
              - put: ring
              - load: {tensor: a, into: ring, rows: 64, columns: 64}
  math:
    warps: 4
    copies: COPIES
    steps:
      - for_items:
          - for_steps:
              - {if: 'GETS', then: [get: side, alu: {reads: side}]}
              - get: ring
              - mma: {m: 64, n: 64, k: 64, reads: ring}
              - {if: 'RACES', then: [consumed: ring, wait: mmas], else: [wait: mmas, consumed: ring]}
              - {if: 'FREES', then: [consumed: side]}
          - {if: 'OPENS', then: [get: once, {if: 'not (LEAKS)', then: [consumed: once]}]}
)";
  parts.insert({{"STAGES", "3"},
                {"SIDES", "2"},
                {"COPIES", "1"},
                {"REDUCTION", "workspace"},
                {"OPENS", "1"},
                {"RACES", "0"},
                {"LEAKS", "0"},
                {"FILLS", "0"}});
  parts.insert({"GETS", parts["FILLS"]});
  parts.insert({"FREES", parts["GETS"]});
  for (const auto& [marker, part] : parts) text = replace_all(text, marker, part);
  return text;
}

std::string verdict_of(const std::function<void()>& check) {
  try {
    check();
    return "sound";
  } catch (const CheckFailed& fault) {
    return fault.what();
  }
}

/// Runs every step of every item, and skips nothing.
void run_whole(const Pipeline& pipeline, const Values& values) {
  sim::Outline outline(pipeline, values);
  outline.lap = most_items;
  sim::Effort effort(std::numeric_limits<Int>::max());
  const ItemLists lists(pipeline.schedule, values);
  const bool persistent = pipeline.schedule.persistent.evaluate(values) != 0;
  for (int cluster = 0; cluster < lists.scheduler().split_plan.clusters; ++cluster) {
    const int count = persistent ? lists.count(cluster) : 1;
    for (int first = 0; first < lists.count(cluster); first += count) {
      const auto wave_at = [&](int index) {
        sim::Wave wave = {index, {}};
        for (int rank = 0; rank < outline.cluster_size(); ++rank) {
          const ClusterShape place = sim::rank_of(rank, outline.cluster);
          wave.turns.push_back(
              {index < count ? lists.item(cluster, place, first + index) : WorkItem{}, index, count});
        }
        return wave;
      };
      sim::ClusterRun run(outline, wave_at(0), sim::Lastness::Never);
      run.renumber(run.origins(),
                   (cluster + first * lists.scheduler().split_plan.clusters) * outline.cluster_size());
      for (int index = 0; index <= count; ++index) run.run(wave_at(index), effort);
      run.finish();
    }
  }
}

class ProtocolCoverage : public testing::Test {
 protected:
  std::string write(const Parts& parts) {
    return scratch_.write(fmt::format("{}.yaml", ++files_), pipeline_text(parts));
  }

  std::string verdict(const Parts& parts, const Settings& sizes, const Check& check = sim::require_sound) {
    return verdict_on(write(parts), sizes, check);
  }
  static std::string verdict_on(const std::string& path, const Settings& sizes, const Check& check) {
    const Pipeline& pipeline = family_of(path).pipeline;
    return verdict_of([&] { check(pipeline, bind_settings(pipeline, h100().limits, sizes, {}).values); });
  }

 private:
  Scratch scratch_;
  int files_ = 0;
};

const Settings huge = {{"m", 8192}, {"n", 4096}, {"batch", 3}, {"steps", 1'000'000'000}};

TEST_F(ProtocolCoverage, FindsARaceAtOneStepOrOneItemOfAHugeGrid) {
  for (const char* condition :
       {"step == 123456789", "step == item.steps - 1000", "step % 100003 == 99991",
        "step % 29 == 7 and step % 31 == 3",
        "item.m == 8001 and item.n == 4001 and item.batch == 2 and step == 77", "item_index == 500000",
        "item_index == items - 3", "item.m % 1009 == 1000 and item.n > 4090",
        "step == item.n + 5000 and item.n > 4000"}) {
    EXPECT_THAT(verdict({{"RACES", condition}}, huge), HasSubstr("may still read it")) << condition;
  }
}

TEST_F(ProtocolCoverage, BlamesNoConditionThatNeverHolds) {
  for (const char* condition : {"step == item.steps", "step % 1009 == 1009", "item.m == 8192",
                                "item_index == items", "step % 6 == 1 and step % 4 == 2", "item.steps < 100"})
    EXPECT_EQ(verdict({{"RACES", condition}}, huge), "sound") << condition;
}

TEST_F(ProtocolCoverage, VouchesForRingsThatAreUsedNowAndThen) {
  for (const char* condition :
       {"step % 16 == 0", "step % 10007 == 5", "step / 1000 % 7 == 2", "step + 5 > item.steps",
        "(item_index * item.steps + step) % 7 == 0", "(item.m + step) % 3 == 0"})
    EXPECT_EQ(verdict({{"FILLS", condition}}, huge), "sound") << condition;
}

TEST_F(ProtocolCoverage, FindsALeakThatTakesManyLapsToShow) {
  EXPECT_THAT(verdict({{"SIDES", "40"}, {"LEAKS", "item_index % 1000 == 999"}}, huge), HasSubstr("deadlock"));
  const Parts leaky = {
      {"SIDES", "40"}, {"FILLS", "step % 1000 == 0"}, {"FREES", "step % 1000 == 0 and step % 97000 > 0"}};
  EXPECT_THAT(verdict(leaky, {{"steps", 39 * 97'000 + 1001}}), HasSubstr("deadlock"));
  EXPECT_EQ(verdict(leaky, {{"steps", 39 * 97'000 + 1000}}), "sound");
}

TEST_F(ProtocolCoverage, FindsTheOneFaultyCtaOfAGridThatIsNotPersistent) {
  EXPECT_THAT(verdict({{"RACES", "item.m == 20000 and item.n == 29999"}},
                      {{"m", 30000}, {"n", 30000}, {"persistent", 0}}),
              HasSubstr("may still read it"));
}

TEST_F(ProtocolCoverage, BlamesNoOrderOfItemsThatTheGridLacks) {
  // On one SM the tile at the corner comes first.
  EXPECT_EQ(
      verdict({{"RACES", "item.m + item.n == 0 and item_index > 0"}}, {{"m", 300}, {"n", 300}, {"sms", 1}}),
      "sound");
}

TEST_F(ProtocolCoverage, NoCommandVouchesForWhatItCannotCover) {
  const std::string path = write({{"FILLS", "step * step % 1000003 < 500000"}});
  const Settings sizes = {{"steps", 1'000'000'000}};
  EXPECT_EQ(verdict_on(path, {{"steps", 10'000}}, sim::require_sound), "sound");
  EXPECT_THROW(simulate({path, sizes}), sim::Uncovered);
  const Outcome outcome = run_wsmodel("solve --engine analytic --steps 1000000000 " + path);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot cover"));
}

TEST_F(ProtocolCoverage, TheSolverPassesOverAFaultThatOnlyAThoroughCheckFinds) {
  const std::string path =
      write({{"STAGES", "[2, 3, 8]"}, {"RACES", "stages > 2 and step * step == 400000000"}});
  const Solution solution = solve({path, {{"steps", 20'100}}}, {}, {}, {.engine = "analytic"});
  ASSERT_EQ(solution.candidates.size(), 1);
  EXPECT_EQ(to_string(solution.candidates[0].config.at("stages")), "2");
}

class ConditionDrawer {
 public:
  explicit ConditionDrawer(std::uint64_t seed) : random_(seed) {}

  Int upto(Int most) { return static_cast<Int>(random_() % (most + 1)); }

  /// Of the first `variables`, which are those of an item, and then of a step.
  std::string any(std::size_t variables, int depth = 1) {
    if (depth > 0 && upto(2) > 0) {
      const std::string first = any(variables, depth - 1);
      return fmt::format("({} {} {})", first, upto(3) > 0 ? "and" : "or", any(variables, depth - 1));
    }
    static const std::vector<std::pair<const char*, Int>> all = {{"item.m", 50},
                                                                 {"item.n", 50},
                                                                 {"item.batch", 3},
                                                                 {"item_index", 300},
                                                                 {"(items - item_index)", 9},
                                                                 {"(item.m + item.n)", 90},
                                                                 {"item.part", 3},
                                                                 {"item.steps", 9},
                                                                 {"step", 200},
                                                                 {"step", 20},
                                                                 {"(item.steps - step)", 90},
                                                                 {"(step + item.first_step)", 300},
                                                                 {"(step + 1 - item.m)", 50},
                                                                 {"(item_index * item.steps + step)", 3000},
                                                                 {"(step * 3 + rank_m)", 300}};
    const auto& [name, most] = all[upto(static_cast<Int>(std::min(variables, all.size())) - 1)];
    const Int number = upto(most);
    const Int modulus = 2 + upto(upto(1) == 0 ? 4 : 40);
    switch (upto(5)) {
      case 0: return fmt::format("{} == {}", name, number);
      case 1: return fmt::format("{} > {}", name, number);
      case 2: return fmt::format("{} < {}", name, number);
      case 3: return fmt::format("{} / {} % 3 == 1", name, modulus);
      default: return fmt::format("{} % {} == {}", name, modulus, number % modulus);
    }
  }

 private:
  std::mt19937_64 random_;
};

TEST_F(ProtocolCoverage, AgreesWithTheWholeCheckOnRandomConditions) {
  constexpr std::size_t of_items = 8;
  constexpr std::size_t of_steps = 99;
  constexpr int trials = 150;
  int sound = 0;
  for (int trial = 0; trial < trials; ++trial) {
    ConditionDrawer draw(Int{testing::GTEST_FLAG(random_seed)} * trials + trial);
    Parts parts = {{"STAGES", std::to_string(1 + draw.upto(4))},
                   {"SIDES", std::to_string(1 + draw.upto(5))},
                   {"COPIES", std::to_string(1 + draw.upto(1))},
                   {"FILLS", draw.any(of_steps)},
                   {"OPENS", draw.any(of_items)},
                   {"REDUCTION", std::array{"workspace", "cluster", "stream_k"}[draw.upto(2)]}};
    const std::string rare = draw.any(of_steps) + " and " + draw.any(of_steps, 0);
    if (trial % 5 == 1) parts["RACES"] = rare;
    if (trial % 5 == 2) parts["FREES"] = fmt::format("{} and not ({})", parts["FILLS"], rare);
    if (trial % 5 == 3) parts["GETS"] = fmt::format("{} or {}", parts["FILLS"], rare);
    if (trial % 5 == 4) parts["LEAKS"] = draw.any(of_items);
    const bool has_many_items = draw.upto(2) == 0;
    const Int side = has_many_items ? 46 + draw.upto(9) : 1 + draw.upto(5);
    const bool persistent = parts["REDUCTION"] == "stream_k" || draw.upto(4) > 0;
    const Settings sizes = {{"m", side},
                            {"n", side + draw.upto(2)},
                            {"batch", has_many_items ? 1 : 1 + draw.upto(2)},
                            {"steps", 1 + draw.upto(has_many_items ? 11 : 400)},
                            {"persistent", Int{persistent}},
                            {"sms", persistent ? 6 + draw.upto(5) : 0},
                            {"split_k", std::max<Int>(1, draw.upto(3))},
                            {"cluster_m", std::max<Int>(1, draw.upto(2))}};
    const std::string path = write(parts);
    const std::string whole = verdict_on(path, sizes, run_whole);
    const std::string covered = verdict_on(path, sizes, sim::require_sound);
    ASSERT_EQ(covered == "sound", whole == "sound") << trial << "\n"
                                                    << covered << "\n"
                                                    << whole << "\n"
                                                    << pipeline_text(parts);
    sound += whole == "sound" ? 1 : 0;
  }
  EXPECT_GT(sound, trials / 4);
  EXPECT_LT(sound, trials * 9 / 10);
}

TEST_F(ProtocolCoverage, NamesTheSlotAndTheCtaThatTheWholeCheckNames) {
  for (const char* condition :
       {"step == 1000 and item_index == 7", "item.m == 6 and item.n == 2 and step == 555"}) {
    const std::string path = write({{"STAGES", "7"}, {"RACES", condition}});
    const Settings sizes = {{"steps", 1234}, {"sms", 3}};
    EXPECT_EQ(verdict_on(path, sizes, sim::require_sound), verdict_on(path, sizes, run_whole));
  }
}

TEST(BuiltInKernels, GetAVerdictAtAnySize) {
  const std::vector<Problem> problems = {
      gemm_problem(1'000'001, 1'000'008, 1'000'000),
      gemm_problem(1'000'001, 1'000'008, 8),
      gemm_problem(1'000'000, 65536, 4096, {{"groups", 1024}, {"skew", 100}}),
      gemm_problem(17, 1 << 20, 1 << 20, {{"dtype_b", "int4"}, {"group_size", 128}}),
      attention_problem(64, 64, 1 << 20, 128, {{"causal", "yes"}}),
      attention_problem(4096, 32, 65536, 64,
                        {{"dtype", "e4m3"}, {"min_seq", 1}, {"min_seq_kv", 1}, {"page_size", 16}})};
  std::mt19937_64 random(1);
  for (const Problem& problem : problems) {
    const Request request(problem, {}, h100());
    for (const Values& values : request.draw(4, random))
      EXPECT_NO_THROW(sim::require_sound(request.family().pipeline, values));
  }
}

TEST(FaultFiles, ARingThatIsFreedEverySixteenStepsIsSoundAtAnySize) {
  for (const Int size : {1024, 4096, 32768, 1 << 20}) {
    const Problem problem = {"tests/faults/sound_every_16_steps.yaml",
                             {{"m", size}, {"n", size}, {"k", size}}};
    EXPECT_GT(predict(problem, {}, {.engine = "analytic"}).predicted_us, 0);
  }
  EXPECT_TRUE(simulate({"tests/faults/sound_every_16_steps.yaml", {{"m", 4096}, {"n", 4096}, {"k", 4096}}})
                  .is_checked_whole);
}

TEST(FaultFiles, ARaceAtStep100IsFoundAtAnySizeThatHasIt) {
  for (const Int size : {128, 8192, 1 << 20}) {
    const Settings sizes = {{"m", size}, {"n", size}};
    EXPECT_THAT(message_of<CheckFailed>([&] {
                  predict({"tests/faults/race_at_step_100.yaml", sizes});
                }),
                HasSubstr("may still read it"));
  }
  EXPECT_NO_THROW(predict({"tests/faults/race_at_step_100.yaml", {{"k", 6400}}}));
}

TEST(FaultFiles, ARoleThatPrefetchesForItselfIsSoundAndWantsAFence) {
  const std::string path = "tests/faults/one_role_multistage.yaml";
  for (const char* engine : {"sim", "ode", "analytic"}) {
    const Outcome outcome = run_wsmodel(fmt::format("predict {} --engine {}", path, engine));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("want a fence before TMA refills the slot"));
  }
  const Scratch scratch;
  const std::string text = read_text_file(path);
  const std::string fenced = replace_all(text, "- consumed: ring", "- fence\n              - consumed: ring");
  EXPECT_THAT(run_wsmodel("predict " + scratch.write("fenced.yaml", fenced)).err,
              testing::Not(HasSubstr("fence before")));
  const Problem shallow = {scratch.write("shallow.yaml", replace_all(text, "depth: 2", "depth: 1")), {}};
  EXPECT_THAT(message_of<CheckFailed>([&] { predict(shallow); }), HasSubstr("deadlock"));
}

}  // namespace
}  // namespace wsmodel::test
