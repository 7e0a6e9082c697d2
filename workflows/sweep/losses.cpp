#include "workflows/sweep/losses.h"

#include <fmt/format.h>

#include <sstream>

namespace wsmodel {

Losses::Losses(Journal& journal, std::size_t unit) : journal_(journal), unit_(unit) {
  for (const std::string& note : journal.notes()) {
    std::istringstream words(note);
    std::size_t its_unit = 0;
    std::string culprit;
    std::string reason;
    std::getline(words >> its_unit >> culprit >> std::ws, reason);
    if (its_unit != unit) continue;
    runs_alone_ |= culprit == "unknown";
    reasons_[culprit] = reason;
  }
}

std::optional<std::string> Losses::of(std::uint64_t config) const {
  for (const std::string& culprit : {std::to_string(config), std::string("all")}) {
    if (const auto found = reasons_.find(culprit); found != reasons_.end()) return found->second;
  }
  return std::nullopt;
}

void Losses::record(std::optional<std::uint64_t> suspect, const std::string& reason) {
  journal_.add_note(fmt::format("{} {} {}", unit_,
                                suspect       ? std::to_string(*suspect)
                                : runs_alone_ ? "all"
                                              : "unknown",
                                reason));
}

}  // namespace wsmodel
