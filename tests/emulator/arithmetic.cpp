#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/emulator/cluster.h"

namespace wsmodel::emulator {
namespace {

using Signed = std::int64_t;
__extension__ using Wide = __int128;

Word cut(Word value, int bits) { return bits >= 64 ? value : value & ((Word{1} << bits) - 1); }

Wide whole_of(Word value, Type type) {
  const int spare = 64 - type.bits;
  return type.kind == 's' ? Wide{static_cast<Signed>(value << spare) >> spare} : Wide{cut(value, type.bits)};
}

bool is_real(Type type) { return std::string_view("fhB45").find(type.kind) != std::string_view::npos; }

/// Of the codes below the sign.
const std::vector<double>& fp8_values(char kind) {
  static const auto make = [](int fraction_bits, int bias, int codes) {
    std::vector<double> values;
    values.reserve(codes);
    for (int code = 0; code < codes; ++code) {
      const int exponent = code >> fraction_bits;
      values.push_back(std::ldexp(code % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0),
                                  std::max(exponent, 1) - bias - fraction_bits));
    }
    return values;
  };
  static const std::vector<double> e4m3 = make(3, 7, 127);
  static const std::vector<double> e5m2 = make(2, 15, 124);
  return kind == '4' ? e4m3 : e5m2;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
/// An instruction's operands as `a`, `b` and `c`.
#define ON_INTEGERS(result)                                                                             \
  [](Thread& t, const Instruction& i) {                                                                 \
    const Type type = i.types.back();                                                                   \
    [[maybe_unused]] const Wide a = whole_of(t.get(i.operands[1]), type),                               \
                                b = whole_of(                                                           \
                                    t.get(i.operands[std::min<std::size_t>(2, i.operands.size() - 1)]), \
                                    type);                                                              \
    [[maybe_unused]] const Word c = t.get(i.operands.back());                                           \
    t.set(i.operands[0], static_cast<Word>(result));                                                    \
  }
#define ON_REALS(result)                                                                                  \
  [](Thread& t, const Instruction& i) {                                                                   \
    const Type type = i.types.back();                                                                     \
    [[maybe_unused]] const double a = real_of(t.get(i.operands[1]), type),                                \
                                  b = real_of(                                                            \
                                      t.get(i.operands[std::min<std::size_t>(2, i.operands.size() - 1)]), \
                                      type),                                                              \
                                  c = real_of(t.get(i.operands.back()), type);                            \
    t.set(i.operands[0], bits_of(result, type));                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

Word field_of(Word value, Type type, Word first, Word length) {
  length = std::min<Word>(length & 0xFF, type.bits - std::min<Word>(first & 0xFF, type.bits));
  return length == 0
             ? 0
             : static_cast<Word>(whole_of(value >> (first & 0xFF), {type.kind, static_cast<int>(length)}));
}

Word permuted(Word a, Word b, Word selectors) {
  const Word bytes = cut(b, 32) << 32 | cut(a, 32);
  Word result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const Word byte = bytes >> 8 * (selectors & 7) & 0xFF;
    result |= ((selectors & 8) == 0 ? byte : byte >= 0x80 ? 0xFF : 0) << 8 * i;
  }
  return result;
}

/// Registers keep whatever lies above a type's bits, and each reader cuts that off.
OfThread of_integers(const Instruction& own) {
  static const std::map<std::string, OfThread> table = {
      {"add", ON_INTEGERS(a + b)},
      {"sub", ON_INTEGERS(a - b)},
      {"mul", ON_INTEGERS(static_cast<Word>(a) * static_cast<Word>(b))},
      {"mad", ON_INTEGERS(static_cast<Word>(a) * static_cast<Word>(b) + c)},
      {"mul.hi", ON_INTEGERS(static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b) >> type.bits)},
      {"div", ON_INTEGERS(b == 0 ? -1 : a / b)},
      {"rem", ON_INTEGERS(b == 0 ? -1 : a % b)},
      {"min", ON_INTEGERS(std::min(a, b))},
      {"max", ON_INTEGERS(std::max(a, b))},
      {"neg", ON_INTEGERS(-a)},
      {"abs", ON_INTEGERS(a < 0 ? -a : a)},
      {"and", ON_INTEGERS(a & b)},
      {"or", ON_INTEGERS(a | b)},
      {"xor", ON_INTEGERS(a ^ b)},
      {"not", ON_INTEGERS(cut(static_cast<Word>(~a), type.bits))},
      {"shl", ON_INTEGERS(cut(c, 32) >= 64 ? 0 : static_cast<Word>(a) << cut(c, 32))},
      {"shr", ON_INTEGERS(a >> std::min<Word>(cut(c, 32), 64))},
      {"clz", ON_INTEGERS(std::countl_zero(static_cast<Word>(a)) - (64 - type.bits))},
      {"popc", ON_INTEGERS(std::popcount(static_cast<Word>(a)))},
      {"bfe", ON_INTEGERS(field_of(static_cast<Word>(a), type, t.get(i.operands[2]), c))},
      {"bfi", ON_INTEGERS(b ^ (cut(static_cast<Word>(a ^ b >> (t.get(i.operands[3]) & 0xFF)), c & 0xFF)
                               << (t.get(i.operands[3]) & 0xFF)))},
      {"prmt", ON_INTEGERS(permuted(static_cast<Word>(a), static_cast<Word>(b), c))},
      {"lop3",
       [](Thread& t, const Instruction& i) {
         Word result = 0;
         for (Word row = 0; row < 8; ++row) {
           const auto side = [&](int k) { return (row >> (3 - k) & 1) != 0 ? t.get(i.operands[k]) : ~t.get(i.operands[k]); };
           if ((i.operands[4].constant >> row & 1) != 0) result |= side(1) & side(2) & side(3);
         }
         t.set(i.operands[0], result);
       }},
      {"shf.l", ON_INTEGERS((b << 32 | a) << c % 32 >> 32)},
      {"shf.r", ON_INTEGERS((b << 32 | a) >> c % 32)}};
  const auto found = table.find(own.has("hi")                          ? own.name + ".hi"
                                : own.name == "shf" && own.has("wrap") ? "shf." + own.modifiers[1]
                                                                       : own.name);
  return found != table.end() ? found->second : nullptr;
}

/// In fp32 the exact result of these nearly always fits a double.
double directed(double exact, const Instruction& i) {
  const auto nearest = static_cast<float>(exact);
  const bool is_above = i.has("rm") || (i.has("rz") && exact > 0);
  const bool is_below = i.has("rp") || (i.has("rz") && exact < 0);
  if (i.types.back().bits == 64) return exact;
  if (i.has("sat")) return std::isnan(exact) ? 0 : std::clamp(exact, 0.0, 1.0);
  return is_above && nearest > exact   ? std::nextafter(nearest, -INFINITY)
         : is_below && nearest < exact ? std::nextafter(nearest, INFINITY)
                                       : nearest;
}

void on_pairs(Thread& t, const Instruction& i) {
  const Type type = i.types.back();
  Word result = 0;
  for (const int shift : {0, 16}) {
    const double a = real_of(t.get(i.operands[1]) >> shift, type);
    const double b = real_of(t.get(i.operands[2]) >> shift, type);
    result |= bits_of(i.name == "mul" ? a * b : i.name == "add" ? a + b : a - b, type) << shift;
  }
  t.set(i.operands[0], result);
}

OfThread of_reals(const Instruction& own) {
  if (own.types.back().is_pair)
    return own.name == "add" || own.name == "sub" || own.name == "mul" ? on_pairs : nullptr;
  static const std::map<std::string, OfThread> table = {
      {"add", ON_REALS(a + b)},
      {"sub", ON_REALS(a - b)},
      {"mul", ON_REALS(a * b)},
      {"fma", ON_REALS(std::fma(a, b, c))},
      {"add.directed", ON_REALS(directed(a + b, i))},
      {"mul.directed", ON_REALS(directed(a * b, i))},
      {"fma.directed", ON_REALS(directed(std::fma(a, b, c), i))},
      {"div", ON_REALS(a / b)},
      {"rcp", ON_REALS(1 / a)},
      {"min", ON_REALS(std::fmin(a, b))},
      {"max", ON_REALS(std::fmax(a, b))},
      {"neg", ON_REALS(-a)},
      {"abs", ON_REALS(std::abs(a))},
      {"copysign", ON_REALS(std::copysign(b, a))},
      {"sqrt", ON_REALS(std::sqrt(a))},
      {"rsqrt", ON_REALS(1 / std::sqrt(a))},
      {"ex2", ON_REALS(a < -126 && i.has("ftz") ? 0 : std::exp2(a))},
      {"lg2", ON_REALS(std::log2(a))},
      {"sin", ON_REALS(std::sin(a))},
      {"cos", ON_REALS(std::cos(a))},
      {"tanh", ON_REALS(std::tanh(a))}};
  const bool is_directed = own.has("rm") || own.has("rp") || own.has("rz") || own.has("sat");
  const auto found = table.find(is_directed ? own.name + ".directed" : own.name);
  return found != table.end() ? found->second : nullptr;
}

void compare(Thread& t, const Instruction& i) {
  const Type type = i.types.back();
  const std::string_view test = i.modifiers[1];
  const Word a = t.get(i.operands[1]);
  const Word b = t.get(i.operands[2]);
  const std::partial_ordering order =
      is_real(type) ? real_of(a, type) <=> real_of(b, type) : whole_of(a, type) <=> whole_of(b, type);
  const std::string_view name = test.substr(0, 2);
  const bool holds = order == std::partial_ordering::unordered
                         ? test == "nan" || (test.size() == 3 && test[2] == 'u')
                     : name == "eq"                 ? std::is_eq(order)
                     : name == "ne"                 ? std::is_neq(order)
                     : name == "lt" || name == "lo" ? std::is_lt(order)
                     : name == "le" || name == "ls" ? std::is_lteq(order)
                     : name == "gt" || name == "hi" ? std::is_gt(order)
                     : name == "ge" || name == "hs" ? std::is_gteq(order)
                                                    : test == "num";
  t.set(i.operands[0], holds ? 1 : 0);
}

double rounded_to_whole(double value, const Instruction& i) {
  return i.has("rzi")   ? std::trunc(value)
         : i.has("rni") ? std::nearbyint(value)
         : i.has("rmi") ? std::floor(value)
         : i.has("rpi") ? std::ceil(value)
                        : value;
}

void convert(Thread& t, const Instruction& i) {
  const Type to = i.types[0];
  const Type from = i.types[1];
  const Word source = t.get(i.operands[1]);
  if (to.is_pair) {
    const double high = real_of(from.is_pair ? source >> from.bits : source, from);
    return t.set(i.operands[0],
                 bits_of(high, to) << to.bits | bits_of(real_of(t.get(i.operands.back()), from), to));
  }
  if (!is_real(from))
    return t.set(i.operands[0],
                 is_real(to) ? bits_of(static_cast<double>(whole_of(source, from)), to)
                             : static_cast<Word>(whole_of(static_cast<Word>(whole_of(source, from)), to)));
  const double value = rounded_to_whole(real_of(source, from), i);
  if (is_real(to)) return t.set(i.operands[0], bits_of(i.has("sat") ? directed(value, i) : value, to));
  const Wide end = Wide{1} << (to.kind == 's' ? to.bits - 1 : to.bits);
  const Wide whole = std::isnan(value) ? 0 : static_cast<Wide>(std::clamp(value, -0x1p100, 0x1p100));
  t.set(i.operands[0], static_cast<Word>(std::clamp(whole, to.kind == 's' ? -end : 0, end - 1)));
}

void move(Thread& t, const Instruction& i) {
  const Operand& to = i.operands[0];
  const Operand& from = i.operands[1];
  if (to.list.empty() && from.list.empty())
    return t.set(to, i.types[0].kind == 'p' ? t.get(from) & 1 : t.get(from));
  const int bits = i.types[0].bits / static_cast<int>(std::max(to.list.size(), from.list.size()));
  Word whole = from.list.empty() ? t.get(from) : 0;
  for (std::size_t k = 0; k < from.list.size(); ++k) whole |= cut(t.get(from.list[k]), bits) << k * bits;
  for (std::size_t k = 0; k < to.list.size(); ++k) t.set(to.list[k], whole >> k * bits);
  if (to.list.empty()) t.set(to, whole);
}

}  // namespace

double real_of(Word bits, Type type) {
  if (type.kind == 'f')
    return type.bits == 64 ? std::bit_cast<double>(bits)
                           : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type.kind == 't') return std::bit_cast<float>(static_cast<std::uint32_t>(bits) & ~0x1FFFU);
  const auto half = static_cast<std::uint16_t>(bits);
  if (type.kind == 'h') return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(half));
  if (type.kind == 'B') return std::bit_cast<float>(std::uint32_t{half} << 16);
  const std::vector<double>& values = fp8_values(type.kind);
  const double magnitude = bits % 128 < values.size() ? values[bits % 128]
                           : bits % 128 == 124        ? INFINITY
                                                      : NAN;
  return (bits & 128) != 0 ? -magnitude : magnitude;
}

Word bits_of(double value, Type type) {
  const auto single = static_cast<float>(value);
  if (type.kind == 'f')
    return type.bits == 64 ? std::bit_cast<Word>(value) : std::bit_cast<std::uint32_t>(single);
  if (type.kind == 'h') return Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(single));
  if (type.kind == 'B') return Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(single));
  if (std::isnan(value)) return 127;
  const std::vector<double>& values = fp8_values(type.kind);
  const double magnitude = std::min(std::abs(value), values.back());
  auto code = static_cast<Word>(std::ranges::lower_bound(values, magnitude) - values.begin());
  const double middle = code > 0 ? (values[code] + values[code - 1]) / 2 : -1;
  if (magnitude < middle || (magnitude == middle && code % 2 == 1)) --code;
  return code | (std::signbit(value) ? 128 : 0);
}

void bind_arithmetic(Instruction& own) {
  static const std::map<std::string, OfThread> table = {
      {"mov", move},
      {"cvt", convert},
      {"setp", compare},
      {"selp",
       [](Thread& t, const Instruction& i) {
         t.set(i.operands[0], t.get(i.operands[t.get(i.operands[3]) != 0 ? 1 : 2]));
       }},
      {"bra", [](Thread& t, const Instruction& i) { t.next = i.operands[0].constant; }},
      {"ret", [](Thread& t, const Instruction& /*i*/) { t.has_exited = true; }}};
  if (const auto found = table.find(own.name); found != table.end()) {
    if (own.name != "setp" || own.operands.size() == 3) own.of_thread = found->second;
  } else if (!own.types.empty() && !own.has("cc")) {
    own.of_thread = is_real(own.types.back()) ? of_reals(own) : of_integers(own);
  }
}

}  // namespace wsmodel::emulator
