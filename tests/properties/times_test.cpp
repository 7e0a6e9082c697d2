#include <fmt/format.h>

#include <cmath>

#include "base/parallel.h"
#include "model/machine/conditions.h"
#include "model/pipeline/binding.h"
#include "tests/properties/draw.h"

// What holds of a time on any problem within the limits. WSMODEL_CASES sets how many are drawn.

namespace wsmodel::test {
namespace {

constexpr std::array engines = {Engine::Sim, Engine::Ode, Engine::Analytic};

/// Each engine's time, once its prediction has passed for one. The simulator's is a screening's at first, as
/// the sample that it reports takes several times as long.
class Timed {
 public:
  Timed(const Request& request, const Values& values) : request_(request), values_(values) {
    for (std::size_t i = 0; i < engines.size(); ++i)
      take(i, screen(engines[i], request.subject(), values).estimate);
  }
  void refine() { take(0, estimate(Engine::Sim, request_.subject(), values_)); }
  double operator[](std::size_t engine) const { return times_[engine]; }

 private:
  void take(std::size_t engine, const Estimate& estimate) {
    const Prediction p = request_.describe(values_, engines[engine], estimate);
    times_[engine] = p.predicted_us;
    EXPECT_TRUE(std::isfinite(p.predicted_us) && p.floor_us > 0 && p.floor_us <= p.predicted_us) << p.engine;
    std::vector shares = {p.lane_utilization, p.active_lane_share};
    for (const auto& [phase, us] : p.breakdown_us) shares.push_back(us / p.predicted_us);
    EXPECT_THAT(shares, testing::Each(AllOf(testing::Ge(0), testing::Le(1 + 1e-9)))) << p.engine;
  }

  const Request& request_;
  Values values_;
  std::array<double, engines.size()> times_{};
};

/// The same config on a problem with one size doubled, unless that passes a limit or aligns its rows better.
std::optional<Values> doubled(const Request& request, const Problem& problem, Values values,
                              ProblemDraw& draw) {
  const Pipeline& pipeline = request.family().pipeline;
  std::vector<std::string> names = {"m", "n", "k", "batch", "seq", "seq_kv"};
  std::erase_if(names, [&](const std::string& name) { return !pipeline.find(name); });
  const std::string name = names[draw.random()() % names.size()];
  const Int size = pipeline.value_of(name, values);
  // A contiguous size sets its rows' alignment, which counts up to a line of 128 B.
  const bool is_contiguous =
      name == "n" || name == "k" || (name == "m" && problem.settings.contains("layout_a"));
  if (2 * size > most_items || (is_contiguous && size % 256 != 0)) return std::nullopt;
  // More queries move the corner of a causal mask, and the first ones then see fewer keys.
  const bool moves_mask =
      name == "seq" && pipeline.find("seq_kv") && pipeline.value_of("causal", values) != 0;
  for (const std::string& own : moves_mask ? std::vector<std::string>{"seq", "seq_kv"} : std::vector{name}) {
    for (const std::string& grown : {own, "min_" + own}) {
      if (const std::optional<int> slot = pipeline.find(grown); slot && (values[*slot] *= 2) > most_items)
        return std::nullopt;
    }
  }
  const auto holds = [&](const Rule& rule) {
    return rule.source == Rule::Source::Advice || rule.source == Rule::Source::Generator ||
           rule.holds.evaluate(values) != 0;
  };
  return std::all_of(pipeline.rules.begin(), pipeline.rules.end(), holds) ? std::optional(values)
                                                                          : std::nullopt;
}

void expect_no_faster(Timed slower, Timed faster, const std::string& what) {
  if (slower[0] < faster[0] / 1.03) slower.refine(), faster.refine();
  for (std::size_t i = 0; i < engines.size(); ++i)
    EXPECT_GE(slower[i], faster[i] / 1.03) << name_of(engines[i]) << " on " << what;
}

/// Returns whether `sim` and `analytic` agree.
bool check_case(int index) {
  ProblemDraw draw(index, index / 8 % 2 == 0 ? most_items : Int{1} << 17);
  const Machine machine = under({draw.one_in(4), draw.one_in(4)}, h100());
  for (;;) {
    const Problem problem = draw.any(index);
    const Request request(problem, {}, machine);
    const std::optional<Values> pick = first_pick(request);
    if (!pick) continue;
    const std::string flags = flags_of(request, *pick);
    SCOPED_TRACE(fmt::format("case {}: {}", index, flags));
    try {
      Timed times(request, *pick);
      if (const std::optional<Values> larger =
              draw.one_in(3) ? std::nullopt : doubled(request, problem, *pick, draw)) {
        expect_no_faster(Timed(request, *larger), times, flags_of(request, *larger));
      } else {
        Machine faster = machine;
        const bool by_clock = draw.one_in(2);
        const std::string rate = by_clock ? "clock_mhz" : "dram_gb_per_s";
        const double value = (by_clock ? machine.rates.clock_mhz : machine.rates.dram_gb_per_s) *
                             static_cast<double>(draw.size(105, 200)) / 100;
        override_value(faster, rate, value);
        expect_no_faster(times, Timed(Request(problem, {}, faster), *pick),
                         fmt::format("{} {}", rate, value));
      }
      const auto agree = [&] { return std::abs(times[2] / times[0] - 1) <= 0.25; };
      if (!agree()) times.refine();
      if (agree()) return true;
      fmt::print("analytic gives {:.2f} times sim's {:.1f} us in case {}: {}\n", times[2] / times[0],
                 times[0], index, flags);
      return false;
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
      return true;
    }
  }
}

TEST(Properties, TheOutputOfTilesThatMakeNoStepGoesToDram) {
  Machine machine = under({true, false}, h100());
  override_value(machine, "clock_mhz", 3500);
  const Problem problem = {"attention",
                           {{"batch", 4},
                            {"heads", 2},
                            {"seq", 113089},
                            {"seq_kv", 3},
                            {"head_dim", 256},
                            {"dtype", "e4m3"},
                            {"causal", "yes"}}};
  const Request request(problem, {{"tile", "128x32"}, {"order", "longest_first"}}, machine);
  const Timed times(request, first_pick(request).value());
  EXPECT_NEAR(times[0] / times[2], 1, 0.25);
}

TEST(Properties, TimesAreBoundedAndMonotonicAndTheEnginesAgree) {
  const int cases = case_count(112);
  std::atomic<int> apart = 0;
  parallel_for(cases, [&](std::size_t index) { apart += check_case(static_cast<int>(index)) ? 0 : 1; });
  fmt::print("sim and analytic agree within 25% on {} of {} first picks\n", cases - apart, cases);
  EXPECT_LE(apart, cases / 100);
}

}  // namespace
}  // namespace wsmodel::test
