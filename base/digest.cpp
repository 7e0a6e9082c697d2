#include "base/digest.h"

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace wsmodel {

std::string digest(std::string_view content) {
  const boost::uuids::name_generator_sha1 hash(boost::uuids::uuid{});
  std::string text = boost::uuids::to_string(hash(content.data(), content.size()));
  std::erase(text, '-');
  return text;
}

}  // namespace wsmodel
