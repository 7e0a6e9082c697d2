#include "workflows/launch/size_classes.h"

#include <bit>

#include "base/text.h"
#include "wsmodel/launch.h"

namespace wsmodel {
namespace {

/// A power of two, or one and a half times one. Below a tile's narrowest side and its steps, sizes are alike.
Int size_class(Int size) {
  const auto power = static_cast<Int>(std::bit_ceil(static_cast<std::uint64_t>(std::max<Int>(size, 8))));
  return power > 32 && size <= power / 4 * 3 ? power / 4 * 3 : power;
}

}  // namespace

std::vector<std::int64_t> size_classes(std::int64_t most) {
  parse_integer("most", std::to_string(most), 1, Int{1} << 30);
  std::vector<std::int64_t> classes = {size_class(1)};
  while (classes.back() < most) classes.push_back(size_class(classes.back() + 1));
  return classes;
}

Request class_of(const Request& request, const std::vector<std::string>& varying) {
  const Pipeline& pipeline = request.family().pipeline;
  const Values& actual = request.binding().values;
  Values values = actual;
  for (const std::string& name : varying) {
    const std::optional<int> slot = pipeline.find(name);
    if (!slot || !pipeline.symbols[*slot].is_argument)
      throw InputError("varying", quote(name) + " is no size that the kernel takes at run time");
    // A batch of one is no batch.
    if (values[*slot] > 0 && !goes_without_saying(pipeline.symbols[*slot], values[*slot], values))
      values[*slot] = size_class(values[*slot]);
  }
  if (request.family().generalize != nullptr) request.family().generalize(pipeline, actual, values);
  return request.with_settings(settings_of(pipeline, SymbolKind::Size, values));
}

}  // namespace wsmodel
