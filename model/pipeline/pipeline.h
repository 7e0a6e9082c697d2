#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/expr/expr.h"
#include "model/pipeline/step.h"
#include "model/schedule/unequal_tiles.h"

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
  /// The value that goes without saying: reports leave it out, and a saved config that lacks the knob has it.
  std::optional<Int> usual{};
  /// Whether generated code takes it at run time, and does not depend on it.
  bool is_argument = false;
  Int least = 1;
  /// Whether configs that differ only in such knobs count as one in a short list. Reports leave out one
  /// that has its fallback.
  bool is_detail = false;
  /// Whether a derived knob is searched after all under a requirement that depends on it.
  bool yields = false;
  /// The problems for which a derived knob is searched after all, unless one such knob is pinned.
  std::optional<Expr> searched_if{};
  /// The value that a pipeline's file gives it, which counts as given.
  std::optional<Int> preset{};
  /// Whether the steps are written for that value alone.
  bool is_fixed = false;
  /// Whether it is a list of counts, for which its value stands (group_loads.h).
  bool is_list = false;
  /// If not that of its kind.
  std::optional<Int> most{};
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
  LargerGpcs,
  Instance,
  RankM,
  RankN,
  RankK,
  ItemCount,
  ItemIndex,
  ItemBatch,
  ItemM,
  ItemN,
  ItemFirstStep,
  ItemSteps,
  ItemParts,
  ItemPart,
  ItemFirstRow,
  ItemEndRow,
  StepIndex,
  ArrivedLast,
  SlotCount,
};

Expr symbol(Slot slot);

}  // namespace builtin

/// A named condition for a legal config.
struct Rule {
  enum class Source : std::uint8_t {
    Hardware,
    Generator,
    User,    // Of a pipeline's file, or of a request.
    Advice,  // Keeps the search from configs that are legal but pointless.
  };

  std::string name;
  Source source;
  Expr holds;
  /// What is wrong when it fails, with a `{}` for each of `figures`.
  std::string explanation;
  std::vector<Expr> figures{};
  /// Advice is dropped if one of these knobs is pinned.
  SymbolSet waived_by{};
  /// Such advice is also dropped if the request asks about shared memory.
  bool costs_smem = false;

  [[nodiscard]] std::string explain(const Values& values) const;
};

/// A rule that binds the search, unless one of these knobs is pinned.
Rule advice_rule(std::string name, const Expr& holds, const std::vector<Expr>& unless_pinned);

/// The coordinate of the output tile that selects a tensor's rows.
enum class Axis : std::uint8_t { M, N };

struct Tensor {
  std::string name;
  /// It sets the way of a multicast, and where a file's boxes lie unless they say.
  Axis follows;
  Expr rows;
  Expr columns;
  Expr element_bytes;
  /// Between the starts of its rows, or of its columns if it is transposed. Zero if it is dense.
  Expr pitch = 0;
  /// Whether memory holds it column by column.
  Expr transposed = 0;
  /// Matrices of this shape in each batch.
  Expr layers = 1;
  /// Where the problems of a batch differ: the rows, or the columns if it is transposed, that the one at
  /// `item.batch` needs.
  std::optional<Expr> used_lines{};
  /// Where batches, or tensors of one name, may be views of the same memory: the bytes of that.
  std::optional<Expr> viewed_bytes{};

  [[nodiscard]] Expr pitch_bytes() const {
    return select(!pitch, select(transposed, rows * layers, columns), pitch) * element_bytes;
  }
};

/// A ring of slots between roles. A slot has a `full` and an `empty` mbarrier. With no bytes, a channel
/// is a turn-taking barrier. With no depth, the config does not use it.
struct Channel {
  std::string name;
  Expr depth;
  Expr slot_bytes;
  /// Puts that fill a slot, and releases that free it, from each CTA.
  Expr writers = 1;
  Expr readers = 1;
  /// A slot is free only once this many CTAs of the cluster, whose ranks lie `peer_stride` apart, release it.
  Expr peers = 1;
  Expr peer_stride = 1;
  /// Warps that fill a slot with `PutLanes`, beside the writers.
  Expr copying_warps = 0;

  /// What a pipeline's file declared it as.
  enum class Use : std::uint8_t { Ring, Turns, Meeting };
  Use use = Use::Ring;
  /// A channel whose shared memory it uses while that one is dead.
  std::optional<ChannelId> over{};
  /// Whether 16 B align its slots well enough. It then lies behind all that a swizzle aligns.
  bool lies_last = false;
  /// Where every thread of the readers releases a slot for itself: how many those are.
  std::optional<Expr> releasing_threads{};
};

/// A ring of buffers, private to each instance of a role, through which TMA stores go.
struct Staging {
  std::string name;
  Expr depth;
  Expr slot_bytes;
  /// Instances of the role that owns it.
  Expr instances = 1;
  /// As a channel's.
  std::optional<ChannelId> over{};
};

/// Data in the registers of one instance of a role, spread evenly over its threads.
struct RegisterTile {
  std::string name;
  Expr bytes;
  /// More than 1 for an array of such tiles.
  Expr count = 1;
};

/// A line of device code, for the configs that need it.
struct Local {
  std::string declaration;
  Expr needed = 1;
};

/// Warps that run one list of steps.
struct Role {
  std::string name;
  /// With none, the config does not use the role.
  Expr instances;
  /// Warps in an instance. Generated code has 1, or a warpgroup of 4.
  Expr warps;
  /// Registers per thread after `setmaxnreg`.
  Expr registers;
  Steps body;
  /// Device code that declares what its steps use.
  std::vector<Local> locals{};
  /// Whether the instances take alternate items, and do not share each.
  Expr takes_turns = 0;
  /// Copies that share an item, if not all.
  std::optional<Expr> team{};
  /// Steps by which its first instance ends an item ahead of the others.
  Expr lead_steps = 0;
  /// Otherwise one thread signals for all of an instance's warps, and only a sync shows that they are ready.
  bool each_warp_signals = false;
  /// Whether its warps follow the previous role's at once, and not from the next warpgroup on.
  bool packs = false;
  /// Whether every lane of a lone warp runs its steps, and not only one.
  bool needs_all_lanes = false;
  /// Whether a CTA has no threads beyond its warps, which then need not fill a warpgroup.
  bool ends_cta = false;

  [[nodiscard]] Expr warpgroups() const { return ceil_div(instances * warps, 4); }
};

constexpr Int most_items = Int{1} << 30;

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
  /// Whether the tile order's bands are of columns.
  Expr transposed = 0;
  Expr batches = 1;
  /// As `SplitKPlan` takes them.
  Expr reduction = Int{NoReduction};
  Expr split = 1;
  Expr hand_off_steps = 0;
  Expr ctas_per_sm = 1;
  /// Otherwise each item is a CTA of its own, which starts when an SM has room.
  Expr persistent = 1;
  /// Whether even lone CTAs are launched as clusters, which places them as clusters are.
  Expr as_clusters = 0;
  /// SMs that it may use, or 0 for all.
  Expr sm_limit = 0;
  /// Replaces the tile order and the grid size: returns each CTA's items. Only the simulator reads it.
  std::function<std::vector<std::vector<WorkItem>>(const Values&)> custom{};
  /// Where tiles differ, the steps of the one at `item.m` in `item.batch`: the same throughout a cluster.
  /// `steps` is then the most. The first problems of a large batch must be typical of all.
  std::optional<Expr> tile_steps{};
  /// Any but the first needs a single column of tiles.
  Expr order = Int{InRows};
  /// If not 0, M is cut into groups by this `group_load`. Each is a batch to the tensors that follow N.
  Expr groups = 0;

  [[nodiscard]] Expr cluster_k() const { return select(equal(reduction, Int{InCluster}), split, 1); }
  [[nodiscard]] Expr cluster_size() const { return cluster_m * cluster_n * cluster_k(); }
  /// The output's extent in clusters.
  [[nodiscard]] Expr rows() const;
  [[nodiscard]] Expr columns() const { return ceil_div(extent_n, tile_n * cluster_n); }
  /// Saturates just above `most_items`, which keeps every product with it inside 64 bits.
  [[nodiscard]] Expr tiles() const {
    return min(min(rows() * columns(), most_items + 1) * batches, most_items + 1);
  }
  /// The machine's SMs, less those that `sm_limit` leaves free.
  [[nodiscard]] Expr allowed_sms() const;
  /// SMs that clusters of this size can fill, and how many clusters run at once on them.
  [[nodiscard]] Expr usable_sms() const;
  [[nodiscard]] Expr resident_clusters() const;
  /// On the clusters that run at once.
  [[nodiscard]] TileScheduler scheduler(const Values& values) const;
};

template <class Bytes>
struct Traffic {
  Bytes read, written;
};

/// A kernel, described once for the engines, the simulator, the solver and the code generator.
struct Pipeline {
  explicit Pipeline(std::string pipeline_name);

  std::string name;
  /// Where its steps' lines are, if it was read from a file.
  std::string file;
  /// Whether the compiler has made it from a program.
  bool is_compiled = false;
  /// Where the tensors' sizes are only estimates: the distinct bytes that it is sure to read, and to write.
  std::optional<Traffic<Expr>> sure_bytes{};
  std::vector<Symbol> symbols;
  /// Named values, each after those that it uses.
  std::vector<Expr> definitions;
  std::vector<Tensor> tensors;
  std::vector<Channel> channels;
  std::vector<Staging> stagings;
  std::vector<RegisterTile> register_tiles;
  std::vector<Role> roles;
  Schedule schedule;
  std::vector<Rule> rules;

  Expr add(Symbol symbol);
  Expr define(std::string value_name, const Expr& definition);
  TensorId add(Tensor tensor);
  ChannelId add(Channel channel);
  StagingId add(Staging staging);
  TileId add(RegisterTile tile);

  [[nodiscard]] std::optional<int> find(const std::string& symbol_name) const;
  [[nodiscard]] std::vector<int> slots_of(SymbolKind kind) const;
  [[nodiscard]] SymbolSet runtime_symbols() const;
  /// A symbol or a definition.
  [[nodiscard]] std::optional<Expr> lookup(const std::string& value_name) const;
  /// " (file:line)", or nothing for a step that has no line.
  [[nodiscard]] std::string place(int line) const;

  /// Calls `action` on every step of every role.
  template <class Action>
  void for_each_step(const Action& action) const {
    for (const Role& role : roles) wsmodel::for_each_step(role.body, action);
  }

  /// The value of a symbol or a definition.
  [[nodiscard]] Int value_of(const std::string& value_name, const Values& values) const;
};

}  // namespace wsmodel
