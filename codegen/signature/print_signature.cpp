#include "codegen/signature/print_signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/text.h"
#include "codegen/signature/call.h"
#include "codegen/source_writer.h"

namespace wsmodel {
namespace {

/// One function. The specializer wraps its lines.
class LaunchPrinter {
 public:
  LaunchPrinter(const Signature& signature, std::map<int, Refusal>& refusals)
      : s_(signature), refusals_(refusals) {}

  std::string run() && {
    out_.open("static int run(const Arguments* given, cudaStream_t stream)");
    check_sizes();
    exit_if(s_.is_empty, "0");
    check(s_.checks);
    out_.line("Params params{};");
    assign(
        [](const Assignment& own) { return !needs_device(own) && !depends_on(own, at_launch::SharedTiles); });
    if (s_.detour) exit_if(s_.detour->applies, s_.detour->call);
    out_.line("int resident = 0;");
    out_.line("if (auto error = prepare_device(stream, resident)) return error;");
    assign(needs_device);
    if (s_.workspace) out_.line("const long long shared_tiles = params.scheduler.split_plan.shared_tiles;");
    assign([](const Assignment& own) { return depends_on(own, at_launch::SharedTiles); });
    if (!s_.maps.empty()) {
      out_.line(R"(static const auto encode = from_driver<EncodeTensorMap>("cuTensorMapEncodeTiled");)");
      out_.line("if (encode == nullptr) return cudaErrorSymbolNotFound;");
    }
    for (const Signature::Map& map : s_.maps) encode(map);
    if (s_.workspace) {
      exit_if(0 < at_launch::symbol(at_launch::SharedTiles) && is_misaligned(s_.arguments["workspace"], 16),
              name_of(Signature::bad_workspace));
    }
    out_.line(fmt::format("return launch(params, params.scheduler.launched(), stream, {} != 0);",
                          text(s_.arguments.if_any("programmatic_launch"))));
    out_.close();
    return out_.text();
  }

  std::string workspace_bytes(const std::string& name) && {
    const std::string head = "extern \"C\" size_t " + name + "_workspace_bytes(const Arguments*";
    if (!s_.workspace) return head + ") { return 0; }\n";
    out_.line("// For the current device. Zero if the call would be refused.");
    out_.open(head + " given)");
    says_why_ = false;
    check_sizes();
    exit_if(s_.is_empty || (s_.detour ? s_.detour->applies : 0), "0");
    out_.line("const int resident = most_clusters();");
    out_.line("if (resident == 0) return 0;");
    out_.line("Params params{};");
    assign(needs_device);
    out_.line(fmt::format(
        "const SplitKPlan plan = largest_split_plan(params.scheduler.split_plan, {}, {}, resident);",
        s_.workspace->reduction, s_.workspace->split));
    out_.line("const long long shared_tiles = plan.shared_tiles, parts = plan.parts();");
    statement("return " + text(s_.workspace->bytes()) + ";");
    out_.close();
    return out_.text();
  }

 private:
  static bool needs_device(const Assignment& assignment) {
    return depends_on(assignment, at_launch::ResidentClusters);
  }

  /// Its locals are declared ahead of the next statement, and so only after the checks that make them safe.
  std::string text(const Expr& expr) {
    const auto declare = [&](const auto& self, const Expr& part) -> void {
      if (part.op() == Op::Named && (is_spelled(part) || !declared_.insert(part.name()).second)) return;
      for (const Expr& operand : part.operands()) self(self, operand);
      if (part.op() == Op::Named) locals_.push_back(part.name() + " = " + part.operands()[0].text());
    };
    declare(declare, expr);
    return expr.text();
  }
  static bool is_spelled(const Expr& named) { return named.name().find(' ') != std::string::npos; }

  /// Locals share a declaration as far as it fits on a line.
  void statement(const std::string& code) {
    constexpr std::size_t room = 91;
    std::string shared;
    for (const std::string& own : std::exchange(locals_, {})) {
      if (!shared.empty() && shared.size() + 2 + own.size() > room)
        out_.line("const long long " + std::exchange(shared, {}) + ";");
      shared += (shared.empty() ? "" : ", ") + own;
    }
    if (!shared.empty()) out_.line("const long long " + shared + ";");
    out_.line(code);
  }

  std::string name_of(const Refusal& refusal) {
    refusals_.emplace(-refusal.status, refusal);
    return says_why_ ? refusal.name : "0";
  }
  void exit_if(const Expr& condition, const std::string& result) {
    if (!condition.is(0)) statement(fmt::format("if ({}) return {};", text(condition), result));
  }

  /// Neighbours with one refusal share a statement.
  void check(const std::vector<Signature::Check>& checks) {
    Expr fails = 0;
    for (std::size_t i = 0; i < checks.size(); ++i) {
      fails = fails.is(0) ? checks[i].fails : fails || checks[i].fails;
      if (i + 1 == checks.size() || checks[i + 1].refusal.status != checks[i].refusal.status)
        exit_if(std::exchange(fails, 0), name_of(checks[i].refusal));
    }
  }

  void check_sizes() {
    out_.line(fmt::format("if (given == nullptr || given->size != sizeof *given) return {};",
                          name_of(Signature::bad_struct)));
    out_.line("const Arguments& x = *given;");
    for (const Signature::Bound& bound : s_.bounds) {
      std::vector<std::string> names;
      names.reserve(bound.arguments.size());
      for (const Expr& argument : bound.arguments) names.push_back(argument.text());
      out_.line(fmt::format("if (!are_within({{{}}}, {}, {})) return {};", fmt::join(names, ", "),
                            bound.least, bound.most, name_of(bound.refusal)));
    }
    check(s_.size_checks);
  }

  std::string text(const Assignment::Input& input) {
    std::string number = text(input.value);
    if (input.type.empty()) return number;
    if (input.value.op() != Op::Symbol) return fmt::format("reinterpret_cast<{}>({})", input.type, number);
    // The symbol of a pointer or a float is a call on its argument.
    const std::string argument = number.substr(number.find('(') + 1, number.size() - number.find('(') - 2);
    return input.type.ends_with("char*") ? fmt::format("({}){}", input.type, argument) : argument;
  }

  template <class Predicate>
  void assign(const Predicate& is_due) {
    std::string shared;
    for (const Assignment& assignment : s_.assignments) {
      if (!is_due(assignment)) continue;
      std::vector<std::string> inputs;
      inputs.reserve(assignment.inputs.size());
      for (const Assignment::Input& input : assignment.inputs) inputs.push_back(text(input));
      const std::string list = fmt::to_string(fmt::join(inputs, ", "));
      const std::string value = !assignment.function.empty() ? assignment.function + "(" + list + ")"
                                : inputs.size() > 1          ? "{" + list + "}"
                                                             : list;
      // Short ones share a line.
      const std::string own = assignment.target + " = " + value;
      if (!shared.empty() && shared.size() + own.size() > 104) statement(std::exchange(shared, {}) + ";");
      shared += (shared.empty() ? "" : ", ") + own;
    }
    if (!shared.empty()) statement(shared + ";");
  }

  void encode(const Signature::Map& map) {
    std::vector<std::string> dimensions;
    dimensions.reserve(map.dimensions.size());
    for (const auto& [extent, stride_bytes, box] : map.dimensions)
      dimensions.push_back(fmt::format("{{{}, {}, {}}}", text(extent), text(stride_bytes), text(box)));
    const std::string unless_idle =
        map.is_idle.is(0)
            ? ""
            : fmt::format("if ({}) {} = {}; else ", text(map.is_idle), map.place.text, s_.maps[0].place.text);
    const std::string promotion = map.promotion_bytes == 128 ? "" : fmt::format(", {}", map.promotion_bytes);
    statement(fmt::format("{}if (map_tensor(encode, {}, {}, {}, {}, {{{}}}{})) return {};", unless_idle,
                          map.place.text, text(map.base), static_cast<int>(map.type), map.swizzles,
                          fmt::join(dimensions, ", "), promotion, name_of(Signature::bad_tensor_map)));
  }

  const Signature& s_;
  std::map<int, Refusal>& refusals_;
  bool says_why_ = true;
  std::set<std::string> declared_;
  std::vector<std::string> locals_;
  SourceWriter out_;
};

}  // namespace

std::string print_params(const Signature& signature) {
  SourceWriter out;
  out.line("struct Params {");
  const std::vector<Signature::Parameter>& all = signature.parameters;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool is_pointer = all[i].type.ends_with('*');
    names.push_back((is_pointer ? "*" : "") + all[i].name);
    if (i + 1 < all.size() && all[i + 1].type == all[i].type) continue;
    out.line(names.size() == 1 ? fmt::format("  {} {};", all[i].type, all[i].name)
                               : fmt::format("  {} {};", all[i].type.substr(0, all[i].type.find('*')),
                                             fmt::join(names, ", ")));
    names.clear();
  }
  out.line("};");
  return out.text();
}

std::string print_launch(const Signature& signature, const std::string& function) {
  std::map<int, Refusal> refusals;
  const std::string functions = LaunchPrinter(signature, refusals).run() + "\n" +
                                LaunchPrinter(signature, refusals).workspace_bytes(function);
  std::vector<std::string> statuses;
  SourceWriter texts;
  texts.open("extern \"C\" const char* " + function + "_status_text(int status)");
  texts.open("switch (status)");
  const auto explain = [&](const std::string& name, const std::string& text) {
    // A long text is in pieces, between which a line may break.
    constexpr std::size_t longest_piece = 98;
    const std::string start = "case " + name + ": return ";
    std::string pieces;
    for (std::size_t length = text.size() < longest_piece ? 0 : start.size() - 4;
         const std::string& word : split(text, ' ')) {
      if ((length += word.size() + 1) > longest_piece) pieces += "\" \"", length = word.size() + 1;
      pieces += word + " ";
    }
    pieces.pop_back();
    texts.line(start + "\"" + pieces + "\";");
  };
  for (const auto& [order, refusal] : refusals) {
    statuses.push_back(fmt::format("{} = {}", refusal.name, refusal.status));
    explain(refusal.name, refusal.text);
  }
  explain("cudaErrorNoKernelImageForDevice", "needs a Hopper GPU and -gencode=arch=compute_90a,code=sm_90a");
  texts.line(
      R"(default: return status < 0 ? "unknown status" : cudaGetErrorString(static_cast<cudaError_t>(status));)");
  texts.close();
  texts.close();
  return fmt::format("enum Refusal {{ {} }};\n{}\n{}", fmt::join(statuses, ", "), texts.text(), functions);
}

}  // namespace wsmodel
