#include "codegen/specialize/expressions.h"

#include <algorithm>
#include <charconv>

namespace wsmodel::specialize {
namespace {

constexpr int lists = 0;
constexpr int assignments = 1;
constexpr int comparisons = 8;
constexpr int no_operator = 99;

/// The weakest binds least.
int binding_of(const std::string& text) {
  static const std::map<std::string, int> levels = {{";", lists},
                                                    {",", lists},
                                                    {"return", lists},
                                                    {"?", assignments},
                                                    {"=", assignments},
                                                    {"+=", assignments},
                                                    {"-=", assignments},
                                                    {"*=", assignments},
                                                    {"/=", assignments},
                                                    {"%=", assignments},
                                                    {"&=", assignments},
                                                    {"|=", assignments},
                                                    {"^=", assignments},
                                                    {"<<=", assignments},
                                                    {">>=", assignments},
                                                    {"||", 2},
                                                    {"&&", 3},
                                                    {"|", 4},
                                                    {"^", 5},
                                                    {"&", 6},
                                                    {"==", 7},
                                                    {"!=", 7},
                                                    {"<", comparisons},
                                                    {"<=", comparisons},
                                                    {">", comparisons},
                                                    {">=", comparisons},
                                                    {"<<", 9},
                                                    {">>", 9},
                                                    {"+", 10},
                                                    {"-", 10},
                                                    {"*", 11},
                                                    {"/", 11},
                                                    {"%", 11}};
  const auto level = levels.find(text);
  return level != levels.end() ? level->second : no_operator;
}

/// The operator that is applied last, and how it binds.
std::pair<std::size_t, int> weakest_of(const Tokens& tokens) {
  std::pair<std::size_t, int> weakest = {0, no_operator};
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const int level = tokens[i].closing.empty() && (!tokens[i].is_word() || tokens[i].text == "return")
                          ? binding_of(tokens[i].text)
                          : no_operator;
    const bool is_spaced =
        i > 0 && i + 1 < tokens.size() && !tokens[i].lead.empty() && !tokens[i + 1].lead.empty();
    if (level == no_operator || (level > lists && !is_spaced)) continue;
    if (level < weakest.second || (level == weakest.second && level > assignments)) weakest = {i, level};
  }
  return weakest;
}

std::optional<Int> result_of(const std::string& op, Int a, Int b) {
  static const std::map<std::string, Op> plain = {{"+", Op::Add},
                                                  {"-", Op::Subtract},
                                                  {"*", Op::Multiply},
                                                  {"/", Op::Divide},
                                                  {"%", Op::Remainder},
                                                  {"<", Op::Less},
                                                  {"<=", Op::LessEqual},
                                                  {"==", Op::Equal},
                                                  {"&&", Op::And},
                                                  {"||", Op::Or},
                                                  {"least", Op::Min},
                                                  {"greatest", Op::Max},
                                                  {"ceil_div", Op::CeilDivide}};
  if (const auto known = plain.find(op); known != plain.end()) return apply(known->second, a, b);
  if (op == ">" || op == ">=" || op == "!=") return op == ">" ? a > b : op == ">=" ? a >= b : a != b;
  return std::nullopt;
}

bool is_boolean(const Tokens& tokens) {
  const int level = weakest_of(tokens).second;
  return level == no_operator ? tokens[0].text == "!"
                              : level == 2 || level == 3 || level == 7 || level == comparisons;
}

Tokens literal(const std::string& text) { return {Token{text}}; }

}  // namespace

bool is_pure(const Tokens& tokens, const std::set<std::string>& pure_functions) {
  bool pure = true;
  for_each_list(tokens, [&](const Tokens& list) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::string& text = list[i].text;
      const Token& callee = list[i > 1 && list[i - 1].is_group('<') ? i - 2 : i > 0 ? i - 1 : 0];
      const bool calls = list[i].is_group('(') && list[i].lead.empty() && callee.is_word() &&
                         !result_of(callee.text, 1, 1) && !pure_functions.contains(callee.text);
      pure &= !calls && text != "++" && text != "--" && (text == "?" || binding_of(text) != assignments);
    }
  });
  return pure;
}

ExpressionFolder::Operand ExpressionFolder::fold_part(Tokens& tokens, std::size_t first, std::size_t end,
                                                      bool is_condition) {
  Operand part;
  part.tokens.reserve(end - first);
  for (std::size_t i = first; i < end; ++i) part.tokens.push_back(std::move(tokens[i]));
  if (first < end) tokens[first].lead = part.tokens[0].lead;
  part.value = fold(part.tokens, is_condition);
  return part;
}

std::optional<Int> ExpressionFolder::replace(Tokens& tokens, Operand by) {
  has_changed_ = true;
  by.tokens[0].lead = tokens[0].lead;
  tokens = std::move(by.tokens);
  return by.value;
}

std::optional<Int> ExpressionFolder::fold(Tokens& tokens, bool is_condition) {
  if (tokens.empty()) return std::nullopt;
  const auto [at, level] = weakest_of(tokens);
  if (level == no_operator) return fold_primary(tokens, is_condition);
  return tokens[at].text == "?" ? fold_choice(tokens, at, is_condition)
                                : fold_binary(tokens, at, is_condition);
}

std::optional<Int> ExpressionFolder::fold_choice(Tokens& tokens, std::size_t question, bool is_condition) {
  std::size_t colon = question + 1;
  for (int open = 1; colon < tokens.size(); ++colon) {
    open += tokens[colon].text == "?" ? 1 : tokens[colon].text == ":" ? -1 : 0;
    if (open == 0) break;
  }
  if (colon + 1 >= tokens.size() || colon == question + 1) return std::nullopt;
  Operand condition = fold_part(tokens, 0, question, true);
  Operand yes = fold_part(tokens, question + 1, colon, is_condition);
  Operand no = fold_part(tokens, colon + 1, tokens.size(), is_condition);
  if (condition.value) return replace(tokens, std::move(*condition.value != 0 ? yes : no));
  for (const auto& [mark, side] : {std::pair{question, &yes}, {colon, &no}}) {
    condition.tokens.push_back(tokens[mark]);
    std::ranges::move(side->tokens, std::back_inserter(condition.tokens));
  }
  tokens = std::move(condition.tokens);
  return std::nullopt;
}

std::optional<Int> ExpressionFolder::fold_binary(Tokens& tokens, std::size_t at, bool is_condition) {
  const Token mark = tokens[at];
  const std::string& op = mark.text;
  const bool is_logic = op == "&&" || op == "||";
  Operand left = fold_part(tokens, 0, at, is_logic);
  Operand right = fold_part(tokens, at + 1, tokens.size(), is_logic);
  const auto truth = [&](bool holds) {
    return replace(tokens, {literal(holds ? "true" : "false"), Int{holds}});
  };
  const std::optional<Int> value =
      left.value && right.value ? result_of(op, *left.value, *right.value) : std::nullopt;
  if (value && binding_of(op) <= comparisons) return truth(*value != 0);
  if (is_logic && (left.value || right.value)) {
    const Operand& other = left.value ? right : left;
    const bool known = left.value.value_or(right.value.value_or(0)) != 0;
    if (known == (op == "||") && (left.value || is_pure(left.tokens))) return truth(known);
    if (known != (op == "||") && (is_condition || is_boolean(other.tokens))) return replace(tokens, other);
  }
  if (((op == "+" || op == "-") && right.value == 0) || ((op == "*" || op == "/") && right.value == 1))
    return replace(tokens, left);
  if ((op == "+" && left.value == 0) || (op == "*" && left.value == 1)) return replace(tokens, right);
  const bool is_zero = (op == "%" && right.value == 1) || (op == "*" && right.value == 0) ||
                       ((op == "*" || op == "/" || op == "%") && left.value == 0);
  if (is_zero && is_pure(left.tokens) && is_pure(right.tokens)) return replace(tokens, {literal("0"), 0});
  left.tokens.push_back(mark);
  std::ranges::move(right.tokens, std::back_inserter(left.tokens));
  tokens = std::move(left.tokens);
  return value;
}

std::optional<Int> ExpressionFolder::fold_primary(Tokens& tokens, bool is_condition) {
  const Token& first = tokens[0];
  if (first.text == "!" && tokens.size() > 1) {
    const Operand operand = fold_part(tokens, 1, tokens.size(), true);
    if (operand.value)
      return replace(tokens, {literal(*operand.value == 0 ? "true" : "false"), Int{*operand.value == 0}});
    tokens.resize(1);
    tokens.insert(tokens.end(), operand.tokens.begin(), operand.tokens.end());
    return std::nullopt;
  }
  if (tokens.size() == 1 && first.is_group('(')) {
    const std::optional<Int> value = fold(tokens[0].inside, is_condition);
    const bool is_bare =
        !first.inside.empty() && weakest_of(first.inside).second == no_operator &&
        std::ranges::all_of(first.inside, [](const Token& token) { return token.lead.empty(); });
    return is_bare ? replace(tokens, {first.inside, value}) : value;
  }
  for (Token& token : tokens) fold(token.inside);
  if (tokens.size() == 2 && tokens[1].is_group('(')) {
    std::vector<Tokens> arguments = split_at(tokens[1].inside, ",");
    if (arguments.size() != 2 || !first.is_word() || !result_of(first.text, 1, 1)) return std::nullopt;
    const std::optional<Int> a = fold(arguments[0]);
    const std::optional<Int> b = fold(arguments[1]);
    return a && b ? result_of(first.text, *a, *b) : std::nullopt;
  }
  if (tokens.size() > 1) return std::nullopt;
  if (first.text == "true" || first.text == "false") return Int{first.text == "true"};
  Int number = 0;
  const char* const end = first.text.data() + first.text.size();
  const bool is_decimal = (first.text[0] != '0' || first.text.size() == 1) &&
                          std::from_chars(first.text.data(), end, number).ptr == end;
  return is_decimal ? std::optional(number) : scope_.value_of(first.text);
}

}  // namespace wsmodel::specialize
