#include "kernels/attention/terms.h"

namespace wsmodel::attention {
namespace {

using Labels = std::vector<std::string>;

std::vector<Int> key_tiles() {
  std::vector<Int> sides;
  for (Int side = 32; side <= 256; side += 16) sides.push_back(side);
  return sides;
}

}  // namespace

Expr length_of(const Expr& sequence, const Expr& least, const Expr& most) {
  constexpr Int period = 1 << 16;
  constexpr Int golden_stride = 40503;
  return most - (most - least) * (sequence * golden_stride % period) / period;
}

ProblemTerms add_problem(Pipeline& p) {
  const auto argument = [&](const char* name, const char* help, std::optional<Expr> fallback = {},
                            Int least = 1) {
    return p.add(Symbol{.name = name,
                        .kind = SymbolKind::Size,
                        .help = help,
                        .fallback = std::move(fallback),
                        .is_argument = true,
                        .least = least});
  };
  const auto choice = [&](const char* name, const char* help, Labels labels, const Expr& fallback = 0) {
    return p.add(Symbol{name, SymbolKind::Size, help, {}, std::move(labels), fallback});
  };
  ProblemTerms t;
  t.batch = argument("batch", "sequences", 1);
  t.heads = argument("heads", "heads of queries");
  t.kv_heads = argument("kv_heads", "heads of keys and values, which divides heads", t.heads);
  t.seq = argument("seq", "queries of a sequence, or the most that any has");
  t.seq_kv = argument("seq_kv", "the same of keys", t.seq);
  t.head_dim = p.add(
      Symbol{.name = "head_dim", .kind = SymbolKind::Size, .help = "columns of a head: 64, 128 or 256"});
  t.dtype = choice("dtype", "the type of Q, K and V", {"bf16", "fp16", "e4m3"});
  t.dtype_o = choice("dtype_o", "O's type", {"bf16", "fp16"}, equal(t.dtype, Int{Fp16}));
  t.causal = choice("causal", "whether a query sees no later key", {"no", "yes"});
  t.causal_align =
      choice("causal_align", "the corner that the mask's diagonal meets", {"bottom_right", "top_left"});
  t.layout = choice("layout", "the order of a dense tensor's indices", {"bhsd", "bshd"});
  t.min_seq = argument("min_seq", "the fewest queries of a sequence", t.seq, 0);
  t.min_seq_kv =
      argument("min_seq_kv", "the same of keys", select(equal(t.seq, t.seq_kv), t.min_seq, t.seq_kv), 0);
  t.page_size = p.add(Symbol{.name = "page_size",
                             .kind = SymbolKind::Size,
                             .help = "tokens in a page of K and V; 0 if they are not paged",
                             .fallback = 0,
                             .least = 0});
  t.lengths =
      choice("lengths", "whether lengths are read on the device, and how sequences then lie",
             {"fixed", "padded", "packed"}, t.min_seq < t.seq || t.min_seq_kv < t.seq_kv || 0 < t.page_size);
  t.lse = choice("lse", "whether each row's log-sum-exp is written", {"no", "yes"});
  // Every kernel looks for these two among its arguments.
  p.symbols[t.lengths.value()].is_argument = true;
  t.fp8 = p.define("fp8", equal(t.dtype, Int{E4m3}));
  t.accumulation =
      choice("accumulation", "whether FP8 sums move to fp32 every 1024 keys", {"fast", "promoted"}, t.fp8);
  t.window = p.add(Symbol{.name = "window",
                          .kind = SymbolKind::Size,
                          .help = "keys that a causal query sees, its own among them; 0 for all",
                          .fallback = 0,
                          .least = 0});

  t.input_bytes = p.define("input_bytes", 2 - t.fp8);
  t.promoted = p.define("promoted", t.accumulation);
  t.group = t.heads / t.kv_heads;
  return t;
}

Knobs add_knobs(Pipeline& p, const ProblemTerms& t) {
  const auto number = [&](const char* name, const char* help, std::vector<Int> domain,
                          std::optional<Int> usual = {}) {
    return p.add(Symbol{name, SymbolKind::Knob, help, std::move(domain), {}, {}, usual});
  };
  const auto choice = [&](const char* name, const char* help, Labels labels, std::optional<Int> usual = {}) {
    return p.add(Symbol{name, SymbolKind::Knob, help, {}, std::move(labels), {}, usual});
  };
  // The search goes through the knobs in this order, so those that rules tie together are adjacent.
  Knobs k;
  k.tile_m = number("tile_m", "rows of queries in a tile", {64, 128, 192});
  k.math_warpgroups = number("math_warpgroups", "warpgroups that multiply, each for 64 rows", {1, 2, 3});
  k.tile_n = number("tile_n", "keys in a step", key_tiles());
  k.overlap =
      choice("overlap", "whether a step goes in halves, with the next half's MMAs under this one's softmax",
             {"no", "yes"});
  k.q_operand = choice("q_operand", "where wgmma reads Q", {"shared", "registers"}, 0);
  k.schedule = choice("schedule", "whether MATH warpgroups take turns at the tensor core",
                      {"cooperative", "pingpong"});
  k.cluster_m = number("cluster_m", "CTAs that share K and V by multicast", {1, 2}, 1);
  k.persistent = choice("persistent", "whether a CTA loops over tiles", {"no", "yes"}, 1);
  k.reduction =
      choice("reduction", "how tiles whose keys are split are dealt", {"none", "workspace", "stream_k"}, 0);
  k.split_k = number("split_k", "CTAs that share a tile's keys; under stream_k, the most that may",
                     {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 44, 64, 128}, 1);
  k.order = choice("order", "how tiles of unequal length are dealt", {"rows", "paired", "longest_first"}, 0);
  k.k_stages = number("k_stages", "slots in K's ring", {1, 2, 3, 4});
  k.v_stages = number("v_stages", "slots in V's ring", {1, 2, 3, 4});
  for (const Expr& knob : {k.k_stages, k.v_stages}) p.symbols[knob.value()].is_detail = true;

  const Expr whole_group = min(t.group, band_rows);
  const auto tiles_with = [&](const Expr& heads) {
    return ceil_div(t.group, heads) * ceil_div(t.seq, k.math_warpgroups * (band_rows / heads));
  };
  k.packed_heads = p.add(Symbol{.name = "packed_heads",
                                .help = "heads of a group that share a tile, and so its keys",
                                .domain = {1, 2, 4, 7},
                                .fallback = select(tiles_with(whole_group) < tiles_with(1), whole_group, 1),
                                .usual = 1});
  k.sms = p.add(Symbol{.name = "sms",
                       .help = "SMs that the kernel may use; 0 for all",
                       .fallback = 0,
                       .usual = 0,
                       .least = 0});
  return k;
}

}  // namespace wsmodel::attention
