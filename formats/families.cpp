#include "formats/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/digest.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "formats/pipeline_file/pipeline_file.h"
#include "formats/program_file.h"
#include "kernels/program/program.h"
#include "wsmodel/pipelines.h"

namespace wsmodel {
namespace {

bool is_builtin(const std::string& kernel) {
  const std::vector<std::string> names = builtin_family_names();
  return std::find(names.begin(), names.end(), kernel) != names.end();
}

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
}

/// What the model refuses names no file, as it does not know of programs.
Family compiled(const compiler::Program& program) try {
  return program::family_of(program);
} catch (const InputError& error) {
  const std::string& file = program.symbols.file;
  if (error.reason().starts_with(file)) throw;
  throw InputError(fmt::format(
      "{}: the model cannot take this kernel, with its loops unrolled and its helpers inlined: {}", file,
      error.what()));
}

Family read_family(const std::string& text, const std::string& file, const std::string& kernel) {
  const YamlNode root = YamlNode::parse(text, file);
  if (!program_file::is_program(root)) return pipeline_file::read(root, kernel);
  Family family = compiled(program_file::read(root, kernel));
  family.digest = digest(text), family.program_text = text;
  return family;
}

std::mutex families_mutex;
/// The programs that have no file, by name.
std::map<std::string, const Family*> added_programs;

const Family& described_by(const std::string& text, const std::string& file, const std::string& kernel) {
  static std::map<std::pair<std::string, std::string>, Family> known;
  const std::lock_guard lock(families_mutex);
  if (const auto found = known.find({kernel, text}); found != known.end()) return found->second;
  return known.emplace(std::pair{kernel, text}, read_family(text, file, kernel)).first->second;
}

const Family* added_program(const std::string& kernel) {
  const std::lock_guard lock(families_mutex);
  const auto found = added_programs.find(kernel);
  return found == added_programs.end() ? nullptr : found->second;
}

}  // namespace

const std::map<std::string, std::string>& builtin_files() {
  static const std::map<std::string, std::string> files = [] {
    std::map<std::string, std::string> all = {{cutlass_kernel, "configs/pipelines/cutlass.yaml"}};
    for (const std::string& path : embedded_paths()) {
      if (path.starts_with("configs/programs/shipped/")) all[std::filesystem::path(path).stem()] = path;
    }
    return all;
  }();
  return files;
}

std::vector<std::string> builtin_kernel_names() {
  std::vector<std::string> names = builtin_family_names();
  for (const auto& [name, path] : builtin_files()) names.push_back(name);
  return names;
}

const Family& family_of(const std::string& kernel) {
  if (is_builtin(kernel)) return find_family(kernel);
  if (const Family* added = added_program(kernel)) return *added;
  if (const auto found = builtin_files().find(kernel); found != builtin_files().end())
    return described_by(std::string(embedded_file(found->second)), found->second, kernel);
  if (is_file(kernel)) return described_by(read_text_file(kernel), kernel, kernel);
  std::vector<std::string> choices = builtin_kernel_names();
  if (const std::optional<std::size_t> meant = find_name(kernel, choices)) return family_of(choices[*meant]);
  choices.emplace_back("a pipeline file");
  throw InputError("kernel", fmt::format("expected {}, not {}", one_of(choices), quote(kernel)));
}

const Family& family_named_in(const std::string& file, const std::string& kernel) {
  const std::filesystem::path beside = std::filesystem::path(file).parent_path() / kernel;
  const bool is_path = !is_builtin(kernel) && !builtin_files().contains(kernel);
  return family_of(is_path && is_file(beside) ? beside.string() : kernel);
}

bool describes_kernel(const YamlNode& root) {
  return pipeline_file::is_pipeline(root) || program_file::is_program(root);
}

bool is_pipeline_file(const std::string& path) { return describes_kernel(YamlNode::read(path)); }

const Family& add_program(const std::string& name, const std::string& text) {
  constexpr std::size_t digits = 12;
  const std::string kernel = name + "@" + digest(text).substr(0, digits);
  const Family& family = described_by(text, name, kernel);
  if (!family.is_program()) throw InputError("text", "expected a program");
  const std::lock_guard lock(families_mutex);
  return *(added_programs[kernel] = &family);
}

}  // namespace wsmodel
