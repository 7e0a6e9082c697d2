#include "formats/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "formats/pipeline_file/pipeline_file.h"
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

const Family& described_by(const std::string& text, const std::string& file, const std::string& kernel) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, Family> known;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find({kernel, text}); found != known.end()) return found->second;
  return known.emplace(std::pair{kernel, text}, pipeline_file::read(YamlNode::parse(text, file), kernel))
      .first->second;
}

}  // namespace

const Family& family_of(const std::string& kernel) {
  if (is_builtin(kernel)) return find_family(kernel);
  if (kernel == cutlass_kernel)
    return described_by(std::string(embedded_file(cutlass_file)), cutlass_file, kernel);
  if (is_file(kernel)) return described_by(read_text_file(kernel), kernel, kernel);
  std::vector<std::string> choices = builtin_family_names();
  choices.emplace_back(cutlass_kernel);
  if (const std::optional<std::size_t> meant = find_name(kernel, choices)) return family_of(choices[*meant]);
  choices.emplace_back("a pipeline file");
  throw InputError("kernel", fmt::format("expected {}, not {}", one_of(choices), quote(kernel)));
}

const Family& family_named_in(const std::string& file, const std::string& kernel) {
  const std::filesystem::path beside = std::filesystem::path(file).parent_path() / kernel;
  const bool is_path = !is_builtin(kernel) && kernel != cutlass_kernel;
  return family_of(is_path && is_file(beside) ? beside.string() : kernel);
}

bool is_pipeline_file(const std::string& path) { return pipeline_file::is_pipeline(YamlNode::read(path)); }

}  // namespace wsmodel
