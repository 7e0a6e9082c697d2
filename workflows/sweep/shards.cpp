#include "workflows/sweep/shards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <regex>

#include "base/text.h"
#include "formats/sweep_results.h"

namespace wsmodel {
namespace {

constexpr std::int64_t most_shards = 100'000;

std::optional<std::int64_t> slurm_variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional(parse_integer("shard", text, 0, Int{1} << 40)) : std::nullopt;
}

Shard from_slurm() {
  const auto id = slurm_variable("SLURM_ARRAY_TASK_ID");
  const auto first = slurm_variable("SLURM_ARRAY_TASK_MIN");
  const auto last = slurm_variable("SLURM_ARRAY_TASK_MAX");
  const auto count = slurm_variable("SLURM_ARRAY_TASK_COUNT");
  if (!id || !first || !last || !count)
    throw InputError("shard", "slurm needs a job array, as `sbatch --array=0-7` makes");
  if (*count == 1 && *id > 0)
    throw InputError("shard",
                     fmt::format("a task that is submitted alone does not know of how many it is one; "
                                 "pass I/N in place of slurm, such as {}/N",
                                 *id));
  const Int step = std::max<Int>(1, slurm_variable("SLURM_ARRAY_TASK_STEP").value_or(1));
  if (*last - *first != (*count - 1) * step || *id < *first || *id > *last)
    throw InputError("shard",
                     "the job array has gaps; pass $SLURM_ARRAY_TASK_ID/N, with tasks numbered from 0");
  return parse_shard(fmt::format("{}/{}", (*id - *first) / step, *count));
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text == "slurm") return from_slurm();
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2)
    throw InputError("shard", "expected I/N, with I from 0, or slurm, not " + quote(text));
  const Int count = parse_integer("shard", parts[1], 1, most_shards);
  return {static_cast<std::size_t>(parse_integer("shard", parts[0], 0, count - 1)),
          static_cast<std::size_t>(count)};
}

std::string shard_title(Shard shard, const std::string& sweep) {
  return fmt::format("shard {}/{} of {} version {}", shard.index, shard.count, sweep, sweep_results_version);
}

std::string finished_title(const std::string& title, const std::string& journal,
                           const std::vector<std::string>& axes) {
  std::size_t bytes = 0;
  ShardReader({journal}, false).for_each_line([&](const MarkedLine& /*line*/, const std::string& whole) {
    bytes += whole.size();
  });
  return fmt::format("{} with {} bytes over {}", title, bytes, fmt::join(axes, " "));
}

ShardReader::ShardReader(const std::vector<std::string>& paths, bool needs_all) {
  if (paths.empty()) throw InputError("expected the files of `sweep --shard`");
  static const std::regex pattern(R"(shard (\d+/\d+) of (\w+) version (\d+)(?: with (\d{1,18}) bytes)?)");
  std::map<std::size_t, std::string> seen;
  std::pair<std::string, std::size_t> whole;
  for (const std::string& path : paths) {
    Source& source = sources_.emplace_back(Source{path, std::ifstream(path, std::ios::binary)});
    if (!source.file) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    read_line(source);
    if (source.line.starts_with("\xEF\xBB\xBF")) source.line.erase(0, 3);
    constexpr std::size_t longest_title = 128;
    constexpr std::string_view over = " over ";
    const std::size_t comma = source.line.find(',');
    const std::size_t list = source.line.find(over);
    if (list < comma) axes_ = split(source.line.substr(0, comma).substr(list + over.size()), ' ');
    const std::string title = source.line.substr(0, std::min({comma, list, longest_title}));
    std::smatch part;
    if (comma == std::string::npos || !std::regex_match(title, part, pattern))
      throw InputError(path + ":1: expected a file as `sweep --shard` wrote it");
    check_version(part[3], sweep_results_version);
    const Shard shard = parse_shard(part[1]);
    if (seen.empty()) whole = {part[2], shard.count};
    if (whole != std::pair{part[2].str(), shard.count})
      throw InputError(
          fmt::format("{} and {} are of different sweeps, flags or counts of shards", paths.front(), path));
    if (const auto [entry, is_new] = seen.emplace(shard.index, path); !is_new)
      throw InputError(fmt::format("{} and {} are both shard {}", entry->second, path, shard.index));
    if (part[4].matched) source.stated_bytes = std::stoull(part[4]);
    if (needs_all && !source.stated_bytes) throw InputError(path + " is not finished; run its shard again");
    header_ = source.line.substr(comma + 1);
  }
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; needs_all && index < whole.second && missing.size() < 20; ++index) {
    if (!seen.contains(index)) missing.push_back(index);
  }
  if (!missing.empty())
    throw InputError(fmt::format("{} of the {} shards are missing, among them {}", whole.second - seen.size(),
                                 whole.second, fmt::join(missing, ", ")));
}

bool ShardReader::read_line(Source& source) {
  if (!std::getline(source.file, source.line)) return false;
  ++source.line_number;
  if (source.line.ends_with('\r')) source.line.pop_back();
  return true;
}

bool ShardReader::advance(Source& source) {
  while (read_line(source)) {
    if (source.line.empty() || source.line.starts_with('#')) continue;
    const std::optional<MarkedLine> marked = parse_marked(source.line);
    if (!marked || marked->unit < source.marked.unit)
      throw InputError(fmt::format("{}:{}: expected a row as `sweep --shard` wrote it, and in that order",
                                   source.path, source.line_number));
    source.marked = *marked;
    source.bytes += source.line.size();
    return true;
  }
  if (source.stated_bytes.value_or(source.bytes) != source.bytes)
    throw InputError(source.path + " was cut short or edited; copy it again, or run its shard again");
  return false;
}

void ShardReader::for_each_line(const std::function<void(const MarkedLine&, const std::string&)>& visit) {
  const auto is_later = [](const Source* a, const Source* b) { return a->marked.unit > b->marked.unit; };
  std::priority_queue<Source*, std::vector<Source*>, decltype(is_later)> next;
  for (Source& source : sources_) {
    if (advance(source)) next.push(&source);
  }
  while (!next.empty()) {
    Source* source = next.top();
    next.pop();
    visit(source->marked, source->line);
    if (advance(*source)) next.push(source);
  }
}

}  // namespace wsmodel
