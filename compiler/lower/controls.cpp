#include "compiler/lower/controls.h"

#include <fmt/format.h>

#include <algorithm>

namespace wsmodel::compiler {
namespace {

bool is_index(Formula node) { return node->type == Type::I32 || node->type == Type::I64; }
Expr magnitude(const Expr& value) { return max(value, 0 - value); }

}  // namespace

Controls::Controls(const Kernel& kernel) : k_(kernel) {
  constexpr Int most_cases = 20'000;
  survey(k_.body, 0);
  for (auto& [key, unknown] : unknowns_) {
    unknown.unit = std::exchange(cases_, cases_ * values_of(unknown));
    if (unknown.unit_of_change) unknown.unit_of_change = std::exchange(cases_, cases_ * values_of(unknown));
    if (cases_ > most_cases)
      k_.program.refuse(k_.program.roles.value_or(Roles{}).math.line,
                        fmt::format("the roles' loops and conditions depend on {} separate values, whose "
                                    "combinations are too many to check",
                                    unknowns_.size()));
  }
}

void Controls::survey(const Block& block, int depth) {
  const Counters counters = [](int /*loop*/) { return Expr(0); };
  for (const Statement& each : block) {
    const bool is_loop = each.kind == Statement::Kind::For;
    if ((!is_loop && each.kind != Statement::Kind::If) || !k_.is_steering(each)) continue;
    if (each.is_conditional || !each.value->is_pure())
      k_.program.refuse(each.line,
                        "a loop or a branch with signals, waits or asynchronous dots may depend only on "
                        "arguments, program ids, counters and scalars that the kernel does not write");
    Leaves leaves = {counters, [](Formula /*node*/, const Unknown& /*own*/) { return Expr(0); }};
    translate(sum_of(each.value), leaves, 0);
    reach_ = std::max(reach_, leaves.reach);
    if (is_loop) depths_[each.target] = depth;
    survey(each.body, depth + static_cast<int>(is_loop)), survey(each.otherwise, depth);
  }
}

// ---- Sums ----

Controls::Sum Controls::added(Sum sum, const Sum& other, const Expr& times) const {
  sum.constant = sum.constant + other.constant * times;
  for (const auto& [key, term] : other.terms) {
    Expr& own = sum.terms.try_emplace(key, Term{term.formula, 0}).first->second.times;
    own = own + term.times * times;
    if (k_.always(!own)) sum.terms.erase(key);
  }
  return sum;
}

const Controls::Sum& Controls::sum_of(Formula node) {
  if (const auto known = sums_.find(node); known != sums_.end()) return known->second;
  const std::vector<Formula>& x = node->operands;
  const auto is_fixed = [&](int side) { return sum_of(x[side]).terms.empty(); };
  Sum sum;
  if (node->kind == Node::Kind::Constant && !is_real(node->type)) {
    sum.constant = node->whole;
  } else if (node->kind == Node::Kind::Convert && is_index(node) && is_index(x[0])) {
    sum = sum_of(x[0]);
  } else if (is_index(node) && (node->is("add") || node->is("sub"))) {
    sum = added(sum_of(x[0]), sum_of(x[1]), node->is("add") ? 1 : -1);
  } else if (is_index(node) && node->is("mul") && (is_fixed(0) || is_fixed(1))) {
    sum = added({}, sum_of(x[is_fixed(0) ? 1 : 0]), sum_of(x[is_fixed(0) ? 0 : 1]).constant);
  } else {
    sum.terms.emplace(key_of(node), Term{node, 1});
  }
  return sums_[node] = std::move(sum);
}

std::string Controls::text_of(const Sum& sum) const {
  std::string text;
  const auto write = [&](const Expr& over_knobs) {
    for (const Values& config : k_.program.configs) text += fmt::format("{} ", over_knobs.evaluate(config));
  };
  for (const auto& [key, term] : sum.terms) text += fmt::format("#{} ", key), write(term.times);
  write(sum.constant);
  return text;
}

/// Two roles count their loops apart, so a counter goes by its depth.
int Controls::key_of(Formula node) {
  std::string text =
      fmt::format("{} {} {} {} {:a}", static_cast<int>(node->kind), static_cast<int>(node->type),
                  node->kind == Node::Kind::Counter ? depths_.at(node->id) : node->id,
                  node->op != nullptr ? node->op->name : "", node->real);
  std::vector<std::string> operands;
  operands.reserve(node->operands.size());
  for (const Formula operand : node->operands) operands.push_back(text_of(sum_of(operand)));
  if (node->is("min") || node->is("max") || node->is("eq") || node->is("ne")) std::ranges::sort(operands);
  for (const std::string& operand : operands) text += "(" + operand + ")";
  return keys_.try_emplace(text, static_cast<int>(keys_.size())).first->second;
}

std::optional<Int> Controls::reach_of(const Sum& difference) const {
  constexpr Int furthest = 4;
  if (difference.terms.empty()) return 0;
  const Expr weight = magnitude(difference.terms.begin()->second.times);
  for (const auto& [key, term] : difference.terms) {
    if (!k_.always(equal(magnitude(term.times), weight))) return std::nullopt;
  }
  for (Int reach = 0; reach <= furthest; ++reach) {
    if (k_.always(magnitude(difference.constant) <= reach * weight)) return reach;
  }
  return std::nullopt;
}

// ---- Expressions ----

Expr Controls::translate(const Sum& sum, Leaves& leaves, Int reach) {
  Expr value = sum.constant;
  for (const auto& [key, term] : sum.terms)
    value = value + term.times * translate_term(term.formula, leaves, reach);
  return value;
}

Expr Controls::translate_term(Formula node, Leaves& leaves, Int reach) {
  const std::vector<Formula>& x = node->operands;
  const auto operand = [&](std::size_t i) { return translate(sum_of(x.at(i)), leaves, reach); };
  leaves.reach = std::max(leaves.reach, reach);
  if (node->kind == Node::Kind::Counter) return leaves.counters(node->id);
  if (node->kind == Node::Kind::Select && !is_real(node->type))
    return select(operand(0), operand(1), operand(2));
  if (node->kind == Node::Kind::Convert && x[0]->type == Type::I1 && is_index(node)) return operand(0);
  if ((node->is("and") || node->is("or") || node->is("xor")) && node->type == Type::I1)
    return as_expr(*node, {operand(0), operand(1)}).value_or(0);

  const bool is_extreme = node->is("min") || node->is("max");
  const bool is_test = node->kind == Node::Kind::Convert && node->type == Type::I1;
  if ((is_extreme || is_test || (node->kind == Node::Kind::Map && node->op->compares)) && is_index(x[0])) {
    const Sum difference = is_test ? sum_of(x[0]) : added(sum_of(x[0]), sum_of(x[1]), -1);
    if (const std::optional<Int> own = reach_of(difference)) {
      reach += *own;
      const Expr value = translate(difference, leaves, reach);
      for (const auto& [key, term] : difference.terms) {
        if (node->is("max") && x[1]->equals(0) && unknowns_.contains(key) && k_.always(term.times < 0))
          unknowns_.at(key).is_subtracted = true;
      }
      return is_test ? !!value : as_expr(*node, {value, 0}).value_or(0) + (is_extreme ? operand(1) : 0);
    }
  }
  Unknown fresh = {.is_truth = node->type == Type::I1};
  if (!node->counters.empty()) fresh.unit_of_change = 1;
  return leaves.unknown(node, unknowns_.try_emplace(key_of(node), fresh).first->second);
}

Expr Controls::in_case(Formula control, const Expr& number, const Expr& surplus, const Counters& counters) {
  const auto of_unknown = [&](Formula node, const Unknown& own) {
    Expr digit = number / own.unit;
    for (const int loop : node->counters)
      digit = digit + number / own.unit_of_change.value_or(1) % values_of(own) * counters(loop);
    digit = digit % values_of(own);
    // The first case is the usual one, whose faults are the easiest to read.
    return own.is_truth ? 1 - digit : reach_ + 2 - digit + select(!digit, surplus, 0);
  };
  Leaves leaves = {counters, of_unknown};
  return translate(sum_of(control), leaves, 0);
}

Expr Controls::guessed(Formula control, Int guess, const std::function<std::optional<Expr>(Formula)>& exact,
                       const Counters& counters) {
  Leaves leaves = {counters, [&](Formula node, const Unknown& own) {
                     return exact(node).value_or(own.is_truth ? 1 : own.is_subtracted ? 0 : guess);
                   }};
  return translate(sum_of(control), leaves, 0);
}

const Statement& Controls::longest_like(const Statement& loop) {
  const Statement* longest = &loop;
  const auto is_plain = [&](const Statement& each) {
    return each.kind == Statement::Kind::For && k_.is_steering(each) && each.value->counters.empty();
  };
  const auto unclamped = [&](Formula trips) -> const Sum& {
    while (trips->kind == Node::Kind::Convert && is_index(trips->operands[0])) trips = trips->operands[0];
    return sum_of(trips->is("max") && trips->operands[1]->equals(0) ? trips->operands[0] : trips);
  };
  for_each_statement(k_.body, [&](const Statement& other) {
    if (!is_plain(loop) || !is_plain(other)) return;
    const Sum lead = added(unclamped(other.value), unclamped(longest->value), -1);
    if (lead.terms.empty() && reach_of({lead.constant, {{0, {nullptr, 1}}}}) && k_.always(0 <= lead.constant))
      longest = &other;
  });
  return *longest;
}

}  // namespace wsmodel::compiler
