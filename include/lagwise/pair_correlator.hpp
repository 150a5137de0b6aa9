#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lagwise/correlator.hpp"

namespace lagwise {

/// A positive lag means that channel `b` is later than channel `a`.
struct ChannelPair {
  Index a = 0;
  Index b = 0;
};

/// Every pair a <= b, in the order (0, 0), (0, 1), ..., (1, 1), (1, 2), ...
struct AllPairs {};

/// What is done to each window of each channel comes in this order.
struct PairOptions {
  Lags lags = Lags::full();
  bool demean = false;
  /// The share of the window at each end, up to 0.5, that a cosine ramp covers.
  double taper = 0;
  /// Keeps only the sign of each sample.
  bool one_bit = false;
  /// Divides the spectrum by the running mean of its amplitude over this many bins. 1 keeps only
  /// the phase, and 0 is no whitening.
  Index whiten = 0;
  /// That divisor is at least this share of the spectrum's mean amplitude.
  double whiten_floor = 1e-4;
  /// In hertz. The middle two corners bound what is kept, and cosine ramps lead to the outer two.
  std::optional<std::array<double, 4>> band;
  /// The seconds from one sample to the next. Only a band needs it.
  double interval = 0;
  /// Bounds the memory that a call takes for spectra, whatever the number of channels and windows.
  Index scratch_bytes = Index{5} << 30;
};

namespace detail {
template <class T>
struct CompiledPairs;
}

/// Correlates pairs of channels and stacks them over windows. For pair p = (a, b),
///
///     y[p, k] = sum over w and j of x[w, a, j] x[w, b, j + k]
///
/// A window that is flat or not finite is left out of its pairs. T is float or double.
///
/// Build it once and call it from any number of threads. Copies share their tables. Operands may
/// have any strides and live in any memory, so overlapping windows can be a view of one record.
/// Calls return finished.
template <class T>
class PairCorrelator {
 public:
  using Counts = std::optional<Output<Index, 1>>;

  /// `window` is the shape of one window of one channel: `{samples}`.
  PairCorrelator(const Device& device, Shape<1> window, AllPairs pairs,
                 const PairOptions& options = {});
  PairCorrelator(const Device& device, Shape<1> window, const std::vector<ChannelPair>& pairs,
                 const PairOptions& options = {});

  /// [W, C, N] gives [P, lags], and the [P] numbers of windows that went into each pair.
  void operator()(const Input<T, 3>& windows, const Output<T, 2>& results,
                  const Counts& counts = {}) const;
  /// The same, added to what `results` and `counts` hold.
  void add(const Input<T, 3>& windows, const Output<T, 2>& results,
           const Counts& counts = {}) const;

  /// The window as numbers: column c of the results is lag `lags().first + c`.
  Lags lags() const;
  Shape<2> result_shape(Index channels) const;
  /// Whitening and the band are defined on a transform of this length, on every device.
  Index transform_length() const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  PairCorrelator on(const Device& device) const;
  const Device& device() const { return device_; }
  /// The transform and its bins, in one line.
  std::string explain() const;

 private:
  Device device_;
  std::shared_ptr<const detail::CompiledPairs<T>> plan_;
};

extern template class PairCorrelator<float>;
extern template class PairCorrelator<double>;

}  // namespace lagwise
