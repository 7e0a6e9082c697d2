#include "calibrate/measure/health.h"

#include "codegen/runtime/cuda_abi.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const GpuHealth healthy = {1, 0, 0, 1980, 1980, 1980, 1980, 700'000, 700'000};

std::vector<std::string> complaints_at(unsigned mhz, unsigned long long reasons) {
  GpuHealth health = healthy;
  health.sm_mhz = mhz;
  health.clock_reasons = reasons;
  return complaints_about(health);
}

TEST(GpuHealth, AHealthyOrSilentGpuDrawsNoComplaint) {
  EXPECT_THAT(complaints_about(healthy), IsEmpty());
  EXPECT_THAT(complaints_about({}), IsEmpty());
  EXPECT_THAT(complaints_about({.sm_mhz = 345, .highest_sm_mhz = 1980}), IsEmpty());
  EXPECT_THAT(complaints_at(345, abi::nvml_idle), IsEmpty());
  EXPECT_THAT(complaints_at(1400, abi::nvml_power_cap), IsEmpty());
}

TEST(GpuHealth, EachTroubleGetsASentence) {
  EXPECT_THAT(complaints_about({.compute_processes = 3, .idle_utilization_percent = 80}),
              ElementsAre(HasSubstr("2 other processes"), HasSubstr("80% busy")));
  EXPECT_THAT(complaints_at(900, abi::nvml_hardware_thermal | abi::nvml_hardware_slowdown),
              ElementsAre(HasSubstr("too hot")));
  EXPECT_THAT(complaints_at(900, abi::nvml_power_brake), ElementsAre(HasSubstr("hardware's protection")));
  EXPECT_THAT(complaints_at(1755, abi::nvml_clock_setting), ElementsAre(HasSubstr("locked at 1755 MHz")));
  EXPECT_THAT(complaints_at(1200, 0), ElementsAre(HasSubstr("only 1200 MHz")));
  EXPECT_THAT(complaints_about({.application_mhz = 1410, .default_application_mhz = 1980}),
              ElementsAre(HasSubstr("set to 1410 MHz")));
  EXPECT_THAT(complaints_about({.power_limit_mw = 400'000, .default_power_limit_mw = 700'000}),
              ElementsAre("the GPU's power limit is 400 W, below its default of 700"));
}

}  // namespace
}  // namespace wsmodel::test
