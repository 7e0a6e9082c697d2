// Prints the roles that the compiler has made as an author would write them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "compiler/lower/lowering.h"
#include "compiler/lower/math_role.h"
#include "compiler/lower/python_coder.h"
#include "wsmodel/error.h"

namespace wsmodel::compiler {
namespace {

using Lines = std::vector<std::string>;

void append(Lines& lines, const std::string& text) {
  if (!text.empty()) std::ranges::copy(split(text, '\n'), std::back_inserter(lines));
}

void append_block(Lines& lines, const std::string& head, const Lines& body) {
  append(lines, head);
  for (const std::string& line : body.empty() ? Lines{"pass"} : body) lines.push_back("    " + line);
}

/// The MATH role's own waits and releases, around statements in Python.
class PartitionWriter final : MathWriter {
 public:
  PartitionWriter(Terms& terms, const Values& values)
      : MathWriter(terms), python_(terms, values), values_(values) {}

  std::string text() {
    Lines lines;
    for (int ring = 0; ring < std::ssize(k_.rings); ++ring) {
      if (!k_.rings[ring].follows && !tiles_of(ring).empty()) lines.push_back(declaration_of_ring(ring));
    }
    if (lines.empty() || !k_.has_large_dots || k_.program.roles)
      throw InputError(k_.symbols.file +
                       ": only a plain kernel with a large dot and a DMA role has a partition");
    if (at(t_.cluster_n) > 1)
      throw InputError(k_.symbols.file + ": roles that are written by hand share no columns among a cluster");
    lines.push_back(fmt::format("tl.cluster({})", at(t_.cluster_m)));
    // A loop's statements may be written several times, so only the outermost scalars keep their names.
    for (const Statement& each : k_.body) {
      if (each.kind == Statement::Kind::Let) append(lines, python_.statement(each));
    }
    append_block(lines, "with tl.role(\"dma\"" + registers(t_.dma_registers), dma_lines(k_.body));
    append_block(lines,
                 fmt::format("with tl.role(\"math\", warps={}", 4 * at(t_.math_warpgroups)) +
                     registers(t_.math_registers),
                 math_lines(walk(k_.body)));
    return fmt::format("{}\n", fmt::join(lines, "\n"));
  }

 private:
  [[nodiscard]] Int at(const Expr& expr) const { return expr.evaluate(values_); }
  [[nodiscard]] std::string registers(const Expr& count) const {
    return at(count) == at(t_.at_launch) ? "):" : fmt::format(", registers={}):", at(count));
  }

  [[nodiscard]] std::vector<int> tiles_of(int ring) const {
    std::vector<int> tiles = k_.rings[ring].tiles;
    std::erase_if(tiles, [&](int tile) { return !python_.is_in_channel(tile); });
    return tiles;
  }
  template <class Write>
  [[nodiscard]] std::string listed(int ring, const Write& write) const {
    Lines all;
    for (const int tile : tiles_of(ring)) all.push_back(write(tile));
    return fmt::format("{}", fmt::join(all, ", "));
  }

  [[nodiscard]] std::string declaration_of_ring(int ring) const {
    const std::string types = listed(ring, [&](int tile) { return PythonCoder::type(k_.tiles[tile].type); });
    return fmt::format("{} = tl.channel({}, dtype={}, depth={})", python_.channel(ring),
                       listed(ring, [&](int tile) { return python_.shape(k_.tiles[tile].shape); }),
                       tiles_of(ring).size() == 1 ? types : "(" + types + ")",
                       at(t_.p.channels[t_.channels[ring]].depth));
  }

  [[nodiscard]] Step settled(int /*variable*/) const override { return code(""); }
  /// In the language, a store is one statement, and so is an operand's value.
  [[nodiscard]] std::optional<EarlyShare> early_share_of(
      std::span<const Statement* const> /*rest*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::optional<LateStore> late_store_of(const Statement& /*loop*/) const override {
    return {};
  }

  // ---- The DMA role ----

  Lines dma_lines(const Block& block) {
    Lines lines;
    for (const Statement& s : block) {
      if (s.kind == Statement::Kind::Assign && k_.variables[s.target].is_replicated)
        append(lines, python_.statement(s));
      if (s.kind == Statement::Kind::Fetch && python_.is_in_channel(s.target)) fetch(s, lines);
      const Lines body = dma_lines(s.body);
      const Lines otherwise = dma_lines(s.otherwise);
      if (body.empty() && otherwise.empty()) continue;
      if (s.kind == Statement::Kind::For) append(lines, python_.count_trips(s));
      append_block(lines, s.kind == Statement::Kind::For ? python_.loop(s) : python_.branch(s), body);
      if (!otherwise.empty()) append_block(lines, "else:", otherwise);
    }
    return lines;
  }

  void fetch(const Statement& s, Lines& lines) {
    const int ring = k_.tiles[s.target].ring;
    const std::vector<int> tiles = tiles_of(ring);
    if (s.target == tiles.front())
      lines.push_back(fmt::format("{} = {}.acquire()",
                                  listed(ring, [&](int tile) { return python_.buffer_of(tile); }),
                                  python_.channel(ring)));
    append(lines, python_.statement(s));
    if (s.target == tiles.back()) lines.push_back(python_.channel(ring) + ".put()");
  }

  // ---- The MATH role ----

  Steps steps_of(const Statement& s) override {
    if (s.kind == Statement::Kind::Let) return {};
    Steps steps;
    for (const int tile : Touches(s).tiles) {
      for_each_statement(k_.body, [&](const Statement& fetch) {
        if (fetch.kind == Statement::Kind::Fetch && fetch.target == tile && !python_.is_in_channel(tile))
          steps.push_back(code(python_.statement(fetch)));
      });
    }
    return steps + Steps{code(python_.statement(s))};
  }
  Steps ahead_of_loop(const Statement& s) override {
    return {code(python_.count_trips(s) + python_.first_values(s))};
  }
  Step loop(const Statement& s, Steps body, const Expr& first_trip) override {
    check_control(s, body);
    return printed_as(ForSteps{std::move(body)}, python_.loop(s, first_trip));
  }
  Step if_any_trip(const Statement& s, Steps body, bool /*is_rare*/) override {
    return printed_as(If{1, std::move(body)}, python_.if_any_trip(s));
  }
  Step if_later_trip(const Statement& s, Steps body) override {
    return printed_as(If{1, std::move(body)}, "if 0 < " + python_.counter(s.target) + ":");
  }
  Steps branch(const Statement& s, Steps yes, Steps no) override {
    check_control(s, yes + no);
    const Steps first = {printed_as(If{1, std::move(yes)}, python_.branch(s))};
    return no.empty() ? first : first + Steps{printed_as(If{1, std::move(no)}, "else:")};
  }

  /// The check of written roles could not follow it.
  void check_control(const Statement& s, const Steps& inner) const {
    const bool waits = any_step(inner, [](const Step& step) { return std::holds_alternative<Wait>(step); });
    if (!s.value->is_pure() && (waits || holds_any({s}, Statement::Kind::Dot)))
      k_.program.refuse(s.line,
                        "a partition cannot be printed where computed values decide whether a dot runs");
  }

  [[nodiscard]] std::optional<int> ring_of(ChannelId channel) const {
    const auto ring = static_cast<int>(std::ranges::find(t_.channels, channel) - t_.channels.begin());
    return ring == std::ssize(k_.rings) || tiles_of(ring).empty() ? std::nullopt : std::optional(ring);
  }

  /// Fences, barriers and the turns of ping-pong are the compiler's in either form.
  [[nodiscard]] Lines math_lines(const Steps& steps) const {
    Lines lines;
    for (const Step& step : steps) {
      const std::string own = step.code.value_or("");
      if (const auto* repeated = std::get_if<ForSteps>(&step)) {
        append_block(lines, own, math_lines(repeated->body));
      } else if (const auto* guarded = std::get_if<If>(&step)) {
        const Lines body = math_lines(guarded->body);
        if (!own.empty()) append_block(lines, own, body);
        if (own.empty() && (step.code || at(guarded->condition) != 0))
          lines.insert(lines.end(), body.begin(), body.end());
      } else if (const auto* wait = std::get_if<Wait>(&step)) {
        lines.push_back(fmt::format("tl.wait_for_dots({})", at(wait->in_flight)));
      } else if (const auto* get = std::get_if<Get>(&step)) {
        if (const std::optional<int> ring = ring_of(get->channel))
          lines.push_back(fmt::format("{} = {}.get()",
                                      listed(*ring, [&](int tile) { return python_.tile(tile); }),
                                      python_.channel(*ring)));
      } else if (const auto* release = std::get_if<Consumed>(&step)) {
        if (const std::optional<int> ring = ring_of(release->channel))
          lines.push_back(python_.channel(*ring) + ".consumed()");
      } else if (std::holds_alternative<Work>(step)) {
        append(lines, own);
      }
    }
    return lines;
  }

  PythonCoder python_;
  const Values& values_;
};

}  // namespace

std::string partition_of(Terms& terms, const Values& values) { return PartitionWriter(terms, values).text(); }

}  // namespace wsmodel::compiler
