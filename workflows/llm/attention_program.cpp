#include "workflows/llm/attention_program.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/families.h"

namespace wsmodel::llm {
namespace {

Int pieces_of(Int whole, Int piece) { return (whole + piece - 1) / piece; }

/// A tile's rows and its keys.
std::pair<Int, Int> tile_for(const BlockAttention& block, Int rows, Int window, bool is_fp8) {
  if (0 < window && window <= 256) return {64, 64};
  const auto padded = [](Int columns) { return pieces_of(columns, 32) * 32; };
  const bool is_wide =
      padded(block.key_size) + padded(block.value_size) > 320 || padded(block.value_size) > 128;
  const Int keys = is_wide || (is_fp8 && rows <= 64) ? 64 : 128;
  if (std::max(block.key_size, block.value_size) <= 64 && rows >= 2048 && window == 0 && !is_fp8)
    return {192, keys};
  return {rows <= 64 ? 64 : 128, keys};
}

/// No architecture has two of these. The kernel that merges the parts takes the sinks.
std::string template_for(const BlockAttention& block, bool is_split, bool is_packed) {
  if (block.has_sinks && !is_split) return is_packed ? "attend_sinks" : "attend_sinks_unpacked";
  const char* const variant = block.has_soft_cap ? "softcap" : block.has_alibi ? "alibi" : "plain";
  return fmt::format("attend_{}{}", variant, is_split ? "_split" : "");
}

/// A program file takes no larger tensor, and no GPU holds one.
Int elements_of(Int heads, Int tokens, Int columns) {
  return static_cast<Int>(std::min(
      0x1p40, static_cast<double>(heads) * static_cast<double>(tokens) * static_cast<double>(columns)));
}

}  // namespace

Int parts_for(Int tiles, Int trips, Int at_once) {
  constexpr Int most_parts = 64;
  // On the busiest SM. A part's start and end take about as long as four trips.
  const auto in_a_row = [&](Int parts) {
    return pieces_of(tiles * parts, at_once) * (pieces_of(trips, parts) + 4);
  };
  Int parts = 1;
  for (Int other = 2; other <= most_parts; ++other) parts = in_a_row(other) < in_a_row(parts) ? other : parts;
  return parts;
}

AttentionLaunch attention_program(const BlockAttention& block, const AttentionWork& work, Int window,
                                  Int sms) {
  constexpr Int most_packed_tokens = 64;
  constexpr Int most_unsplit_trips = 6;
  const bool is_fp8 = work.decodes && block.is_kv_fp8;
  const Int group = block.heads / block.kv_heads;
  const Int packed = work.queries <= most_packed_tokens ? group : 1;
  const Int rows = work.queries * packed;
  const auto [height, width] = tile_for(block, rows, window, is_fp8);
  const Int tiles = pieces_of(rows, height) * (block.heads / packed) * work.sequences;
  const Int reach = window > 0 ? window : work.keys;
  const Int trips = pieces_of(std::min(work.keys, reach + height / packed - 1), 64);
  const bool may_split = (rows <= 64 || tiles < sms) && trips > most_unsplit_trips;
  const Int parts = may_split ? parts_for(tiles, trips, is_fp8 ? 2 * sms : sms) : 1;

  const Int heads = work.sequences * block.heads;
  const Int kv_heads = work.sequences * block.kv_heads;
  const std::string name = template_for(block, parts > 1, packed > 1);
  std::string text(embedded_file("workflows/llm/programs/" + name + ".yaml.in"));
  for (const auto& [marker, number] :
       {std::pair{"@GROUP@", group},
        {"@PACKED@", packed},
        {"@D@", block.key_size},
        {"@DV@", block.value_size},
        {"@BM@", height},
        {"@BN@", width},
        {"@q_ELEMENTS@", elements_of(heads, work.queries, block.key_size)},
        {"@k_ELEMENTS@", elements_of(kv_heads, work.keys, block.key_size)},
        {"@v_ELEMENTS@", elements_of(kv_heads, work.keys, block.value_size)},
        {"@o_ELEMENTS@", elements_of(heads, work.queries, parts * block.value_size)},
        {"@lse_ELEMENTS@", elements_of(heads, work.queries, parts * 2)},
        {"@sinks_ELEMENTS@", block.heads},
        {"@slopes_ELEMENTS@", block.heads}})
    text = replace_all(std::move(text), marker, std::to_string(number));
  text = replace_all(std::move(text), "@CACHE@", is_fp8 ? "e4m3" : "bf16");

  AttentionLaunch launch = {.problem = {add_program(name, text).pipeline.name,
                                        {{"batch", work.sequences},
                                         {"kv_heads", block.kv_heads},
                                         {"seq", work.queries},
                                         {"seq_kv", work.keys},
                                         {"window", reach}}},
                            .parts = parts};
  if (parts > 1) launch.problem.settings["parts"] = parts;
  if (tiles * parts <= sms) launch.pins["persistent"] = "no";
  return launch;
}

}  // namespace wsmodel::llm
