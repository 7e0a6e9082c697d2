#pragma once

#include <string>

// Which names a generated file can spell as they stand.

namespace wsmodel {

/// A keyword of C or C++, or a macro of the headers that a generated file includes.
bool is_reserved_in_cpp(const std::string& name);

/// Whether those headers declare it, or the C library or CUDA's has it.
bool is_declared_by_libraries(const std::string& name);

/// Throws `InputError` unless a generated file compiles and links with `name` for its C function.
void check_function_name(const std::string& name);

}  // namespace wsmodel
