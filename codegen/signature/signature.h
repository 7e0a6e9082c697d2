#pragma once

#include <map>
#include <optional>

#include "codegen/device/tensor_map.h"
#include "codegen/signature/arguments.h"
#include "codegen/signature/place.h"
#include "model/schedule/scheduler.h"

namespace wsmodel {

/// A negative status of a launch function.
struct Refusal {
  int status;
  const char* name;
  const char* text;
};

/// How one config of a kernel is called: what it refuses, and how its arguments become its `Params`. It is
/// all expressions over the arguments, which `Call` evaluates and `print_launch` prints.
struct Signature {
  /// Those that any kernel has.
  static constexpr Refusal bad_struct = {-1, "bad_struct",
                                         "args is null, or args->size is not the size of the struct"};
  static constexpr Refusal bad_tensor_map = {
      -5, "bad_tensor_map", "the driver refused a tensor map for these pointers and strides"};
  static constexpr Refusal bad_workspace = {-7, "bad_workspace",
                                            "these sizes need a workspace, aligned to 16 B"};

  struct Bound {
    std::vector<Expr> arguments;
    Int least;
    Int most;
    Refusal refusal;
  };
  struct Check {
    Expr fails;
    Refusal refusal;
  };
  struct Parameter {
    std::string type;
    std::string name;
  };
  struct Map {
    struct Dimension {
      Expr extent, stride_bytes, box;
    };

    Place<TensorMap> place;
    Expr base;
    MapType type;
    /// The contiguous one comes first.
    std::vector<Dimension> dimensions;
    bool swizzles = true;
    /// Where nothing is loaded through it and the driver would refuse it, it is a copy of the first map.
    Expr is_idle = 0;
    /// What a miss brings of each row from DRAM.
    int promotion_bytes = 128;
  };
  /// For CTAs that share tiles. Each tile has counters, and then each of its parts has sums.
  struct Workspace {
    Int counter_bytes;
    Int part_bytes;
    int reduction;
    int split;

    [[nodiscard]] Expr sums_offset() const {
      return round_up(at_launch::symbol(at_launch::SharedTiles) * counter_bytes, 256);
    }
    [[nodiscard]] Expr bytes() const {
      return sums_offset() +
             at_launch::symbol(at_launch::SharedTiles) * at_launch::symbol(at_launch::Parts) * part_bytes;
    }
  };
  /// A case that only a generated launch function takes, by a call of its own on the parameters so far.
  struct Detour {
    Expr applies;
    std::string call;
    /// What any other launch says.
    std::string key;
    std::string reason;
  };

  ArgumentStruct arguments;
  /// In the order in which a launch goes through them. Bounds come first, so that no expression overflows.
  std::vector<Bound> bounds{};
  std::vector<Check> size_checks{};
  Expr is_empty = 0;
  std::vector<Check> checks{};
  std::optional<Detour> detour{};
  /// The first is the `scheduler`.
  std::vector<Parameter> parameters{};
  std::size_t parameter_bytes = 0;
  std::vector<Assignment> assignments{};
  std::vector<Map> maps{};
  std::optional<Workspace> workspace{};
  /// Of the scheduler in a launch's parameters.
  SplitKPlan (*plan_in)(const std::byte* parameters) = nullptr;

  /// It is zero unless it is set.
  template <class T>
  Place<T> add(std::string type, const std::string& name) {
    parameters.push_back({std::move(type), name});
    const std::size_t offset = parameter_bytes + -parameter_bytes % alignof(T);
    parameter_bytes = offset + sizeof(T);  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
    return {"params." + name, offset};
  }

  template <class T>
  Place<T> add_scheduler(std::string type) {
    plan_in = [](const std::byte* bytes) {
      T scheduler{};
      std::memcpy(&scheduler, bytes, sizeof scheduler);
      return scheduler.plan();
    };
    return add<T>(std::move(type), "scheduler");
  }

  template <class T>
  void set(const Place<T>& place, const Expr& value) {
    if (!value.is(0)) set<signature_detail::unchanged<T>>(place, "", value);
  }
  /// All the members of a struct, which have these types.
  template <class... Members, class T, class... Inputs>
  void set_members(const Place<T>& place, const Inputs&... inputs) {
    set<signature_detail::braced<T, Members...>>(place, "", inputs...);
  }
  /// `function` is compiled here, and is in generated files under this `name`.
  template <auto function, class T, class... Inputs>
  void set(const Place<T>& place, std::string name, const Inputs&... inputs) {
    assignments.push_back(
        signature_detail::assignment_of<function>(function, place, std::move(name), {inputs...}));
  }

  /// If one is needed, adds the parameters `arrivals` and `sums`, which are its two parts.
  void add_workspace(const std::optional<Workspace>& needed);

  void refuse(const Expr& fails, const Refusal& refusal) {
    if (!fails.is(0)) checks.push_back({fails, refusal});
  }
};

/// A value that printed code works out once, under this name.
Expr local(const std::string& name, const Expr& value);

/// A condition that printed code has in other words, such as one on a float whose symbol is its bits.
inline Expr spelled(const std::string& comparison, const Expr& condition) {
  return Expr::named(comparison, condition);
}

/// Whether an address is null, or no multiple of `bytes`.
inline Expr is_misaligned(const Expr& address, Int bytes) {
  return !address || (bytes > 1 ? address % bytes : 0);
}

}  // namespace wsmodel
