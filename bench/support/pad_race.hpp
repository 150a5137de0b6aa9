// Padding against a plain copy, on the host's clock, so that every overhead of a call counts.
#pragma once

#include <algorithm>
#include <cstdio>

#include "lagwise/pad.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {

struct PadResult {
  double seconds = 0;
  /// Bytes read and written each second, over those of a copy.
  double of_copy = 0;
  bool right = false;
};

/// `calls` are queued back to back, and then waited for.
template <class T>
PadResult race_pad(const Device& device, const Shape<3>& shape, Index width, Fill fill, int calls) {
  const Widths widths{{width, width}, {width, width}};
  Array<T, 3> images(shape), twin(shape);
  std::generate_n(images.overwrite().data(), images.size(),
                  [next = 0]() mutable { return static_cast<T>(++next % 251); });
  Array<T, 3> framed = padded(device, images, widths, fill);
  const auto repeated = [&](const std::function<void()>& call) {
    return [&device, calls, call] {
      for (int i = 0; i < calls; ++i) call();
      device.synchronize();
    };
  };
  const std::vector<double> seconds =
      race({repeated([&] { pad(device, images, framed, widths, fill); }),
            repeated([&] { copy(device, images, twin); })},
           9);

  PadResult result{seconds[0] / calls};
  const double bytes = static_cast<double>(images.size() + framed.size()) * sizeof(T);
  const double copy_rate = 2.0 * static_cast<double>(images.size()) * sizeof(T) / seconds[1];
  result.of_copy = bytes / seconds[0] / copy_rate;
  const auto spread_of = [&](const View<const T, 3>& batch) {
    return batch.reversed(0).slice(0, 0, shape[0], shape[0] / 50 + 1);
  };
  const auto expected = padded(Device::reference(), spread_of(images.read()), widths, fill);
  const Array<T, 3> got(Device::cpu(), spread_of(framed.read(device)));
  result.right = std::ranges::equal(expected.read().span(), got.read().span());

  constexpr const char* kFills[] = {"zero", "constant", "wrap", "edge", "reflect"};
  std::printf(
      "%6ld x %4ld x %4ld of %zu bytes, %7s by %2ld: %9.2f us %7.1f GB/s %4.0f%% of copy%s\n",
      shape[0], shape[1], shape[2], sizeof(T), kFills[static_cast<int>(fill)], width,
      1e6 * result.seconds, 1e-9 * bytes * calls / seconds[0], 100 * result.of_copy,
      result.right ? "" : " WRONG");
  return result;
}

/// Other fills, shapes and types, each of about `elements` elements.
inline bool race_other_pads(const Device& device, Index elements, int calls) {
  const Shape<3> small(elements / 4096, 64, 64);
  const PadResult results[] = {
      race_pad<float>(device, small, 1, Fill::reflect, calls),
      race_pad<float>(device, {elements / 783, 27, 29}, 7, Fill::wrap, calls),
      race_pad<float>(device, {1, elements / 8191, 8191}, 32, Fill::zero, calls),
      race_pad<double>(device, small, 1, Fill::zero, calls),
      race_pad<std::uint8_t>(device, small, 1, Fill::zero, calls)};
  return std::ranges::all_of(results, &PadResult::right);
}

}  // namespace lagwise::bench
