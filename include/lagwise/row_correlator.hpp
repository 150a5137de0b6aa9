#pragma once

#include <complex>
#include <memory>
#include <string>
#include <type_traits>

#include "lagwise/image_correlator.hpp"

namespace lagwise {

namespace detail {
template <class T>
class CompiledRows;
template <class T>
class ImageRows;
}  // namespace detail

/// Correlates or convolves each item with a filter of its own, where both are data. Nothing is
/// prepared for a filter, so on a GPU a call only queues kernels. T is float, double or a
/// std::complex of either. Complex correlation conjugates the filter, and convolution does not.
/// `Rank` is 1 for traces, and 2 for images.
///
/// Build it once and call it from any number of threads. Copies share their tables.
template <class T, int Rank = 1>
class RowCorrelator {
 public:
  using Options = std::conditional_t<Rank == 1, CorrelatorOptions, ImageOptions>;
  using Window = std::conditional_t<Rank == 1, Lags, ImageLags>;

  /// `item` and `filter` are the shapes of one of each: `{samples}` or `{rows, columns}`. A scale
  /// takes each item's own filter, and an item whose filter is zeros stays zero.
  RowCorrelator(const Device& device, Shape<Rank> item, Shape<Rank> filter,
                const Options& options = {});

  /// [B, item] and [B, filter] give [B, lags]. A single item or a single filter goes with them all.
  /// Operands may have any strides and live in any memory. `results` must overlap neither input.
  void operator()(const Input<T, Rank + 1>& items, const Input<T, Rank + 1>& filters,
                  const Output<T, Rank + 1>& results) const;

  /// The window as numbers: along each axis, index i of a result is lag `first + i`.
  Window lags() const;
  Shape<Rank + 1> result_shape(Index items) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  RowCorrelator on(const Device& device) const;
  const Device& device() const { return device_; }

  Method method() const;
  /// The method and the transform length, in one line.
  std::string explain() const;

 private:
  using Plan = std::conditional_t<Rank == 1, detail::CompiledRows<T>, detail::ImageRows<T>>;

  Device device_;
  Shape<Rank> item_;
  Shape<Rank> filter_;
  std::shared_ptr<const Plan> plan_;
};

struct DelayOptions {
  /// The lags to search.
  Lags lags = Lags::full();
  bool circular = false;
  /// Takes the coefficient of largest size, to find a copy of reversed polarity too.
  bool absolute = false;
};

/// Finds by how much each trace lags behind its filter, to a fraction of a sample: the lag of the
/// largest correlation coefficient, refined by band-limited interpolation. T is float or double.
template <class T>
class DelayEstimator {
 public:
  DelayEstimator(const Device& device, Shape<1> trace, Shape<1> filter,
                 const DelayOptions& options = {});

  /// [B, N] and [B, M] give [B] lags and their [B] coefficients. A single trace or a single filter
  /// goes with every row. Where the largest coefficient is 0, as for a dead trace, the lag is NaN.
  /// Where a sample is not finite, both are.
  void operator()(const Input<T, 2>& traces, const Input<T, 2>& filters,
                  const Output<double, 1>& lags, const Output<T, 1>& scores) const;

  DelayEstimator on(const Device& device) const;
  const Device& device() const { return device_; }
  std::string explain() const;

 private:
  Device device_;
  Lags window_;
  bool absolute_;
  std::shared_ptr<const detail::CompiledRows<T>> plan_;
};

extern template class RowCorrelator<float>;
extern template class RowCorrelator<double>;
extern template class RowCorrelator<std::complex<float>>;
extern template class RowCorrelator<std::complex<double>>;
extern template class RowCorrelator<float, 2>;
extern template class RowCorrelator<double, 2>;
extern template class RowCorrelator<std::complex<float>, 2>;
extern template class RowCorrelator<std::complex<double>, 2>;
extern template class DelayEstimator<float>;
extern template class DelayEstimator<double>;

}  // namespace lagwise
