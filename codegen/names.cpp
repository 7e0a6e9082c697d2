#include "codegen/names.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <set>
#include <sstream>

#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

#include "codegen/taken_names.inc"

constexpr const char* keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float for friend "
    "goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename typeof "
    "union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq";

std::set<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool has_library_prefix(const std::string& name) {
  const auto starts_camel_case = [&](std::string_view prefix) {
    return name.starts_with(prefix) && std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0;
  };
  constexpr std::array prefixes = {"CU_", "CUDA_", "CUDART_", "SYS_", "pthread_", "PTHREAD_", "libcudart_"};
  return starts_camel_case("cu") || starts_camel_case("cuda") ||
         std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return name.starts_with(prefix); });
}

/// A function of such a name would take the calls of every other library in the program.
bool is_in_c_library(const std::string& name) {
  // Its symbols include those of libc, which it depends on.
  static void* const library = dlopen("libm.so.6", RTLD_LAZY);
  return dlsym(library, name.c_str()) != nullptr;
}

}  // namespace

bool is_reserved_in_cpp(const std::string& name) {
  static const std::set<std::string> reserved = words_of(std::string(keywords) + macros);
  return reserved.contains(name) || name.starts_with("WSMODEL_");
}

bool is_declared_by_libraries(const std::string& name) {
  static const std::set<std::string> declared = words_of(declarations);
  return declared.contains(name) || has_library_prefix(name) || is_in_c_library(name);
}

void check_function_name(const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::all_of(name.begin(), name.end(), is_word)) {
    throw InputError("name", "expected a letter, then letters, digits or '_', not " + quote(name));
  }
  // C includes the file too, for its declarations.
  if (is_reserved_in_cpp(name) || name == "main" || name == "std" || name == "restrict")
    throw InputError("name", quote(name) + " is reserved in C++");
  if (is_declared_by_libraries(name))
    throw InputError("name", quote(name) + " belongs to the C library or to CUDA; try my_" + name);
}

}  // namespace wsmodel
