#include "wsmodel/spelling.h"

#include "base/spelling.h"
#include "base/text.h"

namespace wsmodel {

std::int64_t whole_number_of(const std::string& key, const std::string& text) {
  constexpr std::int64_t largest = (std::int64_t{1} << 31) - 1;
  return parse_integer(key, text, -largest, largest);
}

double number_of(const std::string& key, const std::string& text) {
  return parse_real(key, text, -1e300, 1e300);
}

std::optional<std::string> likely_word(const std::string& word, const std::vector<std::string>& known) {
  return nearest(word, known);
}

}  // namespace wsmodel
