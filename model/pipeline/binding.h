#pragma once

#include <string>
#include <vector>

#include "model/machine/machine.h"
#include "model/pipeline/pipeline.h"
#include "wsmodel/settings.h"

// Between users' named settings and a pipeline's symbols.

namespace wsmodel {

/// The symbols that are given, and their values.
struct Binding {
  Values values{};
  SymbolSet given;
};

/// Expands shorthands such as `tile: 128x256x64` into the settings that they stand for.
Settings expand_shorthands(const Pipeline& pipeline, const Settings& settings);

/// Whether `key` names a symbol of this kind, or a shorthand for some.
bool is_setting(const Pipeline& pipeline, SymbolKind kind, const std::string& key);

/// The shorthands that stand for symbols of this kind.
std::vector<Symbol> shorthands(const Pipeline& pipeline, SymbolKind kind);

/// Of the symbols of this kind, and of their shorthands.
std::vector<std::string> setting_names(const Pipeline& pipeline, SymbolKind kind);

/// Binds the machine's limits, every size and the pinned knobs. Throws `InputError` with the key at fault.
Binding bind_settings(const Pipeline& pipeline, const Limits& limits, const Settings& sizes,
                      const Config& pins);

/// Its two ends: the limits and what a pipeline's file sets, and the defaults of the sizes that are not
/// given.
Binding bind_presets(const Pipeline& pipeline, const Limits& limits);
void complete_sizes(const Pipeline& pipeline, Binding& binding);

/// A symbol's value from its label or its digits. Throws `InputError`.
Int parse_setting(const Symbol& symbol, const std::string& text);

/// Throws as `bind_settings` does if one setting is unknown or has a bad value.
void check_setting(const Pipeline& pipeline, SymbolKind kind, const std::string& key, const Value& value);

/// Sets each derived knob that is not in `given`.
void derive_knobs(const Pipeline& pipeline, const SymbolSet& given, Values& values);

Value setting_of(const Symbol& symbol, Int value);
Settings settings_of(const Pipeline& pipeline, SymbolKind kind, const Values& values);

/// A saved config, in which the knobs that were added after it was saved keep their earlier behaviour.
Config with_usual_knobs(const Pipeline& pipeline, Config saved);

/// Whether a command line may leave the setting out.
bool goes_without_saying(const Symbol& symbol, Int value, const Values& values);

}  // namespace wsmodel
