#include "formats/edited_source.h"

#include <fmt/format.h>

#include <cctype>

#include "codegen/names.h"
#include "codegen/runtime/compiler.h"
#include "formats/options.h"

namespace wsmodel {
namespace {

/// Whether the code has the name for a function, a type or a constant of its own, or of a library's.
bool relies_on(std::string_view code, const std::string& name) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (std::size_t at = code.find(name); at != std::string_view::npos; at = code.find(name, at + 1)) {
    const std::string_view line = code.substr(0, at).substr(code.rfind('\n', at) + 1);
    const char after = code[at + name.size()];
    if (is_in_word(code[at - 1]) || is_in_word(after) || line.find("//") != std::string_view::npos ||
        line.ends_with('.') || line.ends_with("::") || line.ends_with("->"))
      continue;
    const bool is_outermost = !line.starts_with(' ') && line.find('(') == std::string_view::npos;
    if (after == '(' || is_outermost || is_declared_by_libraries(name)) return true;
  }
  return false;
}

/// NVRTC passes over the host's part, where only the file's constants can do harm.
void check_constants(const Family& family, const std::string& source) {
  const std::string_view host = std::string_view(source).substr(source.rfind("// ---- Launch ----"));
  const Pipeline& pipeline = family.pipeline;
  const auto check = [&](const std::string& name) {
    if (!family.base->pipeline.lookup(name) && relies_on(host, name))
      throw InputError(
          fmt::format("{}: the generated code has another use for the name {}", pipeline.file, name));
  };
  for (const Symbol& symbol : pipeline.symbols) {
    if (symbol.kind != SymbolKind::Runtime) check(symbol.name);
  }
  for (const Expr& definition : pipeline.definitions) check(definition.name());
}

}  // namespace

void check_edited_source(const Family& family, const std::string& source, const Options& options) {
  check_constants(family, source);
  try {
    compile_cuda(source, Spills::Allowed);
  } catch (const MissingResource& lack) {
    warn(options, fmt::format("the calls of {} were not compiled: {}", family.pipeline.file, lack.what()));
  } catch (const CheckFailed& fault) {
    const std::string message = family.pipeline.file + ": " + fault.what();
    if (performance_fault(fault.what(), Spills::Allowed).empty()) throw InputError(message);
    warn(options, message);
  }
}

}  // namespace wsmodel
