#pragma once

#include <mutex>
#include <nlohmann/json.hpp>

#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// A request of the C API. Every method throws `InputError`, with the key at fault.
class JsonRequest {
 public:
  using Json = nlohmann::ordered_json;

  /// It may have a problem, the options, and `own_keys`. A null counts as left out.
  JsonRequest(const char* text, std::vector<std::string> own_keys);

  [[nodiscard]] Problem problem() const;
  [[nodiscard]] Config pins() const;
  [[nodiscard]] std::vector<Config> configs() const;
  /// Their warnings go to `warnings`.
  [[nodiscard]] Options options(Options usual = {}) const;
  [[nodiscard]] SolveOptions search() const;

  [[nodiscard]] std::string text(const std::string& key, const std::string& usual) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  [[nodiscard]] int count(const std::string& key, int usual) const;

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  [[nodiscard]] const Json* find(const std::string& key) const;
  template <class T>
  [[nodiscard]] std::optional<T> get(const std::string& key, const char* expected) const;

  Json root_;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> warnings_;
};

}  // namespace wsmodel
