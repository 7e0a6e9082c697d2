#pragma once

#include <string>

namespace wsmodel {

/// Keeps other threads and processes from locking a file, until it is destroyed or its process ends.
class FileLock {
 public:
  enum class IfTaken : bool { Wait, GiveUp };

  /// Creates the file if need be. Where that or locking is impossible, it holds nothing.
  FileLock(const std::string& path, IfTaken if_taken);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  [[nodiscard]] bool is_held_elsewhere() const { return is_held_elsewhere_; }

 private:
  int file_;
  bool is_held_elsewhere_ = false;
};

}  // namespace wsmodel
