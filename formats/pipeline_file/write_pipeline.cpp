#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "formats/pipeline_file/draft.h"
#include "formats/pipeline_file/pipeline_file.h"
#include "model/expr/formula.h"
#include "model/pipeline/binding.h"
#include "model/schedule/group_loads.h"

namespace wsmodel::pipeline_file {
namespace {

constexpr std::size_t line_width = 110;

/// Keys and their values, in order.
using Fields = std::vector<std::pair<std::string, std::string>>;

/// Quoted if YAML would read it as anything else, inside { } or outside.
std::string scalar(const std::string& text, bool in_flow) {
  const bool plain = !text.empty() &&
                     text.find_first_of(in_flow ? ",[]{}:#'\"?" : ":#'\"") == std::string::npos &&
                     std::string_view("!&*-[]{}%@|>").find(text[0]) == std::string_view::npos;
  return plain ? text : "'" + replace_all(text, "'", "''") + "'";
}

bool is_list(const std::string& key) { return key == "reads" || key == "writes"; }

class Writer {
 public:
  Writer(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), values_(values) {
    for (int slot = builtin::SlotCount; slot < std::ssize(pipeline.symbols); ++slot)
      fixed_[slot] = !pipeline.symbols[slot].labels.empty();
  }

  std::string text() && {
    line(0, "kind: pipeline");
    line(0, fmt::format("version: {}", format_version));
    line(0, fmt::format("family: {}  # Its settings, knobs, rules, tensors, grid and device functions.",
                        pipeline_.name));
    symbols();
    rings();
    line(0, "\nroles:");
    for (const Role& each : pipeline_.roles) role(each);
    line(0, "\n# The family's definitions that stand above, with their values here:");
    for (const auto& [name, definition] : used_) {
      const std::string value = fmt::format("#   {} = {}", name, definition.evaluate(values_));
      const std::string whole = value + " = " + formula_of(folded(definition));
      line(0, whole.size() <= line_width ? whole : value);
    }
    return std::move(text_);
  }

 private:
  void line(int indent, const std::string& text) { text_ += std::string(indent, ' ') + text + "\n"; }

  /// On one line if it fits.
  void mapping(int indent, const std::string& head, Fields fields) {
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
    std::vector<std::string> pairs;
    for (const auto& [key, value] : fields)
      pairs.push_back(key + ": " + (is_list(key) ? value : scalar(value, true)));
    const std::string flow = fmt::format("{}: {{{}}}", head, fmt::join(pairs, ", "));
    if (indent + flow.size() <= line_width) return line(indent, flow);
    line(indent, head + ":");
    for (const auto& [key, value] : fields)
      line(indent + (head.starts_with("- ") ? 4 : 2),
           key + ": " + (is_list(key) ? value : scalar(value, false)));
  }

  /// Settles all that the fixed settings decide, and keeps the other names.
  [[nodiscard]] Expr folded(const Expr& e) const {
    if ((e.symbols() & ~fixed_).none()) return e.evaluate(values_);
    if (e.op() == Op::Symbol) return e;
    std::vector<Expr> operands;
    for (const Expr& operand : e.operands()) operands.push_back(folded(operand));
    if (e.op() == Op::Named) return operands[0].is_constant() ? operands[0] : e;
    return Expr::make(e.op(), std::move(operands));
  }

  void note_names(const Expr& e) {
    if (e.op() == Op::Named) {
      used_.try_emplace(e.name(), e.operands()[0]);
    } else {
      for (const Expr& operand : e.operands()) note_names(operand);
    }
  }

  /// Empty if it has the value that goes without saying.
  std::string formula(const Expr& e, std::optional<Int> usual = {}) {
    const Expr simple = folded(e);
    note_names(simple);
    return usual && simple.is(*usual) ? "" : formula_of(simple);
  }

  static std::string yes_if(bool flag) { return flag ? "yes" : ""; }

  /// Such a size is left out, so that it follows another list too.
  [[nodiscard]] bool follows_list(int slot) const {
    const std::optional<int> list = pipeline_.find("group_rows");
    if (!list || values_[*list] == 0) return false;
    const std::vector<Int>& counts = counts_of(values_[*list]);
    const std::string& name = pipeline_.symbols[slot].name;
    return name == "groups" || (name == "m" && values_[slot] == std::reduce(counts.begin(), counts.end()));
  }

  void symbols() {
    Fields fixed;
    Fields sizes;
    Fields knobs;
    for (int slot = builtin::SlotCount; slot < std::ssize(pipeline_.symbols); ++slot) {
      const Symbol& symbol = pipeline_.symbols[slot];
      const bool follows = symbol.fallback && symbol.fallback->evaluate(values_) == values_[slot];
      if (symbol.kind == SymbolKind::Runtime || (follows && !fixed_[slot]) || follows_list(slot)) continue;
      (fixed_[slot]                      ? fixed
       : symbol.kind == SymbolKind::Size ? sizes
                                         : knobs)
          .emplace_back(symbol.name, to_string(setting_of(symbol, values_[slot])));
    }
    line(0, "\n# Flags override these. Delete a parameter, or give it a list, to let the solver choose it.");
    mapping(0, "sizes", sizes);
    line(0, "parameters:");
    for (const auto& [name, value] : knobs) line(2, fmt::format("{}: {}", name, value));
    line(0, "\n# The steps are written for these values alone.");
    std::string row = "fixed: {";
    for (const auto& field : fixed) {
      const std::string pair =
          fmt::format("{}: {}{}", field.first, field.second, &field == &fixed.back() ? "}" : ",");
      if (row.size() + pair.size() >= line_width) line(0, std::exchange(row, "       "));
      row += (row.ends_with('{') ? "" : " ") + pair;
    }
    line(0, row);
  }

  [[nodiscard]] std::string name_of(std::optional<ChannelId> channel) const {
    return channel ? pipeline_.channels[*channel].name : "";
  }

  void rings() {
    line(0, "\nchannels:");
    for (const Channel& c : pipeline_.channels) {
      if (folded(c.depth).is(0)) continue;
      mapping(
          2, c.name,
          {{"depth", formula(c.depth)},
           {"bytes", formula(c.slot_bytes, 0)},
           {"over", name_of(c.over)},
           {"writers", formula(c.writers)},
           {"readers", formula(c.readers)},
           {"copying_warps", formula(c.copying_warps, 0)},
           {"peers", formula(c.peers)},
           {"peer_stride", formula(c.peer_stride, folded(c.peers).is(1) ? std::optional(1) : std::nullopt)}});
    }
    bool has_heading = false;
    for (const Staging& s : pipeline_.stagings) {
      if (folded(s.instances).is(0)) continue;
      if (!std::exchange(has_heading, true)) line(0, "stagings:");
      mapping(2, s.name,
              {{"depth", formula(s.depth)},
               {"bytes", formula(s.slot_bytes)},
               {"over", name_of(s.over)},
               {"copies", formula(s.instances)}});
    }
  }

  void locals(int indent, const std::vector<std::string>& declarations) {
    if (!declarations.empty()) line(indent, "locals:");
    for (const std::string& declaration : declarations) line(indent + 2, "- " + scalar(declaration, false));
  }

  void role(const Role& r) {
    if (folded(r.instances).is(0)) return;
    line(2, r.name + ":");
    const Fields fields = {{"warps", formula(r.warps)},
                           {"copies", formula(r.instances)},
                           {"registers", formula(r.registers)},
                           {"takes_turns", formula(r.takes_turns, 0)},
                           {"team", r.team ? formula(*r.team) : ""},
                           {"lead_steps", formula(r.lead_steps, 0)}};
    for (const auto& [key, value] : fields) {
      if (!value.empty()) line(4, key + ": " + scalar(value, false));
    }
    std::vector<std::string> declarations;
    for (const Local& local : r.locals) {
      if (!folded(local.needed).is(0)) declarations.push_back(local.declaration);
    }
    locals(4, declarations);
    line(4, "steps:");
    steps(r.body, 6);
  }

  void steps(const Steps& list, int indent) {
    for (const Step& step : list) {
      tiles_ = step.tiles;
      step.visit([&](const auto& kind) { this->write(kind, indent); });
    }
  }

  /// Takes the block's head back if its body comes to nothing.
  void block(int indent, const Fields& head, const std::string& key, const Steps& body) {
    const std::size_t start = text_.size();
    for (const auto& [name, value] : head) {
      if (!value.empty())
        line(indent, (text_.size() == start ? "- " : "  ") + name + ": " + scalar(value, false));
    }
    line(indent, (text_.size() == start ? "- " : "  ") + key + ":");
    const std::size_t empty = text_.size();
    steps(body, indent + 4);
    if (text_.size() == empty) text_.resize(start);
  }

  void write(const ForItems& loop, int indent) {
    block(indent, {}, "for_items", loop.body);
    locals(indent + 2, loop.locals);
  }
  void write(const ForSteps& loop, int indent) {
    if (!loop.bounds) return block(indent, {}, "for_steps", loop.body);
    const auto& [counter, begin, end] = *loop.bounds;
    block(indent, {{"for", counter.name()}, {"from", formula(begin, 0)}, {"below", formula(end)}}, "do",
          loop.body);
  }
  void write(const Repeat& loop, int indent) {
    if (!folded(loop.count).is(0))
      block(indent, {{"repeat", formula(loop.count)}, {"as", loop.counter.name()}}, "do", loop.body);
  }
  void write(const If& branch, int indent) {
    const Expr condition = folded(branch.condition);
    if (condition.is(0)) return;
    if (condition.is_constant() && !branch.is_rare && folded(branch.one_in).is(1))
      return steps(branch.body, indent);
    block(
        indent,
        {{"if", formula(condition)}, {"rare", yes_if(branch.is_rare)}, {"one_in", formula(branch.one_in, 1)}},
        "then", branch.body);
  }

  std::string list_of(std::vector<std::string> names, const std::vector<TileRef>& tiles) {
    for (const auto& [tile, index] : tiles)
      names.push_back(
          scalar(pipeline_.register_tiles[tile].name + (index ? "[" + formula(*index) + "]" : ""), true));
    if (names.size() > 1) return fmt::format("[{}]", fmt::join(names, ", "));
    return names.empty() ? "" : names.front();
  }

  /// With just its first key, a step is written short.
  void step(int indent, const std::string& name, Fields fields,
            const std::vector<std::string>& rings_read = {},
            const std::vector<std::string>& rings_written = {}) {
    fields.insert(
        fields.end() - (fields.back().first == "call" ? 1 : 0),
        {{"reads", list_of(rings_read, tiles_.reads)}, {"writes", list_of(rings_written, tiles_.writes)}});
    if (std::any_of(fields.begin() + 1, fields.end(),
                    [](const auto& field) { return !field.second.empty(); }))
      return mapping(indent, "- " + name, fields);
    line(indent,
         "- " + name + (fields.front().second.empty() ? "" : ": " + scalar(fields.front().second, false)));
  }

  [[nodiscard]] Fields::value_type channel(ChannelId id, const char* key = "channel") const {
    return {key, pipeline_.channels[id].name};
  }

  Fields box(const Box& b, const Fields& before, const Fields& after, const char* usual_map = nullptr) {
    const std::string& tensor = pipeline_.tensors[b.tensor].name;
    const std::string batch = formula(b.batch);
    Fields fields = {{"tensor", tensor}};
    const Fields own = {{"rows", formula(b.rows)},
                        {"columns", formula(b.columns)},
                        {"row", formula(b.row)},
                        {"column", formula(b.column)},
                        {"batch", batch == "item.batch" ? "" : batch},
                        {"layer", formula(b.layer, 0)},
                        {"end_row", formula(b.end_row, 0)},
                        {"map", usual_map == nullptr || b.map == tensor + usual_map ? "" : b.map}};
    for (const Fields* part : {&before, &own, &after})
      fields.insert(fields.end(), part->begin(), part->end());
    return fields;
  }

  void write(const Acquire& s, int indent) { step(indent, "acquire", {channel(s.channel)}); }
  void write(const Put& s, int indent) {
    step(indent, "put", {channel(s.channel), {"bytes", formula(s.bytes, 0)}});
  }
  void write(const PutLanes& s, int indent) {
    step(indent, "put_lanes",
         {channel(s.channel),
          {"on_landing", s.on_landing ? "" : "no"},
          {"after_plain_stores", formula(s.after_plain_stores, 0)}});
  }
  void write(const Get& s, int indent) {
    step(indent, "get", {channel(s.channel), {"acquired", yes_if(s.acquired)}});
  }
  void write(const Consumed& s, int indent) { step(indent, "consumed", {channel(s.channel)}); }
  void write(const Skip& s, int indent) {
    step(indent, "skip", {channel(s.channel), {"count", formula(s.count)}});
  }
  void write(const Load& s, int indent) {
    step(indent, "load",
         box(s.box, {channel(s.channel, "into")},
             {{"offset_bytes", formula(s.offset_bytes, 0)},
              {"multicast", formula(s.multicast, 1)},
              {"issuer", formula(s.issuer)},
              {"in_turns", formula(s.in_turns, 0)},
              {"edge_rows", s.fills_rows ? "zeros" : ""},
              {"l2_promotion", formula(s.promotion_bytes, 128)},
              {"call", s.call}},
             "_maps"));
  }
  void write(const Copy& s, int indent) {
    step(indent, "copy",
         box(s.box, {channel(s.channel, "into")},
             {{"blocks", formula(s.blocks)},
              {"warp_rows", formula(s.run)},
              {"lane_bytes", formula(s.lane_bytes)},
              {"gathered", formula(s.gathered, 0)},
              {"for_threads", yes_if(s.for_threads)},
              {"call", s.call}}));
  }
  void write(const Store& s, int indent) {
    step(indent, "store",
         box(s.box, {{"from", s.channel ? channel(*s.channel).second : pipeline_.stagings[s.staging].name}},
             {{"add", yes_if(s.adds)}, {"call", s.call}}, "_map"));
  }
  void write(const Access& s, int indent) {
    const bool reads = s.direction == Direction::Read;
    step(indent, reads ? "read" : "write",
         box(s.box, {},
             {{"piece_elements", formula(s.piece_elements)},
              {"sharers", formula(s.sharers, 1)},
              {"swapped", formula(s.swapped, 0)},
              {reads ? "round_columns" : "lane_elements", formula(reads ? s.round_width : s.lane_elements)},
              {"ops_per_element", formula(s.operations, 0)},
              {"add", yes_if(s.adds)},
              {"gaps", formula(s.leaves_gaps, 0)},
              {"cached", yes_if(s.is_vector)},
              {"call", s.call}}));
  }
  void write(const Scatter& s, int indent) {
    step(indent, "scatter",
         {channel(s.channel),
          {"units", formula(s.units)},
          {"unit_bytes", formula(s.unit_bytes)},
          {"call", s.call}});
  }
  void write(const Partials& s, int indent) {
    if (s.direction == Direction::Write)
      return step(indent, "write_sums", {{"bytes", formula(s.bytes)}, {"call", s.call}});
    step(indent, "add_sums",
         {{"bytes", formula(s.bytes)},
          {"count", formula(s.count)},
          {"rounds", formula(s.rounds)},
          {"at_once", formula(s.at_once)},
          {"call", s.call}});
  }
  void write(const Work& s, int indent) {
    std::vector<std::string> reads;
    reads.reserve(s.reads.size());
    for (const ChannelId id : s.reads) reads.push_back(channel(id).second);
    if (s.unit == Unit::Tensor) {
      return step(indent, "mma",
                  {{"flop", formula(s.flop)},
                   {"instructions", formula(s.mmas, 0)},
                   {"smem_bytes", formula(s.smem_bytes, 0)},
                   {"density", formula(s.density, 1)},
                   {"joins", yes_if(s.joins)},
                   {"interleaved", formula(s.interleaved, 0)},
                   {"call", s.call}},
                  reads);
    }
    std::vector<std::string> writes;
    if (s.writes) writes.push_back(channel(*s.writes).second);
    if (s.stages) writes.push_back(pipeline_.stagings[*s.stages].name);
    const Instructions<Expr>& counts = s.instructions;
    const bool on_sfu = !counts.sfu.is(0);
    step(indent, on_sfu ? "sfu" : "alu",
         {{"ops", formula(counts.sfu, 0)},
          {"independent_ops", formula(counts.full_rate, 0)},
          {"half_rate_ops", formula(counts.half_rate, 0)},
          {"dependent_ops", formula(counts.dependent, 0)},
          {"votes", formula(counts.votes, 0)},
          {"misses", formula(counts.misses, 0)},
          {"stall_cycles", formula(counts.stall_cycles, 0)},
          {"smem_bytes", formula(s.smem_bytes, 0)},
          {"call", s.call}},
         reads, writes);
  }
  void write(const Wait& s, int indent) {
    step(indent, "wait",
         {{"for", s.unit == Unit::Tensor ? "mmas"
                  : s.unit == Unit::Load ? "loads"
                                         : "stores"},
          {"in_flight", formula(s.in_flight, 0)},
          {"call", s.call}});
  }
  void write(const AtomicArrive& s, int indent) {
    step(indent, "tally", {{"only_if_last", yes_if(s.only_if_last)}, {"call", s.call}});
  }
  void write(const Sync& /*step*/, int indent) { line(indent, "- sync"); }
  void write(const Fence& /*step*/, int indent) { line(indent, "- fence"); }
  static void write(const TakeStamp& /*step*/, int /*indent*/) {}

  const Pipeline& pipeline_;
  const Values& values_;
  SymbolSet fixed_;
  /// Of the step that is being written.
  TileUses tiles_;
  std::map<std::string, Expr> used_;
  std::string text_;
};

}  // namespace

std::string write(const Family& family, const Values& values) {
  return Writer(family.pipeline, values).text();
}

}  // namespace wsmodel::pipeline_file
