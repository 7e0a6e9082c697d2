#include <nlohmann/json.hpp>

#include "api/report/page.h"
#include "api/sweep/output.h"

namespace wsmodel {
namespace {

using Json = nlohmann::ordered_json;

}  // namespace

std::string plots_page(const std::string& title, const std::vector<std::string>& columns,
                       const std::vector<std::vector<std::string>>& rows, std::size_t row_count) {
  Json data = {{"kind", "plots"},          {"version", result_version}, {"title", title},
               {"rows", row_count},        {"plotted", rows.size()},    {"constant", Json::object()},
               {"varying", Json::object()}};
  for (std::size_t column = 0; column < columns.size() && !rows.empty(); ++column) {
    std::vector<std::string> cells;
    cells.reserve(rows.size());
    for (const std::vector<std::string>& row : rows) cells.push_back(row[column]);
    if (std::count(cells.begin(), cells.end(), cells.front()) == std::ssize(cells)) {
      data["constant"][columns[column]] = cells.front();
    } else {
      data["varying"][columns[column]] = cells;
    }
  }
  return offline_page("plots", {"common", "plots"}, data.dump(-1, ' ', true, Json::error_handler_t::replace));
}

}  // namespace wsmodel
