#include <fmt/format.h>

#include "wsmodel/llm.h"

namespace wsmodel {

std::string weights_of(const LlmPrediction& model, const LlmLayer& layer) {
  if (layer.quantization.empty()) return model.dtype;
  const auto text = [&](const char* key) { return to_string(layer.quantization.at(key)); };
  if (layer.quantization.contains("dtype_a")) {
    return fmt::format("{} by {}, on {} by {}", text("dtype_b"), text("scale_b"), text("dtype_a"),
                       text("scale_a"));
  }
  return fmt::format("{} by {}{}", text("dtype_b"), text("group_size") == "0" ? "row" : text("group_size"),
                     text("zero_points") == "yes" ? " with zeros" : "");
}

}  // namespace wsmodel
