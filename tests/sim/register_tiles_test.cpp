// Named register tiles: their hazards, and the registers that they take.

#include <fmt/format.h>

#include "base/text.h"
#include "model/pipeline/liveness.h"
#include "tests/support.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

class RegisterTiles : public testing::Test {
 protected:
  /// `MMA` stands for an MMA's shape. A tile is declared if the steps have its name in capitals.
  Problem with_steps(std::string steps) {
    std::string tiles;
    for (const auto& [name, fields] : {std::pair{"S", "columns: 128"},
                                       {"O", "columns: 128"},
                                       {"P", "columns: 64, dtype: bf16"},
                                       {"TWO", "columns: 128, count: 2"}}) {
      if (steps.find(name) != std::string::npos)
        tiles += fmt::format("  {}: {{rows: 64, {}}}\n", name, fields);
    }
    steps = replace_all(steps, "MMA", "m: 64, n: 128, k: 64");
    return {scratch.write("p.yaml", fmt::format("sizes: {{m: 256, n: 128, k: 64000, late: 0}}\n"
                                                "parameters: {{tile_m: 64, tile_k: 64}}\n"
                                                "tensors: {{d: {{rows: m, columns: n, dtype: bf16}}}}\n"
                                                "register_tiles:\n{}"
                                                "roles: {{math: {{warps: 4, steps: [for_items: [{}]]}}}}\n",
                                                tiles, steps)),
            {}};
  }
  std::string verdict(const std::string& steps) {
    return message_of<Error>([&] { simulate(with_steps(steps)); });
  }
  Int peak(const std::string& steps, Int late = 0) {
    Problem problem = with_steps(steps);
    problem.settings["late"] = late;
    const Request request(problem, {}, h100());
    const Pipeline& pipeline = request.family().pipeline;
    return peak_registers(pipeline, pipeline.roles[0])
        .evaluate(request.pick(closed_form, Legality::Hardware).values);
  }

  const std::string sound = "(nothing was thrown)";
  Scratch scratch;
};

TEST_F(RegisterTiles, AWriteOfTheImplicitAccumulatorWaitsForItsMmas) {
  const Outcome outcome = run_wsmodel("simulate tests/faults/write_before_mma_ends.yaml");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("race"), HasSubstr("reads the accumulator while an MMA")));
  EXPECT_EQ(verdict("for_steps: [mma: {MMA}], wait: mmas, write: d"), sound);
  EXPECT_THAT(verdict("for_steps: [mma: {MMA}], write_sums: 1024, wait: mmas"), HasSubstr("the accumulator"));
}

TEST_F(RegisterTiles, AWriteThatNamesNoTileWaitsForEveryMma) {
  EXPECT_THAT(verdict("mma: {MMA, writes: S}, write: d, wait: mmas, alu: {reads: S}"), HasSubstr("race"));
  EXPECT_EQ(verdict("mma: {MMA, writes: S}, wait: mmas, write: d, alu: {reads: S}"), sound);
}

TEST_F(RegisterTiles, EachKindOfHazardIsARace) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"mma: {MMA, writes: S}", "alu: {reads: S}", "reads S while an MMA"},
      {"mma: {MMA, writes: S}", "alu: {writes: S}, wait: mmas, alu: {reads: S}", "writes S while an MMA"},
      {"alu: {writes: P}, mma: {MMA, reads: P}", "alu: {writes: P}", "may still read it"},
      {"mma: {MMA, writes: S}", "mma: {MMA, reads: S}", "may still write it"},
      {"alu: {writes: S}, mma: {MMA, reads: S}", "mma: {MMA, writes: S}", "may still read it"},
      {"mma: {MMA, writes: 'TWO[1]'}", "write: {tensor: d, reads: TWO}", "reads TWO while"}};
  for (const auto& [first, second, race] : cases) {
    EXPECT_THAT(verdict(fmt::format("{}, {}, wait: mmas", first, second)), HasSubstr(race));
    EXPECT_EQ(verdict(fmt::format("{}, wait: mmas, {}, wait: mmas", first, second)), sound) << second;
  }
}

TEST_F(RegisterTiles, AWaitEndsOnlyTheGroupsThatItCovers) {
  const auto reading = [&](const char* tile, const char* joins) {
    return verdict(
        fmt::format("mma: {{MMA, writes: S}}, mma: {{MMA, writes: O, joins: {}}}, wait: {{for: mmas, "
                    "in_flight: 1}}, alu: {{reads: {}}}, wait: mmas, alu: {{reads: [S, O]}}",
                    joins, tile));
  };
  EXPECT_EQ(reading("S", "no"), sound);
  EXPECT_THAT(reading("O", "no"), HasSubstr("reads O"));
  EXPECT_THAT(reading("S", "yes"), HasSubstr("reads S"));
}

TEST_F(RegisterTiles, AnIndexMayFollowTheStepAndIsCheckedAtEach) {
  const auto reading = [&](const char* index) {
    return verdict(
        fmt::format("for_steps: [mma: {{MMA, writes: 'TWO[step % 2]'}}, wait: {{for: mmas, in_flight: "
                    "1}}, alu: {{reads: 'TWO[{}]'}}], wait: mmas",
                    index));
  };
  EXPECT_EQ(reading("(step + 1) % 2"), sound);
  EXPECT_THAT(reading("(step + 1 + (step == 777)) % 2"), HasSubstr("reads TWO[1] while"));
  EXPECT_THAT(reading("(step + 1) % 2 + 2 * (step == 777)"),
              AllOf(HasSubstr("TWO[2], which does not exist"), testing::Not(HasSubstr("race"))));
}

TEST_F(RegisterTiles, OnlyTilesThatAreLiveTogetherAddUp) {
  const std::string make_s = "mma: {MMA, writes: S}, wait: mmas, ";
  const std::string make_o = "mma: {MMA, writes: O}, wait: mmas, ";
  EXPECT_EQ(peak(make_s + "alu: {reads: S}, " + make_o + "alu: {reads: O}"), 64);
  EXPECT_EQ(peak(make_s + make_o + "alu: {reads: [S, O]}"), 128);
  // O is summed over the loop, and so lives through each step's S.
  EXPECT_EQ(peak("for_steps: [" + make_s + "alu: {reads: S}, " + make_o + "sync], alu: {reads: O}"), 128);
  // P takes the place of S, and is held until its MMA is waited for.
  const std::string use_p = make_s + "alu: {reads: S, writes: P}, mma: {MMA, reads: P}, ";
  EXPECT_EQ(peak(use_p + "wait: mmas, " + make_o + "alu: {reads: O}"), 64);
  EXPECT_EQ(peak(use_p + make_o + "alu: {reads: O}"), 64 + 16);
}

TEST_F(RegisterTiles, EachVariantCountsItsOwnPeak) {
  const std::string steps =
      "alu: {writes: S}, {if: late, then: [alu: {writes: O}, alu: {reads: [S, O]}], "
      "else: [alu: {reads: S}, alu: {writes: O}, alu: {reads: O}]}";
  EXPECT_EQ(peak(steps, 1), 128);
  EXPECT_EQ(peak(steps, 0), 64);
}

TEST_F(RegisterTiles, AMistakeNamesItsCause) {
  for (const auto& [steps, cause] :
       {std::pair{"mma: {MMA, writes: S}", "none of its steps reads it"},
        {"alu: {reads: S}", "none of its steps writes it"},
        {"alu: {writes: 'TWO[0]'}, alu: {reads: 'TWO[1]'}", "reads TWO[1], and none"},
        {"mma: {MMA, writes: Sx}", "'Sx' is no register tile; expected S"},
        {"alu: {reads: Sx}", "Nor is it a register tile"},
        {"alu: {reads: 'TWO[2]', writes: TWO}", "the index is 2"},
        {"alu: {reads: 'TWO[1', writes: TWO}", "lacks the ]"},
        {"mma: {MMA, writes: P}, wait: mmas, alu: {reads: P}", "do not fit"}})
    EXPECT_THAT(verdict(steps), AllOf(HasSubstr("p.yaml:"), HasSubstr(cause))) << steps;
}

TEST_F(RegisterTiles, TheBackwardPassHoldsBothItsAccumulators) {
  const Problem problem = {"configs/pipelines/attention_backward.yaml", {}};
  EXPECT_NO_THROW(predict(problem, {{"block_q", 80}}, closed_form));
  EXPECT_THAT(message_of<InputError>([&] {
                predict(problem, {{"block_q", 96}, {"stages", 1}}, closed_form);
              }),
              HasSubstr("needs 224 registers for the tiles that are live at once"));
  EXPECT_THAT(message_of<InputError>([&] { solve({problem.kernel, {{"d", 256}}}); }), HasSubstr("registers"));
}

TEST_F(RegisterTiles, ASoftmaxAheadOfItsWaitIsNotGenerated) {
  const std::string text =
      export_pipeline(attention_problem(1, 2, 1024, 64), {{"overlap", "no"}}, closed_form).text;
  const std::string wait = "- wait: {for: mmas, reads: 'scores[0]', call: 'settle(scores[0])'}";
  ASSERT_THAT(text, HasSubstr(wait));
  const Problem early = {
      scratch.write("early.yaml",
                    replace_all(text, wait, "- alu: {reads: 'scores[0]', call: 'settle(scores[0])'}")),
      {}};
  EXPECT_THAT(message_of<CheckFailed>([&] { generate(early, {}, "k", closed_form); }),
              HasSubstr("reads scores[0] while an MMA"));
}

TEST(FamiliesRegisterTiles, PeakAtWhatTheirDeviceCodeDeclares) {
  std::mt19937_64 random(3);
  for (const Problem& problem :
       {gemm_problem(512, 512, 512), gemm_problem(512, 512, 512, {{"dtype", "e4m3"}, {"scale", "block"}}),
        gemm_problem(16, 512, 512, {{"dtype_b", "int4"}}), attention_problem(1, 2, 512, 128),
        attention_problem(1, 2, 512, 64, {{"dtype", "e4m3"}})}) {
    const Request request(problem, {}, h100());
    const Pipeline& pipeline = request.family().pipeline;
    const Expr peak = peak_registers(pipeline, pipeline.roles.back());
    for (const Values& values : request.draw(20, random)) {
      const auto at = [&](const char* name) { return pipeline.value_of(name, values); };
      EXPECT_EQ(peak.evaluate(values),
                problem.kernel == "gemm"
                    ? (at("bands") + at("promoted")) * at("wide") / 2 + 8 * at("group_slices")
                    : (at("value_columns") + at("tile_n")) / 2 +
                          (at("tile_n") + at("q_in_registers") * at("head_dim")) * at("input_bytes") / 8);
    }
  }
}

}  // namespace
}  // namespace wsmodel::test
