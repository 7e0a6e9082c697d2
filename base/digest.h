#pragma once

#include <string>
#include <string_view>

namespace wsmodel {

/// 32 hexadecimal digits that stand for the content, and are the same in every release.
std::string digest(std::string_view content);

}  // namespace wsmodel
