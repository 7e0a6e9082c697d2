#include "model/expr/table.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <set>

namespace wsmodel {

// A table's number is its address, so that the engines' threads read it without a lock.

Int keep_table(std::vector<Int> entries) {
  static std::mutex mutex;
  static std::set<std::vector<Int>> tables;
  const std::lock_guard lock(mutex);
  return std::bit_cast<Int>(&*tables.insert(std::move(entries)).first);
}

Int look_up(Int table, Int index) {
  const auto& entries = *std::bit_cast<const std::vector<Int>*>(table);
  return entries.empty() ? 0 : entries[std::clamp<Int>(index, 0, std::ssize(entries) - 1)];
}

}  // namespace wsmodel
