#include "base/spelling.h"

#include "base/text.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

Int whole(const std::string& text) { return parse_integer("m", text, 0, std::numeric_limits<Int>::max()); }

TEST(Numbers, AWholeNumberMayBeSpelledInManyWays) {
  for (const char* text : {"4096", "4_096", "+4096", " 4096\t", "04096", "4096.0", "4096.000", "4.096e3",
                           "4.096E+03", "40960e-1"})
    EXPECT_EQ(whole(text), 4096) << text;
  EXPECT_EQ(whole("1e3"), 1000);
  EXPECT_EQ(whole("0.0"), 0);
  EXPECT_EQ(whole("9007199254740993.0"), 9'007'199'254'740'993);
  EXPECT_EQ(parse_real("rate", "+3_350.5", 0, 1e6), 3350.5);
}

TEST(Numbers, WhatHasTwoReadingsIsRefusedAsSuch) {
  const auto refusal = [](const char* text) { return message_of<InputError>([&] { whole(text); }); };
  EXPECT_EQ(refusal("4k"), "m: '4k' is ambiguous; write 4000 or 4096");
  EXPECT_THAT(refusal("1.5 M"), HasSubstr("write 1500000 or 1572864"));
  EXPECT_THAT(refusal("16.000"), HasSubstr("ambiguous"));
  EXPECT_THAT(refusal("4,096"), HasSubstr("has a comma"));
  for (const char* text : {"", "_4", "4_", "4__0", "4.5", "1e-1", "1e19", "1e99999999999", "-1", "+-1",
                           "0x10", "nan", "inf", "e3", ".", "4 096"})
    EXPECT_THAT(refusal(text), HasSubstr("expected a whole number from 0")) << text;
  for (const char* text : {"nan", ".nan", "inf", "-1", "12,5"})
    EXPECT_THROW(parse_real("rate", text, 0, 1e12), InputError);
}

TEST(Labels, TypesAndSwitchesHaveTheirUsualOtherNames) {
  const std::vector<std::string> types = {"bf16", "fp16", "e4m3", "e5m2"};
  for (const char* text : {"BF16", "bfloat16", "torch.bfloat16", "BFloat16"})
    EXPECT_EQ(find_label(text, types), 0U);
  EXPECT_EQ(find_label("torch.half", types), 1U);
  EXPECT_EQ(find_label("torch.float8_e4m3fn", types), 2U);
  for (const char* text : {"fp8", "float32", "torch.float8_e4m3fnuz", "torch.", ""})
    EXPECT_EQ(find_label(text, types), std::nullopt) << text;
  EXPECT_EQ(find_label("TRUE", {"no", "yes"}), 1U);
  EXPECT_EQ(find_label("-1", {"no", "yes"}), std::nullopt);
  EXPECT_EQ(find_label("Ping-Pong", {"cooperative", "pingpong"}), 1U);
}

TEST(Labels, OnesThatDifferOnlyInSpellingStayApart) {
  EXPECT_EQ(find_name("M", {"m", "M"}), 1U);
  EXPECT_EQ(find_label("N", {"no", "m", "n"}), 2U);
}

TEST(Suggestion, IsTheNearestWordOrElseTheChoices) {
  const std::vector<std::string> known = {"stages", "split_k", "tile"};
  EXPECT_EQ(suggestion("Stage", known), "; did you mean stages?");
  EXPECT_EQ(suggestion("itle", known), "; did you mean tile?");
  EXPECT_EQ(suggestion("colour", known), "; expected stages, split_k or tile");
}

}  // namespace
}  // namespace wsmodel::test
