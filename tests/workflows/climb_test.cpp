#include "workflows/sweep/climb.h"

#include <cmath>
#include <set>

#include "calibrate/score/picks.h"
#include "tests/support.h"
#include "workflows/explain/neighbours.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

Space space_with(const Config& pins = {}) {
  return Request(gemm_problem(2048, 2048, 2048), pins, h100()).whole_space();
}
Int knob(const Values& values, const char* name) { return gemm().pipeline.value_of(name, values); }

Values large_tile() {
  return gemm_values(2048, 2048, 2048,
                     {{"tile", "128x128x64"},
                      {"cluster", "1x1"},
                      {"stages", 6},
                      {"split_k", 1},
                      {"schedule", "cooperative"},
                      {"swap", "no"}});
}

/// One hill, which no engine knows of. Its top takes 1 us.
double hill_us(const Values& values) {
  const auto off = [&](const char* name, double best) {
    return std::abs(std::log2(static_cast<double>(knob(values, name)) / best));
  };
  return 1 + 0.3 * (off("tile_m", 128) + off("tile_n", 96) + off("stages", 5) + off("split_k", 2) +
                    off("tile_k", 64));
}

using Rounds = std::vector<std::vector<Values>>;

Rounds rounds_of(const Space& space, const std::vector<TimedConfig>& timed, std::size_t budget,
                 std::uint64_t seed = 1) {
  Rounds rounds;
  std::mt19937_64 random(seed);
  climb(space, timed, budget, random, [&](const std::vector<Values>& configs) {
    rounds.push_back(configs);
    std::vector<std::optional<double>> times(configs.size());
    std::transform(configs.begin(), configs.end(), times.begin(), hill_us);
    return times;
  });
  return rounds;
}

std::vector<TimedConfig> random_rows(const Space& space, std::size_t count) {
  std::mt19937_64 random(7);
  std::vector<TimedConfig> timed;
  for (const Values& values : space.draw(count, random)) timed.push_back({values, hill_us(values), true});
  return timed;
}

TEST(Neighbours, AreLegalAndRepairWhatAMoveBreaks) {
  const Space space = space_with();
  const Values start = large_tile();
  bool splits = false;
  bool gives_up_stages_for_depth = false;
  for (const Values& other : Neighbours(space).of(start)) {
    EXPECT_TRUE(space.is_legal(other));
    const auto moved = std::count_if(space.open().begin(), space.open().end(),
                                     [&](int slot) { return other[slot] != start[slot]; });
    EXPECT_THAT(moved, AllOf(testing::Ge(1), testing::Le(4)));
    splits = splits || knob(other, "split_k") == 2;
    if (knob(other, "tile_k") == 128 && knob(other, "stages") == 3 && moved == 2)
      gives_up_stages_for_depth = true;
  }
  EXPECT_TRUE(splits);
  EXPECT_TRUE(gives_up_stages_for_depth);
}

TEST(Climb, MeasuresNewConfigsInRoundsAndBeatsAsManyRandomOnes) {
  const Space space = space_with();
  const std::vector<TimedConfig> start = random_rows(space, 30);
  std::set<Values> seen;
  for (const TimedConfig& row : start) seen.insert(row.values);
  double climbed_us = 1e9;
  for (const std::vector<Values>& round : rounds_of(space, start, 81)) {
    EXPECT_THAT(round.size(), testing::AnyOf(13U, 14U));
    for (const Values& values : round) {
      EXPECT_TRUE(seen.insert(values).second);
      climbed_us = std::min(climbed_us, hill_us(values));
    }
  }
  EXPECT_EQ(seen.size(), 111U);
  EXPECT_LT(climbed_us, 1.15);
  for (const TimedConfig& row : random_rows(space, 111)) EXPECT_LT(climbed_us, hill_us(row.values));
}

TEST(Climb, OnlyItsSecondHalfStartsFromTheSolversPicks) {
  const Space space = space_with();
  std::vector<TimedConfig> timed = random_rows(space, 10);
  const Rounds alone = rounds_of(space, timed, 28);
  EXPECT_EQ(rounds_of(space, timed, 28), alone);
  timed.push_back({large_tile(), 0.5, false});
  const Rounds with_pick = rounds_of(space, timed, 28);
  ASSERT_EQ(with_pick.size(), 2U);
  EXPECT_EQ(with_pick[0], alone[0]);
  EXPECT_THAT(Neighbours(space).of(large_tile()), testing::Contains(with_pick[1].front()));
}

TEST(Climb, StartsAtRandomKeepsItsPinsAndStopsWhenTheSpaceRunsOut) {
  Config pins = settings_of(gemm().pipeline, SymbolKind::Knob, large_tile());
  pins.erase("stages");
  std::multiset<Int> stages;
  for (const std::vector<Values>& round : rounds_of(space_with(pins), {}, 100)) {
    for (const Values& values : round) stages.insert(knob(values, "stages"));
  }
  EXPECT_THAT(stages, ElementsAre(2, 3, 4, 5, 6));
}

TEST(Picks, AreJudgedByTheLastHeatWhereThereIsOne) {
  const std::vector<Contender> retimed = {
      {1, false, 9, 11, 10}, {2, false, 9, 9, 9}, {0, true, 0, 7, 8.1}, {0, true, 0, 7.5}};
  const std::vector<Contender> timed_once = {{1, false, 9, 10}, {6, false, 9, 9}, {0, true, 0, 12}};
  const std::vector<Contender> without_climb = {{1, false, 9, 10}, {0, false, 9, 1}};
  const PickQuality picks = judge_picks({retimed, timed_once, without_climb}).value_or(PickQuality{});
  EXPECT_EQ(picks.problems, 2U);
  EXPECT_NEAR(picks.first_pick, std::sqrt(0.81 * 0.9), 1e-9);
  EXPECT_NEAR(picks.first_pick_worst, 0.81, 1e-9);
  EXPECT_NEAR(picks.top_five, 0.9, 1e-9);
  EXPECT_FALSE(judge_picks({without_climb}));
}

}  // namespace
}  // namespace wsmodel::test
