#include "kernels/gemm/variant.h"

#include <bit>
#include <sstream>

#include "codegen/source_writer.h"

namespace wsmodel::gemm {

const std::vector<std::string>& variant_fields() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
    std::istringstream declarations(embedded_section("kernels/gemm/device/params.h", "variant"));
    for (std::string word; declarations >> word;) {
      if (word != "int") found.push_back(word.substr(0, word.size() - 1));
    }
    return found;
  }();
  return names;
}

Variant variant_of(const Pipeline& pipeline, const Values& values) {
  std::array<int, sizeof(Variant) / sizeof(int)> fields{};
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = static_cast<int>(pipeline.value_of(variant_fields().at(i), values));
  return std::bit_cast<Variant>(fields);
}

}  // namespace wsmodel::gemm
