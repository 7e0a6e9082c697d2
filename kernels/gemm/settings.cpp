#include "kernels/gemm/terms.h"
#include "kernels/gemm/weight_types.h"
#include "model/schedule/group_loads.h"

namespace wsmodel::gemm {
namespace {

using Labels = std::vector<std::string>;

std::vector<Int> tile_sides() {
  std::vector<Int> sides;
  for (Int side = 8; side <= widest_mma; side += 8) sides.push_back(side);
  sides.insert(sides.end(), {320, 384});
  return sides;
}

/// The largest power of two, up to TMA's 16, that divides all of `lengths`.
Expr common_alignment(const std::vector<Expr>& lengths) {
  Expr alignment = 1;
  for (Int unit = 2; unit <= tma_alignment; unit *= 2) {
    Expr all = 1;
    for (const Expr& length : lengths) all = all && divides(unit, length);
    alignment = select(all, unit, alignment);
  }
  return alignment;
}

/// The same facts as in `weight_types`, as formulas of the label's number.
void describe_weights(Pipeline& p, ProblemTerms& t) {
  const std::vector<WeightType>& types = weight_types();
  // Each run of types has one formula, which keeps the chain of choices short.
  const auto column = [&](const auto& value_of) {
    Expr formula = 0;
    for (Int first = 0, end = 0; first < std::ssize(types); first = end) {
      const Int start = value_of(types[first]);
      const Int slope = first + 1 < std::ssize(types) ? value_of(types[first + 1]) - start : 0;
      while (end < std::ssize(types) && value_of(types[end]) == start + (end - first) * slope) ++end;
      formula = select(first + E4m3 <= t.dtype_b, start + (t.dtype_b - (first + E4m3)) * slope, formula);
    }
    return select(t.packed, formula, 0);
  };
  t.weight_bits = p.define("weight_bits", column([](const WeightType& type) { return type.bits; }));
  t.weight_exponent_bits =
      p.define("weight_exponent_bits", column([](const WeightType& type) { return type.exponent_bits; }));
  t.weight_is_signed =
      p.define("weight_is_signed", column([](const WeightType& type) { return Int{type.is_signed}; }));
}

void add_groups(Pipeline& p, ProblemTerms& t) {
  const auto count = [&](const char* name, const char* help, Int most, bool is_argument) {
    return p.add(Symbol{.name = name,
                        .kind = SymbolKind::Size,
                        .help = help,
                        .fallback = 0,
                        .is_argument = is_argument,
                        .least = 0,
                        .most = most});
  };
  t.groups = count("groups", "experts, each with a B of its own, that share the m rows; 0 for none",
                   most_groups, false);
  t.group_rows =
      count("group_rows", "each group's rows, such as 100,0,3000; scaled to m if that is given", 0, true);
  p.symbols.back().is_list = true;
  t.skew = count("skew", "without group_rows, group i has rows in proportion to (i + 1) ^ (-skew / 100)",
                 most_skew, true);
  t.grouped =
      p.add(Symbol{"grouped", SymbolKind::Size, "follows from groups", {}, {"no", "yes"}, 0 < t.groups});
}

void add_settings(Pipeline& p, ProblemTerms& t) {
  const auto argument = [&](const char* name, const char* help, std::optional<Int> fallback = {}) {
    return p.add(Symbol{.name = name,
                        .kind = SymbolKind::Size,
                        .help = help,
                        .fallback = fallback,
                        .is_argument = true,
                        .least = fallback == 0 ? 0 : 1});
  };
  const auto choice = [&](const char* name, const char* help, Labels labels, const Expr& fallback = 0) {
    return p.add(Symbol{name, SymbolKind::Size, help, {}, std::move(labels), fallback});
  };
  const Labels inputs = {"bf16", "fp16", "e4m3", "e5m2"};
  const Labels scalings = {"none", "tensor", "row", "block"};
  const Labels yes_or_no = {"no", "yes"};

  t.m = argument("m", "rows of A and D");
  t.n = argument("n", "rows of B, and columns of D (which SwiGLU halves)");
  t.k = argument("k", "columns of A and B");
  t.batch = argument("batch", "problems of this shape, a constant stride apart", 1);
  t.dtype_a = choice("dtype_a", "A's type", inputs);
  Labels weights = {"bf16", "fp16"};
  for (const WeightType& type : weight_types()) weights.push_back(type.name);
  t.dtype_b = choice("dtype_b", "B's type, which is packed if it is narrower than A's", weights, t.dtype_a);
  t.dtype_d = choice("dtype_d", "D's type, and C's and the bias's", {"bf16", "fp16", "fp32"},
                     select(equal(t.dtype_a, Int{Fp16}), Int{OutFp16}, Int{OutBf16}));
  t.layout_a = choice("layout_a", "A's indices, the contiguous one last", {"mk", "km"});
  t.layout_b = choice("layout_b", "B's indices, the contiguous one last", {"nk", "kn"});
  t.lda = argument("lda", "A's pitch in elements; 0 for dense", 0);
  t.ldb = argument("ldb", "B's pitch", 0);
  t.ldd = argument("ldd", "D's pitch, and C's", 0);
  t.align_a_bytes = argument("align_a_bytes", "what A's address is a multiple of", tma_alignment);
  t.align_b_bytes = argument("align_b_bytes", "the same for B", tma_alignment);
  t.align_d_bytes = argument("align_d_bytes", "the same for D", tma_alignment);
  t.gather = choice("gather", "whether A's rows come through an index array", yes_or_no);

  const Expr fp8 = Int{E4m3} <= t.dtype_a;
  const Expr usual_scaling = select(fp8, Int{PerTensor}, Int{Unscaled});
  t.scale_a = choice("scale_a", "A's fp32 scales", scalings, usual_scaling);
  t.scale_b = choice("scale_b", "B's fp32 scales", scalings, usual_scaling);
  t.accumulation =
      choice("accumulation", "whether FP8 sums move to fp32 every 128 of K", {"fast", "promoted"}, fp8);
  t.alpha = choice("alpha", "whether the product is multiplied by a run-time alpha", yes_or_no);
  t.beta = choice("beta", "whether beta * C is added", yes_or_no);
  t.bias = choice("bias", "whether a bias is added to each column", yes_or_no);
  t.activation =
      choice("activation", "applied last", {"none", "relu", "gelu", "gelu_tanh", "silu", "swiglu"});

  t.packed = p.define("packed", !fp8 && Int{E4m3} <= t.dtype_b);
  t.group_size = p.add(Symbol{.name = "group_size",
                              .kind = SymbolKind::Size,
                              .help = "packed weights along K that share a scale; 0 for a whole row",
                              .fallback = select(t.packed, 128, 0),
                              .least = 0});
  t.zero_points = choice("zero_points", "whether each such group also has a zero point", yes_or_no);
  add_groups(p, t);
}

}  // namespace

ProblemTerms add_problem(Pipeline& p) {
  ProblemTerms t;
  add_settings(p, t);
  t.input_bytes = p.define("input_bytes", select(Int{E4m3} <= t.dtype_a, 1, 2));
  t.output_bytes = p.define("output_bytes", select(equal(t.dtype_d, Int{OutFp32}), 4, 2));
  describe_weights(p, t);
  t.block_scaled = p.define("block_scaled", equal(t.scale_a, Int{PerBlock}));
  t.promoted = p.define("promoted", t.accumulation);
  t.gathered = p.define("gathered", t.gather);
  t.gated = p.define("gated", equal(t.activation, Int{SwiGlu}));
  t.halves = p.define("halves", 1 + t.gated);
  t.reads_vectors = t.bias || equal(t.scale_a, Int{PerRow}) || equal(t.scale_b, Int{PerRow});

  const auto pitch = [](const Expr& given, const Expr& dense) { return select(!given, dense, given); };
  const Expr a_pitch = pitch(t.lda, select(t.layout_a, t.m, t.k));
  const Expr b_pitch = select(t.packed, tma_alignment, pitch(t.ldb, select(t.layout_b, t.n, t.k)));
  const Expr columns = t.n / t.halves;
  t.a_align = p.define("a_align", common_alignment({t.align_a_bytes, a_pitch * t.input_bytes}));
  t.b_align = p.define("b_align", common_alignment({t.align_b_bytes, b_pitch * t.input_bytes,
                                                    (t.gated && t.layout_b) * columns * t.input_bytes}));
  // A TMA store clips at the edge in units of 16 B, so it would overwrite a row's padding.
  t.d_align = p.define("d_align",
                       common_alignment({t.align_d_bytes, t.ldd * t.output_bytes, columns * t.output_bytes}));
  t.tma_serves_a = equal(t.a_align, tma_alignment) && !t.gathered;
  t.tma_serves_b = equal(t.b_align, tma_alignment);
  t.a_is_narrow = select(t.layout_a, t.m, t.k) * t.input_bytes < swizzle_bytes;
  t.b_is_narrow = !t.packed && select(t.layout_b, t.n, t.k) * t.input_bytes < swizzle_bytes;
  t.tma_serves_d = equal(t.d_align, tma_alignment) && equal(t.output_bytes, 2);
  return t;
}

Knobs add_knobs(Pipeline& p, const ProblemTerms& t) {
  const auto number = [&](const char* name, const char* help, std::vector<Int> domain,
                          std::optional<Int> usual = {}, std::optional<Expr> derived = {}) {
    return p.add(Symbol{name, SymbolKind::Knob, help, std::move(domain), {}, std::move(derived), usual});
  };
  const auto choice = [&](const char* name, const char* help, Labels labels, std::optional<Expr> derived = {},
                          Int usual = 0) {
    return p.add(Symbol{name, SymbolKind::Knob, help, {}, std::move(labels), std::move(derived), usual});
  };
  // The search goes through the knobs in this order, so those that rules tie together are adjacent.
  Knobs k;
  k.swap = choice("swap", "whether B is wgmma's first operand, which frees tile_m of its multiple of 64",
                  {"no", "yes"});
  k.tile_m = number("tile_m", "rows of an output tile", tile_sides());
  k.tile_n = number("tile_n", "columns of an output tile", tile_sides());
  k.cluster_m = number("cluster_m", "CTAs along M that share B by multicast", {1, 2, 4});
  k.cluster_n = number("cluster_n", "CTAs along N that share A by multicast", {1, 2, 4});
  k.ctas_per_sm = number("ctas_per_sm", "CTAs that share an SM", {1, 2}, 1);
  k.reduction =
      choice("reduction", "where the sums of a split K meet", {"none", "cluster", "workspace", "stream_k"});
  k.split_k = number("split_k", "CTAs that share a tile's K; under stream_k, the most that may",
                     {1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 22, 32, 44, 64, 128}, 1);
  k.schedule = choice("schedule", "whether MATH warpgroups share each tile or take turns",
                      {"cooperative", "pingpong"});
  k.tile_k = number("tile_k", "depth of one stage", {64, 128, 256});
  k.loader = choice("loader", "what moves the operands", {"tma", "cp_async", "cp_async_wait"},
                    select(t.tma_serves_a && t.tma_serves_b, Int{Tma}, Int{CpAsync}));
  k.tma_operand =
      choice("tma_operand", "the operand that a cp.async loader leaves to TMA", {"none", "a", "b"},
             select(equal(t.tma_serves_a, t.tma_serves_b), Int{NeitherByTma},
                    select(t.tma_serves_a, Int{AByTma}, Int{BByTma})));
  for (const Expr& knob : {k.loader, k.tma_operand})
    p.symbols[knob.value()].searched_if =
        (t.tma_serves_a && t.a_is_narrow) || (t.tma_serves_b && t.b_is_narrow);
  k.math_warpgroups = number("math_warpgroups", "warpgroups that multiply", {1, 2, 3});
  k.dma_warps = number("dma_warps", "warps that load; two TMA warps take A and B", {1, 2, 4, 8});
  k.stages = number("stages", "slots in the ring", {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
  for (const Expr& knob : {k.math_warpgroups, k.dma_warps, k.stages})
    p.symbols[knob.value()].is_detail = true;
  k.mma_depth = p.add(Symbol{.name = "mma_depth",
                             .help = "wgmma groups left in flight while the next slot is awaited",
                             .domain = {0, 1, 2},
                             .fallback = !t.promoted,
                             .usual = 1,
                             .least = 0});
  // It pays once an epilogue is long, and the ring has the slots to spare.
  const Expr staggers = !k.schedule && 1 < k.math_warpgroups && equal(k.mma_depth, 1) && 4 <= k.stages &&
                        Int{128} * 256 <= k.tile_m * k.tile_n && equal(k.loader, Int{Tma});
  k.stagger = p.add(Symbol{.name = "stagger",
                           .help = "steps by which the first MATH warpgroup ends a tile ahead of the others",
                           .domain = {0, 1, 2, 3},
                           .fallback = select(staggers, 3, 0),
                           .usual = 0,
                           .least = 0});
  k.persistent = choice("persistent", "whether a CTA loops over tiles", {"no", "yes"}, 1, 1);
  k.store = choice("store", "what writes the output", {"tma", "direct"},
                   !t.tma_serves_d || equal(k.reduction, Int{InCluster}));
  k.raster = choice("raster", "the axis along which the tile order moves first", {"m", "n"}, 0);
  // A band this thick makes a wave about square. If there is only one, and no cluster scatters it, a thinner
  // band does the same for each GPC's run of CTAs, whose requests for one box L2 then serves as one.
  const Expr one_run = !t.grouped && equal(k.cluster_m * k.cluster_n, 1) &&
                       ceil_div(t.m, k.tile_m) * ceil_div(t.n, k.tile_n) <= builtin::symbol(builtin::Sms);
  const Expr side = select(k.raster, k.tile_n * k.cluster_n, k.tile_m * k.cluster_m);
  k.raster_group = number("raster_group", "clusters that it moves along that axis", {}, {},
                          select(one_run, max(2, 448 / side), max(1, 2048 / side)));
  // DRAM serves a row's next step with this one's at little cost. Weights that are packed lie in long runs.
  const auto in_pairs_of_lines = [&](const Expr& transposed, const Expr& pitch) {
    return transposed || divides(2 * swizzle_bytes, select(pitch, pitch, t.k) * t.input_bytes);
  };
  // Where many tiles share both operands, few loads miss.
  const Expr streams = t.m <= 512 * max(1, t.groups) || t.n <= 256;
  const Expr promotes = streams && !t.packed && !(t.layout_a && t.layout_b) &&
                        8 * swizzle_bytes <= t.k * t.input_bytes && in_pairs_of_lines(t.layout_a, t.lda) &&
                        in_pairs_of_lines(t.layout_b, t.ldb) && t.tma_serves_a && t.tma_serves_b;
  k.promotion_bytes = p.add(Symbol{.name = "promotion_bytes",
                                   .help = "what a miss brings from DRAM of a row along K: 128 or 256",
                                   .fallback = select(promotes, 256, 128),
                                   .usual = 128});
  // TMA takes runs of 16 B, and a group may start at any row. A small tile waits for its loads, and not for
  // its MATH warps.
  k.scale_loader =
      choice("scale_loader", "what moves the block scales that lie in runs of 16 B", {"cp_async", "tma"},
             t.block_scaled && !t.gathered && !t.grouped && divides(4, t.m) &&
                 Int{128} * 128 <= k.tile_m * k.tile_n);
  k.sms = p.add(Symbol{.name = "sms",
                       .help = "SMs that the kernel may use; 0 for all",
                       .fallback = 0,
                       .usual = 0,
                       .least = 0});
  return k;
}

}  // namespace wsmodel::gemm
