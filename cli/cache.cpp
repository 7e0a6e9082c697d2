#include <fmt/format.h>

#include <filesystem>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_cache(const Arguments& arguments) {
  const bool clears = arguments.subject == "clear";
  if (!clears && !arguments.subject.empty() && arguments.subject != "list")
    throw InputError(fmt::format("expected list or clear, not '{}'", arguments.subject));
  if (arguments.clears_tuning && !clears) throw InputError("tuning", "goes with clear");
  const std::vector<CacheEntry> entries = clears ? clear_cache(arguments.clears_tuning) : list_cache();
  if (arguments.json) return print_json(entries, clears);

  std::uintmax_t bytes = 0;
  std::vector<std::vector<std::string>> rows = {{"entry", "kB", "of"}};
  for (const CacheEntry& entry : entries) {
    bytes += entry.bytes;
    const std::filesystem::path path = entry.path;
    rows.push_back({path.parent_path().filename() / path.filename(),
                    std::to_string((entry.bytes + 999) / 1000),
                    entry.description.empty() ? "(damaged)" : entry.description});
  }
  print_line("folder", cache_folder());
  print_line(clears ? "removed" : "holds",
             fmt::format("{} entries, {:.1f} MB", entries.size(), static_cast<double>(bytes) / 1e6));
  if (clears || entries.empty()) return;
  fmt::print("\n");
  print_table(rows);
}

}  // namespace wsmodel::cli
