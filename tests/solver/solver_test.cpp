#include <csignal>
#include <future>
#include <set>

#include "solver/walker.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

std::vector<double> objectives(const Ranking& ranking) {
  std::vector<double> list;
  list.reserve(ranking.candidates.size());
  for (const Ranked& candidate : ranking.candidates) list.push_back(candidate.objective_us);
  return list;
}

/// Scores every config, with no bound to trust.
double brute_force(const Request& request, Engine engine) {
  const Requirements searched = request.searched_requirements();
  const Space space(gemm().pipeline, request.binding(), Legality::Advised, false, &searched);
  double best = std::numeric_limits<double>::infinity();
  const DemandModel demand = gemm().demand.after(space.resolve());
  const Subject subject = {gemm().pipeline, demand, request.subject().machine};
  Walker(space, space.open()).for_each(space.base(), [&](const Values& values) {
    best = std::min(best, estimate(engine, subject, values).time_us);
  });
  return best;
}

TEST(Solver, ALongKWithFewTilesIsSplitOverTheWholeGpu) {
  for (const Problem& problem : {gemm_problem(16, 2, 30'000'000), gemm_problem(3, 100, 100'000),
                                 attention_problem(1, 8, 1, 128, {{"kv_heads", 1}, {"seq_kv", 131'072}})}) {
    const Prediction pick = predict(problem, {}, closed_form);
    EXPECT_LT(pick.predicted_us, 2 * pick.floor_us + 6) << problem_flags(pick);
    EXPECT_GT(pick.ctas, 32) << problem_flags(pick);
  }
}

TEST(Solver, SearchesTheLoaderOnlyForRowsShorterThanALine) {
  const auto loader = [](Int n, const Config& pins) {
    return predict(gemm_problem(127'774, n, 240, {{"layout_b", "kn"}}), pins, closed_form)
        .config.at("loader");
  };
  EXPECT_EQ(loader(24, {{"cluster", "1x1"}}), Value("cp_async"));
  EXPECT_EQ(loader(64, {{"cluster", "1x1"}}), Value("tma"));
  EXPECT_EQ(loader(24, {{"loader", "tma"}}), Value("tma"));
}

TEST(Solver, Z3AndBranchAndBoundFindTheTrueOptimum) {
  std::mt19937_64 random(7);
  const auto size = [&] { return 8 + static_cast<Int>(random() % (Int{64} << random() % 9)) / 8 * 8; };
  const std::vector<Config> pins = {{},
                                    {{"stages", 3}},
                                    {{"math_warpgroups", 1}, {"cluster", "1x2"}},
                                    {},
                                    {{"tile_m", 192}, {"store_buffers", 2}}};
  for (std::size_t trial = 0; trial < 15; ++trial) {
    Machine machine = h100();
    if (trial % 3 == 0) machine.limits.sms = 20 + static_cast<Int>(random() % 100);
    const Request request({"gemm", {{"m", size()}, {"n", size()}, {"k", size()}}}, pins[trial % pins.size()],
                          machine);
    const Engine engine = trial % 4 == 3 ? Engine::Paper : Engine::Analytic;
    SCOPED_TRACE(trial);
    const Ranking smt = request.rank({engine, Method::Smt, 3}, Legality::Generatable);
    const Ranking enumerated = request.rank({engine, Method::Enumerate, 3}, Legality::Generatable);
    EXPECT_TRUE(smt.optimal);
    EXPECT_EQ(smt.objective_us, brute_force(request, engine));
    EXPECT_EQ(objectives(smt), objectives(enumerated));
    EXPECT_EQ(smt.candidates[0].values, enumerated.candidates[0].values);
  }
}

TEST(Solver, Z3NeverTakesTheHostsInterruptHandler) {
  const auto handler = [] {
    struct sigaction action {};
    sigaction(SIGINT, nullptr, &action);
    return action.sa_handler;
  };
  const auto own = handler();
  const Request request(gemm_problem(4096, 4096, 4096), {}, h100());
  auto solving = std::async(std::launch::async, [&] {
    return request.rank({Engine::Analytic, Method::Smt}, Legality::Generatable);
  });
  bool was_taken = false;
  while (solving.wait_for(std::chrono::microseconds(200)) != std::future_status::ready)
    was_taken |= handler() != own;
  EXPECT_TRUE(solving.get().optimal);
  EXPECT_FALSE(was_taken);
}

TEST(Solver, TheWalkerVisitsExactlyTheLegalConfigs) {
  const Config pins = {{"tile_m", 128}, {"tile_k", 64}, {"cluster", "2x1"}, {"split_k", 2}};
  const Space space = Request(gemm_problem(640, 640, 2048), pins, h100()).space(Legality::Generatable);
  std::set<Values> legal, visited;
  space.for_each(space.open(), space.base(), [&](const Values& values) {
    if (values[*gemm().pipeline.find("stages")] % 4 == 0 && space.is_legal(space.derived(values)))
      legal.insert(values);
  });
  Walker(space, space.open()).for_each(space.base(), [&](const Values& values) {
    if (values[*gemm().pipeline.find("stages")] % 4 == 0) visited.insert(values);
  });
  EXPECT_GT(legal.size(), 500U);
  EXPECT_EQ(visited, legal);
}

TEST(Solver, APinOverridesAdvice) {
  const Config pins = {{"schedule", "pingpong"}, {"split_k", 4}, {"reduction", "workspace"}};
  EXPECT_THAT(solve(gemm_problem(64, 64, 64), pins).candidates[0].config, testing::IsSupersetOf(pins));
}

TEST(Solver, Z3ScoresFewOfTheConfigs) {
  EXPECT_LT(solve(gemm_problem(4096, 4096, 4096), {}, {}, {.engine = "analytic"}).configs_scored, 500U);
}

TEST(Solver, TheSimulatorOrdersTheShortList) {
  const Solution solution = solve(gemm_problem(1000, 3000, 2008), {}, {8, "enumerate"});
  ASSERT_EQ(solution.candidates.size(), 8U);
  double previous = 0;
  for (const Prediction& candidate : solution.candidates) {
    EXPECT_EQ(candidate.predicted_us, simulate(candidate.problem, candidate.config).prediction.predicted_us);
    EXPECT_GE(candidate.predicted_us, std::exchange(previous, candidate.predicted_us));
  }
}

TEST(Solver, HonoursPinsEvenOutsideItsDomains) {
  const Solution solution =
      solve(gemm_problem(64, 512, 4096), {{"tile", "64x8x256"}, {"cluster", "1x4"}, {"raster_group", 3}});
  ASSERT_EQ(solution.candidates.size(), 5U);
  for (const Prediction& candidate : solution.candidates) {
    EXPECT_THAT(candidate.config,
                testing::IsSupersetOf(Config{{"tile_k", 256}, {"cluster_n", 4}, {"raster_group", 3}}));
  }
}

TEST(Solver, ATimeoutIsNeitherAProofNorAFailure) {
  const Solution solution =
      solve(gemm_problem(4096, 4096, 4096), {}, {1, "smt", 1e-6}, {.engine = "analytic"});
  EXPECT_FALSE(solution.optimal);
  EXPECT_TRUE(solution.candidates.at(0).generator_limits.empty());
}

std::string refusal(const Config& pins, Int k = 4096) {
  return message_of<InputError>([&] { solve(gemm_problem(4096, 4096, k), pins); });
}

TEST(Rules, ARefusalGivesTheArithmetic) {
  EXPECT_THAT(
      refusal(
          {{"tile", "256x128x128"}, {"stages", 4}, {"math_warpgroups", 2}, {"split_k", 1}, {"stagger", 0}}),
      HasSubstr("needs 409664 B of shared memory, and a CTA has 232448 B (rule shared_memory)"));
  EXPECT_THAT(refusal({{"tile", "192x256x64"}, {"math_warpgroups", 3}}),
              HasSubstr("one wgmma needs 154 registers, and 512 threads launch with 128"));
  EXPECT_THAT(refusal({{"loader", "tma"}}, 1001),
              HasSubstr("aligned to 2; cp_async loads any (rule tma_serves_a)"));
}

TEST(Rules, ALimitThatNoKnobHelpsIsNamedAlone) {
  const Problem huge = gemm_problem(50'000'000, 300'000'256, 4096, {{"dtype_b", "int4"}, {"groups", 20}});
  EXPECT_THAT(message_of<InputError>([&] { predict(huge, {}, closed_form); }),
              AllOf(testing::StartsWith("no legal config: the output has"), HasSubstr("rule tile_count"),
                    HasSubstr("No searched value of tile_m")));
}

TEST(Rules, AConflictNamesOnlyTheRulesInIt) {
  // One warpgroup has too few registers, and two or three do not divide the rows.
  const std::string message = refusal({{"tile", "320x96x64"}});
  EXPECT_THAT(message, AllOf(HasSubstr("rule mma_rows"), HasSubstr("registers"),
                             testing::Not(HasSubstr("shared_memory"))));
}

TEST(Rules, SharedMemoryIsCountedToTheByte) {
  const Config pins = {{"tile", "128x256x64"}, {"stages", 4},  {"math_warpgroups", 2},
                       {"store_buffers", 2},   {"stagger", 0}, {"split_k", 1}};
  Machine machine = h100();
  machine.limits.max_smem_bytes = 4 * (128 + 256) * 64 * 2 + 2 * 2 * 64 * 64 * 2 + 4 * 16;
  EXPECT_NO_THROW(gemm_values(512, 512, 512, pins, machine));
  --machine.limits.max_smem_bytes;
  EXPECT_THROW(gemm_values(512, 512, 512, pins, machine), InputError);
}

TEST(Rules, PredictRefusesOnlyWhatTheHardwareDoes) {
  const Config pins = {{"tile", "256x64x32"}, {"math_warpgroups", 4}};
  EXPECT_EQ(predict(gemm_problem(1024, 1024, 1024), pins).generator_limits.size(), 2U);
  EXPECT_EQ(predict(gemm_problem(1024, 1024, 1024), {{"dma_warps", 5}}).generator_limits.size(), 1U);
  EXPECT_THROW(generate(gemm_problem(1024, 1024, 1024), pins), InputError);
  EXPECT_THROW(predict(gemm_problem(1024, 1024, 1024), {{"tile_n", 100}}), InputError);
}

}  // namespace
}  // namespace wsmodel::test
