#include "model/pipeline/instrument.h"

#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

/// The stamps in program order, at step `step` of the main loop. A star marks those that only the first CTA
/// takes.
void list_stamps(const Instrumented& instrumented, const Steps& steps, Int step,
                 std::vector<std::string>& list) {
  Values values{};
  values[builtin::StepIndex] = step;
  for (const Step& any : steps) {
    any.visit([&](const auto& s) {
      if constexpr (requires { s.body; }) {
        list_stamps(instrumented, s.body, step, list);
      } else if constexpr (requires { s.everywhere; }) {
        list.push_back(instrumented.labels.at(s.label) + (s.everywhere.evaluate(values) != 0 ? "" : "*"));
      }
    });
  }
}

std::vector<std::string> stamps_of(const Instrumented& instrumented, int role, Int step) {
  std::vector<std::string> list;
  list_stamps(instrumented, instrumented.pipeline.roles.at(role).body, step, list);
  return list;
}

Instrumented small_pipeline() {
  Pipeline pipeline("small");
  const ChannelId ring = pipeline.add(Channel{"ring", 2, 16});
  const Work multiply = {.unit = Unit::Tensor, .flop = 1};
  pipeline.roles = {{"dma", 1, 1, 40, {ForItems{{ForSteps{{Acquire{ring}, Put{ring}}}}}}},
                    {"math",
                     1,
                     4,
                     40,
                     {ForItems{{ForSteps{{Get{ring}, multiply, Consumed{ring}}},
                                If{1, {Wait{Unit::Tensor, 0}}}, Sync{}}}}}};
  return instrument(pipeline);
}

TEST(Instrument, StampsEachStepThatTakesTimeAndLoopsOnlyInTheFirstCta) {
  const Instrumented instrumented = small_pipeline();
  EXPECT_THAT(stamps_of(instrumented, 0, 1),
              ElementsAre("prologue", "find item", "acquire ring*", "end main loop", "end item", "exit"));
  EXPECT_THAT(stamps_of(instrumented, 1, 1),
              ElementsAre("prologue", "find item", "get ring*", "issue MMAs*", "end main loop",
                          "wait for last MMAs", "end item", "exit"));
}

TEST(Instrument, EveryCtaStampsAnItemsFirstGet) {
  EXPECT_THAT(stamps_of(small_pipeline(), 1, 0), testing::IsSupersetOf({"get ring", "issue MMAs*"}));
}

TEST(Instrument, RolesShareLabels) {
  const std::vector<std::string> labels = small_pipeline().labels;
  EXPECT_EQ(labels[Instrumented::prologue], "prologue");
  EXPECT_EQ(labels[Instrumented::exit], "exit");
  EXPECT_EQ(std::count(labels.begin(), labels.end(), "find item"), 1);
}

}  // namespace
}  // namespace wsmodel::test
