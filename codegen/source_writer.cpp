#include "codegen/source_writer.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text.h"

namespace wsmodel {

void SourceWriter::line(std::string_view text) {
  if (!text.empty() && !text.starts_with('#')) text_.append(2 * depth_, ' ');
  text_.append(text).push_back('\n');
}

void SourceWriter::call(const std::string& function, const std::vector<std::string>& arguments) {
  wrapped(function + "(", arguments, ",", ");");
}

void SourceWriter::wrapped(const std::string& first, const std::vector<std::string>& words,
                           const std::string& separator, const std::string& last) {
  constexpr std::size_t page_width = 110;
  constexpr std::size_t widest_hang = 32;
  std::string current = first;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i] + (i + 1 < words.size() ? separator : last);
    if (i > 0 && 2 * depth_ + current.size() + word.size() >= page_width) {
      line(current);
      current.assign(first.size() <= widest_hang ? first.size() : 4, ' ');
    } else if (i > 0) {
      current += ' ';
    }
    current += word;
  }
  line(words.empty() ? current + last : current);
}

bool SourceWriter::take_back(std::string_view text) {
  const std::string whole = "\n" + std::string(2 * depth_, ' ') + std::string(text) + "\n";
  if (!text_.ends_with(whole)) return false;
  text_.resize(text_.size() - whole.size() + 1);
  return true;
}

void SourceWriter::open(std::string_view head) {
  line(std::string(head) + " {");
  ++depth_;
}

void SourceWriter::close() {
  --depth_;
  line("}");
}

std::string embedded_section(std::string_view path, const std::string& label) {
  const std::string_view file = embedded_file(path);
  const std::string opening = "// begin " + label + "\n";
  const std::size_t begin = file.find(opening);
  const std::size_t end = file.rfind('\n', file.find("// end " + label + "\n"));
  if (begin == std::string::npos || end == std::string::npos) {
    throw std::logic_error(fmt::format("{} has no section '{}'", path, label));
  }
  std::string section;
  for (std::string line : split(file.substr(begin + opening.size(), end - begin - opening.size()), '\n')) {
    if (line.starts_with("  // begin ") || line.starts_with("  // end ")) continue;
    if (const std::size_t comment = line.find("// NO"
                                              "LINT");
        comment != std::string::npos) {
      line.erase(comment);
      line.erase(line.find_last_not_of(' ') + 1);
      if (line.empty()) continue;
    }
    section += line + "\n";
  }
  return section;
}

}  // namespace wsmodel
