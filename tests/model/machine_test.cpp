#include <regex>

#include "model/files.h"
#include "model/text.h"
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

TEST(MachineFile, ErrorsNameTheFileLineAndKey) {
  EXPECT_EQ(error_after("  sms: 132", "  sms: many"),
            "m.yaml:10: sms: expected a whole number from 1 to 4096, not 'many'");
  EXPECT_EQ(
      error_after("  sms: 132", "  smz: 132"),
      "m.yaml:10: smz: unknown key; expected sms, sms_in_large_clusters, gpcs, warp_size, "
      "max_threads_per_cta, registers_per_sm, max_registers_per_thread, max_smem_bytes, max_cluster_ctas or "
      "larger_gpcs");
  EXPECT_EQ(error_after("  sms: 132\n", ""), "m.yaml:9: sms: missing");
  EXPECT_EQ(error_after("  sms: 132", "  sms: 132\n  sms: 100"), "m.yaml:11: sms: given twice");
  EXPECT_THAT(error_after("dram_gb_per_s: [0-9.]+", "dram_gb_per_s: 0"),
              HasSubstr("dram_gb_per_s: expected a number"));
  EXPECT_THAT(error_after("launch_us: [0-9.]+", "launch_us: nan"), HasSubstr("launch_us: expected a number"));
  EXPECT_THAT(error_after("version: 1", "version: 2"),
              HasSubstr("m.yaml:2: version: 2 needs a newer wsmodel"));
  EXPECT_THAT(error_after("kind: machine", "kind: sweep"), HasSubstr("m.yaml:1: kind: expected machine"));
  EXPECT_THAT(error_after("limits:", "limits: ["), HasSubstr("not valid YAML"));
}

TEST(MachineFile, OneFromBeforeARateExistedGetsItsDefault) {
  const std::string yaml = std::regex_replace(machine_yaml(h100()), std::regex("  tally_cycles:.*\n"), "");
  EXPECT_EQ(parse_machine(yaml, "m.yaml").rates.tally_cycles, Rates{}.tally_cycles);
  EXPECT_THAT(error_after("  launch_us:.*\n", ""), HasSubstr("launch_us: missing"));
}

TEST(MachineFile, ReadsWindowsText) {
  const Scratch scratch;
  const std::string path =
      scratch.write("m.yaml", "\xEF\xBB\xBF" + replace_all(machine_yaml(h100()), "\n", "\r\n"));
  EXPECT_EQ(machine_yaml(load_machine(path)), machine_yaml(h100()));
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
