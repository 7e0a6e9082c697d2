#include <nlohmann/json.hpp>

#include "base/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using Json = nlohmann::json;

TEST(TraceOnGpu, TheKernelTakesTheStampsThatTheSimulatorDoes) {
  SKIP_IF(lacks_gpu());
  for (const char* knobs : {"--cluster 2x1", "--schedule pingpong", "--loader cp_async --persistent no"}) {
    SCOPED_TRACE(knobs);
    const Scratch scratch;
    const Outcome outcome =
        run_wsmodel("validate gemm --m 2048 --n 2048 --k 2048 --tile 128x128x64 --split-k 1 --json --trace " +
                    scratch.path("t.json") + " " + knobs);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Json result = Json::parse(outcome.out);
    const Json& trace = result["trace"];
    EXPECT_EQ(trace["notes"], Json::array());
    const double us = trace["instrumented_us"];
    EXPECT_THAT(us / result["measured_us"].get<double>(), AllOf(testing::Gt(0.95), testing::Lt(1.5)));
    EXPECT_NEAR(trace["measured_ctas"]["end"]["last_us"].get<double>(), us, 0.2 * us);

    int stamps = 0;
    for (const Json& step : trace["steps"]) {
      EXPECT_EQ(step["measured_count"], step["simulated_count"]) << step;
      stamps += step["measured_count"].get<int>();
    }
    const Json events = Json::parse(read_text_file(scratch.path("t.json")))["traceEvents"];
    EXPECT_GT(stamps, 100);
    EXPECT_EQ(
        std::count_if(events.begin(), events.end(), [](const Json& event) { return event["ph"] == "X"; }),
        2 * stamps);
  }
}

}  // namespace
}  // namespace wsmodel::test
