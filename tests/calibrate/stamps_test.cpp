#include "calibrate/stamps/stamps.h"

#include "base/parallel.h"
#include "calibrate/stamps/simulated_stamps.h"
#include "codegen/runtime/compiler.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr int prologue = Instrumented::prologue, last = Instrumented::exit, step = 2;

const Config plain = {{"tile", "128x128x64"}, {"cluster", "1x1"}, {"stages", 4},          {"split_k", 1},
                      {"dma_warps", 1},       {"ctas_per_sm", 1}, {"math_warpgroups", 2}, {"swap", "no"}};

/// A buffer as stamps.cuh fills it, for a DMA warp and the math warpgroups at warps 4 and 8.
class DecodeStamps : public testing::Test {
 protected:
  void enter(unsigned cta, unsigned warp, std::uint32_t cycles, std::uint32_t ns, std::uint32_t sm = 0) {
    next_ = layout_.first_of(cta, warp);
    stamp(0xFFFC, cycles, ns);
    stamp(0xFFFD, sm);
  }
  void stamp(std::uint32_t label, std::uint32_t reading) { records_.at(next_++) = {label + 1, reading}; }
  void stamp(std::uint32_t label, std::uint32_t cycles, std::uint32_t ns) {
    stamp(label, cycles);
    stamp(0xFFFE, ns);
  }
  [[nodiscard]] std::vector<Track> decode() const {
    return decode_stamps(gemm().pipeline, values_, records_);
  }

  const Values values_ = gemm_values(256, 256, 256, plain);
  const StampLayout layout_ = StampLayout::of(gemm().pipeline, values_);
  std::vector<StampRecord> records_ = std::vector<StampRecord>(layout_.size());
  std::size_t next_ = 0;
};

TEST_F(DecodeStamps, TimesBetweenTimerReadingsFollowTheCycles) {
  enter(0, 0, 5000, 700);
  stamp(prologue, 5200, 800);
  stamp(step, 5300);
  stamp(last, 5600, 1200);
  const Track track = decode().at(0);
  EXPECT_THAT(track.moments, ElementsAre(FieldsAre(prologue, 200, 100), FieldsAre(step, 300, 200),
                                         FieldsAre(last, 600, 500)));
  EXPECT_FALSE(track.cut_short);
}

TEST_F(DecodeStamps, BothCountersMayWrap) {
  enter(0, 0, 0xFFFFFF00, 0xFFFFFFC0);
  stamp(prologue, 0xFFFFFF40, 0xFFFFFFE0);
  stamp(step, 0);
  stamp(last, 0x100, 0xC0);
  EXPECT_THAT(decode().at(0).moments,
              ElementsAre(FieldsAre(prologue, 64, 32), FieldsAre(step, 256, 128), FieldsAre(last, 512, 256)));
}

TEST_F(DecodeStamps, EachRoleCopyOfEachCtaHasATrackOnTheFirstCtasTimer) {
  for (const unsigned cta : {0, 1}) {
    for (const unsigned warp : {0, 4, 8}) {
      enter(cta, warp, 1000 * cta, 500 + 100 * cta + warp, 7 + cta);
      stamp(last, 1000 * cta + warp + 1, 900);
    }
  }
  const std::vector<Track> tracks = decode();
  ASSERT_EQ(tracks.size(), 6U);
  EXPECT_THAT(tracks[1], FieldsAre(0, 1, 0, 7, 4, ElementsAre(FieldsAre(last, 5, 400)), false));
  EXPECT_THAT(tracks[5], FieldsAre(1, 1, 1, 8, 108, ElementsAre(FieldsAre(last, 9, 400)), false));
}

TEST_F(DecodeStamps, ARunThatFillsItsRoomIsCutShortAndKeepsItsPace) {
  enter(0, 0, 0, 0);
  stamp(prologue, 200, 100);
  std::uint32_t cycles = 200;
  while (next_ < layout_.first_of(0, 1)) stamp(step, cycles += 10);
  enter(0, 1, 0, 0);
  const Track track = decode().at(0);
  EXPECT_TRUE(track.cut_short);
  EXPECT_THAT(track.moments.back(), FieldsAre(step, cycles, cycles / 2));
}

TEST_F(DecodeStamps, WhatAnEarlierCallLeftBeyondTheExitIsIgnored) {
  enter(0, 0, 0, 0);
  stamp(last, 200, 100);
  stamp(step, 77);
  stamp(last, 99, 99);
  EXPECT_THAT(decode().at(0).moments, ElementsAre(FieldsAre(last, 200, 100)));
}

TEST(SimulatedStamps, ASlotsLaterCtasHaveTracksOfTheirOwn) {
  const Instrumented instrumented = instrument(gemm().pipeline);
  const Values values = gemm_values(2048, 2048, 128, with(plain, {{"persistent", "no"}}));
  const std::vector<Track> tracks = simulate_stamps(instrumented, values, h100()).tracks;
  ASSERT_EQ(tracks.size(), 256U * 3);
  const auto is_step = [&](const Moment& moment) {
    return instrumented.labels[moment.label] == "acquire ring";
  };
  EXPECT_EQ(std::ranges::count_if(tracks[0].moments, is_step), 2);
  EXPECT_EQ(tracks[0].moments.back().label, last);
  EXPECT_THAT(tracks.back(), FieldsAre(255, 1, 1, 0, 0, testing::SizeIs(2), false));
  EXPECT_GT(tracks.back().moments.front().ns, tracks[0].moments.back().ns);
}

TEST(SimulatedStamps, OnlyASmallBudgetSkipsWaves) {
  const Instrumented instrumented = instrument(gemm().pipeline);
  const Values values = gemm_values(1024, 1024, 256, with(plain, {{"sms", 2}}));
  const SimulatedStamps whole = simulate_stamps(instrumented, values, h100());
  const SimulatedStamps part = simulate_stamps(instrumented, values, h100(), 1);
  EXPECT_EQ(whole.simulated_share, 1);
  EXPECT_LT(part.simulated_share, 1);
  EXPECT_LT(part.tracks[0].moments.size(), whole.tracks[0].moments.size());
}

TEST(Nvrtc, InstrumentedKernelsCompileWithNoSerialization) {
  SKIP_IF(lacks_nvrtc());
  const Instrumented instrumented = instrument(gemm().pipeline);
  const std::vector<Config> changes = {{{"cluster", "2x1"}},
                                       {{"schedule", "pingpong"}},
                                       {{"loader", "cp_async"}, {"dma_warps", 4}, {"persistent", "no"}},
                                       {{"loader", "cp_async_wait"}, {"dma_warps", 4}, {"store", "direct"}},
                                       {{"split_k", 2}, {"reduction", "cluster"}},
                                       {{"split_k", 3}, {"reduction", "workspace"}}};
  parallel_for(changes.size(), [&](std::size_t i) {
    const Trial trial = {&gemm(), gemm_values(1024, 1024, 1024, with(plain, changes[i]))};
    const std::string source = instrumented_source(instrumented, trial, &trial);
    EXPECT_THAT(source, HasSubstr("stamps.take("));
    EXPECT_THAT(compile_cuda(source, Spills::Allowed), HasSubstr(StampBuffer::kernel_symbol))
        << "config " << i;
  });
}

}  // namespace
}  // namespace wsmodel::test
