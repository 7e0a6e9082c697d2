#include "calibrate/measure/activity.h"

#include "tests/support.h"

namespace wsmodel::test {
namespace {

GpuActivity gate(std::uint32_t id) { return {id, 1, 2, "wsmodel_gate"}; }
GpuActivity close(std::uint32_t id) { return {id, 90'000, 99'000, "wsmodel_close"}; }

TEST(CallDurations, SpanEveryActivityOfACallInAnyRecordOrder) {
  const std::vector<GpuActivity> records = {close(5),
                                            {4, 14'000, 20'000, "reduce"},
                                            {1, 0, 5000, "wsmodel_evict"},
                                            {8, 50'000, 53'000, "gemm"},
                                            gate(2),
                                            {3, 10'000, 11'000, ""},
                                            close(9),
                                            gate(7)};
  EXPECT_THAT(call_durations_us(records, 2), testing::ElementsAre(10, 3));
}

std::string failure(const std::vector<GpuActivity>& records) {
  return message_of<TraceFailed>([&] { call_durations_us(records, 1); });
}

TEST(CallDurations, AreNeverZero) {
  EXPECT_THAT(failure({}), HasSubstr("no records"));
  EXPECT_THAT(failure({gate(1), close(3)}), HasSubstr("no record of a timed call"));
  EXPECT_THAT(failure({gate(1), {2, 0, 0, "gemm"}, close(3)}), HasSubstr("without time stamps"));
  EXPECT_THAT(failure({gate(1), {2, 5, 9, "gemm"}}), HasSubstr("recorded 0 of 1 calls"));
}

TEST(CallDurations, BackToBackCallsShareTheTimedActivitiesEqually) {
  std::vector<GpuActivity> records = {{1, 100, 900, "heating"},
                                      gate(2),
                                      {3, 10'000, 11'000, ""},
                                      {4, 12'000, 15'000, "gemm"},
                                      {6, 18'000, 23'000, "gemm"},
                                      {5, 16'000, 17'000, ""},
                                      close(7)};
  EXPECT_THAT(back_to_back_durations_us(records, 2), testing::ElementsAre(5, 7));
  EXPECT_THAT(message_of<TraceFailed>([&] { back_to_back_durations_us(records, 3); }),
              HasSubstr("4 activities for 3 calls"));
  records.pop_back();
  EXPECT_THAT(message_of<TraceFailed>([&] { back_to_back_durations_us(records, 2); }),
              HasSubstr("0 activities"));
}

TEST(Cupti, ErrorsNameTheirCause) {
  EXPECT_THAT(message_of<TraceFailed>([] { check_cupti(35, "f"); }), HasSubstr("may not profile"));
  EXPECT_THAT(message_of<TraceFailed>([] { check_cupti(39, "f"); }), HasSubstr("another profiler"));
}

}  // namespace
}  // namespace wsmodel::test
