#include "base/text.h"
#include "formats/families.h"
#include "model/pipeline/binding.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

std::string version() { return WSMODEL_VERSION; }

std::vector<std::string> machines() { return builtin_machines(); }

std::vector<std::string> kernels() { return builtin_family_names(); }

std::vector<std::string> shipped_kernels() {
  std::vector<std::string> names;
  for (const auto& [name, path] : builtin_files()) names.push_back(name);
  return names;
}

std::vector<SettingInfo> describe(const std::string& kernel) {
  const Pipeline& pipeline = family_of(kernel).pipeline;
  std::vector<SettingInfo> settings;
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    std::vector<Symbol> symbols;
    for (const int slot : pipeline.slots_of(kind)) symbols.push_back(pipeline.symbols[slot]);
    for (const Symbol& shorthand : shorthands(pipeline, kind)) symbols.push_back(shorthand);
    for (const Symbol& symbol : symbols) {
      const std::string choices = symbol.labels.empty() ? "" : ": " + one_of(symbol.labels);
      settings.push_back({symbol.name, symbol.help + choices, kind == SymbolKind::Knob,
                          symbol.labels == std::vector<std::string>{"no", "yes"}});
    }
  }
  return settings;
}

}  // namespace wsmodel
