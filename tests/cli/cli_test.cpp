#include <nlohmann/json.hpp>

#include "base/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using Json = nlohmann::json;
const std::string problem = " gemm --m 1000 --n 1024 --k 512 ";

Json json_of(const std::string& arguments) {
  const Outcome outcome = run_wsmodel(arguments + " --json");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

TEST(Cli, JsonHasTheDocumentedKeys) {
  for (const char* command : {"predict", "simulate", "solve", "generate"}) {
    const Json result = json_of(command + problem);
    for (const char* key : {"kind", "version", "problem", "config", "machine", "engine", "predicted_us",
                            "tflops", "bound", "smem_bytes"}) {
      EXPECT_TRUE(result.contains(key)) << command << " lacks " << key;
    }
    EXPECT_DOUBLE_EQ(result["tflops"], 2.0 * 1000 * 1024 * 512 / result["predicted_us"].get<double>() / 1e6);
  }
  const Json solution = json_of("solve" + problem + "--top 3 --engine analytic");
  EXPECT_EQ(solution["optimal"], true);
  EXPECT_EQ(solution["candidates"].size(), 3U);
  EXPECT_EQ(solution["candidates"][0]["config"], solution["config"]);
  EXPECT_EQ(solution["objective_us"], solution["predicted_us"]);
}

TEST(Cli, APredictionNamesItsConditions) {
  const std::string command = "predict" + problem + "--engine analytic --l2 warm --regime sustained";
  const Json result = json_of(command);
  EXPECT_EQ(result["l2"], "warm");
  EXPECT_EQ(result["regime"], "sustained");
  EXPECT_THAT(run_wsmodel(command).out, HasSubstr("warm L2, sustained"));
}

TEST(Cli, APredictionShowsItsIntervalAndWhatIsOutsideCalibration) {
  const Scratch scratch;
  const std::string command =
      "predict" + problem + "--engine ode --machine " +
      scratch.write(
          "m.yaml",
          "extends: h100\nlimits: {sms: 144}\nresiduals: {ode: {tma: {low: 0.5, high: 2, count: 20}}}");
  const Json result = json_of(command);
  EXPECT_DOUBLE_EQ(result["high_us"], 2 * result["predicted_us"].get<double>());
  EXPECT_EQ(result["outside_calibration"].back(), "machine m overrides sms");
  EXPECT_THAT(run_wsmodel(command).out, AllOf(HasSubstr("nine times in ten"),
                                              HasSubstr("outside calibration: machine m overrides sms")));
}

TEST(Cli, APrintedResultPinsItsConfigAndFlagsOverrideIt) {
  const Scratch scratch;
  const Json first = json_of("predict" + problem + "--tile 128x96x64 --stages 3");
  const std::string file = scratch.write("result.json", first.dump(1, '\t'));
  EXPECT_EQ(json_of("predict " + file + " --config " + file), first);
  const Json changed =
      json_of("predict " + file + " --config " + file + " --tile 128x64x64 --k 64 --dtype fp16");
  EXPECT_EQ(changed["config"]["tile_n"], 64);
  EXPECT_EQ(changed["config"]["stages"], 3);
  EXPECT_EQ(changed["problem"]["k"], 64);
  EXPECT_EQ(changed["problem"]["dtype_b"], "fp16");
}

TEST(Cli, TheReportsFlagsPinTheSameConfig) {
  const std::string report = run_wsmodel("predict" + problem).out;
  const std::size_t begin = report.find("--tile");
  EXPECT_EQ(run_wsmodel("predict" + problem + report.substr(begin, report.find('\n', begin) - begin)).out,
            report);
}

TEST(Cli, BadInputGetsOneLineThatNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "expected a command"},
      {"predcit", "unknown command 'predcit'"},
      {"predict conv", "'conv' is neither a kernel"},
      {"predict gemm --m 8 --n 8", "--k: missing"},
      {"predict gemm --m 0 --n 8 --k 8", "--m: expected a whole number from 1"},
      {"predict gemm --m 99999999999999999999 --n 8 --k 8", "--m: expected a whole number"},
      {"predict" + problem + "--dtype fp8", "--dtype: expected bf16, fp16, e4m3 or e5m2"},
      {"predict" + problem + "--dtype-a fp16 --dtype-b bf16", "dtype_a and dtype_b alike"},
      {"predict" + problem + "--tile 128x128", "--tile: expected MxNxK"},
      {"predict" + problem + "--tile 128x128x64 --tile-m 64", "--tile-m: 64 contradicts"},
      {"predict" + problem + "--math-warpgroups two", "--math-warpgroups: expected a whole number"},
      {"predict" + problem + "--schedule zigzag", "--schedule: expected cooperative or pingpong"},
      {"predict" + problem + "--engine magic", "--engine: expected paper, analytic, ode or sim"},
      {"predict" + problem + "--machine a100", "--machine: 'a100' is neither"},
      {"predict" + problem + "--l2 hot", "--l2: expected cold or warm, not 'hot'"},
      {"predict" + problem + "--regime steady", "--regime: expected burst or sustained"},
      {"score data/h100/tiny.csv -o data/h100/tiny.csv", "--output: writing it would replace"},
      {"predict" + problem + "--config /no/such.json", "cannot read /no/such.json"},
      {"predict" + problem + "--bogus 3", "unexpected argument '--bogus'"},
      {"solve" + problem + "--top 0", "--top: expected"},
      {"solve" + problem + "--method guess", "--method: expected"},
      {"validate" + problem + "--stages 1", "rule ring_depth"},
      {"validate" + problem + "--trace /no/such/folder/t.json", "cannot write /no/such/folder/t.json"},
      {"validate" + problem + "--trace docs", "cannot write docs: Is a directory"},
      {"validate" + problem + "--trace ''", "--trace: expected a file name"},
      {"validate" + problem + "--trace", "--trace"},
      {"generate" + problem + "--name 9lives", "--name: expected a letter"},
      {"generate" + problem + "-o /no/such/folder/k.cu", "cannot write /no/such/folder/k.cu"},
      {"sweep configs/sweeps/gemm.yaml", "--output is required"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = run_wsmodel(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
  }
}

TEST(Cli, AFailureLeavesFilesAsTheyWere) {
  const Scratch scratch;
  const std::string text = "problems: [{kernel: gemm, m: 8, n: 8, k: 8}]\n";
  const std::string file = scratch.write("s.yaml", text);
  EXPECT_EQ(run_wsmodel("sweep " + file + " -o " + file).status, 2);
  EXPECT_EQ(run_wsmodel("generate" + problem + "--stages 1 -o " + file).status, 2);
  EXPECT_EQ(read_text_file(file), text);
}

TEST(Cli, AMissingGpuOrAFullDiskIsStatusThree) {
  EXPECT_EQ(run_wsmodel("predict" + problem + ">/dev/full").status, 3);
  if (lacks_gpu().empty()) return;
  const Outcome outcome = run_wsmodel("validate" + problem);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("GPU"));
}

TEST(Cli, ATraceThatCannotBeMadeLeavesItsFileAsItWas) {
  const Scratch scratch;
  const std::string text = "{kernel: gemm, m: 8, n: 8, k: 8}\n";
  const std::string file = scratch.write("p.yaml", text);
  const Outcome onto_input = run_wsmodel("validate " + file + " --trace " + file);
  EXPECT_EQ(onto_input.status, 2);
  EXPECT_THAT(onto_input.err, HasSubstr("--trace: writing it would replace"));
  EXPECT_EQ(run_wsmodel("validate" + problem + "--stages 1 --trace " + file).status, 2);
  if (!lacks_gpu().empty()) {
    EXPECT_EQ(run_wsmodel("validate" + problem + "--engine analytic --trace " + file).status, 3);
  }
  EXPECT_EQ(read_text_file(file), text);
}

TEST(Cli, EveryCommandsHelpHasAnExample) {
  for (const std::string command :
       {"predict", "simulate", "solve", "generate", "validate", "calibrate", "sweep", "score"}) {
    const Outcome outcome = run_wsmodel(command + " --help");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Examples:\n  wsmodel " + command));
  }
}

}  // namespace
}  // namespace wsmodel::test
