#include <set>

#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"
#include "workflows/launch/records.h"
#include "workflows/launch/size_classes.h"
#include "workflows/launch/tune.h"

namespace wsmodel::test {
namespace {

class Launches : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_IF(lacks_nvrtc());
    setenv("WSMODEL_CACHE_DIR", scratch.path("cache").c_str(), 1);
  }
  void TearDown() override { unsetenv("WSMODEL_CACHE_DIR"); }

  /// As `tune` would.
  static std::string record_winner(const Problem& problem, const Config& pins) {
    std::string path = prepare_tuning_path(class_of({problem, {}, h100()}, {}));
    Validation winner;
    winner.prediction = predict(problem, pins, closed_form);
    winner.measured_us = 5;
    save_winner(path, winner);
    return path;
  }
  static Kernel kernel_for(Int m, const Options& options = closed_form) {
    return Kernel(gemm_problem(m, 512, 512, {{"lda", 512}}), {}, {{"m"}}, options);
  }

  Scratch scratch;
};

TEST_F(Launches, AChangingMCompilesAKernelForEachClassAtMost) {
  std::set<std::string> keys;
  std::size_t compilations = 0;
  for (Int m = 1; m <= 64; ++m) {
    const Kernel kernel = kernel_for(m);
    keys.insert(kernel.key());
    compilations += kernel.was_compiled() ? 1 : 0;
  }
  EXPECT_THAT(size_classes(64), testing::ElementsAre(8, 16, 24, 32, 40, 48, 56, 64));
  EXPECT_LE(compilations, size_classes(64).size());
  EXPECT_EQ(compilations, keys.size());
  EXPECT_EQ(list_cache().size(), keys.size());
}

TEST_F(Launches, OverlapUnlessLoneCtasShareWhatDramStreams) {
  const auto overlaps = [](Int m, const char* cluster) {
    const Config pins = {
        {"tile_m", 128}, {"tile_n", m > 128 ? 128 : 64}, {"cluster", cluster}, {"split_k", 1}};
    return Kernel(gemm_problem(m, 8192, 7168), pins, {}, closed_form).overlaps_well();
  };
  EXPECT_TRUE(overlaps(128, "1x1"));
  EXPECT_FALSE(overlaps(256, "1x1"));
  EXPECT_FALSE(overlaps(256, "1x1"));  // From the process's memory.
  EXPECT_TRUE(overlaps(256, "2x1"));
  EXPECT_TRUE(overlaps(4096, "1x1"));
}

TEST(SizeClasses, AreNarrowWhereASizeCountsTiles) {
  const auto rounded = [](const Problem& problem, const std::string& name) {
    const Request request = class_of({problem, {}, h100()}, {name});
    return request.family().pipeline.value_of(name, request.binding().values);
  };
  const Problem gemm = gemm_problem(4100, 512, 4100, {{"batch", 9}});
  EXPECT_EQ(rounded(gemm, "m"), 4352);
  EXPECT_EQ(rounded(gemm, "batch"), 9);
  EXPECT_EQ(rounded(gemm, "k"), 6144);
  const Problem attention = {
      "attention", {{"batch", 33}, {"heads", 8}, {"seq", 4100}, {"seq_kv", 4200}, {"head_dim", 64}}};
  EXPECT_EQ(rounded(attention, "batch"), 34);
  EXPECT_EQ(rounded(attention, "seq"), 6144);
  EXPECT_EQ(rounded(attention, "seq_kv"), 6144);
}

TEST(SizeClasses, KeepEachOperandsAlignment) {
  for (const Int m : {100, 101, 104}) {
    for (const Int pitch : {0, 1001, 1004, 1024}) {
      const Request request(gemm_problem(m, 64, 1001, {{"layout_a", "km"}, {"lda", pitch}, {"ldb", pitch}}),
                            {}, h100());
      const Values rounded = class_of(request, {"m"}).binding().values;
      EXPECT_EQ(gemm().pipeline.value_of("m", rounded), 104);
      for (const char* name : {"a_align", "b_align", "d_align"})
        EXPECT_EQ(gemm().pipeline.value_of(name, rounded),
                  gemm().pipeline.value_of(name, request.binding().values))
            << m << " " << pitch;
    }
  }
}

TEST_F(Launches, AnotherMachineIsAMiss) {
  const std::string machine = scratch.write("m.yaml", "extends: h100\nrates: {dram_gb_per_s: 3001}");
  EXPECT_NE(kernel_for(8).key(), kernel_for(8, {.machine = machine, .engine = "analytic"}).key());
}

TEST_F(Launches, TakeAWinnerForTheirSizeOrItsClassUnderAnyRegime) {
  record_winner(gemm_problem(100, 512, 512), {{"stages", 2}});
  record_winner(gemm_problem(256, 512, 512), {{"stages", 3}});
  const Options sustained = {.engine = "analytic", .regime = "sustained"};
  EXPECT_EQ(kernel_for(100, sustained).config().at("stages"), Value(2));
  EXPECT_EQ(kernel_for(200, sustained).config().at("stages"), Value(3));
  EXPECT_FALSE(kernel_for(101).is_tuned());
  EXPECT_NE(predict(gemm_problem(100, 512, 512), {}, closed_form).config.at("stages"), Value(2));
}

TEST_F(Launches, ADamagedWinnerIsPassedOverAndKept) {
  const std::string path = record_winner(gemm_problem(8, 512, 512), {{"stages", 2}});
  write_text_file(path, replace_all(read_text_file(path), "stages: 2", "stages: 999"));
  std::string warning;
  EXPECT_FALSE(
      kernel_for(8, {.engine = "analytic", .on_warning = [&](const std::string& text) { warning = text; }})
          .is_tuned());
  EXPECT_THAT(warning, HasSubstr(path));
  EXPECT_TRUE(std::filesystem::exists(path));
}

TEST_F(Launches, ClearingKeepsWinnersAndOthersFiles) {
  record_winner(gemm_problem(8, 512, 512), {{"stages", 2}});
  EXPECT_TRUE(kernel_for(8).was_compiled());
  const std::string own = scratch.write("cache/kernels/mine.cu", "");
  EXPECT_THAT(run_wsmodel("cache").out, AllOf(HasSubstr("2 entries"), HasSubstr("--stages 2")));
  EXPECT_THAT(run_wsmodel("cache clear").out, HasSubstr("removed    1 entries"));
  EXPECT_THAT(list_cache(), testing::ElementsAre(testing::Field(&CacheEntry::kind, "tuning")));
  EXPECT_EQ(run_wsmodel("cache clear --tuning").status, 0);
  EXPECT_TRUE(list_cache().empty());
  EXPECT_TRUE(std::filesystem::exists(own));
}

TEST(CacheFolder, FollowsXdg) {
  EXPECT_THAT(run_wsmodel("cache", "-u WSMODEL_CACHE_DIR XDG_CACHE_HOME=/x HOME=/h").out,
              HasSubstr(" /x/wsmodel\n"));
  EXPECT_THAT(run_wsmodel("cache", "-u WSMODEL_CACHE_DIR XDG_CACHE_HOME=x HOME=/h").out,
              HasSubstr(" /h/.cache/wsmodel\n"));
}

TEST(Tune, NoiseDoesNotChooseTheWinner) {
  const auto winner_of = [](const std::vector<std::optional<double>>& times) {
    std::vector<Validation> candidates(times.size());
    for (std::size_t i = 0; i < times.size(); ++i) candidates[i].measured_us = times[i];
    return choose_winner(candidates);
  };
  EXPECT_EQ(winner_of({105, 100.0, 100.3}), 1U);
  EXPECT_EQ(winner_of({105, 100.3, 100.0}), 1U);
  EXPECT_EQ(winner_of({std::nullopt, 102, 100}), 2U);
  EXPECT_THROW(winner_of({std::nullopt}), CheckFailed);
}

}  // namespace
}  // namespace wsmodel::test
