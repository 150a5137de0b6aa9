#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lagwise/template_matcher.hpp"

namespace lagwise {

/// Template `filter` matches each channel from `lag` plus that channel's moveout on.
template <class T>
struct Detection {
  Index filter = 0;
  Index lag = 0;
  T score = 0;
  /// How far it stands above the median of its template's scores, in median absolute deviations.
  T deviations = 0;

  bool operator==(const Detection&) const = default;
};

namespace detail {
template <class T>
class NetworkScorer;
}

/// Finds events in the records of many channels at once. The score of template t at lag k is
///
///     sum over c of weights[t, c] x the Pearson score of templates[t, c] at lag k + moveouts[t, c]
///
/// A window that is flat, is not finite or leaves the record scores 0. T is float or double.
///
/// Build it once and call it from any number of threads. Copies share their tables. Operands may
/// have any strides and live in any memory. Calls return finished.
template <class T>
class NetworkMatcher {
 public:
  /// `templates` is [F, C, M]. `moveouts`, in samples, and `weights` are [F, C], and the weights
  /// default to 1 / C. All are copied. `record` is the shape of one channel: `{samples}`.
  NetworkMatcher(const Device& device, const Input<T, 3>& templates,
                 const Input<Index, 2>& moveouts, Shape<1> record,
                 const std::optional<Input<T, 2>>& weights = {});

  /// Every score: [C, N] gives [F, N - M + 1].
  void operator()(const Input<T, 2>& record, const Output<T, 2>& scores) const;
  Shape<2> result_shape() const;

  /// The local maxima that stand over `threshold` median absolute deviations above the median of
  /// their template's scores. Scores of exactly 0, as in a gap, count towards neither. Peaks come
  /// in order of template and lag, with the very scores that `operator()` gives, but the others are
  /// never stored.
  std::vector<Detection<T>> peaks(const Input<T, 2>& record, double threshold,
                                  const PeakOptions& options = {}) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  NetworkMatcher on(const Device& device) const;
  const Device& device() const { return device_; }
  /// The blocks of lags and the first channel's method, in one line.
  std::string explain() const;

 private:
  Device device_;
  std::shared_ptr<const detail::NetworkScorer<T>> plan_;
};

extern template class NetworkMatcher<float>;
extern template class NetworkMatcher<double>;

}  // namespace lagwise
