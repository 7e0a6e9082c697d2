#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workflows/request.h"

// The configs that the launch path remembers: the solver's picks, and the winners of `tune`.

namespace wsmodel {

/// All that a pick depends on. `machine` stands for the machine's values.
std::string pick_key(const Request& request, const std::string& machine, Engine engine);

/// Each returns nothing for a record that is missing or damaged, or whose config cannot be generated.
std::optional<Values> saved_pick(const Request& request, const std::string& key);
/// One that was measured under the request's conditions comes first.
std::optional<Values> tuned_winner(const Request& request, const Options& options);

/// A pick that cannot be saved is only solved for again.
void save_pick(const Request& request, const std::string& key, const Values& values);

/// Makes its folder. Throws as `check_writable` does.
std::string prepare_tuning_path(const Request& request);
void save_winner(const std::string& path, const Validation& winner);
/// Empty if it is damaged.
std::string description_of_tuning(const std::string& path);

}  // namespace wsmodel
