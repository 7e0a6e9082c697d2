#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/pipeline/pipeline.h"

// Expressions as users write them: `stages <= 3 or ceil_div(k, tile_k) < 8`.

namespace wsmodel {

/// Over the pipeline's symbols and definitions, and `aliases`. Throws `InputError`.
Expr parse_formula(std::string_view text, const Pipeline& pipeline,
                   const std::map<std::string, Expr>& aliases = {});

/// Text that `parse_formula` reads back.
std::string formula_of(const Expr& expr);

/// Whether a formula could use it as a name.
bool is_name(std::string_view text);

/// A user's condition, whose explanation quotes it and gives the values that it names.
Rule requirement(const std::string& text, const Expr& holds);

/// `text` as a rule's explanation must have it to say just that.
std::string literal(const std::string& text);

}  // namespace wsmodel
