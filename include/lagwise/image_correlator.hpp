#pragma once

#include <memory>
#include <string>

#include "lagwise/correlator.hpp"
#include "lagwise/link.hpp"

namespace lagwise {

/// A window of lags for each axis: `Lags::same()` for both, or `{{-2, 2}, Lags::valid()}`.
struct ImageLags {
  constexpr ImageLags(Lags both) : rows(both), columns(both) {}
  constexpr ImageLags(Lags row_lags, Lags column_lags) : rows(row_lags), columns(column_lags) {}

  bool operator==(const ImageLags&) const = default;

  Lags rows;     ///< Down the image.
  Lags columns;  ///< Along a row.
};

/// As `CorrelatorOptions`, for both axes at once.
struct ImageOptions {
  ImageLags lags = Lags::full();
  Operation operation = Operation::correlate;
  /// Takes the image's indices modulo its shape. Otherwise the image is zero outside its range.
  bool circular = false;
  Scale scale = Scale::none;
  /// With a filter for each image: how many consecutive images share each one.
  Index images_per_filter = 1;
  /// Overrides the planner, for experiments. Filters are never partitioned.
  Method method = Method::automatic;
  /// Limits each side of a tile, and with it the scratch memory of each thread. 0 is no limit.
  Index longest_transform = 0;
};

namespace detail {
template <class T>
class ImageCorrelator;
}

/// Correlates or convolves batches of images. T is float or double, or std::complex of either.
///
/// Build it once and call it from any number of threads. Copies share their tables. Filters are
/// copied, and `image` is the shape of one image: `{rows, columns}`. Operands may have any strides
/// and live in any memory, and results must not overlap images.
template <class T>
class Correlator<T, 2> {
 public:
  /// One filter for every image: [B, H, W] gives [B, h, w].
  Correlator(const Device& device, const Input<T, 2>& filter, Shape<2> image,
             const ImageOptions& options = {});

  /// A batch has `options.images_per_filter` images for each filter, in order, or it is a single
  /// image, which gives one result for each filter.
  Correlator(const Device& device, const Input<T, 3>& filters, Shape<2> image,
             const ImageOptions& options = {});

  /// A layer: [B, C, H, W] gives [B, O, h, w], where output channel o is the sum over the links in
  /// `table[o]`, or zeros if there are none. A scale applies to each filter on its own, and
  /// `Scale::coefficient` and complex images are refused.
  Correlator(const Device& device, const Input<T, 3>& filters, const Ragged<Link, 2>& table,
             Shape<2> image, const ImageOptions& options = {});

  /// Every filter on every image, which is transformed once: [B, H, W] gives [B, F, h, w].
  static Correlator bank(const Device& device, const Input<T, 3>& filters, Shape<2> image,
                         const ImageOptions& options = {});

  /// Each image is its own filter: [B, H, W] gives [B, h, w]. With `Scale::energy` or
  /// `Scale::coefficient`, lag (0, 0) is 1. A zero image stays zero.
  static Correlator autocorrelation(const Device& device, Shape<2> image,
                                    const ImageOptions& options = {});

  /// One filter, a filter for each image, or autocorrelation.
  void operator()(const Input<T, 3>& images, const Output<T, 3>& results) const;
  /// A bank.
  void operator()(const Input<T, 3>& images, const Output<T, 4>& results) const;
  /// A connection table.
  void operator()(const Input<T, 4>& images, const Output<T, 4>& results) const;

  /// The windows as numbers: element (r, c) of a result is lag (rows.first + r, columns.first + c).
  ImageLags lags() const;
  /// [B, h, w]. Throws for a bank or a table.
  Shape<3> result_shape(Index images) const;
  /// [B, F, h, w] for a bank and [B, O, h, w] for a table. Throws for the others.
  Shape<4> channels_shape(Index items) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  Correlator on(const Device& device) const;
  const Device& device() const { return device_; }

  Method method() const;
  /// The method, the size of a tile and the passes over memory, in one line.
  std::string explain() const;

  /// The CPU with `threads` cores (0 for all) or a GPU, whichever should finish a batch of shape
  /// `images` in `memory` first, start-up included. Small jobs never start CUDA.
  static Device fastest_device(Shape<3> images, Shape<2> filter, const ImageOptions& options = {},
                               Memory memory = {}, int threads = 0);

 private:
  using Plan = detail::ImageCorrelator<T>;

  Correlator(Device device, std::shared_ptr<const Plan> plan);

  Device device_;
  std::shared_ptr<const Plan> plan_;
};

extern template class Correlator<float, 2>;
extern template class Correlator<double, 2>;

}  // namespace lagwise
