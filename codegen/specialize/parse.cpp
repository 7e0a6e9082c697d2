#include <algorithm>
#include <array>
#include <cctype>

#include "codegen/specialize/syntax.h"

namespace wsmodel::specialize {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::size_t token_length(std::string_view rest) {
  const auto up_to = [&](std::size_t end) { return std::min(end, rest.size()); };
  if (rest.starts_with("//") || rest[0] == '#') {
    std::size_t line_end = rest.find('\n');
    while (line_end < rest.size() && rest[line_end - 1] == '\\') line_end = rest.find('\n', line_end + 1);
    return up_to(line_end);
  }
  if (rest.starts_with("/*")) return up_to(up_to(rest.find("*/", 2)) + 2);
  std::size_t end = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (end < rest.size() && rest[end] != rest[0]) end += rest[end] == '\\' ? 2 : 1;
    return up_to(end + 1);
  }
  if (is_in_word(rest[0])) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
    while (end < rest.size() && (is_in_word(rest[end]) || (is_number && rest[end] == '.'))) ++end;
    return end;
  }
  for (const std::string_view op : {"<<=", ">>=", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==",
                                    "!=",  "&&",  "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}) {
    if (rest.starts_with(op)) return op.size();
  }
  return 1;
}

/// Gathers tokens into their brackets.
class Nesting {
 public:
  void add(Token token) {
    const std::string& text = token.text;
    const Tokens& list = open_.back().inside;
    const bool after_word = !list.empty() && list.back().is_word();
    const bool is_angle = text == "<" && after_word && (token.lead.empty() || list.back().text == "template");
    if (is_angle || text == "(" || text == "[" || text == "{") return open_.push_back(std::move(token));
    if (text == ">" && token.lead.empty() && open_.back().text == "<") return close(token);
    const std::size_t closes =
        text.size() == 1 ? std::string_view(")]};").find(text[0]) : std::string_view::npos;
    while (closes != std::string_view::npos && open_.back().text == "<") give_up();
    if (closes < 3 && open_.back().text == std::string(1, "([{"[closes])) return close(token);
    open_.back().inside.push_back(std::move(token));
  }
  [[nodiscard]] bool is_in_angle() const { return open_.back().text == "<"; }

  Tokens finish() && {
    while (open_.size() > 1) give_up();
    return std::move(open_[0].inside);
  }

 private:
  Token take_innermost() {
    Token group = std::move(open_.back());
    open_.pop_back();
    return group;
  }
  void close(const Token& bracket) {
    Token group = take_innermost();
    group.closing = bracket.text, group.closing_lead = bracket.lead;
    open_.back().inside.push_back(std::move(group));
  }
  void give_up() {
    const Token group = take_innermost();
    Tokens& list = open_.back().inside;
    list.push_back({group.text, group.lead});
    list.insert(list.end(), group.inside.begin(), group.inside.end());
  }

  std::vector<Token> open_ = {Token{""}};
};

Tokens tokenize(std::string_view code) {
  Nesting nesting;
  for (std::size_t start = 0; (start = code.find_first_not_of(" \t\n")) != std::string_view::npos;) {
    const bool closes_angle = start == 0 && code[0] == '>' && nesting.is_in_angle();
    const std::size_t length = closes_angle ? 1 : token_length(code.substr(start));
    nesting.add({std::string(code.substr(start, length)), std::string(code.substr(0, start))});
    code.remove_prefix(start + length);
  }
  return std::move(nesting).finish();
}

class Parser {
 public:
  explicit Parser(Tokens tokens) : tokens_(std::move(tokens)) {}

  Block block() {
    Block all;
    while (!is_done()) all.push_back(statement());
    return all;
  }

 private:
  [[nodiscard]] bool is_done() const { return next_ == tokens_.size(); }
  [[nodiscard]] bool is_at(std::string_view start) const {
    return !is_done() && tokens_[next_].text.starts_with(start);
  }
  Token take() { return std::move(tokens_[next_++]); }

  Block body() {
    if (is_done()) return {};
    return tokens_[next_].is_group('{') ? Parser(take().inside).block() : Block{statement()};
  }

  /// A comment with a blank line below it is a statement of its own, which has no head.
  bool read_comments(Statement& s) {
    for (; !is_done(); s.above.push_back(take().text)) {
      const std::string& lead = tokens_[next_].lead;
      const bool after_blank = std::count(lead.begin(), lead.end(), '\n') > 1;
      if (after_blank && !s.above.empty()) return false;
      if (after_blank) s.above.emplace_back();
      s.column = lead.size() - std::min(lead.size(), lead.rfind('\n') + 1);
      if (!is_at("//") && !is_at("#pragma")) return true;
    }
    return false;
  }

  /// Braces hold statements unless they are part of a value.
  [[nodiscard]] static bool begins_body(const Statement& s) {
    if (s.head.empty() || s.starts_with("do")) return true;
    if (s.has("=") || s.has("return") || s.has("enum")) return false;
    return s.has("struct") || s.has("class") || s.has("namespace") || s.head.back().is_group('(') ||
           s.head.back().text == "const";
  }

  void read_plain(Statement& s) {
    while (!is_done() && !s.has_body) {
      if (tokens_[next_].is_group('{') && begins_body(s)) {
        s.has_body = true;
        s.body = body();
        while ((s.is_class() || s.starts_with("do")) && !is_done() &&
               (s.tail.empty() || s.tail.back().text != ";"))
          s.tail.push_back(take());
        return;
      }
      const std::string& text = s.head.emplace_back(take()).text;
      const bool is_label = text == ":" && (s.starts_with("public") || s.starts_with("private"));
      if (text == ";" || text[0] == '#' || is_label) return;
    }
  }

  Statement statement() {
    Statement s;
    if (!read_comments(s)) return s;
    for (const std::string& line : s.above) {
      if (line.starts_with('#'))
        std::ranges::move(tokenize(line.substr(1)), std::back_inserter(s.in_pragmas));
    }
    const std::string& first = tokens_[next_].text;
    if (first == "if" || first == "for" || first == "while") {
      while (!is_done() && (s.head.empty() || !s.head.back().is_group('('))) s.head.push_back(take());
      s.has_body = true;
      s.body = body();
      if (s.starts_with("if") && !is_done() && tokens_[next_].text == "else") take(), s.otherwise = body();
    } else {
      read_plain(s);
    }
    if (is_at("//") && tokens_[next_].lead.find('\n') == std::string::npos) s.comment = take().text;
    return s;
  }

  Tokens tokens_;
  std::size_t next_ = 0;
};

/// Whether a name that follows it is being declared.
bool ends_type(const Tokens& tokens, std::size_t at) {
  const Token& token = tokens[at];
  constexpr std::array<std::string_view, 5> no_types = {"return", "else", "case", "sizeof", "do"};
  if (token.is_word()) return std::ranges::find(no_types, token.text) == no_types.end();
  return token.is_group('<') || ((token.text == "*" || token.text == "&") && token.lead.empty() && at > 0);
}

}  // namespace

bool Token::is_word() const {
  return !text.empty() && is_in_word(text[0]) && std::isdigit(static_cast<unsigned char>(text[0])) == 0;
}

bool Statement::has(std::string_view word) const {
  return std::ranges::any_of(head, [&](const Token& token) { return token.text == word; });
}

Block parse(std::string_view code) { return Parser(tokenize(code)).block(); }

std::vector<Tokens> split_at(const Tokens& tokens, std::string_view separator) {
  std::vector<Tokens> parts(tokens.empty() ? 0 : 1);
  for (const Token& token : tokens) {
    if (token.text == separator) {
      parts.emplace_back();
    } else {
      parts.back().push_back(token);
    }
  }
  return parts;
}

std::vector<std::string> declared_in(const Tokens& tokens) {
  std::vector<std::string> names;
  bool in_declaration = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    in_declaration &= tokens[i].text != ";" && tokens[i].text != ":";
    if (!tokens[i].is_word() || tokens[i].lead.empty()) continue;
    const std::string_view after = i + 1 < tokens.size() ? std::string_view(tokens[i + 1].text) : ";";
    const bool ends_declarator =
        after.size() == 1 && std::string_view(";,=([{:").find(after[0]) != std::string::npos;
    if (ends_declarator && (ends_type(tokens, i - 1) || (in_declaration && tokens[i - 1].text == ",")))
      names.push_back(tokens[i].text), in_declaration = true;
  }
  return names;
}

std::string name_of(const Statement& definition) {
  const Tokens& head = definition.head;
  for (std::size_t i = 0; definition.has_body && i < head.size(); ++i) {
    const std::string& text = head[i].text;
    if (!head[i].is_word() || text == "alignas" || text == "__launch_bounds__") continue;
    // Its uses do not spell it.
    if (text == "operator") break;
    const bool is_last = i + 1 == head.size();
    if (definition.is_class() ? is_last || head[i + 1].text == ":" : !is_last && head[i + 1].is_group('('))
      return text;
  }
  return {};
}

}  // namespace wsmodel::specialize
