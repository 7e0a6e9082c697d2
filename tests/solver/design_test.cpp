// Each design question against a plain loop over every config of a small space.

#include <fmt/format.h>
#include <z3.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"
#include "wsmodel/cover.h"

namespace wsmodel::test {
namespace {

struct SmallSpace {
  std::string name;
  Problem problem;
  Config pins;
  /// A condition, as the solver gets it and as the loop applies it.
  std::string requirement;
  std::function<bool(const Prediction&)> is_met;
};

Int knob(const Prediction& p, const char* name) { return std::get<Int>(p.config.at(name)); }

/// It has no bounds, no pruning and no order to trust.
std::vector<Prediction> every_config(const Problem& problem, const Config& pins) {
  const Request request(problem, pins, h100());
  const Space space = request.space(Legality::Advised);
  std::vector<Prediction> all;
  space.for_each(space.open(), space.base(), [&](const Values& open) {
    const Values values = space.derived(open);
    if (space.is_legal(values))
      all.push_back(
          request.describe(values, Engine::Analytic, estimate(Engine::Analytic, request.subject(), values)));
  });
  return all;
}

template <class Measure>
double least(const std::vector<Prediction>& configs, Measure measure) {
  double best = unlimited_us;
  for (const Prediction& p : configs) best = std::min(best, static_cast<double>(p.*measure));
  return best;
}

std::vector<SmallSpace> small_spaces() {
  const Config plain = {{"tile_k", 64},   {"split_k", 1},     {"reduction", "none"}, {"swap", "no"},
                        {"cluster_n", 1}, {"ctas_per_sm", 1}, {"store_buffers", 2}};
  return {{"Square", gemm_problem(2048, 2048, 2048), plain, "stages <= 3 or tile_n <= 96",
           [](const Prediction& p) { return knob(p, "stages") <= 3 || knob(p, "tile_n") <= 96; }},
          {"Ragged", gemm_problem(777, 5120, 1288), plain, "smem_bytes <= 100000",
           [](const Prediction& p) { return p.smem_bytes <= 100'000; }},
          {"Decode",
           gemm_problem(16, 6144, 4096),
           {{"tile_m", 64},
            {"tile_k", 128},
            {"cluster", "1x1"},
            {"swap", "no"},
            {"ctas_per_sm", 1},
            {"store_buffers", 2}},
           "16 * stages + tile_n <= 80 and threads < 400",
           [](const Prediction& p) {
             return 16 * knob(p, "stages") + knob(p, "tile_n") <= 80 && p.threads < 400;
           }},
          {"TwoDmaWarps",
           {"configs/pipelines/two_dma_warps.yaml", {}},
           {},
           "a_depth + b_depth <= 5",
           [](const Prediction& p) { return knob(p, "a_depth") + knob(p, "b_depth") <= 5; }},
          {"Dequantize",
           {"configs/pipelines/dequantize.yaml", {{"m", 200}}},
           {},
           "smem_bytes < 70000",
           [](const Prediction& p) { return p.smem_bytes < 70'000; }},
          {"SparseGather",
           {"configs/pipelines/sparse_gather.yaml", {}},
           {},
           "threads <= 256",
           [](const Prediction& p) { return p.threads <= 256; }}};
}

const std::vector<Prediction>& configs_of(const SmallSpace& space) {
  static std::map<std::string, std::vector<Prediction>> known;
  std::vector<Prediction>& all = known[space.name];
  if (all.empty()) all = every_config(space.problem, space.pins);
  return all;
}

class Design : public testing::TestWithParam<std::tuple<SmallSpace, std::string>> {
 protected:
  [[nodiscard]] Solution solved(SolveOptions search) const {
    search.method = std::get<1>(GetParam());
    Solution solution = solve(space.problem, space.pins, search, closed_form);
    EXPECT_TRUE(solution.optimal);
    return solution;
  }
  [[nodiscard]] std::vector<Prediction> within(double budget_us) const {
    std::vector<Prediction> kept = all;
    std::erase_if(kept, [&](const Prediction& p) { return p.predicted_us > budget_us; });
    return kept;
  }

  SmallSpace space = std::get<0>(GetParam());
  std::vector<Prediction> all = configs_of(space);
  double fastest_us = least(all, &Prediction::predicted_us);
};

TEST_P(Design, Time) { EXPECT_EQ(solved({}).candidates[0].predicted_us, fastest_us); }

TEST_P(Design, ARequirement) {
  const Solution solution = solved({.requirements = {space.requirement}});
  EXPECT_THAT(solution.candidates, testing::Each(testing::Truly(space.is_met)));
  std::erase_if(all, std::not_fn(space.is_met));
  EXPECT_EQ(solution.candidates[0].predicted_us, least(all, &Prediction::predicted_us));
  EXPECT_GT(solution.candidates[0].predicted_us, fastest_us) << "the requirement changes nothing";
}

TEST_P(Design, SharedMemoryWithinABudget) {
  for (const double percent : {0.0, 7.0, 60.0}) {
    const Prediction pick = solved({.minimize = "smem_bytes", .budget_percent = percent}).candidates[0];
    const double budget_us = fastest_us * (1 + percent / 100);
    EXPECT_EQ(pick.smem_bytes, least(within(budget_us), &Prediction::smem_bytes)) << percent;
    EXPECT_LE(pick.predicted_us, budget_us);
  }
}

TEST_P(Design, MathWaitWithinABudget) {
  for (const double budget_us : {1.05 * fastest_us, 2 * fastest_us}) {
    const Prediction pick = solved({.minimize = "math_wait", .budget_us = budget_us}).candidates[0];
    EXPECT_EQ(pick.math_wait_us, least(within(budget_us), &Prediction::math_wait_us)) << budget_us;
    EXPECT_LE(pick.predicted_us, budget_us);
  }
}

TEST_P(Design, TheParetoFront) {
  using Point = std::pair<Int, double>;
  std::set<Point> points;
  for (const Prediction& p : all) points.emplace(p.smem_bytes, p.predicted_us);
  std::vector<Point> front;
  for (const Point& point : points) {
    if (front.empty() || point.second < front.front().second) front.insert(front.begin(), point);
  }
  std::vector<Point> found;
  for (const Prediction& p : solved({.pareto = true}).candidates)
    found.emplace_back(p.smem_bytes, p.predicted_us);
  EXPECT_GT(front.size(), 2U);
  EXPECT_EQ(found, front);
}

INSTANTIATE_TEST_SUITE_P(SmallSpaces, Design,
                         testing::Combine(testing::ValuesIn(small_spaces()),
                                          testing::Values("smt", "enumerate")),
                         [](const auto& each) {
                           return std::get<0>(each.param).name + "_" + std::get<1>(each.param);
                         });

/// The least weighted time of any `count` more rows of `times`, from `first` on.
double best_set_us(const std::vector<std::vector<double>>& times, std::size_t count, std::size_t first,
                   const std::vector<double>& so_far) {
  double best = std::accumulate(so_far.begin(), so_far.end(), 0.0);
  for (std::size_t i = first; i < times.size() && count > 0; ++i) {
    std::vector<double> with_it = so_far;
    for (std::size_t shape = 0; shape < so_far.size(); ++shape)
      with_it[shape] = std::min(so_far[shape], times[i][shape]);
    best = std::min(best, best_set_us(times, count - 1, i + 1, with_it));
  }
  return best;
}

TEST(Cover, AgreesWithEverySetOfConfigs) {
  const std::string kernel = "configs/pipelines/two_dma_warps.yaml";
  const Config pins = {{"a_depth", 4}};
  std::mt19937_64 random(3);
  const auto size = [&] { return 64 + static_cast<Int>(random() % (Int{256} << random() % 6)) / 8 * 8; };
  for (int trial = 0; trial < 3; ++trial) {
    std::vector<WeightedShape> shapes;
    std::vector<std::vector<double>> times;
    for (int i = 0; i < 12; ++i) {
      const Settings sizes = {{"m", size()}, {"n", size()}, {"k", size()}};
      const std::vector<Prediction> all = every_config({kernel, sizes}, pins);
      shapes.push_back({sizes, static_cast<double>(1 + random() % 9) / all[0].predicted_us});
      times.resize(all.size());
      for (std::size_t config = 0; config < all.size(); ++config)
        times[config].push_back(shapes.back().weight * all[config].predicted_us);
    }
    std::vector<double> own(shapes.size(), unlimited_us);
    const std::vector<double> unserved = own;
    for (const std::vector<double>& row : times)
      std::transform(own.begin(), own.end(), row.begin(), own.begin(),
                     [](double a, double b) { return std::min(a, b); });
    for (const std::size_t count : {1, 2, 3}) {
      const double best_us = best_set_us(times, count, 0, unserved);
      for (const char* method : {"smt", "enumerate"}) {
        SCOPED_TRACE(fmt::format("trial {}, {} kernels by {}", trial, count, method));
        const Cover found = cover(kernel, shapes, count, pins, {.method = method}, closed_form);
        EXPECT_TRUE(found.optimal && found.has_every_config);
        EXPECT_EQ(found.kernels.size(), count);
        EXPECT_NEAR(found.total_us, best_us, 1e-9 * best_us);
        EXPECT_NEAR(found.loss, best_us / std::accumulate(own.begin(), own.end(), 0.0) - 1, 1e-9);
      }
    }
  }
}

TEST(Cover, EachKernelIsOneSourceForAllItsShapes) {
  std::vector<WeightedShape> shapes;
  for (const Int m : {1, 40, 700, 5000}) {
    for (const Int k : {1000, 4096}) shapes.push_back({gemm_problem(m, 2048, k).settings});
  }
  const Cover found = cover("gemm", shapes, 2, {}, {}, closed_form);
  ASSERT_EQ(found.kernels.size(), 2U);
  // The comment at the top names the shape.
  const auto code = [](const Prediction& p) {
    const std::string source = generate(p.problem, p.config, "k", closed_form).source;
    return source.substr(source.find("\n#"));
  };
  for (const CoveredShape& shape : found.shapes) {
    EXPECT_EQ(code(shape.prediction), code(found.kernels[shape.kernel]));
    EXPECT_LE(shape.own_us, shape.prediction.predicted_us);
  }
  EXPECT_GT(cover("gemm", shapes, 1, {}, {}, closed_form).loss, found.loss);
}

TEST(Cover, RefusesTooFewKernelsForSeveralTypes) {
  const std::vector<WeightedShape> shapes = {{gemm_problem(64, 64, 64).settings},
                                             {gemm_problem(64, 64, 64, {{"dtype", "fp16"}}).settings}};
  EXPECT_THAT(message_of<InputError>([&] { cover("gemm", shapes, 1); }),
              AllOf(HasSubstr("serve every shape"), HasSubstr("2 at least")));
}

TEST(Cover, OneKernelForEachKindIsEachKindsBestAndNeedsNoSearch) {
  std::vector<WeightedShape> all;
  double apart_us = 0;
  for (const char* activation : {"none", "relu", "silu"}) {
    std::vector<WeightedShape> own;
    for (const Int m : {8, 300, 5000})
      own.push_back({gemm_problem(m, 1024, 1024, {{"activation", activation}}).settings});
    apart_us += cover("gemm", own, 1, {}, {}, closed_form).objective_us;
    all.insert(all.end(), own.begin(), own.end());
  }
  const Cover found = cover("gemm", all, 3, {}, {.timeout_s = 1e-6}, closed_form);
  EXPECT_TRUE(found.optimal);
  EXPECT_NEAR(found.objective_us, apart_us, 1e-6 * apart_us);
  EXPECT_THAT(message_of<InputError>([&] { cover("gemm", all, 1, {}, {}, closed_form); }),
              HasSubstr("3 at least"));
}

TEST(Requirements, ALimitOnSharedMemoryWaivesTheAdviceThatCostsSome) {
  const Problem problem = gemm_problem(16, 14336, 4096, {{"dtype_b", "int4"}});
  const SolveOptions search = {.method = "enumerate", .requirements = {"smem_bytes <= 23000"}};
  EXPECT_LE(solve(problem, {}, search, closed_form).objective_us,
            solve(problem, {{"tile_k", 64}}, search, closed_form).objective_us);
}

TEST(Cover, AShapesFileNamesItsBadLine) {
  const Scratch scratch;
  const auto read = [&](const std::string& text) {
    return read_shapes({"gemm", {{"k", 64}}}, scratch.write("s.csv", text));
  };
  const std::vector<WeightedShape> shapes = read("M,N,weight\n16,32,2.5\n");
  ASSERT_EQ(shapes.size(), 1U);
  EXPECT_EQ(shapes[0].weight, 2.5);
  EXPECT_EQ(to_string(shapes[0].settings.at("n")), "32");
  EXPECT_EQ(read_shapes({"gemm", {{"n", 8}, {"k", 8}}}, scratch.write("m.csv", "m\n1\n2\n")).size(), 2U);
  EXPECT_THAT(message_of<InputError>([&] { read("m n\n1 8\n"); }), HasSubstr("separated by commas"));
  EXPECT_THAT(message_of<InputError>([&] { read("m,n\n1,8\nx,8\n"); }), HasSubstr("s.csv:3: "));
  EXPECT_THAT(message_of<InputError>([&] { read("m,n,weight\n1,8,-1\n"); }), HasSubstr("weight"));
  EXPECT_THAT(message_of<InputError>([&] { read("rows,columns\n1,1\n"); }),
              HasSubstr("no column is a setting"));
}

std::string conflict(const std::vector<std::string>& requirements) {
  return message_of<InputError>(
      [&] { solve(gemm_problem(4096, 4096, 4096), {}, {.requirements = requirements}, closed_form); });
}

TEST(Requirements, AConflictIsMinimal) {
  const std::vector<std::string> needed = {"stages >= 6", "tile_m * tile_n >= 32768"};
  const std::string message = conflict({"cluster_m == 1", needed[0], "dma_warps <= 2", needed[1]});
  EXPECT_THAT(message, AllOf(HasSubstr(needed[0]), HasSubstr(needed[1]), HasSubstr("shared memory"),
                             testing::Not(HasSubstr("cluster_m")), testing::Not(HasSubstr("dma_warps"))));
  for (const std::string& alone : needed) EXPECT_EQ(conflict({alone}), "(nothing was thrown)");
}

TEST(Requirements, ABudgetThatNoConfigMeetsNamesTheFastest) {
  EXPECT_THAT(message_of<InputError>(
                  [] { solve(gemm_problem(4096, 4096, 4096), {}, {.budget_us = 10}, closed_form); }),
              HasSubstr("the fastest takes"));
}

std::string answer_to(const std::string& path) {
  Z3_config config = Z3_mk_config();
  Z3_context context = Z3_mk_context(config);
  std::string answer = Z3_eval_smtlib2_string(context, read_text_file(path).c_str());
  Z3_del_context(context);
  Z3_del_config(config);
  return answer;
}

TEST(Smt2, TheQueryStandsAlone) {
  const Scratch scratch;
  SolveOptions search = {.smt2_path = scratch.path("query.smt2")};
  const Problem problem = gemm_problem(1024, 1024, 1024);
  solve(problem, {}, search, closed_form);
  EXPECT_EQ(answer_to(search.smt2_path), "unsat\n");
  // The proof rests on what the search learnt, and not on rules that contradict each other.
  std::string without_thresholds;
  for (const std::string& line : split(read_text_file(search.smt2_path), '\n')) {
    if (!line.starts_with("(assert (<= |time_ns|")) without_thresholds += line + "\n";
  }
  EXPECT_EQ(answer_to(scratch.write("open.smt2", without_thresholds)), "sat\n");
  search.requirements = {"stages > 4", "stages < 3"};
  EXPECT_THROW(solve(problem, {}, search, closed_form), InputError);
  EXPECT_EQ(answer_to(search.smt2_path), "unsat\n");
}

}  // namespace
}  // namespace wsmodel::test
