#include <fmt/format.h>

#include "kernels/attention/terms.h"

namespace wsmodel::attention {
namespace {

using builtin::symbol;

Expr scores_of(const Terms& t) { return band_rows * t.block_keys; }
Expr outputs_of(const Terms& t) { return band_rows * t.head_dim; }

/// S = Q K^T, for one block of the step's keys.
Step scores_work(const Terms& t, int block, bool q_in_registers) {
  const Expr row_bytes = t.head_dim * t.input_bytes;
  const Work work = {
      .unit = Unit::Tensor,
      .flop = 2 * scores_of(t) * t.head_dim,
      .mmas = row_bytes / mma_depth_bytes,
      .smem_bytes = ((q_in_registers ? 0 : band_rows) + t.block_keys) * row_bytes,
      .density = 2 / t.input_bytes,
      .reads = q_in_registers ? std::vector{t.keys} : std::vector{t.keys, t.queries},
      .call = fmt::format("multiply_keys(scores[{0}], {1}, keys.slot(), {0})", block,
                          q_in_registers ? "own_queries" : "queries.slot() + copy * band_bytes")};
  return on_tiles(work, q_in_registers ? std::vector{TileRef{t.query_tile}} : std::vector<TileRef>{},
                  {{t.scores, block}});
}

/// O += P V.
Step output_work(const Terms& t, int block, ChannelId ring, const char* name) {
  const Work work = {
      .unit = Unit::Tensor,
      .flop = 2 * scores_of(t) * t.value_columns,
      .mmas = t.block_keys * t.input_bytes / mma_depth_bytes * t.output_parts,
      .smem_bytes = t.block_keys * t.value_columns * t.input_bytes,
      .density = 2 / t.input_bytes,
      .reads = {ring},
      .call = fmt::format("multiply_values(output, weights[{0}], {1}.slot(), {0})", block, name)};
  return on_tiles(work, {{t.weights, block}, {t.output}}, {{t.output}});
}

/// The same steps with Q in registers, or in its slot.
template <class Make>
Steps on_queries(const Terms& t, const Make& make) {
  return {If{t.q_in_registers, make(true)}, If{!t.q_in_registers, make(false)}};
}

/// The same step on V's ring, or on that of its transpose.
template <class Make>
Steps on_values(const Terms& t, const Make& make) {
  return {If{!t.fp8, {make(t.values, "values")}}, If{t.fp8, {make(t.transposed, "transposed")}}};
}

Steps get_values(const Terms& t) {
  return on_values(t, [](ChannelId ring, const char* /*name*/) { return Get{ring}; });
}

Steps free_values(const Terms& t) {
  return on_values(t, [](ChannelId ring, const char* /*name*/) { return Consumed{ring}; });
}

Steps multiply_keys(const Terms& t, int block) {
  return on_queries(t, [&](bool in_registers) { return Steps{scores_work(t, block, in_registers)}; });
}

Steps multiply_values(const Terms& t, int block) {
  return on_values(t, [&](ChannelId ring, const char* name) { return output_work(t, block, ring, name); });
}

/// As one group.
Steps multiply_both(const Terms& t, int block) {
  Steps both = multiply_keys(t, block) + multiply_values(t, block);
  for (Step& variant : both) {
    Work& work = std::get<Work>(std::get<If>(variant).body.front());
    work.joins = work.reads.front() != t.keys;
    work.interleaved = t.interleaved;
  }
  return both;
}

Step await_scores(const Terms& t, int block, Int in_flight = 0) {
  return on_tiles(Wait{Unit::Tensor, in_flight, fmt::format("settle(scores[{}])", block)},
                  {{t.scores, block}});
}
Step await_output(const Terms& t) { return on_tiles(Wait{Unit::Tensor, 0, "settle(output)"}, {{t.output}}); }

Step updating_output(const Terms& t, Step step) {
  return on_tiles(std::move(step), {{t.output}}, {{t.output}});
}

std::string amend(int block) {
  return fmt::format("softmax.amend(weights[{0}], scores[{0}], output)", block);
}

/// Ends the MMAs that ran beside the softmax of `block`.
Step await_and_amend(const Terms& t, int block, const std::string& settle_scores = {}) {
  return on_tiles(Wait{Unit::Tensor, 0, settle_scores + "settle(output), " + amend(block)},
                  {{t.scores, block}, {t.weights, block}, {t.output}}, {{t.weights, block}, {t.output}});
}

Steps mask(const Terms& t, const Expr& step, int block) {
  const Expr first_key = (symbol(builtin::ItemFirstStep) + step) * t.tile_n + block * t.block_keys;
  // The call finds the edge itself.
  const Expr key = first_key + t.skipped_keys;
  const Expr masked = scores_of(t) * ((t.open_keys < key + t.block_keys) + (key < t.first_open_key));
  const Work work = lane_work({.half_rate = 2 * masked, .dependent = masked});
  const Expr mean_keys = t.seq_kv - t.causal * min(t.seq, t.seq_kv) / 2;
  const Expr mean_steps =
      ceil_div(select(t.window, min(mean_keys, t.window + t.tile_n), mean_keys), t.tile_n);
  const Expr has_edge = t.causal || !divides(t.tile_n, t.seq_kv) || t.min_seq_kv < t.seq_kv;
  return {on_tiles(lane_work({}, fmt::format("softmax.mask(scores[{}], {})", block, first_key.text())),
                   {{t.scores, block}}, {{t.scores, block}}),
          If{has_edge, {work}, false, mean_steps}};
}

/// A multiply-add comes ahead of each exponential, and half a conversion and an addition after it. One weight
/// in eight is checked.
Work exponentiate(const Terms& t, std::string call, Int votes) {
  return lane_work({.full_rate = scores_of(t) * (2 - t.fp8),
                    .half_rate = scores_of(t) * select(t.fp8, 7, 5) / 8,
                    .sfu = scores_of(t),
                    .votes = votes},
                   std::move(call));
}

Steps weigh(const Terms& t, int block, bool amends = false) {
  const std::string call = fmt::format("softmax.weigh(weights[{0}], scores[{0}])", block);
  Step step = on_tiles(exponentiate(t, amends ? call + ", " + amend(block) : call, 1), {{t.scores, block}},
                       {{t.weights, block}});
  if (amends) step.tiles.reads.push_back({t.output}), step.tiles.writes.push_back({t.output});
  return {step};
}

/// It finds the base, and subtracts it from each score before it scales them.
Steps weigh_first(const Terms& t) {
  Work work = exponentiate(t, "softmax.weigh_first(weights[0], scores[0])", 2);
  work.instructions.full_rate = work.instructions.full_rate + scores_of(t);
  return mask(t, 0, 0) + Steps{lane_work({.half_rate = scores_of(t), .dependent = scores_of(t)}),
                               on_tiles(work, {{t.scores, 0}}, {{t.weights, 0}})};
}

Step collect_sums(const Terms& t) {
  return If{t.fp8, {updating_output(t, lane_work({}, "softmax.collect_sums(output)"))}};
}

/// Turn i lets warpgroup i % math_warpgroups multiply, and is given by the one before it.
Step take_turn(const Terms& t) { return If{t.pingpong, {Get{t.turn}}}; }
Steps pass_turn(const Terms& t) {
  return {
      If{t.pingpong,
         {Skip{t.turn, 1}, Put{t.turn}, If{2 < t.math_warpgroups, {Skip{t.turn, t.math_warpgroups - 2}}}}}};
}

/// The tensor core keeps about 14 bits of an FP8 sum, so the output moves on to fp32 totals now and then.
Step promote(const Terms& t) {
  Work work = lane_work({.full_rate = 2 * outputs_of(t)},
                        "promote(output, softmax, totals.slot(), step > promotion_steps)");
  work.smem_bytes = 2 * outputs_of(t) * 4;
  work.stages = t.totals;
  return If{t.promoted,
            {If{divides(t.promotion_steps, symbol(builtin::StepIndex)),
                {updating_output(t, work)},
                false,
                t.promotion_steps}}};
}

/// Each step multiplies its own keys, and the values of the step before.
Steps whole_step(const Terms& t) {
  return Steps{Get{t.keys}, take_turn(t)} + multiply_keys(t, 0) + get_values(t) + multiply_values(t, 0) +
         pass_turn(t) + Steps{await_scores(t, 0, 1), Consumed{t.keys}, await_output(t)} + free_values(t) +
         mask(t, symbol(builtin::StepIndex), 0) + weigh(t, 0, true);
}

/// The same in two blocks. While the tensor core has one's registers, the softmax has the other's.
Steps overlapped_step(const Terms& t) {
  const auto half = [&](int multiplied, const Expr& weighed_step) {
    const Steps masking = mask(t, weighed_step, 1 - multiplied);
    return Steps{If{t.interleaved, masking}, take_turn(t)} + multiply_both(t, multiplied) + pass_turn(t) +
           Steps{If{!t.interleaved, masking}} + weigh(t, 1 - multiplied) +
           Steps{await_and_amend(t, 1 - multiplied, fmt::format("settle(scores[{}]), ", multiplied))};
  };
  const Expr step = symbol(builtin::StepIndex);
  return Steps{Get{t.keys}} + get_values(t) + half(0, step - 1) + half(1, step) + Steps{Consumed{t.keys}} +
         free_values(t);
}

Steps first_keys(const Terms& t) {
  const Steps whole = Steps{await_scores(t, 0), Consumed{t.keys}} + weigh_first(t);
  const Steps overlapped = multiply_keys(t, 1) + Steps{await_scores(t, 0, 1)} + weigh_first(t) +
                           Steps{await_scores(t, 1), Consumed{t.keys}};
  return Steps{Get{t.keys}} + multiply_keys(t, 0) + Steps{If{!t.overlap, whole}, If{t.overlap, overlapped}};
}

Steps last_values(const Terms& t) {
  const Steps second_block = mask(t, symbol(builtin::ItemSteps) - 1, 1) + weigh(t, 1) +
                             Steps{await_and_amend(t, 1)} + multiply_values(t, 1);
  return get_values(t) + multiply_values(t, 0) +
         Steps{If{t.overlap, second_block}, await_output(t), collect_sums(t)} + free_values(t);
}

Steps attend(const Terms& t) {
  Work fetch_queries = lane_work({.full_rate = t.band_bytes / 16},
                                 "fetch_queries(own_queries, queries.slot() + copy * band_bytes)");
  fetch_queries.smem_bytes = t.band_bytes;
  fetch_queries.reads = {t.queries};
  const Steps step = {If{!t.overlap, whole_step(t)}, If{t.overlap, overlapped_step(t)}, collect_sums(t),
                      promote(t)};
  const Work add_totals =
      lane_work({.full_rate = outputs_of(t)}, "add_totals(output, softmax, totals.slot())");
  // The first keys and the last values make up the step that the loop passes over. The closed form counts
  // that step in their place.
  return {
      Get{t.queries},
      If{t.q_in_registers, {on_tiles(fetch_queries, {}, {{t.query_tile}})}},
      If{1, first_keys(t), true},
      If{t.q_in_registers, {Consumed{t.queries}}},
      ForSteps{{If{0 < symbol(builtin::StepIndex), step}}},
      If{!t.q_in_registers, {Consumed{t.queries}}},
      If{1, last_values(t), true},
      If{t.promoted, {If{t.promotion_steps < symbol(builtin::ItemSteps), {updating_output(t, add_totals)}}}}};
}

/// Every part writes its sums, and the last to arrive merges them all in order.
Step check_tally() { return AtomicArrive{true, "__any_sync(~0u, others_have_arrived(params, item, copy))"}; }

Steps merge_parts(const Terms& t) {
  const Expr last = symbol(builtin::ArrivedLast);
  const Expr bytes = t.real_rows * (t.head_dim + 8) * 4;
  const Expr parts = select(0 < t.real_rows, symbol(builtin::ItemParts), 0);
  const Expr rounds = t.head_dim / 2 / t.merged_at_once;
  // Between two rounds of loads, the new base, two exponentials and the additions wait for each other.
  constexpr Int chain = 40;
  // The first sums are added while the later ones stream in, which for a whole band takes the longer.
  const Expr exposed = parts * (band_rows - t.real_rows);
  const Work rescale = lane_work({.full_rate = 2 * outputs_of(t) * exposed / band_rows,
                                  .dependent = 128 * chain * rounds * exposed / band_rows});
  return {check_tally(),
          on_tiles(Partials{Direction::Write, bytes, 1, 1,
                            "write_part(params, item, copy, tile, output, softmax)"},
                   {{t.output}}),
          If{!last, {AtomicArrive{false, "__any_sync(~0u, arrive(params, item, copy))"}}},
          If{last,
             {updating_output(t, Partials{Direction::Read, bytes, parts, rounds,
                                          "merge_parts(params, item, copy, tile, output, softmax)"}),
              rescale}}};
}

/// Each thread adds 4 columns of one row at a time, and writes them to O.
Steps merge_rows(const Terms& t) {
  const Expr last = symbol(builtin::ArrivedLast);
  const Expr bytes = select(0 < t.real_rows, t.merged_rows * (t.head_dim + 2) * 4, 0);
  const Expr rounds = ceil_div(t.merged_rows * t.head_dim, Int{4} * 128);
  const Expr loaded = 128 * rounds * round_up(t.split_k, t.parts_at_once);
  return {

      on_tiles(Partials{Direction::Write, bytes, 1, 1,
                        "write_part_by_rows(params, item, copy, tile, output, softmax)"},
               {{t.output}}),
      If{!last, {AtomicArrive{false, "__any_sync(~0u, arrive(params, item, copy))"}}},
      If{last,
         {Partials{Direction::Read, bytes, symbol(builtin::ItemParts), rounds,
                   "merge_rows<parts_at_once>(params, item, copy, tile, output, softmax)", t.parts_at_once},
          lane_work({.full_rate = 10 * loaded, .dependent = 2 * loaded})}}};
}

Steps write_output(const Terms& t, const Expr& is_written) {
  // A quad of lanes writes 16 neighbours, for which 16-bit types take a shuffle.
  const Access write = {
      .direction = Direction::Write,
      .box = {t.o, symbol(builtin::ItemM) * t.tile_m + symbol(builtin::Instance) * band_rows, 0, band_rows,
              t.head_dim, "", symbol(builtin::ItemBatch)},
      .piece_elements = 16,
      .operations = 2,
      .lane_elements = 4};
  return {If{.condition = t.has_queries, .body = {write}, .is_surveyed = true},
          If{!is_written,
             {on_tiles(lane_work({}, "write_rows(params, tile, copy, output, softmax)"), {{t.output}})}}};
}

}  // namespace

Role math_role(const Terms& t) {
  const Expr copy = symbol(builtin::Instance);
  const Expr shared = 1 < symbol(builtin::ItemParts);
  const Steps item = {
      on_tiles(lane_work({.full_rate = outputs_of(t) / 2}, "clear(output)"), {}, {{t.output}}),
      // A short item would otherwise pay this round trip after its last step, and not while it waits for its
      // first.
      If{t.merges_by_rows, {If{shared, {check_tally()}}}}, If{0 < symbol(builtin::ItemSteps), attend(t)},
      If{t.in_workspace,
         {If{shared, {If{!t.merges_by_rows, merge_parts(t)}, If{t.merges_by_rows, merge_rows(t)}}}}},
      If{!t.in_workspace || !shared || symbol(builtin::ArrivedLast),
         write_output(t, t.merges_by_rows && shared)}};
  const Expr is_last = equal(copy + 1, t.math_warpgroups);
  return {"math",
          t.math_warpgroups,
          4,
          t.math_registers,
          {If{t.pingpong, {If{is_last, pass_turn(t)}, If{!is_last, {Skip{t.turn, copy}}}}},
           ForItems{item,
                    {"const Tile tile = params.scheduler.locate(item);",
                     "Softmax softmax(params, tile, copy);", "Output output;", "Scores scores[1 + overlap];",
                     "Weights weights[1 + overlap];", "[[maybe_unused]] Queries own_queries;"}}},
          {{"bool arrived_last = false;", t.in_workspace}}};
}

}  // namespace wsmodel::attention
