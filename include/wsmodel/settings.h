#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace wsmodel {

/// A whole number, or a label such as "bf16". Text that spells a number is read as one.
using Value = std::variant<std::int64_t, std::string>;

/// Values by name. A name is spelled as in JSON and YAML: `math_warpgroups`.
using Settings = std::map<std::string, Value>;

/// What to compute: `{"gemm", {{"m", 4096}, {"n", 4096}, {"k", 4096}}}`.
struct Problem {
  /// A built-in kernel's name, or a pipeline file's path.
  std::string kernel;
  Settings settings;
};

/// How to compute it. As an input it may be partial: a knob that is given is pinned.
using Config = Settings;

inline std::string to_string(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(value);
}

}  // namespace wsmodel
