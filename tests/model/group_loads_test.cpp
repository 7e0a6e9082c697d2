#include "model/schedule/group_loads.h"

#include <numeric>
#include <random>
#include <set>

#include "base/files.h"
#include "model/schedule/item_lists.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

std::vector<Int> skewed_rows(Int m, Int groups, Int skew) {
  return rows_of_groups(group_load(m, groups, skew, 0).evaluate({}));
}

Int load_of(Int m, const std::string& list) {
  return group_load(m, 0, 0, parse_counts("rows", list)).evaluate({});
}

TEST(GroupLoads, ADistributionSumsToAllRows) {
  for (const Int m : {1, 7, 1000, 65'537, 1 << 30}) {
    for (const Int groups : {Int{1}, Int{3}, Int{128}, most_groups}) {
      for (const Int skew : {Int{0}, Int{1}, Int{100}, most_skew}) {
        const std::vector<Int> rows = skewed_rows(m, groups, skew);
        ASSERT_EQ(std::ssize(rows), groups);
        EXPECT_EQ(std::reduce(rows.begin(), rows.end()), m) << groups << " groups, skew " << skew;
        const auto [least, most] = std::minmax_element(rows.begin(), rows.end());
        EXPECT_GE(*least, 0);
        EXPECT_TRUE(skew > 0 || *most - *least <= 1) << m << " rows in " << groups;
      }
    }
  }
}

TEST(GroupLoads, ASkewOf100IsZipfsLaw) {
  EXPECT_THAT(skewed_rows(2500, 4, 100), ElementsAre(1200, 600, 400, 300));
}

TEST(GroupLoads, AListIsScaledToTheRows) {
  EXPECT_THAT(rows_of_groups(load_of(3100, "100,0,3000")), ElementsAre(100, 0, 3000));
  EXPECT_THAT(rows_of_groups(load_of(31, "100,0,3000")), ElementsAre(1, 0, 30));
}

TEST(GroupLoads, NoTileSpansTwoGroups) {
  const Int load = load_of(258, "129,0,1,128");
  EXPECT_EQ(group_tiles(load, 128).evaluate({}), 4);
  EXPECT_EQ(groups_with_rows(load).evaluate({}), 3);
}

TEST(GroupLoads, EverySpellingOfAListReadsBack) {
  const Int list = parse_counts("rows", "100,0,3000");
  EXPECT_THAT(counts_of(list), ElementsAre(100, 0, 3000));
  for (const std::string& text : {counts_text(list), std::string("[100, 0, 3000]")})
    EXPECT_EQ(parse_counts("rows", text), list) << text;
  EXPECT_NE(parse_counts("rows", "3000,0,100"), list);
  EXPECT_EQ(parse_counts("rows", counts_text(0)), 0);
}

TEST(GroupLoads, ABadListIsRefusedByItsCause) {
  std::string too_long = "1";
  for (Int i = 0; i < most_groups; ++i) too_long += ",1";
  for (const auto& [text, cause] : {std::pair<std::string, std::string>{"0,0", "has no rows"},
                                    {"1,-2", "not '-2'"},
                                    {"1,,2", "not ''"},
                                    {"1073741824,1", "has 1073741825 rows"},
                                    {too_long, "has 1025 counts"}}) {
    const auto parse = [&list = text] { parse_counts("rows", list); };
    EXPECT_THAT(message_of<InputError>(parse), AllOf(HasSubstr("rows"), HasSubstr(cause)));
  }
}

TEST(GroupLoads, AFileMayGiveTheListAsASequence) {
  const Scratch scratch;
  const Problem problem =
      read_problem(scratch.write("p.yaml", "{kernel: gemm, n: 256, k: 256, group_rows: [100, 0, 3000]}"));
  const Settings settings = predict(problem, {}, {.engine = "analytic"}).problem.settings;
  EXPECT_THAT(settings, testing::IsSupersetOf(Settings{{"m", 3100}, {"groups", 3}}));
}

TEST(GroupLoads, ASweepTakesItsRowsFromEachList) {
  const Scratch scratch;
  const auto sweep = [&](const std::string& output, const std::string& more = "") {
    const std::string file = scratch.write(
        "s.yaml", "problems: [{kernel: gemm, n: 256, k: 256, group_rows: [100+0+3000, 5+6]" + more + "}]");
    return run_wsmodel("sweep " + file + " --engine analytic -o " + scratch.path(output));
  };
  ASSERT_EQ(sweep("rows.csv").status, 0);
  EXPECT_THAT(read_text_file(scratch.path("rows.csv")),
              AllOf(HasSubstr(",3100,256,"), HasSubstr(",3,100+0+3000,"), HasSubstr(",11,256,"),
                    HasSubstr(",2,5+6,")));
  ASSERT_EQ(sweep("rows.json").status, 0);
  EXPECT_THAT(read_text_file(scratch.path("rows.json")), HasSubstr(R"("group_rows":"5+6")"));
  EXPECT_THAT(sweep("rows.csv", ", groups: 3").err, AllOf(HasSubstr("s.yaml:1"), HasSubstr("has 2 counts")));
}

/// A tile's group, first row and column.
using Tile = std::tuple<Int, Int, Int>;

/// Those of every CTA, but for the ones that only fill up a cluster.
std::multiset<Tile> dealt_tiles(const Values& values, const std::vector<Int>& ends, Int columns) {
  const ItemLists lists(gemm().pipeline.schedule, values);
  const ClusterShape shape = lists.scheduler().shape;
  std::multiset<Tile> tiles;
  for (int cluster = 0; cluster < lists.scheduler().split_plan.clusters; ++cluster) {
    for (int index = 0; index < lists.count(cluster); ++index) {
      for (int rank = 0; rank < shape.m * shape.n; ++rank) {
        const WorkItem item = lists.item(cluster, {rank % shape.m, rank / shape.m, 0}, index);
        EXPECT_EQ(item.end_row, ends.at(item.batch));
        if (item.first_row < item.end_row && item.n < columns)
          tiles.emplace(item.batch, item.first_row, item.n);
      }
    }
  }
  return tiles;
}

TEST(GroupOrder, CoversEveryTileOfEveryGroupOnce) {
  std::mt19937_64 random(1);
  const auto up_to = [&](Int most) { return 1 + static_cast<Int>(random() % most); };
  constexpr Int side = 64;
  for (int trial = 0; trial < 100; ++trial) {
    const Int columns = up_to(9);
    std::multiset<Tile> expected;
    std::vector<Int> ends;
    std::string list;
    for (Int group = 0, groups = up_to(40), end = 0; group < groups; ++group) {
      const Int rows = random() % 3 == 0 && group != groups / 2 ? 0 : up_to(Int{1} << up_to(10));
      for (Int row = end; row < end + rows; row += side) {
        for (Int column = 0; column < columns; ++column) expected.emplace(group, row, column);
      }
      ends.push_back(end += rows);
      list += (group > 0 ? "," : "") + std::to_string(rows);
    }
    const Problem problem = gemm_problem(ends.back(), columns * side, side, {{"group_rows", list}});
    const Config pins = {{"tile", "64x64x64"},   {"cluster_m", up_to(2)},    {"cluster_n", up_to(2)},
                         {"sms", 4 * up_to(33)}, {"raster_group", up_to(6)}, {"ctas_per_sm", 1}};
    const Ranking ranking = Request(problem, pins, h100()).rank({Engine::Analytic}, Legality::Hardware);
    ASSERT_EQ(dealt_tiles(ranking.candidates[0].values, ends, columns), expected) << list;
  }
}

TEST(GroupOrder, GivesNoClusterAnItemIfEveryGroupIsEmpty) {
  const std::vector<GroupEnd> ends(5, {0, 0});
  const GroupOrder order = {ends.data(), 5, 7, 4, 64, 132, 1, {1, 1, 1}};
  for (int cluster = 0; cluster < order.clusters; ++cluster)
    EXPECT_EQ(order.item_count(NoReduction, cluster), 0);
}

TEST(GroupOrder, ABandOfMoreTilesThanAnIntCountsIsCutToTheRows) {
  const Config pins = {{"tile", "8x64x64"}, {"cluster", "1x1"}, {"raster_group", 4096}};
  const Request request(gemm_problem(64, 1 << 26, 64, {{"groups", 2}}), pins, h100());
  const ItemLists lists(gemm().pipeline.schedule,
                        request.rank({Engine::Analytic}, Legality::Hardware).candidates[0].values);
  const WorkItem item = lists.item(5, {0, 0, 0}, 0);
  EXPECT_EQ(Tile(item.batch, item.first_row, item.n), Tile(0, 8, 1));
}

}  // namespace
}  // namespace wsmodel::test
