#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/expr.h"
#include "model/scheduler.h"
#include "model/step.h"

namespace wsmodel {

enum class SymbolKind : std::uint8_t {
  Limit,    // From the machine.
  Size,     // From the problem.
  Knob,     // From the config.
  Runtime,  // Changes while a role runs.
};

struct Symbol {
  std::string name;
  SymbolKind kind = SymbolKind::Knob;
  std::string help{};
  /// The values that the solver tries. A pinned knob may lie outside them.
  std::vector<Int> domain{};
  /// Names of the values 0, 1, ..., for a setting that is no number.
  std::vector<std::string> labels{};
  /// The value unless one is given. Such a knob is derived from earlier symbols, and not searched.
  std::optional<Expr> fallback{};
};

/// Symbols that every pipeline has.
namespace builtin {

enum Slot : int {
  Sms,
  SmsInLargeClusters,
  WarpSize,
  MaxThreads,
  RegistersPerSm,
  MaxRegisters,
  MaxSmem,
  MaxCluster,
  Copy,
  RankM,
  RankN,
  ItemIndex,
  ItemM,
  ItemN,
  ItemFirstStep,
  ItemSteps,
  ItemParts,
  StepIndex,
  ArrivedLast,
  SlotCount,
};

Expr symbol(Slot slot);

}  // namespace builtin

/// A named condition for a legal config.
struct Rule {
  enum class Source : std::uint8_t { Hardware, Generator };

  std::string name;
  Source source;
  Expr holds;
  /// What is wrong when it fails, with a `{}` for each of `figures`.
  std::string explanation;
  std::vector<Expr> figures{};

  [[nodiscard]] std::string explain(const Values& values) const;
};

/// The coordinate of the output tile that selects a tensor's rows.
enum class Axis : std::uint8_t { M, N };

struct Tensor {
  std::string name;
  Axis follows;
  Expr rows;
  Expr columns;
  Expr element_bytes;
};

/// A ring of slots between roles. A slot has a `full` and an `empty` mbarrier. With no bytes, a channel
/// is a turn-taking barrier.
struct Channel {
  std::string name;
  Expr depth;
  Expr slot_bytes;
  /// Puts that fill a slot, and releases that free it, from each CTA.
  Expr writers = 1;
  Expr readers = 1;
  /// Whether a slot is free only once every CTA of the cluster has released it.
  bool cluster_scope = false;
};

/// A ring of buffers, private to each copy of a role, through which TMA stores go.
struct Staging {
  std::string name;
  Expr depth;
  Expr slot_bytes;
  /// Copies of the role that owns it.
  Expr copies = 1;
};

/// Warps that run one list of steps. Each role starts on a warpgroup boundary.
struct Role {
  std::string name;
  Expr copies;
  /// Warps in a copy: 1, of which one lane works, or a warpgroup of 4.
  Int warps;
  /// Registers per thread after `setmaxnreg`.
  Expr registers;
  Steps body;
  /// Device code that declares its register tiles, and the sizes that its steps use.
  std::string locals{};

  [[nodiscard]] Expr warpgroups() const { return ceil_div(copies * warps, 4); }
};

/// How the output is cut into work items, and who takes them.
struct Schedule {
  Expr extent_m = 1;
  Expr extent_n = 1;
  Expr tile_m = 1;
  Expr tile_n = 1;
  Expr steps = 1;
  Expr cluster_m = 1;
  Expr cluster_n = 1;
  Expr group = 1;
  /// Replaces the tile order and the grid size: returns each CTA's items. Only the simulator reads it.
  std::function<std::vector<std::vector<WorkItem>>(const Values&)> custom{};

  [[nodiscard]] Expr cluster_size() const { return cluster_m * cluster_n; }
  /// The output's extent in clusters.
  [[nodiscard]] Expr rows() const { return ceil_div(extent_m, tile_m * cluster_m); }
  [[nodiscard]] Expr columns() const { return ceil_div(extent_n, tile_n * cluster_n); }
  [[nodiscard]] Expr resident_clusters() const;
  [[nodiscard]] TileScheduler scheduler(const Values& values) const;
};

/// A kernel, described once for the engines, the simulator, the solver and the code generator.
struct Pipeline {
  explicit Pipeline(std::string pipeline_name);

  std::string name;
  std::vector<Symbol> symbols;
  /// Named values, each after those that it uses.
  std::vector<Expr> definitions;
  std::vector<Tensor> tensors;
  std::vector<Channel> channels;
  std::vector<Staging> stagings;
  std::vector<Role> roles;
  Schedule schedule;
  std::vector<Rule> rules;

  Expr add(Symbol symbol);
  Expr define(std::string value_name, const Expr& definition);
  TensorId add(Tensor tensor);
  ChannelId add(Channel channel);
  StagingId add(Staging staging);

  [[nodiscard]] std::optional<int> find(const std::string& symbol_name) const;
  [[nodiscard]] std::vector<int> slots_of(SymbolKind kind) const;
  [[nodiscard]] SymbolSet runtime_symbols() const;
  /// The value of a symbol or a definition.
  [[nodiscard]] Int value_of(const std::string& value_name, const Values& values) const;
};

}  // namespace wsmodel
