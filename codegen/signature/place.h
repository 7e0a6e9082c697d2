#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/expr/expr.h"

// The parts of a kernel's parameters, and how each gets its value: in this process, and in printed code.

namespace wsmodel {

/// A part of `Params` that has the type `T`.
template <class T>
struct Place {
  std::string text;
  std::size_t offset;

  template <class Member, class Owner>
  [[nodiscard]] Place<Member> member(Member Owner::*pointer, const std::string& name) const {
    const T whole{};
    const auto inside =
        reinterpret_cast<const char*>(&(whole.*pointer)) - reinterpret_cast<const char*>(&whole);
    return {text + "." + name, offset + inside};
  }
};

struct Assignment {
  struct Input {
    Expr value;
    /// The type that it is passed as, if that is a pointer or `float`.
    std::string type;
  };

  std::string target;
  std::size_t offset;
  /// What makes the value from the inputs. Without one, it is the only input, or they are its members.
  std::string function;
  std::vector<Input> inputs;
  void (*write)(const Int* inputs, std::byte* to);
};

namespace signature_detail {

template <class T>
std::string passed_as() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
  if (!std::is_pointer_v<T>) return std::is_same_v<T, float> ? "float" : "";
  return std::string(std::is_const_v<std::remove_pointer_t<T>> ? "const " : "") +
         (std::is_same_v<Pointee, char>    ? "char*"
          : std::is_same_v<Pointee, int>   ? "int*"
          : std::is_same_v<Pointee, float> ? "float*"
                                           : "void*");
}

template <class T>
T from_input(Int input) {
  if constexpr (std::is_pointer_v<T>) {
    return std::bit_cast<T>(input);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(input));
  } else {
    return static_cast<T>(input);
  }
}

template <class T>
T unchanged(T value) {
  return value;
}

template <class T, class... Members>
T braced(Members... members) {
  return {members...};
}

template <auto function, class Result, class... Parameters>
Assignment assignment_of(Result (* /*function*/)(Parameters...), const Place<Result>& place, std::string name,
                         const std::array<Expr, sizeof...(Parameters)>& values) {
  constexpr auto write = [](const Int* inputs, std::byte* to) {
    const Result result = [&]<std::size_t... at>(std::index_sequence<at...>) {
      return function(from_input<Parameters>(inputs[at])...);
    }
    (std::index_sequence_for<Parameters...>{});
    std::memcpy(to, &result, sizeof(Result));  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
  };
  Assignment made = {place.text, place.offset, std::move(name), {}, write};
  (made.inputs.push_back({values[made.inputs.size()], passed_as<Parameters>()}), ...);
  return made;
}

}  // namespace signature_detail

}  // namespace wsmodel
