// Zero-pads 500 images of 64 x 64 to 66 x 66 in one pass, on a GPU if there is one.
#include <algorithm>
#include <cstdio>
#include <lagwise/lagwise.hpp>
#include <numeric>

int main() {
  using namespace lagwise;
  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();

  Array<float, 3> images({500, 64, 64}), framed({500, 66, 66});
  std::ranges::fill(images.overwrite().span(), 1.0F);

  pad(device, images, framed, {{1, 1}, {1, 1}});  // {top, bottom}, {left, right}

  const auto result = framed.read();
  const double sum = std::accumulate(result.span().begin(), result.span().end(), 0.0);
  std::printf("padded on %s: the last image starts %g %g on its second row\n",
              device.name().c_str(), result(499, 1, 0), result(499, 1, 1));
  return sum == 500 * 64 * 64 && result(499, 1, 0) == 0 && result(499, 64, 64) == 1 ? 0 : 1;
}
