#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace wsmodel {

/// Errors are typed by whose fault they are. Any other exception is a bug in wsmodel.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad input, or no legal config.
class InputError : public Error {
 public:
  explicit InputError(const std::string& reason) : Error(reason), reason_(reason) {}
  InputError(std::string key, const std::string& reason)
      : Error(key + ": " + reason), key_(std::move(key)), reason_(reason) {}

  /// The setting at fault, if one is, so that a front end can name its own flag or line.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  std::string key_;
  std::string reason_;
};

/// A kernel or a pipeline is faulty: a wrong result, a hang, a deadlock or a race.
class CheckFailed : public Error {
 public:
  using Error::Error;
};

/// This computer lacks something: a GPU, a CUDA library, memory or disk space.
class MissingResource : public Error {
 public:
  using Error::Error;
};

}  // namespace wsmodel
