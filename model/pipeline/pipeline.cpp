#include "model/pipeline/pipeline.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <stdexcept>

#include "model/schedule/group_loads.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

// The run-time names are those that generated code declares.
constexpr std::array<const char*, builtin::SlotCount> builtin_names = {"machine_sms",
                                                                       "sms_in_large_clusters",
                                                                       "warp_size",
                                                                       "max_threads_per_cta",
                                                                       "registers_per_sm",
                                                                       "max_registers_per_thread",
                                                                       "max_smem_bytes",
                                                                       "max_cluster_ctas",
                                                                       "larger_gpcs",
                                                                       "copy",
                                                                       "rank_m",
                                                                       "rank_n",
                                                                       "rank_k",
                                                                       "items",
                                                                       "item_index",
                                                                       "item.batch",
                                                                       "item.m",
                                                                       "item.n",
                                                                       "item.first_step",
                                                                       "item.steps",
                                                                       "item.parts",
                                                                       "item.part",
                                                                       "item.first_row",
                                                                       "item.end_row",
                                                                       "step",
                                                                       "arrived_last"};

template <class T>
int append(std::vector<T>& list, T entry) {
  list.push_back(std::move(entry));
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

Expr builtin::symbol(Slot slot) { return Expr::symbol(builtin_names.at(slot), slot); }

std::string Rule::explain(const Values& values) const {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Expr& figure : figures) arguments.push_back(figure.evaluate(values));
  return fmt::vformat(explanation, arguments);
}

Rule advice_rule(std::string name, const Expr& holds, const std::vector<Expr>& unless_pinned) {
  Rule rule = {std::move(name), Rule::Source::Advice, holds, ""};
  for (const Expr& knob : unless_pinned) rule.waived_by |= knob.symbols();
  return rule;
}

Expr Schedule::rows() const {
  return select(groups, group_tiles(groups, tile_m * cluster_m), ceil_div(extent_m, tile_m * cluster_m));
}

Expr Schedule::allowed_sms() const {
  const Expr all = builtin::symbol(builtin::Sms);
  return select(!sm_limit, all, min(all, sm_limit));
}

Expr Schedule::usable_sms() const { return ceil_div(resident_clusters() * cluster_size(), ctas_per_sm); }

Expr Schedule::resident_clusters() const {
  // A cluster lies within one GPC, which holds about two of the largest. Those of more than two CTAs strand
  // SMs.
  const Expr gpc = 2 * builtin::symbol(builtin::MaxCluster);
  const Expr sms = builtin::symbol(builtin::SmsInLargeClusters);
  const Expr larger = min(sms / gpc, builtin::symbol(builtin::LargerGpcs));
  const auto clusters_on = [&](const Expr& count) { return count * ctas_per_sm / cluster_size(); };
  const Expr in_gpcs =
      (sms / gpc - larger) * clusters_on(gpc) + larger * clusters_on(gpc + 2) + clusters_on(sms % gpc);
  const Expr in_sms = clusters_on(allowed_sms());
  return select(cluster_size() <= 2, in_sms, min(in_sms, max(1, in_gpcs)));
}

TileScheduler Schedule::scheduler(const Values& values) const {
  const auto at = [&](const Expr& e) { return static_cast<int>(e.evaluate(values)); };
  return TileScheduler::make(TileOrder::make(at(rows()), at(columns()), at(group), at(transposed) != 0),
                             SplitKPlan::make(at(tiles()), at(steps), at(reduction), at(split),
                                              at(hand_off_steps), at(resident_clusters())),
                             {at(cluster_m), at(cluster_n), at(cluster_k())}, at(steps));
}

Pipeline::Pipeline(std::string pipeline_name) : name(std::move(pipeline_name)) {
  for (int slot = 0; slot < builtin::SlotCount; ++slot) {
    add(Symbol{builtin_names.at(slot), slot < builtin::Instance ? SymbolKind::Limit : SymbolKind::Runtime});
  }
}

Expr Pipeline::add(Symbol symbol) {
  if (symbols.size() == max_symbols)
    throw InputError(fmt::format("a pipeline has at most {} symbols", max_symbols));
  if (symbol.domain.empty()) {
    for (std::size_t i = 0; i < symbol.labels.size(); ++i) symbol.domain.push_back(static_cast<Int>(i));
  }
  const int slot = append(symbols, std::move(symbol));
  return Expr::symbol(symbols.back().name, slot);
}

Expr Pipeline::define(std::string value_name, const Expr& definition) {
  return definitions.emplace_back(Expr::named(std::move(value_name), definition));
}

TensorId Pipeline::add(Tensor tensor) { return append(tensors, std::move(tensor)); }
ChannelId Pipeline::add(Channel channel) { return append(channels, std::move(channel)); }
StagingId Pipeline::add(Staging staging) { return append(stagings, std::move(staging)); }
TileId Pipeline::add(RegisterTile tile) { return append(register_tiles, std::move(tile)); }

std::optional<int> Pipeline::find(const std::string& symbol_name) const {
  for (std::size_t slot = 0; slot < symbols.size(); ++slot) {
    if (symbols[slot].name == symbol_name) return static_cast<int>(slot);
  }
  return std::nullopt;
}

std::vector<int> Pipeline::slots_of(SymbolKind kind) const {
  std::vector<int> slots;
  for (std::size_t slot = 0; slot < symbols.size(); ++slot) {
    if (symbols[slot].kind == kind) slots.push_back(static_cast<int>(slot));
  }
  return slots;
}

SymbolSet Pipeline::runtime_symbols() const {
  SymbolSet set;
  for (const int slot : slots_of(SymbolKind::Runtime)) set.set(slot);
  return set;
}

std::optional<Expr> Pipeline::lookup(const std::string& value_name) const {
  if (const auto slot = find(value_name)) return Expr::symbol(value_name, *slot);
  for (const Expr& definition : definitions) {
    if (definition.name() == value_name) return definition;
  }
  return std::nullopt;
}

std::string Pipeline::place(int line) const { return line > 0 ? fmt::format(" ({}:{})", file, line) : ""; }

Int Pipeline::value_of(const std::string& value_name, const Values& values) const {
  if (const auto value = lookup(value_name)) return value->evaluate(values);
  throw std::logic_error("pipeline " + name + " has no value named " + value_name);
}

}  // namespace wsmodel
