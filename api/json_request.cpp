#include "api/json_request.h"

#include <fmt/format.h>

#include "base/text.h"

namespace wsmodel {
namespace {

using Json = JsonRequest::Json;

Settings settings_in(const Json& object, const std::string& key) {
  if (!object.is_object()) throw InputError(key, "expected an object of settings");
  Settings settings;
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    const bool is_counts = entry->is_array() && entry.key() == "group_rows";
    if (entry->is_structured() && !is_counts) throw InputError(entry.key(), "expected a number or a label");
    if (entry->is_null()) continue;
    settings[entry.key()] = entry->is_string()    ? entry->get<std::string>()
                            : entry->is_boolean() ? (entry->get<bool>() ? "yes" : "no")
                                                  : entry->dump();
  }
  return settings;
}

}  // namespace

JsonRequest::JsonRequest(const char* text, std::vector<std::string> own_keys) {
  try {
    root_ = Json::parse(text);
  } catch (const Json::exception& error) {
    throw InputError("request", error.what());
  }
  if (!root_.is_object()) throw InputError("request", "expected a JSON object");
  own_keys.insert(own_keys.end(), {"problem", "machine", "engine", "l2", "regime"});
  for (auto entry = root_.begin(); entry != root_.end(); ++entry) {
    if (std::count(own_keys.begin(), own_keys.end(), entry.key()) == 0)
      throw InputError("request",
                       fmt::format("expected {}, not the key {}", one_of(own_keys), quote(entry.key())));
  }
}

const Json* JsonRequest::find(const std::string& key) const {
  const auto entry = root_.find(key);
  return entry == root_.end() || entry->is_null() ? nullptr : &*entry;
}

template <class T>
std::optional<T> JsonRequest::get(const std::string& key, const char* expected) const {
  try {
    return find(key) != nullptr ? std::optional(find(key)->get<T>()) : std::nullopt;
  } catch (const Json::type_error&) {
    throw InputError(key, std::string("expected ") + expected);
  }
}

std::string JsonRequest::text(const std::string& key, const std::string& usual) const {
  return get<std::string>(key, "text").value_or(usual);
}

std::vector<std::string> JsonRequest::texts(const std::string& key) const {
  return get<std::vector<std::string>>(key, "a list of texts").value_or(std::vector<std::string>{});
}

int JsonRequest::count(const std::string& key, int usual) const {
  const Json* entry = find(key);
  if (entry == nullptr) return usual;
  if (!entry->is_number()) throw InputError(key, "expected a whole number");
  return static_cast<int>(parse_integer(key, entry->dump(), 0, 1 << 30));
}

Problem JsonRequest::problem() const {
  if (find("problem") == nullptr) throw InputError("problem", "missing");
  Settings settings = settings_in(*find("problem"), "problem");
  const auto kernel = settings.extract("kernel");
  if (kernel.empty()) throw InputError("kernel", "missing from the problem");
  return {to_string(kernel.mapped()), settings};
}

Config JsonRequest::pins() const {
  return find("config") != nullptr ? settings_in(*find("config"), "config") : Config{};
}

std::vector<Config> JsonRequest::configs() const {
  const Json* list = find("configs");
  if (list == nullptr || !list->is_array()) throw InputError("configs", "expected a list");
  std::vector<Config> all;
  for (const Json& config : *list) all.push_back(settings_in(config, "configs"));
  return all;
}

Options JsonRequest::options(Options usual) const {
  usual.machine = text("machine", usual.machine);
  usual.engine = text("engine", usual.engine);
  usual.l2 = text("l2", usual.l2);
  usual.regime = text("regime", usual.regime);
  usual.on_warning = [this](const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (std::count(warnings_.begin(), warnings_.end(), message) == 0) warnings_.push_back(message);
  };
  return usual;
}

SolveOptions JsonRequest::search() const {
  SolveOptions own;
  own.top = count("top", static_cast<int>(own.top));
  own.method = text("method", own.method);
  own.timeout_s = get<double>("timeout_s", "a number").value_or(own.timeout_s);
  own.requirements = texts("require");
  own.minimize = text("minimize", own.minimize);
  own.budget_us = get<double>("budget_us", "a number");
  own.budget_percent = get<double>("budget_percent", "a number");
  own.pareto = get<bool>("pareto", "true or false").value_or(false);
  return own;
}

}  // namespace wsmodel
