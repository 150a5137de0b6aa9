#include "qc/picture.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"

namespace lagwise::qc {
namespace {

std::vector<std::uint8_t> make_palette() {
  constexpr std::array<std::array<int, 3>, 6> kRamp{{{0xFF, 0xFF, 0xFF},
                                                     {0xD9, 0xF0, 0xB4},
                                                     {0x5F, 0xC4, 0xB8},
                                                     {0x24, 0x7C, 0xBC},
                                                     {0x26, 0x2A, 0x80},
                                                     {0x00, 0x00, 0x00}}};
  std::vector<std::uint8_t> palette;
  for (int shade = 0; shade < kShades; ++shade) {
    palette.insert(palette.end(), 3, 255 - 255 * shade / (kShades - 1));
  }
  for (int shade = 0; shade < kShades; ++shade) {
    const double place = shade * (kRamp.size() - 1.0) / (kShades - 1);
    const std::size_t stop = std::min<std::size_t>(place, kRamp.size() - 2);
    for (int i = 0; i < 3; ++i) {
      palette.push_back(std::lround(std::lerp(kRamp[stop][i], kRamp[stop + 1][i], place - stop)));
    }
  }
  palette.insert(palette.end(), {0xDD, 0xE7, 0xF3, 0xF0, 0xA8, 0x1E, 0xD9, 0x26, 0x38});
  return palette;
}

}  // namespace

Pixel grey(double share) { return std::lround(std::clamp(share, 0.0, 1.0) * (kShades - 1)); }

Pixel colour(double share) { return kShades + grey(share); }

std::string encode_png(const std::vector<Pixel>& pixels, Index width) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(pixels.size() / width),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .flags = PNG_IMAGE_FLAG_FAST,
                  .colormap_entries = kNotFinite + 1};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, '\0');
  if (png_image_write_to_memory(&image, png.data(), &size, 0, pixels.data(), 0,
                                make_palette().data()) == 0) {
    fail(ErrorCode::io_failure, "cannot encode a picture for the QC page: {}", image.message);
  }
  png.resize(size);
  return png;
}

}  // namespace lagwise::qc
