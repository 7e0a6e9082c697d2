#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "model/expr/expr.h"

// The types of a program's elements, and their values on the host.

namespace wsmodel::compiler {

enum class Type : std::uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  E4m3,
  E5m2,
  Fp16,
  Bf16,
  Fp32,
  Fp64
};

inline bool is_real(Type type) { return type >= Type::E4m3; }
inline bool is_signed(Type type) { return type >= Type::I8 && type <= Type::I64; }
/// Registers hold these as fp32, rounded to the type.
inline bool is_narrow_real(Type type) { return is_real(type) && type < Type::Fp32; }

const char* name_of(Type type);
std::optional<Type> type_named(std::string_view name);
/// In memory.
int bytes_of(Type type);
/// In CUDA: the type that names it, and the one that holds a value of it.
const char* cuda_name(Type type);
inline const char* cuda_value(Type type) { return is_narrow_real(type) ? "float" : cuda_name(type); }

/// An element has the member that suits its type, already wrapped or rounded to that.
struct Number {
  Int whole = 0;
  double real = 0;
};

Number whole_number(Type type, Int value);
/// Rounds to nearest even. FP8 saturates, as Triton's conversions do.
Number real_number(Type type, double value);
Number converted(Number number, Type from, Type to);

std::uint64_t bits_of(Number number, Type type);
Number from_bits(std::uint64_t bits, Type type);

Number read_element(const std::byte* address, Type type);
void write_element(std::byte* address, Type type, Number number);

}  // namespace wsmodel::compiler
