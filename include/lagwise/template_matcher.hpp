#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lagwise/correlator.hpp"

namespace lagwise {

struct MatcherOptions {
  /// Overrides the planner, for experiments. Every method keeps the same error bound.
  Method method = Method::automatic;
  /// Limits the transform length, and with it the scratch memory of each thread. 0 is no limit.
  Index longest_transform = 0;
};

struct PeakOptions {
  /// Of two peaks of one template fewer than this many lags apart, the lower is dropped. The
  /// highest are taken first.
  Index separation = 1;
  /// Ranks scores by their absolute value, so that copies of reversed polarity are found too.
  bool absolute = false;
  /// Bounds the memory of a search. One that meets more peaks than this, counted before
  /// `separation` thins them, throws `limit_exceeded`.
  Index most = Index{1} << 24;
};

/// Template `filter` matches the samples of `record` from `lag` on.
template <class T>
struct Peak {
  Index record = 0;
  Index filter = 0;
  Index lag = 0;
  T score = 0;

  bool operator==(const Peak&) const = default;
};

namespace detail {
template <class T>
struct MatcherPlan;
}

/// Finds copies of short templates in long records. T is float or double.
///
/// A score is the Pearson coefficient of a template and the window of a record that starts at a
/// lag, or 0 if either is flat. It is in [-1, 1] and within 1e-4 of the exact value, whatever else
/// the record holds. Only a window with a sample that is not finite scores NaN.
///
/// Build it once and call it from any number of threads. Copies share their tables. Operands may
/// have any strides and live in any memory.
template <class T>
class TemplateMatcher {
 public:
  /// One template in each row. They are copied. `record` is the shape of one record: `{samples}`.
  TemplateMatcher(const Device& device, const Input<T, 2>& templates, Shape<1> record,
                  const MatcherOptions& options = {});
  TemplateMatcher(const Device& device, const Input<T, 1>& only_template, Shape<1> record,
                  const MatcherOptions& options = {});

  /// Every score: [B, N] gives [B, F, N - M + 1] for F templates of M samples.
  void operator()(const Input<T, 2>& records, const Output<T, 3>& scores) const;
  Shape<3> result_shape(Index records) const;

  /// The scores that exceed `threshold`, which is in [0, 1], and the score before them, and that
  /// the score after them does not exceed. They come in order of record, template and lag, and are
  /// the very scores that `operator()` gives, but the others are never stored. Returns finished.
  std::vector<Peak<T>> peaks(const Input<T, 2>& records, double threshold,
                             const PeakOptions& options = {}) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  TemplateMatcher on(const Device& device) const;
  const Device& device() const { return device_; }

  Method method() const;
  /// The method and the transform length, in one line.
  std::string explain() const;

 private:
  Device device_;
  std::shared_ptr<const detail::MatcherPlan<T>> plan_;
};

extern template class TemplateMatcher<float>;
extern template class TemplateMatcher<double>;

}  // namespace lagwise
