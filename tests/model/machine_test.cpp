#include <regex>

#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

std::string error_after(const char* pattern, const char* replacement) {
  const std::string yaml = std::regex_replace(machine_yaml(h100()), std::regex(pattern), replacement);
  return message_of<InputError>([&] { parse_machine(yaml, "m.yaml"); });
}

TEST(MachineFile, SurvivesARoundTrip) {
  Machine machine = h100();
  machine.name = "it's: #odd";
  const Machine read = parse_machine(machine_yaml(machine), "m.yaml");
  EXPECT_EQ(read.name, machine.name);
  EXPECT_EQ(read.limits.max_smem_bytes, 232448);
  for (const RateField& field : rate_fields())
    EXPECT_EQ(read.rates.*field.member, machine.rates.*field.member) << field.name;
}

TEST(MachineFile, WithoutANameTakesItsFiles) {
  const std::string text = std::regex_replace(machine_yaml(h100()), std::regex("\nname: .*"), "");
  EXPECT_EQ(parse_machine(text, "cards/mine.yaml").name, "mine");
}

TEST(MachineFile, HasAtMost160RatesThatAreFitted) {
  const auto is_fitted = [](const RateField& field) { return field.fitted_by != FittedBy::Nothing; };
  EXPECT_LE(std::ranges::count_if(rate_fields(), is_fitted), 160);
}

TEST(MachineFile, ErrorsNameTheFileLineAndKey) {
  EXPECT_EQ(error_after("  sms: 132", "  sms: many"),
            "m.yaml:10: sms: expected a whole number from 1 to 4096, not 'many'");
  EXPECT_EQ(error_after("  sms: 132", "  smz: 132"), "m.yaml:10: smz: unknown key; did you mean sms?");
  EXPECT_EQ(
      error_after("  sms: 132", "  cores: 132"),
      "m.yaml:10: cores: unknown key; expected sms, sms_in_large_clusters, gpcs, warp_size, "
      "max_threads_per_cta, registers_per_sm, max_registers_per_thread, max_smem_bytes, max_cluster_ctas, "
      "larger_gpcs, memory_mib or power_limit_watts");
  EXPECT_EQ(error_after("  sms: 132\n", ""), "m.yaml:9: sms: missing");
  EXPECT_EQ(error_after("  sms: 132", "  sms: 132\n  sms: 100"), "m.yaml:11: sms: given twice");
  EXPECT_THAT(error_after("dram_gb_per_s: [0-9.]+", "dram_gb_per_s: 0"),
              HasSubstr("dram_gb_per_s: expected a number"));
  EXPECT_THAT(error_after("launch_us: [0-9.]+", "launch_us: nan"), HasSubstr("launch_us: expected a number"));
  EXPECT_THAT(error_after("version: 2", "version: 3"),
              HasSubstr("m.yaml:2: version: 3 needs a newer wsmodel"));
  EXPECT_THAT(error_after("kind: machine", "kind: sweep"), HasSubstr("m.yaml:1: kind: expected machine"));
  EXPECT_THAT(error_after("limits:", "limits: ["), HasSubstr("not valid YAML"));
}

TEST(MachineFile, ALowerPowerLimitSlowsOnlyHeavyCallsWithoutRest) {
  const Scratch scratch;
  const std::string capped = scratch.write("m.yaml", "{extends: h100, limits: {power_limit_watts: 400}}");
  const auto slowing = [&](Int side, const char* regime) {
    const auto us = [&](const std::string& machine) {
      return predict(gemm_problem(side, side, side), {{"tile", "128x128x64"}},
                     {.machine = machine, .engine = "analytic", .regime = regime})
          .predicted_us;
    };
    return us(capped) / us("h100");
  };
  EXPECT_GT(slowing(4096, "sustained"), 1.2);
  EXPECT_EQ(slowing(4096, "burst"), 1);
  EXPECT_EQ(slowing(128, "sustained"), 1);
  EXPECT_THROW(parse_machine("{extends: h100, limits: {power_limit_watts: 100}}", "m.yaml"), InputError);
}

TEST(MachineFile, OneFromPublishedFiguresSaysSoAndStaysNearItsPeak) {
  for (const auto& [name, peak_tflops] :
       {std::pair{"h100_pcie", 820.0}, {"h800", 1070.0}, {"h20", 158.0}, {"gh200", 1070.0}}) {
    const Prediction p = predict(gemm_problem(4096, 4096, 4096), {}, {.machine = name, .engine = "analytic"});
    EXPECT_THAT(p.outside_calibration, testing::Contains(HasSubstr("is not calibrated"))) << name;
    EXPECT_FALSE(p.low_us) << name;
    EXPECT_LT(p.tflops, peak_tflops) << name;
    EXPECT_GT(p.tflops, 0.65 * peak_tflops) << name;
  }
}

TEST(MachineFile, NeedNotStateItsMemory) {
  const std::string yaml = std::regex_replace(machine_yaml(h100()), std::regex("  memory_mib:.*\n"), "");
  EXPECT_EQ(parse_machine(yaml, "m.yaml").limits.memory_mib, 0);
  EXPECT_EQ(parse_machine("extends: h200", "m.yaml").limits.memory_mib, 143771);
}

TEST(MachineFile, AMinorRateThatIsLeftOutIsTheH100s) {
  const std::string yaml = std::regex_replace(machine_yaml(h100()), std::regex("  tally_cycles:.*\n"), "");
  EXPECT_EQ(parse_machine(yaml, "m.yaml").rates.tally_cycles, h100().rates.tally_cycles);
  EXPECT_THAT(error_after("  launch_us:.*\n", ""), HasSubstr("launch_us: missing"));
}

TEST(MachineFile, ReadsWindowsText) {
  const Scratch scratch;
  const std::string path =
      scratch.write("m.yaml", "\xEF\xBB\xBF" + replace_all(machine_yaml(h100()), "\n", "\r\n"));
  EXPECT_EQ(machine_yaml(load_machine(path)), machine_yaml(h100()));
}

TEST(MachineFile, EachBuiltInOneIsFoundByItsGpu) {
  EXPECT_THAT(builtin_machines(), testing::Contains("h100"));
  for (const std::string& name : builtin_machines())
    EXPECT_EQ(builtin_machine_for(load_machine(name).calibration.gpu), name);
  EXPECT_FALSE(builtin_machine_for("NVIDIA A100"));
}

TEST(MachineFile, ExtendsAnotherBesideItAndNamesWhatItOverrides) {
  const Scratch scratch;
  scratch.write("base.yaml",
                "extends: h100\nlimits: {sms: 144, warp_size: 32}\nrates: {dram_gb_per_s: 1000}");
  const std::string path = scratch.write("what_if.yaml", "extends: base.yaml\nrates: {dram_gb_per_s: 6000}");
  const Machine machine = load_machine(path);
  EXPECT_EQ(machine.name, "what_if");
  EXPECT_EQ(machine.limits.sms, 144);
  EXPECT_EQ(machine.rates.dram_gb_per_s, 6000);
  EXPECT_EQ(machine.rates.launch_us, h100().rates.launch_us);
  EXPECT_THAT(predict(gemm_problem(64, 64, 64), {}, {path, "analytic"}).outside_calibration,
              testing::Contains("machine what_if overrides sms, dram_gb_per_s"));
}

TEST(MachineFile, BadExtensionsAndRecordsAreNamed) {
  const Scratch scratch;
  const auto error = [&](const std::string& yaml) {
    return message_of<InputError>([&] { load_machine(scratch.write("a.yaml", yaml)); });
  };
  scratch.write("b.yaml", "extends: a.yaml");
  EXPECT_THAT(error("extends: b.yaml"), HasSubstr("b.yaml:1: extends: a cycle"));
  EXPECT_THAT(error("extends: h900"), AllOf(HasSubstr("a.yaml:1: extends: "), HasSubstr("h900' is neither")));
  for (int i = 0; i < 9; ++i) scratch.write(std::to_string(i), "extends: " + std::to_string(i + 1));
  EXPECT_THAT(error("extends: 0"), HasSubstr("a chain of more than 8"));
  EXPECT_THAT(error("extends: h100\nrates: {dram: 1}"), HasSubstr("a.yaml:2: dram: unknown key"));
  EXPECT_THAT(error("extends: h100\nresiduals: {sim: {tma: {low: 2, high: 1, count: 20}}}"),
              HasSubstr("a.yaml:2: tma: low is more than high"));
  EXPECT_THAT(error("extends: h100\ncalibrated_over: {gemm: {time_us: 5}}"),
              HasSubstr("a.yaml:2: time_us: expected [least, most]"));
}

TEST(Files, AWriteKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const std::string target = scratch.write("target", "old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, scratch.path("link"));
  write_text_file(scratch.path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(scratch.path("link")));
  EXPECT_EQ(read_text_file(target), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, AFullDiskIsNotTheUsersFault) {
  EXPECT_THAT(message_of<MissingResource>([] { write_text_file("/dev/full", "text"); }),
              HasSubstr("No space left"));
}

}  // namespace
}  // namespace wsmodel::test
