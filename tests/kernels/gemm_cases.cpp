#include "tests/kernels/gemm_cases.h"

namespace wsmodel::test {
namespace {

using Cases = std::vector<GemmCase>;

std::vector<Config> each_reduction(Int split, const Config& common = {}) {
  std::vector<Config> pins;
  for (const char* reduction : {"cluster", "workspace", "stream_k"})
    pins.push_back(with(common, {{"reduction", reduction}, {"split_k", split}}));
  return pins;
}

void add_loops(Cases& cases) {
  for (const Int k : {8, 16, 64}) {
    cases.push_back(
        {"short K loop",
         gemm_problem(128, 128, k),
         {{{"stages", 6}, {"tile", "128x128x64"}},
          {{"stages", 6}, {"tile", "128x128x64"}, {"mma_depth", 3}, {"stagger", 3}},
          {{"stages", 6}, {"tile", "64x64x64"}, {"schedule", "pingpong"}, {"loader", "cp_async"}}}});
  }
  cases.push_back({"short K loop", gemm_problem(1, 4096, 512), each_reduction(8)});
  cases.push_back({"fewer steps than parts", gemm_problem(64, 64, 136), each_reduction(8)});
  cases.push_back({"K left over", gemm_problem(200, 264, 5000, {{"dtype_d", "fp32"}}), each_reduction(7)});
  cases.push_back({"helpers", gemm_problem(1664, 1792, 4104), each_reduction(4, {{"tile", "128x128x64"}})});

  std::vector<Config> depths;
  for (Int stages = 1; stages <= 5; ++stages) {
    for (Int depth = 0; depth < stages; ++depth)
      depths.push_back(
          {{"tile", "128x128x64"}, {"cluster", "2x1"}, {"stages", stages}, {"mma_depth", depth}});
  }
  cases.push_back({"slot released early", gemm_problem(2048, 2304, 520), depths});
}

void add_tile_counts(Cases& cases) {
  for (const Int batch : {1, 3}) {
    cases.push_back(
        {"odd tiles in a cluster",
         gemm_problem(384, 384, 256, {{"batch", batch}}),
         {{{"tile", "128x128x64"}, {"cluster", "2x1"}},
          {{"tile", "128x128x64"}, {"cluster", "1x2"}, {"raster_group", 2}},
          {{"tile", "128x128x64"}, {"cluster", "2x2"}, {"split_k", 2}, {"reduction", "cluster"}}}});
  }
  std::vector<Config> turns;
  for (const Int sms : {1, 2, 0})
    turns.push_back({{"tile", "128x128x64"}, {"cluster", "1x1"}, {"schedule", "pingpong"}, {"sms", sms}});
  turns.push_back({{"tile", "128x128x64"}, {"cluster", "2x1"}, {"schedule", "pingpong"}});
  cases.push_back({"CTA without a tile", gemm_problem(384, 128, 256, {{"beta", "yes"}}), turns});
  cases.push_back(
      {"shared GPU",
       gemm_problem(2304, 4352, 1024),
       {{{"sms", 100}}, {{"sms", 100}, {"reduction", "stream_k"}}, {{"sms", 7}, {"cluster", "2x1"}}}});
  cases.push_back({"shared memory to the brim",
                   gemm_problem(1024, 1024, 1024),
                   {{{"tile", "128x128x64"}, {"stages", 7}, {"store", "direct"}},
                    {{"tile", "64x8x64"}, {"stages", 25}, {"split_k", 1}},
                    {{"tile", "64x64x64"}, {"stages", 7}, {"store", "direct"}, {"ctas_per_sm", 2}}}});
}

void add_edges(Cases& cases) {
  const std::vector<Config> odd_widths = {{{"tile", "128x88x64"}, {"cluster", "2x1"}},
                                          {{"tile", "24x128x64"}, {"cluster", "1x2"}},
                                          {{"tile", "64x136x64"}, {"loader", "cp_async"}}};
  for (const char* layout_a : {"mk", "km"}) {
    for (const char* layout_b : {"nk", "kn"}) {
      for (const Int m : {1, 7, 17, 65}) {
        const Settings padded = {
            {"layout_a", layout_a}, {"layout_b", layout_b}, {"lda", 208}, {"ldb", 312}, {"ldd", 304}};
        cases.push_back({"ragged edges", gemm_problem(m, 296, 201, padded), odd_widths});
      }
    }
  }
  const std::vector<Config> loaders = {{}, {{"loader", "cp_async_wait"}}};
  cases.push_back(
      {"misalignment", gemm_problem(130, 64, 64, {{"lda", 65}, {"ldb", 65}, {"ldd", 65}}), loaders});
  cases.push_back(
      {"misalignment",
       gemm_problem(256, 256, 256, {{"align_a_bytes", 2}, {"align_b_bytes", 2}, {"align_d_bytes", 2}}),
       loaders});
  cases.push_back({"misalignment", gemm_problem(129, 50257, 768), loaders});
  cases.push_back({"misalignment", gemm_problem(129, 50257, 77, {{"layout_b", "kn"}}), loaders});
  cases.push_back({"misalignment", gemm_problem(129, 257, 333, {{"dtype", "e4m3"}}), loaders});
}

void add_packed_weights(Cases& cases) {
  const Settings int4 = {{"dtype_b", "int4"}};
  cases.push_back({"packed K left over", gemm_problem(9, 200, 1096, int4), each_reduction(3)});
  cases.push_back({"packed steps fewer than parts", gemm_problem(16, 64, 72, int4), each_reduction(8)});
  cases.push_back({"packed bands beyond the edge",
                   gemm_problem(300, 328, 512, {{"dtype_b", "uint3"}, {"zero_points", "yes"}, {"batch", 2}}),
                   {{{"tile", "128x256x64"}, {"cluster", "2x2"}},
                    {{"tile", "256x128x64"}, {"cluster", "2x1"}},
                    {{"tile", "64x64x128"}, {"schedule", "pingpong"}}}});
  for (const Int size : {0, 16, 32, 64, 512}) {
    cases.push_back(
        {"scales beside a stage",
         gemm_problem(
             24, 256, 1280,
             {{"dtype_a", "fp16"}, {"dtype_b", "e3m2"}, {"group_size", size}, {"activation", "swiglu"}}),
         {{{"tile_k", 64}}, {{"tile_k", 256}}}});
  }
}

void add_groups(Cases& cases) {
  const auto grouped = [](const char* rows, Int n, Int k, Settings more = {}) {
    more.insert({{"group_rows", rows}, {"n", n}, {"k", k}});
    return Problem{"gemm", more};
  };
  const std::vector<Config> shapes = {{{"tile", "128x128x64"}, {"cluster", "2x1"}},
                                      {{"tile", "128x104x64"}, {"cluster", "1x2"}, {"raster_group", 2}},
                                      {{"tile", "40x128x64"}, {"schedule", "pingpong"}},
                                      {{"tile", "136x128x64"}, {"store", "direct"}}};
  cases.push_back({"odd tiles in a group", grouped("384,384,384", 384, 256), shapes});
  cases.push_back({"empty groups", grouped("0,0,1,700,0,65,0", 392, 200), shapes});
  cases.push_back({"gathered groups",
                   grouped("3,0,517,129", 512, 256, {{"gather", "yes"}, {"activation", "swiglu"}}),
                   {{}, {{"swap", "no"}}}});
  cases.push_back(
      {"packed groups", grouped("3,0,217,9", 200, 384, {{"dtype_b", "int8"}}), {{}, {{"cluster", "2x1"}}}});
  for (const char* scale : {"tensor", "row", "block"}) {
    cases.push_back({"scales of groups",
                     grouped("130,0,7,300", 520, 400, {{"dtype", "e4m3"}, {"scale", scale}}),
                     {{{"swap", "no"}}, {{"swap", "yes"}}}});
  }
  cases.push_back({"tiles that straddle blocks of scales",
                   gemm_problem(132, 520, 512, {{"dtype", "e4m3"}, {"scale", "block"}}),
                   {{{"tile_n", 96}}, {{"tile_n", 192}, {"swap", "yes"}, {"scale_loader", "cp_async"}}}});
  cases.push_back(
      {"block scales beyond K",
       gemm_problem(70, 512, 272, {{"dtype", "e4m3"}, {"scale", "block"}, {"activation", "swiglu"}}),
       each_reduction(4)});
}

}  // namespace

std::vector<Values> GemmCase::configs() const {
  std::vector<Values> all;
  all.reserve(pins.size());
  for (const Config& config : pins)
    all.push_back(Request(problem, config, h100())
                      .rank({Engine::Analytic}, Legality::Generatable)
                      .candidates[0]
                      .values);
  return all;
}

const std::vector<GemmCase>& gemm_cases() {
  static const Cases all = [] {
    Cases cases;
    add_loops(cases);
    add_tile_counts(cases);
    add_edges(cases);
    add_packed_weights(cases);
    add_groups(cases);
    return cases;
  }();
  return all;
}

}  // namespace wsmodel::test
