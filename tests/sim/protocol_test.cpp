#include "tests/sim/harness.h"

namespace wsmodel::test {
namespace {

/// Calls `edit` on every list of steps in a role.
void edit_steps(Steps& steps, const std::function<void(Steps&)>& edit) {
  edit(steps);
  for (Step& step : steps) {
    if (auto* items = std::get_if<ForItems>(&step)) edit_steps(items->body, edit);
    if (auto* loop = std::get_if<ForSteps>(&step)) edit_steps(loop->body, edit);
    if (auto* repeat = std::get_if<Repeat>(&step)) edit_steps(repeat->body, edit);
    if (auto* branch = std::get_if<If>(&step)) edit_steps(branch->body, edit);
  }
}

/// The built-in GEMM pipeline, to be broken in one way.
class BrokenGemm : public testing::Test {
 protected:
  template <class Kind>
  void each(const std::function<void(Kind&)>& change) {
    for (Role& role : pipeline.roles) {
      edit_steps(role.body, [&](Steps& steps) {
        for (Step& step : steps) {
          if (auto* found = std::get_if<Kind>(&step)) change(*found);
        }
      });
    }
  }
  template <class Kind>
  void drop() {
    for (Role& role : pipeline.roles) {
      edit_steps(role.body, [](Steps& steps) {
        std::erase_if(steps, [](const Step& s) { return std::holds_alternative<Kind>(s); });
      });
    }
  }
  std::string fault() {
    return message_of<CheckFailed>([&] { sim::simulate(pipeline, values, h100()); });
  }

  Pipeline pipeline = gemm().pipeline;
  Values values = gemm_values(
      2048, 4096, 640,
      {{"tile", "128x256x64"}, {"cluster", "2x1"}, {"stages", 3}, {"dma_warps", 1}, {"split_k", 1}});
  void pin(const Config& pins) { values = gemm_values(2048, 4096, 640, pins); }
};

TEST_F(BrokenGemm, IsSoundUntilItIsBroken) { EXPECT_EQ(fault(), "(nothing was thrown)"); }

TEST_F(BrokenGemm, NoReleaseDeadlocks) {
  drop<Consumed>();
  EXPECT_THAT(fault(), HasSubstr("deadlock: dma 0 of CTA 0 waits for slot 0 of ring to be released, but no "
                                 "role has a step that does so"));
}

TEST_F(BrokenGemm, OneSlotDeadlocks) {
  values[*pipeline.find("stages")] = 1;
  EXPECT_THAT(fault(), HasSubstr("deadlock"));
}

TEST_F(BrokenGemm, ExpectingTooManyBytesDeadlocks) {
  each<Put>([](Put& put) { put.bytes = put.bytes + 16; });
  EXPECT_THAT(fault(), HasSubstr("deadlock"));
}

// The refill lands long after the MMA has ended, so only happens-before can see this one.
TEST_F(BrokenGemm, ReleasingASlotThatAnMmaStillReadsIsARace) {
  each<Wait>([](Wait& wait) {
    if (wait.unit == Unit::Tensor && !wait.in_flight.is(0)) wait.in_flight = 2;
  });
  EXPECT_THAT(fault(), AllOf(HasSubstr("overwrites slot 0 of ring"), HasSubstr("may still read it")));
}

TEST_F(BrokenGemm, IgnoringThePeersReadersIsARace) {
  pipeline.channels[0].peers = 1;
  EXPECT_THAT(fault(), HasSubstr("race"));
}

TEST_F(BrokenGemm, CountingTooFewReadersIsCaught) {
  pipeline.channels[0].readers = 1;
  EXPECT_THAT(fault(), testing::AnyOf(HasSubstr("race"), HasSubstr("deadlock")));
}

TEST_F(BrokenGemm, ExitingBeforeThePeerHasReleasedIsARace) {
  pipeline.roles[0].body.resize(1, Sync{});
  EXPECT_THAT(fault(), HasSubstr("may exit while"));
}

TEST_F(BrokenGemm, StoringWithoutAFenceIsARace) {
  drop<Fence>();
  EXPECT_THAT(fault(), HasSubstr("without a fence"));
}

TEST_F(BrokenGemm, ReusingAStagingSlotEarlyIsARace) {
  each<Wait>([](Wait& wait) {
    if (wait.unit == Unit::Store && !wait.in_flight.is(0)) wait.in_flight = wait.in_flight + 1;
  });
  EXPECT_THAT(fault(), HasSubstr("overwrites a slot of staging"));
}

TEST_F(BrokenGemm, ExitingDuringAStoreIsARace) {
  pipeline.roles[1].body.pop_back();
  EXPECT_THAT(fault(), HasSubstr("exits while a store"));
}

TEST_F(BrokenGemm, PublishingCopiesThatHaveNotLandedIsARace) {
  pin({{"loader", "cp_async"}});
  each<PutLanes>([](PutLanes& put) { put.on_landing = false; });
  EXPECT_THAT(fault(), HasSubstr("before its copies have landed"));
}

TEST_F(BrokenGemm, MultiplyingCopiesWithoutAFenceIsARace) {
  pin({{"loader", "cp_async"}, {"store", "direct"}});
  drop<Fence>();
  EXPECT_THAT(fault(), HasSubstr("no proxy fence after cp.async"));
}

TEST_F(BrokenGemm, SignallingForWarpsThatMayLagIsARace) {
  pin({{"stagger", 2}, {"store", "direct"}, {"split_k", 1}});
  drop<Sync>();
  EXPECT_THAT(fault(), AllOf(HasSubstr("of lead in CTA 0"), HasSubstr("before a sync")));
}

TEST_F(BrokenGemm, AStaggerDeeperThanTheRingDeadlocks) {
  values[*pipeline.find("stagger")] = 3;
  EXPECT_THAT(fault(), HasSubstr("deadlock"));
}

TEST_F(BrokenGemm, AddingPeersSumsWithoutWaitingForThemIsARace) {
  pin({{"reduction", "cluster"}, {"split_k", 2}});
  for (Role& role : pipeline.roles) {
    edit_steps(role.body, [](Steps& steps) {
      std::erase_if(
          steps, [](const Step& s) { return std::holds_alternative<Get>(s) && std::get<Get>(s).acquired; });
    });
  }
  EXPECT_THAT(fault(), AllOf(HasSubstr("of partials"), HasSubstr("may still write it")));
}

TEST(GemmProtocol, HoldsForShortLoopsAndOddTileCounts) {
  std::mt19937_64 random(1);
  for (const auto& [m, n] : {std::pair{1, 8}, {384, 384}, {3000, 2200}}) {
    for (Int steps = 1; steps <= 17; ++steps) {
      for (const Values& values : Request(gemm_problem(m, n, 64 * steps - 56), {}, h100()).draw(6, random)) {
        EXPECT_NO_THROW(sim::simulate(gemm().pipeline, values, h100()));
      }
    }
  }
}

}  // namespace
}  // namespace wsmodel::test
