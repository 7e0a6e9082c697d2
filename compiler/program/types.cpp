#include "compiler/program/types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace wsmodel::compiler {
namespace {

struct TypeFacts {
  const char* name;
  const char* cuda;
  int bytes;
  /// Of a narrow real type.
  int fraction_bits = 0;
  double largest = 0;
};

constexpr std::array<TypeFacts, 15> type_facts = {{{"i1", "bool", 1},
                                                   {"i8", "i8", 1},
                                                   {"i16", "i16", 2},
                                                   {"i32", "int", 4},
                                                   {"i64", "i64", 8},
                                                   {"u8", "u8", 1},
                                                   {"u16", "u16", 2},
                                                   {"u32", "u32", 4},
                                                   {"u64", "u64", 8},
                                                   {"e4m3", "e4m3", 1, 3, 448},
                                                   {"e5m2", "e5m2", 1, 2, 57344},
                                                   {"fp16", "fp16", 2, 10, 65504},
                                                   {"bf16", "bf16", 2, 7, 0x1.FEp127},
                                                   {"fp32", "float", 4},
                                                   {"fp64", "double", 8}}};

const TypeFacts& facts_of(Type type) { return type_facts.at(static_cast<int>(type)); }

/// That of the smallest normal value.
int least_exponent(const TypeFacts& type) { return 2 - (1 << (8 * type.bytes - type.fraction_bits - 2)); }

/// Of the spacing of a type's values around this one.
int last_place(const TypeFacts& type, double value) {
  return std::max(value == 0 ? std::numeric_limits<int>::min() : std::ilogb(value), least_exponent(type)) -
         type.fraction_bits;
}

/// A positive value's code counts the type's values below it.
std::uint64_t code_of(const TypeFacts& type, double magnitude) {
  const int place = last_place(type, magnitude);
  const auto binades = static_cast<std::uint64_t>(place + type.fraction_bits - least_exponent(type));
  return (binades << type.fraction_bits) + static_cast<std::uint64_t>(std::ldexp(magnitude, -place));
}

/// As the GPU's conversions, which saturate.
Int truncated(double value, Type to) {
  if (std::isnan(value)) return 0;
  const int bits = 8 * std::max(4, bytes_of(to));
  const double end = std::ldexp(1, is_signed(to) || bytes_of(to) < 4 ? bits - 1 : bits);
  const double least = is_signed(to) || bytes_of(to) < 4 ? -end : 0;
  if (value >= end) return static_cast<Int>(~0ULL >> (64 - std::ilogb(end)));
  value = std::max(value, least);
  return value < 0 ? static_cast<Int>(value) : static_cast<Int>(static_cast<std::uint64_t>(value));
}

}  // namespace

const char* name_of(Type type) { return facts_of(type).name; }
int bytes_of(Type type) { return facts_of(type).bytes; }
const char* cuda_name(Type type) { return facts_of(type).cuda; }

std::optional<Type> type_named(std::string_view name) {
  const auto* found = std::ranges::find(type_facts, name, &TypeFacts::name);
  if (found == type_facts.end()) return std::nullopt;
  return static_cast<Type>(found - type_facts.begin());
}

Number whole_number(Type type, Int value) {
  if (type == Type::I1) return {value & 1};
  const int spare = 64 - 8 * bytes_of(type);
  const std::uint64_t high = static_cast<std::uint64_t>(value) << spare;
  return {is_signed(type) ? static_cast<Int>(high) >> spare : static_cast<Int>(high >> spare)};
}

Number real_number(Type type, double value) {
  if (type == Type::Fp32) return {0, static_cast<float>(value)};
  if (type == Type::Fp64 || std::isnan(value)) return {0, value};
  const TypeFacts& facts = facts_of(type);
  if (std::isfinite(value)) {
    const int place = last_place(facts, value);
    value = std::ldexp(std::nearbyint(std::ldexp(value, -place)), place);
  }
  if (std::abs(value) > facts.largest)
    value = std::copysign(facts.bytes == 1 ? facts.largest : HUGE_VAL, value);
  return {0, value};
}

Number converted(Number number, Type from, Type to) {
  if (to == Type::I1) return {Int{is_real(from) ? number.real != 0 : number.whole != 0}};
  if (!is_real(to)) return whole_number(to, is_real(from) ? truncated(number.real, to) : number.whole);
  const double exact = is_real(from)       ? number.real
                       : from == Type::U64 ? static_cast<double>(static_cast<std::uint64_t>(number.whole))
                                           : static_cast<double>(number.whole);
  return real_number(to, to == Type::Fp64 ? exact : static_cast<float>(exact));
}

std::uint64_t bits_of(Number number, Type type) {
  if (!is_real(type)) return number.whole & (~0ULL >> (64 - 8 * bytes_of(type)));
  if (type == Type::Fp64) return std::bit_cast<std::uint64_t>(number.real);
  if (type == Type::Fp32) return std::bit_cast<std::uint32_t>(static_cast<float>(number.real));
  const TypeFacts& facts = facts_of(type);
  const std::uint64_t sign = 1ULL << (8 * facts.bytes - 1);
  if (std::isnan(number.real)) return sign - 1;
  const std::uint64_t code =
      std::isinf(number.real) ? code_of(facts, facts.largest) + 1 : code_of(facts, std::abs(number.real));
  return std::signbit(number.real) ? sign | code : code;
}

Number from_bits(std::uint64_t bits, Type type) {
  if (type == Type::I1) return {Int{bits != 0}};
  if (!is_real(type)) return whole_number(type, static_cast<Int>(bits));
  if (type == Type::Fp64) return {0, std::bit_cast<double>(bits)};
  if (type == Type::Fp32) return {0, std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  const TypeFacts& facts = facts_of(type);
  const std::uint64_t sign = 1ULL << (8 * facts.bytes - 1);
  const std::uint64_t code = bits & (sign - 1);
  const std::uint64_t binades = std::max<std::uint64_t>(code >> facts.fraction_bits, 1) - 1;
  double magnitude = std::ldexp(static_cast<double>(code - (binades << facts.fraction_bits)),
                                static_cast<int>(binades) + least_exponent(facts) - facts.fraction_bits);
  if (magnitude > facts.largest)
    magnitude = type != Type::E4m3 && code == code_of(facts, facts.largest) + 1 ? HUGE_VAL : NAN;
  return {0, (bits & sign) != 0 ? -magnitude : magnitude};
}

Number read_element(const std::byte* address, Type type) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, bytes_of(type));
  return from_bits(bits, type);
}

void write_element(std::byte* address, Type type, Number number) {
  const std::uint64_t bits = bits_of(number, type);
  std::memcpy(address, &bits, bytes_of(type));
}

}  // namespace wsmodel::compiler
