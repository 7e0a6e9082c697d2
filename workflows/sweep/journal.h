#pragma once

#include <string>
#include <vector>

#include "base/file_lock.h"

namespace wsmodel {

/// The lines of a sweep that is under way, in a file that only grows. A line that starts with # is no row,
/// and whatever follows the last of those was cut short.
class Journal {
 public:
  /// Takes up a file with this header, and refuses another unless it is to `restart`. Throws `InputError`.
  Journal(std::string path, const std::string& header, bool restart);
  /// Removes a file that holds nothing.
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The units whose lines it has.
  [[nodiscard]] std::size_t done() const { return done_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  void add(const std::string& lines, std::size_t units);
  /// For whoever takes it up. `text` is one line.
  void add_note(const std::string& text);
  void discard();

 private:
  /// Returns false if there is nothing to take up.
  bool take_up(const std::string& header);
  void append(const std::string& text) const;

  std::string path_;
  FileLock lock_;
  std::size_t done_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace wsmodel
