#include <nlohmann/json.hpp>

#include "workflows/report/page.h"
#include "workflows/sweep/output.h"

namespace wsmodel {
namespace {

using Json = nlohmann::ordered_json;

}  // namespace

std::vector<std::string> axes_of(const SweepPlan& plan) {
  std::set<std::string> axes = {"kernel", "l2", "regime", "machine"};
  for (const SweepBlock& block : plan.blocks) {
    for (const std::string& name : block.machines->names()) axes.insert("machine_" + name);
    SymbolSet slots = block.problems.given();
    for (const ConfigChoice& choice : block.choices) slots |= choice.pins.given();
    const std::vector<Symbol>& symbols = block.family->pipeline.symbols;
    for (std::size_t slot = 0; slot < symbols.size(); ++slot) {
      if (slots[slot]) axes.insert(symbols[slot].name);
    }
  }
  return {axes.begin(), axes.end()};
}

std::string plots_page(const std::string& title, const std::vector<std::string>& columns,
                       const std::vector<std::string>& axes,
                       const std::vector<std::vector<std::string>>& rows, std::size_t row_count) {
  Json data = {{"kind", "plots"},
               {"version", result_version},
               {"title", title},
               {"rows", row_count},
               {"plotted", rows.size()},
               {"constant", Json::object()},
               {"varying", Json::object()},
               {"axes", axes}};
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
