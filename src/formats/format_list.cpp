#include "formats/format.hpp"

namespace lagwise::formats {

std::vector<const Format*>& all_formats() {
  static std::vector<const Format*> formats = {};
  return formats;
}

}  // namespace lagwise::formats
