#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "base/text.h"
#include "compiler/program/program.h"
#include "compiler/program/verify.h"
#include "model/expr/formula.h"
#include "wsmodel/error.h"

namespace wsmodel::compiler {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t most_values = 50'000;
constexpr std::size_t most_lines = 100'000;
constexpr std::size_t deepest_nest = 16;

/// The words of `%5:fp32[BM;BN] = reduce add 1 %4 @12 total`, by their parts.
struct Line {
  std::vector<std::string> results;
  std::string verb;
  std::vector<std::string> words;
  std::vector<std::string> operands;
  int source_line = 0;
  std::string name;
};

Line split_line(const std::string& text) {
  Line line;
  bool is_placed = false;
  for (const std::string& word : split(text, ' ')) {
    if (word.empty() || word == "=") continue;
    if (is_placed) {
      line.name = word;
    } else if (word[0] == '@') {
      line.source_line = static_cast<int>(parse_integer("line", word.substr(1), 0, 1 << 30));
      is_placed = true;
    } else if (word[0] == '%') {
      (line.verb.empty() ? line.results : line.operands).push_back(word);
    } else if (line.verb.empty()) {
      line.verb = word;
    } else {
      line.words.push_back(word);
    }
  }
  return line;
}

class BodyReader {
 public:
  BodyReader(const Spellings& spellings, Program& program) : spellings_(spellings), program_(program) {}

  void read(const Line& line) {
    if (line.verb == "role" || line.verb == "channel" || line.verb == "cluster") return declare(line);
    if (line.verb == "else" || line.verb == "end") return close(line);
    Operation operation = {
        .kind = kind_of(line.verb), .line = line.source_line, .is_async = line.verb == "async_dot"};
    operation.operands = operands_of(line);
    const bool has_regions = operation.kind == Kind::For || operation.kind == Kind::If;
    if (!has_regions) operation.results = define(line);
    read_words(line, operation);
    if (operation.kind == Kind::Convert && is_idle_conversion(operation)) return alias(line, operation);
    if (!has_regions) return add(std::move(operation));
    if (open_.size() == deepest_nest) throw InputError(fmt::format("nests over {} deep", deepest_nest));
    open_.emplace_back(std::move(operation), visible_.size());
    open_.back().first.regions.emplace_back().arguments = define(line);
  }

  void finish() {
    if (!open_.empty() || role_ != nullptr) throw InputError("a for, an if or a role has no end");
    verify_roles(program_, dma_, math_);
    for (Operation& operation : dma_.operations) operation.is_of_dma = true;
    for (Region* role : {&dma_, &math_})
      std::ranges::move(role->operations, std::back_inserter(program_.body.operations));
  }

 private:
  static Kind kind_of(const std::string& verb) {
    static const std::map<std::string, Kind> kinds = {{"constant", Kind::Constant},
                                                      {"argument", Kind::Argument},
                                                      {"program_id", Kind::ProgramId},
                                                      {"grid_size", Kind::GridSize},
                                                      {"iota", Kind::Iota},
                                                      {"select", Kind::Select},
                                                      {"convert", Kind::Convert},
                                                      {"reinterpret", Kind::Reinterpret},
                                                      {"view", Kind::View},
                                                      {"gather", Kind::Gather},
                                                      {"load", Kind::Load},
                                                      {"store", Kind::Store},
                                                      {"atomic", Kind::Atomic},
                                                      {"print", Kind::Print},
                                                      {"unpack", Kind::Unpack},
                                                      {"reduce", Kind::Reduce},
                                                      {"scan", Kind::Scan},
                                                      {"dot", Kind::Dot},
                                                      {"async_dot", Kind::Dot},
                                                      {"acquire", Kind::Acquire},
                                                      {"fill", Kind::Fill},
                                                      {"put", Kind::Put},
                                                      {"get", Kind::Get},
                                                      {"consumed", Kind::Consumed},
                                                      {"wait", Kind::Wait},
                                                      {"barrier", Kind::Barrier},
                                                      {"for", Kind::For},
                                                      {"if", Kind::If}};
    if (const auto found = kinds.find(verb); found != kinds.end()) return found->second;
    if (find_scalar_op(verb) == nullptr) throw InputError("there is no operation " + quote(verb));
    return Kind::Map;
  }

  void add(Operation operation) {
    verify(program_, operation);
    Region& outermost = role_ != nullptr ? *role_ : program_.body;
    (open_.empty() ? outermost : open_.back().first.regions.back())
        .operations.push_back(std::move(operation));
  }

  [[nodiscard]] bool is_idle_conversion(const Operation& conversion) const {
    verify(program_, conversion);
    return program_.values[conversion.operands[0]].type == program_.values[conversion.results[0]].type;
  }

  /// The result is another name for the operand, so that a dot still takes a loaded tile as it lies.
  void alias(const Line& line, const Operation& operation) {
    visible_.pop_back();
    program_.values.pop_back();
    ids_[line.results[0].substr(0, line.results[0].find(':'))] = operation.operands[0];
  }

  void declare(const Line& line) {
    if (!open_.empty() || role_ != nullptr)
      throw InputError(fmt::format("a {} stands outside every loop, branch and role", line.verb));
    if (line.words.size() != (line.verb == "role" ? 3 : 1))
      throw InputError(line.verb + " has too few words, or too many");
    const auto amount = [&](std::size_t word) {
      return line.words[word] == "-" ? std::nullopt : std::optional(over_knobs(line.words[word]));
    };
    Roles& roles = program_.roles ? *program_.roles : program_.roles.emplace();
    if (line.verb == "cluster") {
      roles.cluster = amount(0);
    } else if (line.verb == "channel") {
      roles.channels.push_back({line.source_line, is_name(line.name) ? line.name : "channel", {}, amount(0)});
      for (const ValueId id : define(line))
        roles.channels.back().tiles.push_back(program_.values[id]), visible_.pop_back();
    } else {
      const bool is_dma = line.words[0] == "dma";
      Roles::Role& role = is_dma ? roles.dma : roles.math;
      if ((!is_dma && line.words[0] != "math") || role.line != 0)
        throw InputError("a program has one role dma and one role math");
      role = {std::max(1, line.source_line), amount(1), amount(2)};
      role_ = is_dma ? &dma_ : &math_, outside_roles_ = visible_.size();
    }
  }

  void close(const Line& line) {
    if (open_.empty() && role_ != nullptr && line.verb == "end") {
      role_ = nullptr, visible_.resize(outside_roles_);
      return;
    }
    if (open_.empty()) throw InputError(line.verb + " has no for or if before it");
    auto& [operation, outside] = open_.back();
    operation.regions.back().yields = operands_of(line);
    visible_.resize(outside);
    if (line.verb == "else") {
      operation.regions.emplace_back();
      return;
    }
    Operation whole = std::move(operation);
    open_.pop_back();
    whole.results = define(line);
    add(std::move(whole));
  }

  [[nodiscard]] Expr formula(const std::string& text) const {
    return parse_formula(text, Pipeline("knobs"), spellings_.knobs);
  }
  [[nodiscard]] Expr over_knobs(const std::string& text) const {
    Expr expr = formula(text);
    if ((expr.symbols() << (max_symbols - builtin::SlotCount)).any())
      throw InputError(quote(text) + " names something other than a knob");
    return expr;
  }

  const Shape& shape_of(const std::string& text) {
    const auto [known, is_new] = shapes_.try_emplace(text);
    if (!is_new) return known->second;
    for (const std::string& extent : split(text, ';')) known->second.push_back(over_knobs(extent));
    verify_shape(program_, known->second);
    return known->second;
  }

  std::vector<ValueId> define(const Line& line) {
    std::vector<ValueId> ids;
    for (const std::string& word : line.results) {
      const std::size_t colon = word.find(':');
      const std::size_t bracket = word.find('[');
      const std::optional<Type> type = type_named(word.substr(colon + 1, bracket - colon - 1));
      if (colon == std::string::npos || !type || (bracket != std::string::npos && !word.ends_with(']')))
        throw InputError("expected a value with its type, such as %3:fp32[BM;BN], not " + quote(word));
      Value value = {*type, {}, is_name(line.name) && line.results.size() == 1 ? line.name : ""};
      if (bracket != std::string::npos)
        value.shape = shape_of(word.substr(bracket + 1, word.size() - bracket - 2));
      if (program_.values.size() == most_values)
        throw InputError(fmt::format("a program has at most {} values", most_values));
      ids.push_back(static_cast<ValueId>(program_.values.size()));
      program_.values.push_back(std::move(value));
      if (!ids_.try_emplace(word.substr(0, colon), ids.back()).second)
        throw InputError(quote(word.substr(0, colon)) + " is defined twice");
      visible_.push_back(ids.back());
    }
    return ids;
  }

  [[nodiscard]] std::vector<ValueId> operands_of(const Line& line) const {
    std::vector<ValueId> ids;
    for (const std::string& word : line.operands) {
      const auto found = ids_.find(word);
      if (found == ids_.end() || !std::ranges::binary_search(visible_, found->second))
        throw InputError(quote(word) + " is not defined here");
      ids.push_back(found->second);
    }
    return ids;
  }

  void read_words(const Line& line, Operation& operation) const {
    auto next = line.words.begin();
    const auto word = [&]() -> const std::string& {
      if (next == line.words.end()) throw InputError(line.verb + " lacks a word");
      return *next++;
    };
    const Kind kind = operation.kind;
    if (kind == Kind::Map || kind == Kind::Reduce || kind == Kind::Scan || kind == Kind::Atomic)
      operation.op = find_scalar_op(kind == Kind::Map ? line.verb : word());
    if (kind == Kind::Argument || kind == Kind::Load || kind == Kind::Fill || writes_memory(operation)) {
      const std::string& name = word();
      if (!spellings_.arguments.contains(name)) throw InputError("there is no argument " + quote(name));
      operation.numbers.push_back(spellings_.arguments.at(name));
    }
    if (kind == Kind::Print) operation.text = text_of(word());
    if (kind == Kind::Constant && operation.results.size() == 1)
      read_constant(word(), program_.values[operation.results[0]].type, operation);
    const Int most = kind == Kind::Unpack || (steers(operation) && kind != Kind::Dot) ? 1 << 30 : 2;
    while (next != line.words.end())
      operation.numbers.push_back(static_cast<int>(parse_integer(line.verb, word(), 0, most)));
  }

  static std::string text_of(const std::string& word) try {
    if (!word.starts_with('x')) throw boost::algorithm::hex_decode_error();
    return boost::algorithm::unhex(word.substr(1));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError("expected an x and a text's bytes in hexadecimal, not " + quote(word));
  }

  void read_constant(const std::string& text, Type type, Operation& operation) const {
    const char* const end = text.data() + text.size();
    if (Int whole = 0; !is_real(type)) {
      const auto [stop, error] = std::from_chars(text.data(), end, whole);
      operation.whole =
          stop == end && error == std::errc() ? whole_number(type, whole).whole : over_knobs(text);
    } else if (std::from_chars(text.data(), end, operation.real).ptr == end) {
      operation.real = real_number(type, operation.real).real;
    } else {
      throw InputError("expected a number, not " + quote(text));
    }
  }

  const Spellings& spellings_;
  Program& program_;
  std::map<std::string, ValueId> ids_;
  /// In the order of their definitions.
  std::vector<ValueId> visible_;
  /// The loops and branches that have not ended yet, each with how many values are visible outside it.
  std::vector<std::pair<Operation, std::size_t>> open_;
  /// By their text. Each is checked in every config, of which there may be thousands.
  std::map<std::string, Shape> shapes_;
  Region dma_, math_;
  /// The one of those that is being read.
  Region* role_ = nullptr;
  std::size_t outside_roles_ = 0;
};

}  // namespace

void Program::refuse(int line, const std::string& reason) const {
  throw InputError(fmt::format("{}:{}: {}", symbols.file, line, reason));
}

bool is_same_shape(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, {}, &Expr::text, &Expr::text);
}

std::string format_of(const Program& program, const Operation& print) {
  const Value& value = program.values[print.operands[0]];
  const char* const element = print.numbers[0] == TextAlone     ? ""
                              : is_real(value.type)             ? "%f"
                              : print.numbers[0] == Hexadecimal ? "0x%llx"
                              : is_signed(value.type)           ? "%lld"
                                                                : "%llu";
  return fmt::format("pid (%d, %d, %d) idx ({}) {}{}\n",
                     std::array{"", "%d", "%d, %d"}.at(value.shape.size()),
                     replace_all(replace_all(print.text, "%", "%%"), std::string(1, '\0'), ""), element);
}

void read_body(const std::string& text, const Spellings& spellings, Program& program) {
  const std::vector<std::string> lines = split(text, '\n');
  if (lines.size() > most_lines) throw InputError(fmt::format("a program has at most {} lines", most_lines));
  BodyReader reader(spellings, program);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    Line line;
    try {
      if (!trimmed(lines[i]).empty()) reader.read(line = split_line(lines[i]));
    } catch (const InputError& error) {
      const std::string origin =
          line.source_line > 0 ? fmt::format(" (from {}:{})", program.symbols.file, line.source_line) : "";
      throw InputError(fmt::format("in its line {}, {}{}", i + 1, error.what(), origin));
    }
  }
  reader.finish();
}

}  // namespace wsmodel::compiler
