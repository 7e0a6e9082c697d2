#include "model/binding.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

// These keep every product of a pipeline's values inside 64 bits, and TMA coordinates inside 32.
constexpr Int largest_size = Int{1} << 30;
constexpr Int largest_knob = 4096;

struct Shorthand {
  std::string name;
  std::vector<std::string> parts;
  /// Whether the value is a list such as 128x256x64, or one value for every part.
  bool splits;
  std::string help;
};

const std::vector<Shorthand>& all_shorthands() {
  static const std::vector<Shorthand> list = {
      {"tile", {"tile_m", "tile_n", "tile_k"}, true, "MxNxK, such as 128x256x64"},
      {"cluster", {"cluster_m", "cluster_n"}, true, "MxN, such as 2x1"},
      {"dtype", {"dtype_a", "dtype_b", "dtype_d"}, false, "the type of every operand that is given none"},
  };
  return list;
}

const Shorthand* find_shorthand(const Pipeline& pipeline, const std::string& key) {
  for (const Shorthand& shorthand : all_shorthands()) {
    if (shorthand.name == key && pipeline.find(shorthand.parts[0])) return &shorthand;
  }
  return nullptr;
}

Int parse(const Symbol& symbol, const std::string& key, const std::string& text) {
  if (!symbol.labels.empty()) {
    const auto label = std::find(symbol.labels.begin(), symbol.labels.end(), text);
    if (label != symbol.labels.end()) return label - symbol.labels.begin();
    throw InputError(key, fmt::format("expected {}, not {}", one_of(symbol.labels), quote(text)));
  }
  return parse_integer(key, text, 1, symbol.kind == SymbolKind::Size ? largest_size : largest_knob);
}

void expand(const Pipeline& pipeline, const Shorthand& shorthand, const std::string& text, Settings& into) {
  const std::vector<std::string> values =
      shorthand.splits ? split(text, 'x') : std::vector<std::string>(shorthand.parts.size(), text);
  if (values.size() != shorthand.parts.size()) {
    throw InputError(shorthand.name, fmt::format("expected {}, not {}", shorthand.help, quote(text)));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& part = shorthand.parts[i];
    const Symbol& symbol = pipeline.symbols[*pipeline.find(part)];
    const Int value = parse(symbol, shorthand.name, values[i]);
    const auto [entry, is_new] = into.try_emplace(part, values[i]);
    if (!is_new && shorthand.splits && parse(symbol, part, to_string(entry->second)) != value) {
      throw InputError(part,
                       fmt::format("{} contradicts {} {}", to_string(entry->second), shorthand.name, text));
    }
  }
}

void bind_all(const Pipeline& pipeline, SymbolKind kind, const Settings& settings, Binding& binding) {
  for (const auto& entry : settings) {
    if (is_setting(pipeline, kind, entry.first)) continue;
    std::vector<std::string> known;
    for (const int slot : pipeline.slots_of(kind)) known.push_back(pipeline.symbols[slot].name);
    throw InputError(entry.first,
                     fmt::format("not a {} of {}; expected {}", kind == SymbolKind::Knob ? "knob" : "setting",
                                 pipeline.name, one_of(known)));
  }
  for (const auto& [key, value] : expand_shorthands(pipeline, settings)) {
    const int slot = *pipeline.find(key);
    binding.values[slot] = parse(pipeline.symbols[slot], key, to_string(value));
    binding.given.set(slot);
  }
}

}  // namespace

Settings expand_shorthands(const Pipeline& pipeline, const Settings& settings) {
  Settings expanded = settings;
  for (const auto& [key, value] : settings) {
    if (const Shorthand* shorthand = find_shorthand(pipeline, key)) {
      expanded.erase(key);
      expand(pipeline, *shorthand, to_string(value), expanded);
    }
  }
  return expanded;
}

bool is_setting(const Pipeline& pipeline, SymbolKind kind, const std::string& key) {
  const Shorthand* shorthand = find_shorthand(pipeline, key);
  const auto slot = pipeline.find(shorthand != nullptr ? shorthand->parts[0] : key);
  return slot && pipeline.symbols[*slot].kind == kind;
}

std::vector<Symbol> shorthands(const Pipeline& pipeline, SymbolKind kind) {
  std::vector<Symbol> found;
  for (const Shorthand& shorthand : all_shorthands()) {
    if (is_setting(pipeline, kind, shorthand.name)) found.push_back({shorthand.name, kind, shorthand.help});
  }
  return found;
}

Binding bind_settings(const Pipeline& pipeline, const Limits& limits, const Settings& sizes,
                      const Config& pins) {
  Binding binding;
  Values& values = binding.values;
  values[builtin::Sms] = limits.sms;
  values[builtin::SmsInLargeClusters] = limits.sms_in_large_clusters;
  values[builtin::WarpSize] = limits.warp_size;
  values[builtin::MaxThreads] = limits.max_threads_per_cta;
  values[builtin::RegistersPerSm] = limits.registers_per_sm;
  values[builtin::MaxRegisters] = limits.max_registers_per_thread;
  values[builtin::MaxSmem] = limits.max_smem_bytes;
  values[builtin::MaxCluster] = limits.max_cluster_ctas;
  for (const int slot : pipeline.slots_of(SymbolKind::Limit)) binding.given.set(slot);

  bind_all(pipeline, SymbolKind::Size, sizes, binding);
  for (const int slot : pipeline.slots_of(SymbolKind::Size)) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (binding.given[slot]) continue;
    if (!symbol.fallback) throw InputError(symbol.name, fmt::format("missing; {} needs it", pipeline.name));
    values[slot] = symbol.fallback->evaluate(values);
    binding.given.set(slot);
  }
  bind_all(pipeline, SymbolKind::Knob, pins, binding);
  return binding;
}

void check_setting(const Pipeline& pipeline, SymbolKind kind, const std::string& key, const Value& value) {
  Binding unused;
  bind_all(pipeline, kind, {{key, value}}, unused);
}

void derive_knobs(const Pipeline& pipeline, const SymbolSet& given, Values& values) {
  for (std::size_t slot = builtin::SlotCount; slot < pipeline.symbols.size(); ++slot) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (symbol.fallback && !given[slot]) values[slot] = symbol.fallback->evaluate(values);
  }
}

Settings settings_of(const Pipeline& pipeline, SymbolKind kind, const Values& values) {
  Settings settings;
  for (const int slot : pipeline.slots_of(kind)) {
    const Symbol& symbol = pipeline.symbols[slot];
    settings[symbol.name] =
        symbol.labels.empty() ? Value(values[slot]) : Value(symbol.labels.at(values[slot]));
  }
  return settings;
}

}  // namespace wsmodel
