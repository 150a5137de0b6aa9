// Images whose filters are data, and complex images, on the kernels for traces.
#pragma once

#include "lagwise/array.hpp"
#include "plan/image/lag_algebra.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise::detail {

/// An image, its filter and its lags are each one long trace, in which a row starts every `pitch`
/// samples. The pitch is so wide that no wanted lag reaches from one row into the next, and lag
/// (r, c) is then the traces' lag r * pitch + c. The gaps are zeros, so norms stay as they are.
///
/// A periodic image is a periodic trace, whose gaps repeat their own row.
struct FlatLayout {
  explicit FlatLayout(const ImageGeometry& geometry);

  /// From the first element of an item of that shape to its last.
  Index span(Shape<2> item) const { return (item[0] - 1) * pitch + item[1]; }

  Index pitch = 0;
  /// The repeated columns before each row of a periodic image.
  Index margin = 0;
  Index samples = 0;
  /// The lags that are neither zero by definition nor repeats of a period, and where they start in
  /// a result.
  Shape<2> lags;
  Shape<2> leading_zeros;
  CorrelatorOptions options;
};

/// The parts of an image and its filter that the wanted lags read, as a correlation of their own.
/// An operand whose norm counts stays whole, and so does a period.
struct Reach {
  Reach(const ImageGeometry& whole, RowUse use);

  IndexRange image[2];
  IndexRange filter[2];
  ImageGeometry geometry;
};

/// T is the type of a pixel.
template <class T>
class ImageRows {
 public:
  /// In the device's own memory, with any strides. Item b uses the filter
  /// (first_item + b) / items_per_filter.
  struct Batch {
    View<const T, 3> images;
    View<const T, 3> filters;
    View<T, 3> results;
    Index first_item = 0;
    Index items_per_filter = 1;
  };

  /// For an autocorrelation, the filters of a batch must be its images.
  ImageRows(const Device& device, const ImageGeometry& geometry, RowUse use = RowUse::pairs);

  void run(const Device& device, Batch batch) const;

  const RowPlan& plan() const { return rows_.plan(); }
  const ImageGeometry& geometry() const { return geometry_; }
  ImageLags lags() const { return geometry_.lags(); }
  std::string explain() const;

 private:
  /// The elements of scratch memory for one item of each. 0 if it is used where it lies.
  struct Room {
    Index image, unit_image, filter, lags;
  };

  Room room_for(const Batch& batch) const;
  void run_chunk(const Device& device, const Batch& chunk, const Room& room, T* scratch) const;
  View<const T, 3> to_unit_norm(const Device& device, const View<const T, 3>& images, T* packed,
                                T* scaled) const;

  ImageGeometry geometry_;
  Reach reach_;
  FlatLayout layout_;
  bool trace_is_filter_;
  CompiledRows<T> rows_;
  /// Repeated columns would count in a trace's norm, so a periodic image is divided by its own
  /// beforehand: as a coefficient with the filter {1}.
  std::unique_ptr<CompiledRows<T>> unit_norm_;
  Array<T, 2> one_;
};

extern template class ImageRows<float>;
extern template class ImageRows<double>;
extern template class ImageRows<std::complex<float>>;
extern template class ImageRows<std::complex<double>>;

}  // namespace lagwise::detail
