#include <algorithm>
#include <optional>
#include <span>

#include "base/text.h"
#include "codegen/specialize/syntax.h"

namespace wsmodel::specialize {
namespace {

constexpr std::size_t page_width = 110;

/// Text that no line break may split, after the whitespace that it had.
struct Piece {
  std::string lead;
  std::string text;
  /// The brackets that are open where it starts.
  int depth;
};

void flatten(const Tokens& tokens, std::vector<Piece>& pieces, int depth = 0) {
  const auto add = [&](const std::string& lead, const std::string& text) {
    if (pieces.empty() || !lead.empty()) pieces.push_back({lead, "", depth});
    pieces.back().text += text;
  };
  for (const Token& token : tokens) {
    add(token.lead, token.text);
    flatten(token.inside, pieces, depth + 1);
    if (!token.closing.empty()) add(token.closing_lead, token.closing);
  }
}

std::string spacing_between(const Piece& before, const Piece& piece) {
  return before.text.ends_with('(') || (before.text.ends_with('{') && before.text != "{" && piece.lead != " ")
             ? ""
             : " ";
}

std::string on_one_line(std::span<const Piece> pieces) {
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    text += (i == 0 ? "" : spacing_between(pieces[i - 1], pieces[i])) + pieces[i].text;
  return text;
}

/// How much a line break after the piece hurts.
int cost_of_break(const Piece& piece, const Piece& next) {
  const char last = piece.text.back();
  const bool is_logic = piece.text == "&&" || piece.text == "||";
  const int own = last == ',' || last == ';' || last == '"' || is_logic                  ? 0
                  : piece.text == "=" || piece.text == "+" || last == '?' || last == ':' ? 1
                                                                                         : 3;
  return 2 * next.depth + own;
}

/// Breaks each line at the best place in its second half. `after` is the room that the last line must leave.
std::string wrapped(std::span<const Piece> pieces, std::size_t indent, std::size_t after) {
  std::string text;
  for (std::size_t room = page_width - indent;; room = page_width - indent - 4) {
    if (pieces.size() == 1 || on_one_line(pieces).size() + after <= room) return text + on_one_line(pieces);
    std::size_t best = 1;
    for (std::size_t count = 2; count < pieces.size() && on_one_line(pieces.first(count)).size() <= room;
         ++count) {
      const bool is_short = 2 * on_one_line(pieces.first(best)).size() < room;
      if (is_short ||
          cost_of_break(pieces[count - 1], pieces[count]) <= cost_of_break(pieces[best - 1], pieces[best]))
        best = count;
    }
    text += on_one_line(pieces.first(best)) + "\n" + std::string(indent + 4, ' ');
    pieces = pieces.subspan(best);
  }
}

/// With the line breaks that it had, unless it has changed or is too wide. `before` is on its first line.
std::string text_of(const Tokens& tokens, const Statement& s, std::size_t indent,
                    const std::string& before = "") {
  std::vector<Piece> pieces;
  flatten(tokens, pieces);
  if (pieces.empty()) return {};
  pieces[0].text.insert(0, before);
  const bool fits = indent + on_one_line(pieces).size() <= page_width;
  // A lambda's body closes on a line of its own, unless it is one short statement. A comment runs to its
  // line's end.
  const bool is_short = fits && std::ranges::count_if(pieces, [](const Piece& piece) {
                                  return piece.text.ends_with(';');
                                }) <= 2;
  const bool needs_lines = std::ranges::any_of(pieces, [&](const Piece& piece) {
    return piece.text.starts_with("//") || piece.text[0] == '#' ||
           (piece.text[0] == '}' && piece.lead[0] == '\n' && !is_short);
  });
  const bool has_lines =
      std::any_of(pieces.begin() + 1, pieces.end(), [](const Piece& piece) { return piece.lead[0] == '\n'; });
  const std::size_t after = s.has_body && !s.starts_with("do") ? 2 : 0;
  // clang-format gives each of an asm statement's operands a line.
  if (!needs_lines && (fits || s.is_changed || !has_lines || s.starts_with("asm")))
    return wrapped(pieces, indent, after);
  std::string text = pieces[0].text;
  for (const Piece& piece : std::span(pieces).subspan(1)) {
    const std::size_t line = piece.lead.rfind('\n');
    const std::size_t column = std::max(piece.lead.size() - line - 1 + indent, s.column) - s.column;
    text += (line == std::string::npos ? piece.lead : "\n" + std::string(column, ' ')) + piece.text;
  }
  const bool is_wide = std::ranges::any_of(split(std::string(indent, ' ') + text, '\n'),
                                           [](const std::string& own) { return own.size() > page_width; });
  return is_wide && !needs_lines ? wrapped(pieces, indent, after) : text;
}

class Printer {
 public:
  void block(const Block& statements, std::size_t indent) {
    for (bool is_first = true; const Statement& s : statements) {
      statement(s, indent, is_first);
      is_first = s.starts_with("public") || s.starts_with("private");
    }
  }
  std::string text;

 private:
  void line(std::size_t indent, const std::string& own) {
    text += std::string(own.empty() || own[0] == '#' ? 0 : indent, ' ') + own + "\n";
  }

  /// A body of one plain statement, as it would stand on its head's line.
  static std::optional<std::string> short_body(const Statement& s, std::size_t indent) {
    if (s.body.empty() && s.otherwise.empty()) return " {}";
    const bool is_control = s.starts_with("if") || s.starts_with("for") || s.starts_with("while");
    if (s.body.size() != 1 || !s.otherwise.empty() || (!s.tail.empty() && !s.is_class())) return std::nullopt;
    const Statement& only = s.body[0];
    const bool is_commented =
        std::ranges::any_of(only.above, [](const std::string& own) { return !own.empty(); });
    if (only.has_body || is_commented || !only.comment.empty() ||
        (!is_control && !s.is_class() && name_of(s).empty()))
      return std::nullopt;
    const std::string own = text_of(only.head, only, indent + 2);
    return is_control ? " " + own : " { " + own + " }" + text_of(s.tail, s, indent);
  }

  void statement(const Statement& s, std::size_t indent, bool is_first) {
    for (const std::string& above : s.above) {
      if (!above.empty() || !is_first) line(indent, above);
    }
    if (s.head.empty() && !s.has_body) return;
    if (s.head.empty() && s.body.size() == 1 && s.body[0].starts_with("asm")) return block(s.body, indent);
    const std::string comment = s.comment.empty() ? "" : "  " + s.comment;
    std::string head = text_of(s.head, s, indent);
    if (!s.has_body)
      return line(s.starts_with("public") || s.starts_with("private") ? indent - 1 : indent, head + comment);
    if (const std::optional<std::string> body = short_body(s, indent);
        body && (s.tail.empty() || !s.body.empty())) {
      const std::size_t last_line =
          head.rfind('\n') == std::string::npos ? indent + head.size() : head.size() - head.rfind('\n');
      if (last_line + body->size() <= page_width || s.body.empty())
        return line(indent, head + *body + comment);
      if (!body->starts_with(" {")) return line(indent, head), line(indent + 2, body->substr(1) + comment);
    }
    line(indent, head + (head.empty() ? "{" : " {"));
    block(s.body, s.has("namespace") ? indent : indent + 2);
    const Statement* branch = &s;
    while (branch->otherwise.size() == 1 && branch->otherwise[0].starts_with("if") &&
           branch->otherwise[0].above.empty()) {
      branch = branch->otherwise.data();
      line(indent, text_of(branch->head, *branch, indent, "} else ") + " {");
      block(branch->body, indent + 2);
    }
    if (!branch->otherwise.empty()) line(indent, "} else {"), block(branch->otherwise, indent + 2);
    line(indent, (s.starts_with("do") ? "} " : "}") + text_of(s.tail, s, indent) + comment);
  }
};

}  // namespace

std::string print(const Block& block) {
  Printer printer;
  printer.block(block, 0);
  return std::move(printer.text);
}

}  // namespace wsmodel::specialize
