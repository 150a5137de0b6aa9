#include "formats/format.hpp"
#include "formats/mseed/mseed.hpp"
#include "formats/npy/npy.hpp"
#include "formats/seg2/seg2.hpp"
#include "formats/segd/segd.hpp"
#include "formats/segy/segy.hpp"

namespace lagwise::formats {

std::vector<const Format*>& all_formats() {
  static std::vector<const Format*> formats = {
      &kSegy,  // first, since a stream of another format's traces is written as this
      &kSu,   &kNpy, &kSegd, &kSeg2, &kMseed,
  };
  return formats;
}

}  // namespace lagwise::formats
