#include "codegen/codes.h"
#include "kernels/gemm/terms.h"

namespace wsmodel::gemm {

using builtin::symbol;

Steps load_packed(const Terms& t, Int half, const Expr& issuer) {
  const Expr step = symbol(builtin::ItemFirstStep) + symbol(builtin::StepIndex);
  const Expr in_turns = 1 < t.b.receivers;
  const auto load = [&](TensorId tensor, const char* name, const Expr& line, const Expr& lines,
                        const Expr& offset) {
    const std::string map = name + std::string(half == 0 ? "_map" : "_up_map");
    return Load{t.ring,
                {tensor, t.b.first_row, line, t.b.tile_rows, lines, map, t.b.batch, half},
                t.a.bytes + half * (t.b.bytes / t.halves) + offset,
                t.b.receivers,
                issuer,
                in_turns};
  };
  const Expr code_lines = t.tile_k * t.weight_bits / 16;
  const Expr group_lines = 1 + t.zero_points;
  const Expr group = select(t.group_size, step * t.tile_k / max(1, t.group_size), 0);
  return {
      If{!in_turns || equal(symbol(builtin::StepIndex) % t.b.receivers, t.b.rank),
         {load(t.codes, "codes", step * code_lines, code_lines, 0),
          load(t.weight_scales, "scales", group * group_lines, t.stage_groups * group_lines, t.code_bytes)}}};
}

Steps multiply_packed(const Terms& t) {
  constexpr Int threads = 128;
  const Expr depth = 16 * t.group_slices;
  const Expr groups = t.slabs * t.bands * (4 / t.group_slices);
  // Loads of codes and scales, their addresses, and the sums with zero points.
  const Expr fixed =
      (ceil_div(t.weight_bits, 3) + 1 + t.zero_points) * select(0 < t.group_size && t.group_size < 64, 2, 1);
  // The MMAs' descriptors, and the step's loop and barriers, take turns with those at the schedulers.
  const Expr around = threads * 3 * t.group_slices + threads * 32 / max(1, groups);
  const Work unpack = {.unit = Unit::Lanes,
                       .instructions = {.full_rate = t.packed * (threads * fixed + around),
                                        .half_rate = t.packed * threads * t.group_slices *
                                                     unpacking_quarters(t.weight_bits, t.weight_exponent_bits,
                                                                        t.weight_is_signed, t.zero_points,
                                                                        equal(t.dtype_a, Int{Fp16}))},
                       .smem_bytes = mma_rows * depth * t.weight_bits / 8 + 256,
                       .call = "weights.unpack(ring.slot(), member, slab, band, part)"};
  const Work multiply = {.unit = Unit::Tensor,
                         .flop = 2 * mma_rows * t.wide * depth,
                         .mmas = t.group_slices,
                         .smem_bytes = t.wide * depth * 2,
                         .reads = {t.ring},
                         .call = "weights.multiply(accumulator, ring.slot(), slab, band, part, step > 0)"};
  // The first wait of a step sees the last MMAs of the step before end.
  const If release = {
      !(t.slab + t.band + t.part) && 0 < symbol(builtin::StepIndex), {Consumed{t.ring}}, false, groups};
  const TileRef set = {t.weights, select(equal(t.group_slices, 4), (t.slab * t.bands + t.band) % 2, t.part)};
  const Steps group = {on_tiles(unpack, {}, {set}), on_tiles(multiply, {set}, {{t.accumulator, t.band}}),
                       Wait{Unit::Tensor, 1}, release};
  return {Repeat{t.slab, t.slabs, {Repeat{t.band, t.bands, {Repeat{t.part, 4 / t.group_slices, group}}}}}};
}

}  // namespace wsmodel::gemm
