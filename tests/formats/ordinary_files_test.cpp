// Files as people and spreadsheets save them, and files beyond the limits.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "base/yaml_node.h"
#include "formats/shapes_file.h"
#include "formats/sweep_results.h"
#include "tests/support.h"
#include "wsmodel/cover.h"

namespace wsmodel::test {
namespace {

Values bound(const Settings& sizes) { return bind_settings(gemm().pipeline, {}, sizes, {}).values; }

TEST(OrdinaryFiles, AProblemReadsTheSameHoweverItIsSpelled) {
  const Scratch scratch;
  const Values clean =
      bound({{"m", 4096}, {"n", 1000}, {"k", 64}, {"dtype", "fp16"}, {"layout_a", "km"}, {"bias", "yes"}});
  for (const char* text :
       {"\xEF\xBB\xBFKernel: GEMM\r\nM: 4_096\r\nN: 1e3\r\nK: '64'\r\nDType: torch.float16\r\nlayout-a: "
        "KM\r\nBias: TRUE\r\n",
        "{\n\t\"kernel\": \"gemm\",\n\t\"m\": 4096.0, \"n\": \"1000\", \"k\": 64,\n\t\"dtype\": \"float16\", "
        "\"layoutA\": \"km\", \"epilogue\": \"Bias\"\n}",
        "<<: &sizes {m: 4096, n: 1000, k: 1}\nk: 64\nkernel: gemm\ndtype: half\nlayout_a: km\nbias: on\n"})
    EXPECT_EQ(bound(read_problem(scratch.write("p.yaml", text)).settings), clean) << text;
}

TEST(OrdinaryFiles, AKeyThatIsRepeatedInAnotherSpellingOrMistypedIsRefusedWithItsLine) {
  const Scratch scratch;
  const auto refusal = [&](const char* text) {
    return message_of<InputError>([&] { read_problem(scratch.write("p.yaml", text)); });
  };
  EXPECT_THAT(refusal("kernel: gemm\nm: 1\nM: 2\n"), HasSubstr("p.yaml:3: m: given twice"));
  EXPECT_THAT(refusal("kernel:\xC2\xA0gemm\nm: 1\n"), HasSubstr("line 1 has a no-break space"));
  EXPECT_THAT(refusal("```yaml\nkernel: gemm\n```\n"), HasSubstr("remove the ```"));
  EXPECT_THAT(refusal("{\"kernel\": \"gemm\"\n},\n"), HasSubstr("p.yaml:2: not valid YAML: a comma outside"));
  EXPECT_THAT(refusal(",m,n,k\n0,64,64,64\n"), HasSubstr("p.yaml:1: not valid YAML: a comma outside"));
  EXPECT_THAT(refusal("kernel: gemm\nm: 4k\n"), HasSubstr("p.yaml:2: m: '4k' is ambiguous"));
  EXPECT_THAT(refusal("kernel: attention\nkv_head: 8\n"),
              AllOf(HasSubstr("p.yaml:2"), HasSubstr("did you mean kv_heads?")));
}

TEST(OrdinaryFiles, JsonMayEscapeACharacterInTwoHalves) {
  EXPECT_EQ(YamlNode::parse(R"({"name": "a\ud83d\uDE00b\u00e9"})", "f").at("name").text(),
            "a\U0001F600b\u00e9");
  EXPECT_THAT(message_of<InputError>([] { YamlNode::parse(R"({"name": "\ud83d"})", "f"); }),
              HasSubstr("f:1: "));
}

TEST(OrdinaryFiles, AMachineReadsTheSameHoweverItIsSpelled) {
  const Machine machine =
      parse_machine("Extends: H100\nLimits: {SMs: 1.44e2}\nRates: {DRAM_GB_per_s: 4_400}\n", "m.yaml");
  EXPECT_EQ(machine.limits.sms, 144);
  EXPECT_EQ(machine.rates.dram_gb_per_s, 4400);
  EXPECT_THAT(
      message_of<InputError>([] { parse_machine("extends: h100\nlimits: {sms: 1, SMS: 2}\n", "m.yaml"); }),
      HasSubstr("m.yaml:2: sms: given twice"));
}

TEST(OrdinaryFiles, ASweepReadsTheSameHoweverItIsSpelled) {
  const Scratch scratch;
  const auto rows = [&](const char* text) {
    sweep(scratch.write("s.yaml", text), scratch.path("s.csv"), false, {.engine = "analytic"});
    return read_text_file(scratch.path("s.csv"));
  };
  EXPECT_EQ(rows("Problems:\n- {Kernel: GEMM, M: [1e2, 2_00], N: 64, K: 64, DTYPE: Float16, Sample: 2}\n"
                 "Configs: {Best: 2, Tile: 64X64X64}\nMachine: {Name: H100, SMs: [100]}\nL2: Warm\n"),
            rows("problems:\n- {kernel: gemm, m: [100, 200], n: 64, k: 64, dtype: fp16, sample: 2}\n"
                 "configs: {best: 2, tile: 64x64x64}\nmachine: {name: h100, sms: [100]}\nl2: warm\n"));
}

TEST(OrdinaryFiles, ShapesReadTheSameUnderTitlesAndWithAnySeparator) {
  const Scratch scratch;
  for (const char* text :
       {"m,n,k,layout_a\n16,1000,64,km\n",
        "Shapes of m, n, k (\"draft\nexported: today,,,\n,,,\nM,N,K,Layout A\n\n16,1e3,\"64\",KM,,\n",
        "sep=;\r\nm;n;k;layout-a;\"time,\r\nus\"\r\n16;1_000;64.0;km;12,5\r\n",
        "# one, two\n\tm\tn\tk\tlayout_a\t\n0\t16\t1000\t64\tkm\n\tm\tn\tk\tlayout_a\t\n"}) {
    const std::vector<WeightedShape> shapes = read_shapes({"gemm", {}}, scratch.write("s.csv", text));
    ASSERT_EQ(shapes.size(), 1U) << text;
    EXPECT_EQ(bound(shapes[0].settings), bound({{"m", 16}, {"n", 1000}, {"k", 64}, {"layout_a", "km"}}));
  }
  EXPECT_THAT(message_of<InputError>([&] {
                read_shapes({"gemm", {}}, scratch.write("s.csv", "Title\n\nm,n,k\n1,4k,1\n"));
              }),
              HasSubstr("s.csv:4: n: '4k' is ambiguous"));
}

TEST(OrdinaryFiles, ShapesTellTheirFamilyAndWarnOfAMistypedColumn) {
  const Scratch scratch;
  EXPECT_EQ(kernel_of_shapes(scratch.write("s.csv", "Ahead of time\nm,n,k,overhead\n1,1,1,1\n")), "gemm");
  const std::string path = scratch.write("s.csv", "Llama\nHEADS,KV Head,SEQ,Head Dim\n8,2,64,64\n");
  EXPECT_EQ(kernel_of_shapes(path), "attention");
  std::string warning;
  read_shapes({"attention", {}}, path, {.on_warning = [&](const std::string& text) { warning = text; }});
  EXPECT_THAT(warning, HasSubstr("ignored: kv head (did you mean kv_heads?)"));
}

TEST(OrdinaryFiles, MeasurementsReadTheSameUnderATitleAndInCapitals) {
  const Scratch scratch;
  const std::string path = "data/h100/fused.csv";
  std::string text = read_text_file(path);
  std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto clean = read_measurements(path, h100().limits).measurements;
  const auto other =
      read_measurements(scratch.write("m.csv", "Fused, on an H100\n\n" + text), h100().limits).measurements;
  ASSERT_EQ(other.size(), clean.size());
  for (std::size_t i = 0; i < clean.size(); ++i) {
    EXPECT_EQ(other[i].values, clean[i].values);
    EXPECT_EQ(other[i].time_us, clean[i].time_us);
  }
}

TEST(OrdinaryFlags, NumbersAreReadAsInFilesAndAnUnknownFlagGetsTheNearest) {
  const std::string solve = "solve gemm --n 64 --k 64 --method enumerate --engine analytic --json ";
  const Outcome clean = run_wsmodel(solve + "--m 1000 --top 10");
  ASSERT_EQ(clean.status, 0);
  EXPECT_EQ(run_wsmodel(solve + "--m 1e3 --top 010 --machine H100 --dtype torch.bfloat16").out, clean.out);
  EXPECT_THAT(run_wsmodel("llm config.json --prefill 512,4k").err, HasSubstr("--prefill: '4k' is ambiguous"));
  EXPECT_THAT(run_wsmodel(solve + "--m 8 --timeout-s nan").err, HasSubstr("--timeout-s: expected a number"));
  EXPECT_THAT(run_wsmodel(solve + "--m 8 --split_k=2").err, HasSubstr("did you mean --split-k?"));
  EXPECT_THAT(run_wsmodel("prdict").err, HasSubstr("did you mean predict?"));
}

TEST(FileLimits, AreRefusedByName) {
  const auto refusal = [](const std::string& text) {
    return message_of<InputError>([&] { YamlNode::parse(text, "f"); });
  };
  std::string doubling = "- &a0 [x]\n";
  for (int i = 1; i < 60; ++i) doubling += fmt::format("- &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal(doubling), HasSubstr("aliases expand to more than"));
  EXPECT_THAT(refusal("&own {m: *own}"), HasSubstr("f:1: nested more than 400 deep, or inside itself"));
  EXPECT_THAT(refusal(std::string(5000, '[') + std::string(5000, ']')), HasSubstr("nested more than"));
  EXPECT_THAT(refusal(std::string((2 << 20) + 1, '#')), HasSubstr("more than 2 MiB"));
  EXPECT_THAT(message_of<InputError>([] { read_text_file("/dev/zero"); }), HasSubstr("it is binary"));
}

}  // namespace
}  // namespace wsmodel::test
