#include "kernels/attention/terms.h"

#include "model/pipeline/resources.h"

namespace wsmodel::attention {

using builtin::symbol;

Terms::Terms(Pipeline& p) : ProblemTerms(add_problem(p)), Knobs(add_knobs(p, *this)) {
  add_tile(p);
  add_registers(p);
  add_buffers(p);
  add_schedule(p);
  for (const auto& [counter, name] :
       {std::pair{&slab, "slab"}, {&box, "box"}, {&band, "band"}, {&lap, "lap"}})
    *counter = p.add(Symbol{name, SymbolKind::Runtime});
}

void Terms::add_tile(Pipeline& p) {
  pingpong = p.define("pingpong", schedule);
  q_in_registers = p.define("q_in_registers", q_operand);
  in_workspace = p.define("in_workspace", 0 < reduction);
  // The printer and the shared device code know these from GEMM.
  p.define("team", math_warpgroups);
  p.define("cluster_n", 1);
  p.define("ctas_per_sm", 1);

  band_tokens = p.define("band_tokens", band_rows / packed_heads);
  tile_tokens = p.define("tile_tokens", math_warpgroups * band_tokens);
  packs = ceil_div(group, packed_heads);
  token_tiles = ceil_div(seq, tile_tokens);

  const Expr row_bytes = head_dim * input_bytes;
  slab_bytes = p.define("slab_bytes", min(row_bytes, 128));
  slabs = p.define("slabs", row_bytes / slab_bytes);
  band_bytes = p.define("band_bytes", band_rows * row_bytes);
  stage_bytes = p.define("stage_bytes", tile_n * row_bytes);
  // Each CTA of a cluster loads its share of a step's keys, and no box crosses a page.
  const Expr own_tokens = tile_n / cluster_m;
  Expr common = 1;
  for (Int unit = 2; unit <= 128; unit *= 2)
    common = select(divides(unit, own_tokens) && divides(unit, page_size), unit, common);
  box_tokens = p.define("box_tokens", select(divides(own_tokens, page_size), own_tokens, common));
  block_keys = p.define("block_keys", tile_n / (1 + overlap));
  // With FP8's extra warpgroup, a wider wgmma would not fit the registers of the launch.
  output_width = p.define("output_width", select(fp8, min(head_dim, 128), head_dim));
  output_parts = p.define("output_parts", head_dim / output_width);
  ones = p.define("ones", 8 * fp8);
  value_columns = p.define("value_columns", head_dim + output_parts * ones);
  interleaved = overlap && !pingpong && head_dim * input_bytes <= 128;
  promotion_steps = p.define("promotion_steps", promotion_keys / tile_n);
}

void Terms::add_registers(Pipeline& p) {
  threads = (math_warpgroups + 1 + fp8) * 4 * symbol(builtin::WarpSize);
  at_launch = launch_registers(threads);
  const Expr plenty = symbol(builtin::MaxRegisters) <= at_launch;
  const Expr helper = select(3 <= math_warpgroups + fp8, 32, 40);
  const Expr math =
      min(at_launch + (1 + fp8) * (at_launch - helper) / math_warpgroups, symbol(builtin::MaxRegisters)) / 8 *
      8;
  helper_registers = p.define("helper_registers", select(plenty, at_launch, helper));
  math_registers = p.define("math_registers", select(plenty, at_launch, math));
  merged_at_once =
      p.define("merged_at_once", select(64 < head_dim && head_dim / 2 + 64 + 48 <= math_registers, 64, 32));
  // In a merge by rows, a part takes 5 registers of each thread, and a lane of each row.
  most_parts = min((math_registers - 72) / 5, min(32, head_dim / 4));
  merged_rows = min(band_rows, seq * packed_heads);
  parts_at_once =
      p.add(Symbol{.name = "parts_at_once",
                   .help = "parts of split keys that are loaded together; above 1, they merge by rows",
                   .fallback = select(in_workspace && merged_rows * head_dim <= 512 * min(split_k, 8),
                                      ceil_div(split_k, ceil_div(split_k, max(1, most_parts))), 1),
                   .usual = 1});
  merges_by_rows = in_workspace && 1 < parts_at_once;
  query_tile = p.add(RegisterTile{"own_queries", band_bytes});
  scores = p.add(RegisterTile{"scores", band_rows * block_keys * 4, 1 + overlap});
  weights = p.add(RegisterTile{"weights", band_rows * block_keys * input_bytes, 1 + overlap});
  output = p.add(RegisterTile{"output", band_rows * value_columns * 4});
}

void Terms::add_buffers(Pipeline& p) {
  keys = p.add(Channel{"keys", k_stages, stage_bytes, 1, math_warpgroups, cluster_m});
  values = p.add(Channel{"values", v_stages, stage_bytes, 1, select(fp8, 1, math_warpgroups), cluster_m});
  transposed = p.add(Channel{"transposed", 2 * fp8,
                             p.define("transposed_bytes", round_up(tile_n * value_columns, 1024)), 1,
                             math_warpgroups});
  // One thread signals for a warpgroup, whose other warps may not yet have seen its turn. So each has two.
  turn = p.add(Channel{"turn", select(pingpong, 2 * math_warpgroups, 0), 0});
  totals = p.add(Staging{"totals", 1, band_rows * head_dim * 4, select(promoted, math_warpgroups, 0)});

  const auto ring_of = [&](const Expr& depth) {
    return Channel{"queries", depth, math_warpgroups * band_bytes, 1, math_warpgroups};
  };
  std::vector<Channel> with_two = p.channels;
  with_two.push_back(ring_of(2));
  const Expr two_fit = smem_layout(with_two, p.stagings).total_bytes <= smem_limit(1);
  q_stages = p.add(Symbol{.name = "q_stages",
                          .help = "slots in Q's ring",
                          .domain = {1, 2},
                          .fallback = select(persistent && !q_in_registers && two_fit, 2, 1),
                          .yields = true});
  queries = p.add(ring_of(q_stages));
}

/// To the scheduler, each head of keys is a problem: its group's queries are M, and the keys are K.
void Terms::add_schedule(Pipeline& p) {
  const Expr rows = (packs * token_tiles - 1) * tile_m + ((seq - 1) % tile_tokens + 1) * packed_heads;
  q = p.add(Tensor{"q", Axis::M, rows, head_dim, input_bytes});
  k = p.add(Tensor{"k", Axis::N, head_dim, seq_kv, input_bytes, 0, 1});
  v = p.add(Tensor{"v", Axis::N, head_dim, seq_kv, input_bytes, 0, 1});
  o = p.add(Tensor{"o", Axis::M, rows, head_dim, 2});

  // `Scheduler::tile_steps` does the same on the device, with the lengths that it reads.
  const Expr sequence = symbol(builtin::ItemBatch) / kv_heads;
  const Expr own_queries = length_of(sequence, min_seq, seq);
  own_keys = length_of(sequence, min_seq_kv, seq_kv);
  const Expr first_tile = symbol(builtin::ItemM) / cluster_m * cluster_m;
  const Expr end = min(own_queries, ((first_tile + cluster_m - 1) / packs + 1) * tile_tokens);
  const Expr lag = select(causal_align, 0, own_keys - own_queries);
  const auto seen_before = [&](const Expr& token) {
    return select(causal, min(own_keys, max(0, token + lag)), own_keys);
  };
  const auto first_seen_by = [&](const Expr& token) {
    return select(window, min(own_keys, max(0, token + lag + 1 - window)), 0);
  };
  const Expr seen = seen_before(end);
  const Expr seeing =
      select(causal && !causal_align, min(own_queries, own_keys),
             select(window, min(own_queries, own_keys + window - 1), own_queries) * (0 < own_keys));
  p.tensors[q].used_lines = seeing * group;
  // A row that sees no key still gets its zeros.
  p.tensors[o].used_lines = own_queries * group;
  p.tensors[k].used_lines = p.tensors[v].used_lines =
      (seen_before(own_queries) - first_seen_by(0)) * (0 < own_queries);
  for (const auto& [own, whole] : {std::pair{&k_in_window, k}, {&v_in_window, v}}) {
    Tensor tensor = p.tensors[whole];
    tensor.name += "_in_window", tensor.layers = 0 < window, p.tensors[whole].layers = !window;
    *own = p.add(tensor);
  }
  skipped_keys = first_seen_by(first_tile / packs * tile_tokens);
  const Expr first_token =
      symbol(builtin::ItemM) / packs * tile_tokens + symbol(builtin::Instance) * band_tokens;
  open_keys = seen_before(first_token + 1), first_open_key = first_seen_by(first_token + band_tokens - 1);
  real_rows = min(band_rows, round_up(max(0, own_queries - first_token) * packed_heads, 16));
  has_queries = equal(min_seq, seq) || first_tile / packs * tile_tokens < own_queries;
  const Expr all_steps = ceil_div(select(causal && causal_align, min(seq, seq_kv), seq_kv), tile_n);
  const Expr most_steps = select(
      window, min(all_steps, ceil_div(window + min(seq, cluster_m * tile_tokens) - 1, tile_n)), all_steps);
  const Expr differ = (causal && 1 < token_tiles) || window || min_seq < seq || min_seq_kv < seq_kv;

  p.schedule = {
      .extent_m = rows,
      .extent_n = head_dim,
      .tile_m = tile_m,
      .tile_n = head_dim,
      .steps = most_steps,
      .cluster_m = cluster_m,
      .group = most_items,
      .batches = batch * kv_heads,
      .reduction = p.define("deal", select(in_workspace, reduction + 1, Int{NoReduction})),
      .split = split_k,
      .hand_off_steps = p.define("hand_off_steps", 3),
      .persistent = persistent,
      .sm_limit = sms,
      .tile_steps = select(differ, select(has_queries, ceil_div(seen - skipped_keys, tile_n), 0), most_steps),
      .order = order};
}

}  // namespace wsmodel::attention
