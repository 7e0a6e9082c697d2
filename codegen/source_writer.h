#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/names.h"

namespace wsmodel {

/// Indented C++ text.
class SourceWriter {
 public:
  void line(std::string_view text = {});
  /// `function(arguments);`, wrapped if it is long.
  void call(const std::string& function, const std::vector<std::string>& arguments);
  /// `first`, then `words` with `separator` between them and `last` after them, wrapped to the page.
  void wrapped(const std::string& first, const std::vector<std::string>& words, const std::string& separator,
               const std::string& last);
  /// Removes the last line if it is this one.
  bool take_back(std::string_view text);
  void open(std::string_view head);
  void close();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

/// The part of an embedded file between `// begin LABEL` and `// end LABEL`, less linter comments.
std::string embedded_section(std::string_view path, const std::string& label);

}  // namespace wsmodel
