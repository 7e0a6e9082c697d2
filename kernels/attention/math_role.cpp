#include <fmt/format.h>

#include "kernels/attention/terms.h"

namespace wsmodel::attention {
namespace {

using builtin::symbol;

Expr scores_of(const Terms& t) { return band_rows * t.tile_n; }
Expr outputs_of(const Terms& t) { return band_rows * t.head_dim; }

Work lane_work(std::string call, const Expr& streamed = 0, const Expr& half_rate = 0) {
  return {.unit = Unit::Alu, .amount = 0, .streamed = streamed, .call = std::move(call), .half_rate = half_rate};
}

/// S = Q K^T.
Steps multiply_keys(const Terms& t) {
  const Expr row_bytes = t.head_dim * t.input_bytes;
  const auto with = [&](const Expr& query_rows, std::vector<ChannelId> reads, const char* operand) {
    return Work{.unit = Unit::Tensor,
                .amount = 2 * scores_of(t) * t.head_dim,
                .mmas = row_bytes / mma_depth_bytes,
                .smem_bytes = (query_rows + t.tile_n) * row_bytes,
                .density = 2 / t.input_bytes,
                .reads = std::move(reads),
                .call = fmt::format("multiply_keys(scores, {}, keys.slot())", operand)};
  };
  return {If{t.q_in_registers, {with(0, {t.keys}, "own_queries")}},
          If{!t.q_in_registers, {with(band_rows, {t.keys, t.queries}, "queries.slot() + copy * band_bytes")}}};
}

/// The same step on V's ring, or on that of its transpose.
template <class Make>
Steps on_values(const Terms& t, const Make& make) {
  return {If{!t.fp8, {make(t.values, "values")}}, If{t.fp8, {make(t.transposed, "transposed")}}};
}

Steps get_values(const Terms& t) {
  return on_values(t, [](ChannelId ring, const char* /*name*/) { return Get{ring}; });
}

/// O += P V.
Steps multiply_values(const Terms& t) {
  return on_values(t, [&](ChannelId ring, const char* name) {
    return Work{.unit = Unit::Tensor,
                .amount = 2 * scores_of(t) * t.head_dim,
                .mmas = t.tile_n * t.input_bytes / mma_depth_bytes * (t.head_dim / t.output_width),
                .smem_bytes = t.stage_bytes,
                .density = 2 / t.input_bytes,
                .reads = {ring},
                .call = fmt::format("multiply_values(output, weights, {}.slot())", name)};
  });
}

Steps finish_values(const Terms& t) {
  return Steps{Wait{Unit::Tensor, 0, "settle(output)"}} +
         on_values(t, [](ChannelId ring, const char* /*name*/) { return Consumed{ring}; });
}

/// Waits for the scores of `step`, frees their operands, and masks them.
Steps finish_keys(const Terms& t, const Expr& step, const Expr& in_flight) {
  const Expr steps = symbol(builtin::ItemSteps);
  const Expr frees_queries = select(t.q_in_registers, step.is(0) ? 1 : 0, equal(step + 1, steps));
  // The call finds the edge itself. This is where it lies in most tiles.
  const Expr band_end = (t.math_warpgroups - symbol(builtin::Copy)) * t.band_tokens;
  const Expr edge_steps = select(t.causal, ceil_div(band_end, t.tile_n), !divides(t.tile_n, t.seq_kv) || t.min_seq_kv < t.seq_kv);
  const Expr mean_steps = ceil_div(t.seq_kv - t.causal * min(t.seq, t.seq_kv) / 2, t.tile_n);
  return {Wait{Unit::Tensor, in_flight, "settle(scores)"},
          Consumed{t.keys},
          If{frees_queries, {Consumed{t.queries}}, false, mean_steps},
          lane_work(fmt::format("softmax.mask<{}>(scores, item.first_step + {})", !step.is(0), step.text())),
          If{t.causal || 0 < edge_steps, {If{steps <= step + edge_steps, {lane_work("", 0, 2 * scores_of(t))}, false, mean_steps}}}};
}

/// A multiply-add comes ahead of each exponential, and an addition and half a conversion after it.
Work exponentiate(const Terms& t, std::string call) {
  return {.unit = Unit::Sfu, .amount = scores_of(t), .streamed = 5 * scores_of(t) / 2, .call = std::move(call), .votes = 1};
}

/// Turn i lets warpgroup i % math_warpgroups multiply, and is given by the one before it.
Step take_turn(const Terms& t) { return If{t.pingpong, {Get{t.turn}}}; }
Steps pass_turn(const Terms& t) {
  return {If{t.pingpong, {Skip{t.turn, 1}, Put{t.turn}, If{2 < t.math_warpgroups, {Skip{t.turn, t.math_warpgroups - 2}}}}}};
}

/// The tensor core keeps about 14 bits of an FP8 sum, so the output moves on to fp32 totals now and then.
Step promote(const Terms& t) {
  Work work = lane_work("promote(output, softmax, totals.slot(), step > promotion_steps)", 2 * outputs_of(t));
  work.smem_bytes = 2 * 4 * outputs_of(t);
  work.stages = t.totals;
  return If{t.promoted, {If{divides(t.promotion_steps, symbol(builtin::StepIndex)), {work}, false, t.promotion_steps}}};
}

/// Each step multiplies its own keys, and the values of the step before.
Steps main_step(const Terms& t) {
  const Expr step = symbol(builtin::StepIndex);
  const Steps overlapped = Steps{Get{t.keys}, take_turn(t)} + multiply_keys(t) + get_values(t) + multiply_values(t) +
                           pass_turn(t) + finish_keys(t, step, 1) + Steps{lane_work("softmax.look(scores)")} + finish_values(t);
  const Steps in_order = get_values(t) + Steps{take_turn(t)} + multiply_values(t) + Steps{Get{t.keys}} + 
                         multiply_keys(t) + pass_turn(t) + finish_keys(t, step, 0) + finish_values(t) + Steps{lane_work("softmax.look(scores)")};
  return {If{t.overlap, overlapped}, If{!t.overlap, in_order}, lane_work("if (!(x & 4)) softmax.mask(scores, item.first_step + step)"), exponentiate(t, "softmax.weigh(weights, scores, output)"), promote(t)};
}

Steps attend(const Terms& t) {
  Work fetch_queries = lane_work("fetch_queries(own_queries, queries.slot() + copy * band_bytes)", t.band_bytes / 16);
  fetch_queries.smem_bytes = t.band_bytes;
  fetch_queries.reads = {t.queries};
  const Steps first_scores = Steps{Get{t.keys}} + multiply_keys(t) + finish_keys(t, 0, 0) + Steps{lane_work("", 0, scores_of(t)), exponentiate(t, "softmax.weigh_first(weights, scores)")};
  const Steps last_values = get_values(t) + multiply_values(t) + finish_values(t);
  // Together, those two are the step that the loop passes over, and that the closed form counts in their place.
  return {Get{t.queries},
          If{t.q_in_registers, {fetch_queries}},
          If{1, first_scores, true},
          ForSteps{{If{0 < symbol(builtin::StepIndex), main_step(t)}}},
          If{1, last_values, true},
          If{t.promoted, {If{t.promotion_steps < symbol(builtin::ItemSteps), {lane_work("add_totals(output, softmax, totals.slot())", outputs_of(t))}}}}};
}

/// Every part writes its sums, and the last to arrive merges them all in order.
Steps merge_parts(const Terms& t) {
  const Expr last = symbol(builtin::ArrivedLast);
  // Only warps that have rows take part.
  const Expr rows = min(band_rows, round_up(t.seq * t.packed_heads, 16));
  const Expr bytes = rows * (t.head_dim + 8) * 4;
  return {Tally{true, "__any_sync(~0u, others_have_arrived(params, item, copy))"},
          Partials{Direction::Write, bytes, 1, 1, "write_part(params, item, copy, tile, output, softmax)"},
          If{!last, {Tally{false, "__any_sync(~0u, arrive(params, item, copy))"}}},
          If{last, {Partials{Direction::Read, bytes, symbol(builtin::ItemParts), ceil_div(t.head_dim, 128),
                             "merge_parts(params, item, copy, tile, output, softmax)"}}}};
}

Steps write_output(const Terms& t) {
  // A quad of lanes writes 16 neighbours, for which 16-bit types take a shuffle.
  const Access write = {.direction = Direction::Write,
                        .box = {t.o, symbol(builtin::ItemM) * t.tile_m + symbol(builtin::Copy) * band_rows, 0, band_rows,
                                t.head_dim, "", symbol(builtin::ItemBatch)},
                        .piece_elements = 16,
                        .operations = 2,
                        .lane_elements = 4};
  return {If{0 < symbol(builtin::ItemSteps), {write}}, lane_work("write_rows(params, tile, copy, output, softmax)")};
}

}  // namespace

Role math_role(const Terms& t) {
  const Expr copy = symbol(builtin::Copy);
  const Expr shared = 1 < symbol(builtin::ItemParts);
  const Steps item = {
      lane_work("clear(output)", outputs_of(t) / 2),
      If{0 < symbol(builtin::ItemSteps), attend(t)},
      If{t.in_workspace, {If{shared, merge_parts(t)}}},
      If{!t.in_workspace || !shared || symbol(builtin::ArrivedLast), write_output(t)}};
  const Expr is_last = equal(copy + 1, t.math_warpgroups);
  return {"math",
          t.math_warpgroups,
          4,
          t.math_registers,
          {If{t.pingpong, {If{is_last, pass_turn(t)}, If{!is_last, {Skip{t.turn, copy}}}}},
           ForItems{item,
                    {"const Tile tile = params.scheduler.locate(item);", "Softmax softmax(params, tile, copy);",
                     "Output output;", "Scores scores;", "Weights weights;", "[[maybe_unused]] Queries own_queries;"}}},
          {{"bool arrived_last = false;", t.in_workspace}}};
}

}  // namespace wsmodel::attention
