#include "codegen/runtime/kernel_cache.h"

#include <fmt/format.h>

#include <optional>

#include "base/digest.h"
#include "base/file_lock.h"
#include "base/files.h"
#include "base/yaml_node.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;

struct Entry {
  std::string cubin;
  std::string description;
};

std::optional<Entry> read_entry(const fs::path& folder) {
  try {
    const YamlNode record = YamlNode::read(folder / "entry.yaml");
    record.check_format({"cached_kernel"}, format_version);
    Entry entry = {read_binary_file(folder / "kernel.cubin"), record.at("description").text()};
    if (digest(entry.cubin) == record.at("cubin_digest").text()) return entry;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::string KernelCache::description_of(const fs::path& entry) {
  return read_entry(entry).value_or(Entry{}).description;
}

void KernelCache::keep(const std::string& key, const KernelRecipe& recipe, const std::string& source,
                       const Compilation& compiled) const {
  const fs::path draft = folder_ / draft_name();
  std::error_code ignored;
  try {
    fs::create_directories(draft);
    write_text_file(draft / "kernel.cu", source);
    write_text_file(draft / "kernel.ptx", compiled.ptx);
    write_text_file(draft / "kernel.cubin", compiled.cubin);
    write_text_file(draft / "compiler.log", compiled.log);
    write_text_file(
        draft / "entry.yaml",
        fmt::format("kind: cached_kernel\nversion: {}\ndescription: {}\ncompiler: {}\ncubin_digest: '{}'\n",
                    format_version, yaml_string(recipe.description), yaml_string(recipe.compiler),
                    digest(compiled.cubin)));
    fs::remove_all(folder_ / key, ignored);
    fs::rename(draft, folder_ / key);
  } catch (const std::runtime_error&) {
    fs::remove_all(draft, ignored);
    throw;
  }
}

CachedCubin KernelCache::get(const KernelRecipe& recipe, const Compile& compile) const {
  const std::string key = digest(fmt::format("{}\n{}\n{}", recipe.compiler, recipe.machine, recipe.identity));
  if (const std::optional<Entry> entry = read_entry(folder_ / key)) return {entry->cubin, key};

  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const FileLock lock(folder_ / ("." + key + ".lock"), FileLock::IfTaken::Wait);
  if (const std::optional<Entry> entry = read_entry(folder_ / key)) return {entry->cubin, key};
  const std::string source = recipe.source();
  const Compilation compiled = compile(source);
  CachedCubin result = {compiled.cubin, key, true};
  try {
    keep(key, recipe, source, compiled);
  } catch (const std::runtime_error& error) {
    result.trouble = error.what();
  }
  return result;
}

}  // namespace wsmodel
