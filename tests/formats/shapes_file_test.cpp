#include "tests/support.h"
#include "wsmodel/cover.h"

namespace wsmodel::test {
namespace {

using testing::Pair;

/// The count of shapes, and the warnings.
std::pair<std::size_t, std::string> read(const std::string& text) {
  const Scratch scratch;
  std::string warnings;
  const std::size_t count =
      read_shapes({"gemm", {}}, scratch.write("s.csv", text),
                  {.on_warning = [&](const std::string& message) { warnings += message; }})
          .size();
  return {count, warnings};
}

TEST(ShapesFile, ARowOfTotalsIsSkippedByName) {
  for (const std::string label :
       {"Total", "TOTAL:", "Grand Total", "Sum", "Average", "Total (2 layers)", "MLP total"}) {
    EXPECT_THAT(read("layer,m,n,k\nup,8,64,32\ndown,8,32,64\n" + label + ",16,96,96\n"),
                Pair(2, HasSubstr("s.csv:4: skipped the row '" + label + "'")));
  }
  EXPECT_THAT(read("m,n,k,weight\n8,64,32,3\nSubtotal,,,3\n8,32,64,4\nTotal,,,7\n").first, 2);
  EXPECT_THAT(read("m,n,k,note\n8,64,32,\n8,64,32,total\n").first, 1);
}

TEST(ShapesFile, AShapeThatOnlyLooksLikeATotalStays) {
  EXPECT_THAT(read("layer,m,n,k,note\ntotal_proj,8,64,32,a third of the total\n").first, 1);
  EXPECT_THAT(read("m,n,k\n64,64,64\n128,128,128\n192,192,192\n"), Pair(3, ""));
  EXPECT_THAT(read("m,n,k\n8,64,32\n8,32,64\n4,32,32\n20,128,128\n"),
              Pair(4, HasSubstr("s.csv:5: taken as a shape, though it has the sums")));
}

}  // namespace
}  // namespace wsmodel::test
