#include "model/expr/formula.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/spelling.h"
#include "base/text.h"
#include "model/pipeline/binding.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

enum Precedence : std::uint8_t { Disjunction, Conjunction, Negation, Comparison, Sum, Product, Atom };

using Operands = std::vector<Expr>;

struct Infix {
  std::string_view token;
  Precedence precedence;
  Expr (*make)(const Expr&, const Expr&);
};

template <Op op>
Expr in_order(const Expr& a, const Expr& b) {
  return Expr::make(op, {a, b});
}
template <Op op>
Expr exchanged(const Expr& a, const Expr& b) {
  return Expr::make(op, {b, a});
}
Expr unequal(const Expr& a, const Expr& b) { return !equal(a, b); }

constexpr std::array<Infix, 17> infixes = {{{"or", Disjunction, in_order<Op::Or>},
                                            {"||", Disjunction, in_order<Op::Or>},
                                            {"and", Conjunction, in_order<Op::And>},
                                            {"&&", Conjunction, in_order<Op::And>},
                                            {"<=", Comparison, in_order<Op::LessEqual>},
                                            {">=", Comparison, exchanged<Op::LessEqual>},
                                            {"==", Comparison, in_order<Op::Equal>},
                                            {"=", Comparison, in_order<Op::Equal>},
                                            {"!=", Comparison, unequal},
                                            {"<", Comparison, in_order<Op::Less>},
                                            {">", Comparison, exchanged<Op::Less>},
                                            {"+", Sum, in_order<Op::Add>},
                                            {"-", Sum, in_order<Op::Subtract>},
                                            {"*", Product, in_order<Op::Multiply>},
                                            {"/", Product, in_order<Op::Divide>},
                                            {"//", Product, in_order<Op::Divide>},
                                            {"%", Product, in_order<Op::Remainder>}}};

struct Function {
  std::string_view name;
  std::size_t arity;
  Expr (*make)(const Operands&);
};

constexpr std::array<Function, 6> functions = {{
    {"min", 2, [](const Operands& x) { return min(x[0], x[1]); }},
    {"max", 2, [](const Operands& x) { return max(x[0], x[1]); }},
    {"ceil_div", 2, [](const Operands& x) { return ceil_div(x[0], x[1]); }},
    {"round_up", 2, [](const Operands& x) { return round_up(x[0], x[1]); }},
    {"share", 2, [](const Operands& x) { return share(x[0], x[1]); }},
    {"select", 3, [](const Operands& x) { return select(x[0], x[1], x[2]); }},
}};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

/// With its names written out, which is what evaluating it costs. Stops counting at `most`.
std::size_t tree_size(const Expr& expr, std::size_t most) {
  std::size_t size = 1;
  for (const Expr& operand : expr.operands()) {
    if (size < most) size += tree_size(operand, most - size);
  }
  return size;
}

class Parser {
 public:
  Parser(std::string_view text, const Pipeline& pipeline, const std::map<std::string, Expr>& aliases)
      : text_(text), rest_(text), pipeline_(pipeline), aliases_(aliases) {
    advance();
  }

  Expr whole() {
    constexpr std::size_t most_characters = 4'000;
    constexpr std::size_t most_parts = 20'000;
    if (text_.size() > most_characters) fail(fmt::format("more than {} characters", most_characters));
    Expr expr = parse(Disjunction);
    if (!token_.empty()) fail("unexpected " + quote(token_));
    if (tree_size(expr, most_parts) >= most_parts)
      fail(fmt::format("more than {} operations, with its names written out,", most_parts));
    return expr;
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw InputError(fmt::format("{} in {}", reason, quote(text_)));
  }

  void advance() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\n")));
    auto length = static_cast<std::size_t>(std::find_if_not(rest_.begin(), rest_.end(), is_word_character) -
                                           rest_.begin());
    if (length == 0) {
      length = std::min<std::size_t>(1, rest_.size());
      for (const Infix& infix : infixes) {
        if (rest_.starts_with(infix.token)) length = std::max(length, infix.token.size());
      }
    }
    token_ = rest_.substr(0, length);
    rest_.remove_prefix(length);
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail(fmt::format("expected '{}' before {}", token, token_.empty() ? "the end" : quote(token_)));
  }

  Expr parse(int least) {
    constexpr int deepest = 200;
    if (++depth_ > deepest) fail("too many brackets");
    Expr left = least <= Negation && accept("not") ? !parse(Negation) : atom();
    for (bool compared = false;;) {
      const auto* infix = std::find_if(infixes.begin(), infixes.end(),
                                       [&](const Infix& each) { return each.token == token_; });
      if (infix == infixes.end() || infix->precedence < least) break;
      if (infix->precedence == Comparison && compared) fail("comparisons do not chain; join them with 'and'");
      compared = infix->precedence == Comparison;
      advance();
      const std::optional<Expr> label = compared ? label_of(left) : std::nullopt;
      const Expr right = label ? *label : parse(infix->precedence + 1);
      if (infix->precedence == Product && infix->token != "*" && right.is(0)) fail("division by zero");
      left = infix->make(left, right);
    }
    --depth_;
    return left;
  }

  /// What a setting that has labels is compared with.
  std::optional<Expr> label_of(const Expr& setting) {
    // An alias may stand for another pipeline's symbol.
    if (setting.op() != Op::Symbol || setting.value() >= std::ssize(pipeline_.symbols) || token_.empty() ||
        token_ == "(")
      return std::nullopt;
    const Symbol& symbol = pipeline_.symbols[setting.value()];
    const std::string word(token_);
    const bool is_label = std::find(symbol.labels.begin(), symbol.labels.end(), word) != symbol.labels.end();
    const bool is_its_number =
        word.size() == 1 && static_cast<std::size_t>(word[0] - '0') < symbol.labels.size();
    if (symbol.labels.empty() || (!is_label && (is_its_number || pipeline_.lookup(word))))
      return std::nullopt;
    if (!is_label) fail(fmt::format("{} is {}, not {},", symbol.name, one_of(symbol.labels), quote(word)));
    advance();
    return parse_setting(symbol, word);
  }

  Expr atom() {
    if (accept("-")) return 0 - parse(Atom);
    if (accept("!")) return !parse(Atom);
    if (accept("(")) {
      Expr inner = parse(Disjunction);
      expect(")");
      return inner;
    }
    const std::string word(token_);
    if (word.empty()) fail("a value is missing at the end");
    if (!is_word_character(word[0])) fail("unexpected " + quote(word));
    advance();
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) return number(replace_all(word, "_", ""));
    return accept("(") ? call(word) : named(word);
  }

  [[nodiscard]] Expr number(const std::string& digits) const {
    try {
      return parse_integer("", digits, 0, 999'999'999'999'999);
    } catch (const InputError& error) {
      fail(error.reason() + ",");
    }
  }

  Expr call(const std::string& name) {
    const auto* function =
        std::find_if(functions.begin(), functions.end(), [&](const Function& f) { return f.name == name; });
    if (function == functions.end()) {
      std::vector<std::string> known(functions.size());
      std::transform(functions.begin(), functions.end(), known.begin(),
                     [](const Function& f) { return f.name; });
      fail(fmt::format("expected {}, not the function {},", one_of(known), quote(name)));
    }
    Operands operands = {parse(Disjunction)};
    while (accept(",")) operands.push_back(parse(Disjunction));
    if (token_.empty())
      fail("')' is missing (inside YAML's { } or [ ], a formula with a comma needs quotes)");
    expect(")");
    if (operands.size() != function->arity) fail(fmt::format("{} takes {} values", name, function->arity));
    return function->make(operands);
  }

  [[nodiscard]] Expr named(const std::string& name) const {
    if (const auto alias = aliases_.find(name); alias != aliases_.end()) return alias->second;
    if (const std::optional<Expr> value = pipeline_.lookup(name)) return *value;
    if (name == "yes" || name == "true") return 1;
    if (name == "no" || name == "false") return 0;
    std::vector<std::string> known;
    known.reserve(pipeline_.symbols.size());
    for (const Symbol& symbol : pipeline_.symbols) known.push_back(symbol.name);
    for (const Expr& definition : pipeline_.definitions) known.push_back(definition.name());
    const std::optional<std::string> meant = nearest(name, known);
    fail("unknown name " + quote(name) + (meant ? " (" + *meant + "?)" : ""));
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view token_;
  int depth_ = 0;
  const Pipeline& pipeline_;
  const std::map<std::string, Expr>& aliases_;
};

/// But for a symbol in an equation, which may be a label's number.
void collect_names(const Expr& e, std::map<std::string, Expr>& named) {
  if (e.op() == Op::Symbol || e.op() == Op::Named) {
    named.try_emplace(e.name(), e);
  } else if (e.op() != Op::Equal || e.operands()[0].op() != Op::Symbol) {
    for (const Expr& operand : e.operands()) collect_names(operand, named);
  }
}

std::string printed(const Expr& e, int least) {
  const Operands& x = e.operands();
  const auto bracketed = [&](int own, const std::string& text) {
    return own < least ? "(" + text + ")" : text;
  };
  const auto infix = [&](const char* token, Precedence own) {
    return bracketed(own, fmt::format("{} {} {}", printed(x[0], own + (own == Comparison ? 1 : 0)), token,
                                      printed(x[1], own + 1)));
  };
  const auto call = [&](const char* name) {
    std::vector<std::string> texts(x.size());
    std::transform(x.begin(), x.end(), texts.begin(), formula_of);
    return fmt::format("{}({})", name, fmt::join(texts, ", "));
  };
  switch (e.op()) {
    case Op::Constant: return std::to_string(e.value());
    case Op::Symbol:
    case Op::Named: return e.name();
    case Op::Add: return infix("+", Sum);
    case Op::Subtract: return infix("-", Sum);
    case Op::Multiply: return infix("*", Product);
    case Op::Divide: return infix("/", Product);
    case Op::Remainder: return infix("%", Product);
    case Op::Less: return infix("<", Comparison);
    case Op::LessEqual: return infix("<=", Comparison);
    case Op::Equal:
      if (x[1].is(0) && x[0].op() >= Op::Less && x[0].op() <= Op::Or)
        return bracketed(Negation, "not " + printed(x[0], Atom));
      return infix("==", Comparison);
    case Op::And: return infix("and", Conjunction);
    case Op::Or: return infix("or", Disjunction);
    case Op::CeilDivide: return call("ceil_div");
    case Op::Share: return call("share");
    case Op::GroupTiles: return call("group_tiles");
    case Op::Lookup: return call("look_up");
    case Op::Min: return call("min");
    case Op::Max: return call("max");
    default: return call("select");
  }
}

}  // namespace

Expr parse_formula(std::string_view text, const Pipeline& pipeline,
                   const std::map<std::string, Expr>& aliases) {
  return Parser(text, pipeline, aliases).whole();
}

std::string formula_of(const Expr& expr) { return printed(expr, Disjunction); }

bool is_name(std::string_view text) {
  constexpr std::array words = {"and", "or", "not", "yes", "no", "true", "false"};
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::all_of(text.begin(), text.end(), is_word_character) &&
         text.find('.') == std::string_view::npos &&
         std::find(words.begin(), words.end(), text) == words.end();
}

Rule requirement(const std::string& text, const Expr& holds) {
  std::map<std::string, Expr> named;
  collect_names(holds, named);
  Rule rule = {"a requirement", Rule::Source::User, holds, literal(quote(text)) + " fails"};
  for (const auto& [name, value] : named) {
    rule.explanation += fmt::format("{} {} {{}}", rule.figures.empty() ? " with" : " and", name);
    rule.figures.push_back(value);
  }
  return rule;
}

std::string literal(const std::string& text) { return replace_all(replace_all(text, "{", "{{"), "}", "}}"); }

}  // namespace wsmodel
