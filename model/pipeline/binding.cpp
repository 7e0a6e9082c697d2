#include "model/pipeline/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/spelling.h"
#include "base/text.h"
#include "model/schedule/group_loads.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

// These keep every product of a pipeline's values inside 64 bits, and TMA coordinates inside 32.
constexpr Int largest_size = Int{1} << 30;
constexpr Int largest_knob = 4096;

enum class Spelling : std::uint8_t {
  Sides,    // A value for each part, such as 128x256x64.
  Default,  // One value, for the parts that are given none.
  Words,    // The names of parts that are to be `yes`, and labels of the others.
};

struct Shorthand {
  std::string name;
  std::vector<std::string> parts;
  Spelling spelling;
  std::string help;
};

const std::vector<Shorthand>& all_shorthands() {
  static const std::vector<Shorthand> list = {
      {"tile", {"tile_m", "tile_n", "tile_k"}, Spelling::Sides, "MxNxK, such as 128x256x64"},
      {"cluster", {"cluster_m", "cluster_n"}, Spelling::Sides, "MxN, such as 2x1"},
      {"dtype",
       {"dtype_a", "dtype_b", "dtype_d"},
       Spelling::Default,
       "the default of each dtype_ setting that allows this type"},
      {"scale", {"scale_a", "scale_b"}, Spelling::Default, "the default of scale_a and scale_b"},
      {"epilogue",
       {"alpha", "beta", "bias", "activation"},
       Spelling::Words,
       "any of alpha, beta, bias and an activation, joined by +, such as bias+gelu"},
  };
  return list;
}

/// Those of its parts that the pipeline has.
std::vector<const Symbol*> parts_of(const Pipeline& pipeline, const Shorthand& shorthand) {
  std::vector<const Symbol*> parts;
  for (const std::string& part : shorthand.parts) {
    if (const auto slot = pipeline.find(part)) parts.push_back(&pipeline.symbols[*slot]);
  }
  return parts;
}

const Shorthand* find_shorthand(const Pipeline& pipeline, const std::string& key) {
  for (const Shorthand& shorthand : all_shorthands()) {
    if (shorthand.name != key || pipeline.find(key)) continue;
    const std::vector<const Symbol*> parts = parts_of(pipeline, shorthand);
    const auto fits = [&](const Symbol* part) {
      return part->kind == parts[0]->kind && part->labels.empty() == (shorthand.spelling == Spelling::Sides);
    };
    if (parts.size() > 1 && parts[0]->name == shorthand.parts[0] && parts[1]->name == shorthand.parts[1] &&
        std::all_of(parts.begin(), parts.end(), fits))
      return &shorthand;
  }
  return nullptr;
}

Int parse(const Symbol& symbol, const std::string& key, const std::string& text) {
  if (symbol.is_list) return parse_counts(key, text);
  if (!symbol.labels.empty()) return static_cast<Int>(parse_label(key, text, symbol.labels));
  return parse_integer(key, text, symbol.least,
                       symbol.most.value_or(symbol.kind == SymbolKind::Size ? largest_size : largest_knob));
}

bool has_label(const Symbol& symbol, const std::string& text) {
  return find_label(text, symbol.labels).has_value();
}

/// The parts that `text` sets, each with its value.
std::vector<std::pair<const Symbol*, std::string>> spell_out(const Pipeline& pipeline,
                                                             const Shorthand& shorthand,
                                                             const std::string& text) {
  const auto refusal = [&] {
    return InputError(shorthand.name, fmt::format("expected {}, not {}", shorthand.help, quote(text)));
  };
  const std::vector<const Symbol*> parts = parts_of(pipeline, shorthand);

  std::vector<std::pair<const Symbol*, std::string>> values;
  if (shorthand.spelling == Spelling::Sides) {
    const std::vector<std::string> sides = split(replace_all(lower_case(text), "×", "x"), 'x');
    if (sides.size() != parts.size() && parts.size() < shorthand.parts.size())
      throw InputError(shorthand.name, fmt::format("expected MxN, not {}", quote(text)));
    if (sides.size() != parts.size()) throw refusal();
    for (std::size_t i = 0; i < sides.size(); ++i) values.emplace_back(parts[i], sides[i]);
  } else if (shorthand.spelling == Spelling::Default) {
    for (const Symbol* part : parts) {
      if (part == parts.front() || has_label(*part, text)) values.emplace_back(part, text);
    }
  } else {
    for (const std::string& word : split(replace_all(text, ",", "+"), '+')) {
      const auto part = std::find_if(parts.begin(), parts.end(), [&](const Symbol* symbol) {
        return has_label(*symbol, "yes") ? is_same_word(symbol->name, word) : has_label(*symbol, word);
      });
      if (part == parts.end()) throw refusal();
      values.emplace_back(*part, has_label(**part, "yes") ? "yes" : word);
    }
  }
  return values;
}

void expand(const Pipeline& pipeline, const Shorthand& shorthand, const std::string& text, Settings& into) {
  for (const auto& [part, spelled] : spell_out(pipeline, shorthand, text)) {
    const Int value = parse(*part, shorthand.name, spelled);
    const auto [entry, is_new] = into.try_emplace(part->name, spelled);
    const std::string given = to_string(entry->second);
    if (!is_new && shorthand.spelling != Spelling::Default && parse(*part, part->name, given) != value)
      throw InputError(part->name, fmt::format("{} contradicts {} {}", given, shorthand.name, text));
  }
}

void bind_all(const Pipeline& pipeline, SymbolKind kind, const Settings& settings, Binding& binding) {
  for (const auto& entry : settings) {
    if (is_setting(pipeline, kind, entry.first)) continue;
    const bool of_config = kind == SymbolKind::Knob;
    const std::string hint =
        is_setting(pipeline, of_config ? SymbolKind::Size : SymbolKind::Knob, entry.first)
            ? fmt::format("; it belongs to the {}", of_config ? "problem" : "config")
            : suggestion(entry.first, setting_names(pipeline, kind));
    throw InputError(entry.first,
                     fmt::format("not a {} of {}{}", of_config ? "knob" : "setting", pipeline.name, hint));
  }
  for (const auto& [key, value] : expand_shorthands(pipeline, settings)) {
    const int slot = *pipeline.find(key);
    const Symbol& symbol = pipeline.symbols[slot];
    const Int given = parse(symbol, key, to_string(value));
    if (symbol.is_fixed && given != binding.values[slot]) {
      throw InputError(key, fmt::format("the steps of {} are written for {}", pipeline.name,
                                        to_string(setting_of(symbol, binding.values[slot]))));
    }
    binding.values[slot] = given;
    binding.given.set(slot);
  }
}

/// A list of the groups' rows says how many there are of both.
void follow_group_rows(const Pipeline& pipeline, Binding& binding) {
  const auto list = std::find_if(pipeline.symbols.begin(), pipeline.symbols.end(),
                                 [](const Symbol& symbol) { return symbol.is_list; });
  if (list == pipeline.symbols.end()) return;
  const Int number = binding.values[list - pipeline.symbols.begin()];
  if (number == 0) return;
  const std::vector<Int>& counts = counts_of(number);
  const int groups = *pipeline.find("groups");
  if (binding.given[groups] && binding.values[groups] != std::ssize(counts))
    throw InputError(list->name,
                     fmt::format("has {} counts, and groups is {}", counts.size(), binding.values[groups]));
  binding.values[groups] = std::ssize(counts);
  binding.given.set(groups);
  const int rows = *pipeline.find("m");
  if (binding.given[rows]) return;
  binding.values[rows] =
      parse_setting(pipeline.symbols[rows], std::to_string(std::reduce(counts.begin(), counts.end())));
  binding.given.set(rows);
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
    if (!pipeline.find(shorthand.name) && is_setting(pipeline, kind, shorthand.name))
      found.push_back({shorthand.name, kind, shorthand.help});
  }
  return found;
}

std::vector<std::string> setting_names(const Pipeline& pipeline, SymbolKind kind) {
  std::vector<std::string> names;
  for (const int slot : pipeline.slots_of(kind)) names.push_back(pipeline.symbols[slot].name);
  for (const Symbol& shorthand : shorthands(pipeline, kind)) names.push_back(shorthand.name);
  return names;
}

Binding bind_presets(const Pipeline& pipeline, const Limits& limits) {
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
  values[builtin::LargerGpcs] = limits.larger_gpcs;
  for (std::size_t slot = 0; slot < pipeline.symbols.size(); ++slot) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (symbol.preset) values[slot] = *symbol.preset;
    binding.given[slot] = symbol.preset || symbol.kind == SymbolKind::Limit;
  }
  return binding;
}

void complete_sizes(const Pipeline& pipeline, Binding& binding) {
  follow_group_rows(pipeline, binding);
  for (std::size_t slot = builtin::SlotCount; slot < pipeline.symbols.size(); ++slot) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (symbol.kind != SymbolKind::Size || binding.given[slot]) continue;
    if (!symbol.fallback) throw InputError(symbol.name, fmt::format("missing; {} needs it", pipeline.name));
    binding.values[slot] = symbol.fallback->evaluate(binding.values);
    binding.given.set(slot);
  }
}

Binding bind_settings(const Pipeline& pipeline, const Limits& limits, const Settings& sizes,
                      const Config& pins) {
  Binding binding = bind_presets(pipeline, limits);
  bind_all(pipeline, SymbolKind::Size, sizes, binding);
  complete_sizes(pipeline, binding);
  bind_all(pipeline, SymbolKind::Knob, pins, binding);
  return binding;
}

Int parse_setting(const Symbol& symbol, const std::string& text) { return parse(symbol, symbol.name, text); }

void check_setting(const Pipeline& pipeline, SymbolKind kind, const std::string& key, const Value& value) {
  Binding unused = bind_presets(pipeline, {});
  bind_all(pipeline, kind, {{key, value}}, unused);
}

void derive_knobs(const Pipeline& pipeline, const SymbolSet& given, Values& values) {
  for (std::size_t slot = builtin::SlotCount; slot < pipeline.symbols.size(); ++slot) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (symbol.fallback && !given[slot]) values[slot] = symbol.fallback->evaluate(values);
  }
}

Value setting_of(const Symbol& symbol, Int value) {
  if (symbol.is_list) return counts_text(value);
  return symbol.labels.empty() ? Value(value) : Value(symbol.labels.at(value));
}

Settings settings_of(const Pipeline& pipeline, SymbolKind kind, const Values& values) {
  Settings settings;
  for (const int slot : pipeline.slots_of(kind))
    settings[pipeline.symbols[slot].name] = setting_of(pipeline.symbols[slot], values[slot]);
  return settings;
}

Config with_usual_knobs(const Pipeline& pipeline, Config saved) {
  for (const Symbol& symbol : pipeline.symbols) {
    if (symbol.kind == SymbolKind::Knob && symbol.usual && !symbol.preset)
      saved.try_emplace(symbol.name, setting_of(symbol, *symbol.usual));
  }
  return saved;
}

bool goes_without_saying(const Symbol& symbol, Int value, const Values& values) {
  if (symbol.is_fixed) return true;
  if (symbol.preset && *symbol.preset != value) return false;
  if (symbol.kind == SymbolKind::Knob && !(symbol.is_detail && symbol.fallback)) {
    return symbol.usual == value && (!symbol.fallback || symbol.fallback->evaluate(values) == value);
  }
  return symbol.fallback && symbol.fallback->evaluate(values) == value;
}

}  // namespace wsmodel
