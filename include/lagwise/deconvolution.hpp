#pragma once

#include <cstdint>
#include <optional>

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise {

/// What became of a trace. Unless it is `fine`, the trace passed through unchanged.
enum class TraceStatus : std::int32_t {
  fine,
  dead,        ///< There were only zeros to design from. This is not a failure.
  singular,    ///< The normal equations cannot be solved in float64. Prewhitening cures that.
  not_finite,  ///< A sample is a NaN or an infinity, or a result would be.
};

/// The samples that a filter is designed from: `{first, last}` with both ends included.
struct DesignWindow {
  Index first = 0;
  Index last = 0;
};

/// The longest operator, and the most unknowns of one matching filter.
inline constexpr Index kMostUnknowns = 16384;

struct DeconOptions {
  /// The first lag that is predicted from. 1 is spiking deconvolution.
  Index gap = 1;
  /// By default the whole trace.
  std::optional<DesignWindow> window;
  /// The autocorrelation at lag 0 is multiplied by 1 + prewhitening.
  double prewhitening = 1e-3;
};

/// What else a call may write: `{.status = status}`.
struct DeconExtras {
  /// [traces]. Without it, a call finishes every trace, waits for the device and throws if any was
  /// singular (`not_positive_definite`) or not finite (`bad_data`). With it, a call does neither.
  std::optional<Output<TraceStatus, 1>> status;
  /// [traces x length + 1]. A result is its trace convolved with 1, 0, ..., 0, -w[0], -w[1], ...
  /// Where no operator could be designed, w is zero.
  std::optional<Output<double, 2>> operators;
};

/// Spiking and gapped predictive deconvolution of batches of traces. T is float or double.
///
/// Each trace x gets its own operator w. With r the autocorrelation of its design window,
///
///     sum over j of r[|i - j|] w[j] = r[gap + i]    for i and j from 0 to length - gap
///     y[t] = x[t] - sum over j of w[j] x[t - gap - j]
///
/// The equations are formed and solved in float64. Any number of threads may call it at once.
template <class T>
class Deconvolver {
 public:
  /// `length` is the operator's last lag, in samples.
  Deconvolver(Device device, Index length, const DeconOptions& options = {});

  /// Both are [traces x samples], and `results` may be `traces`. Operands may have any strides and
  /// live in any memory.
  void operator()(const Input<T, 2>& traces, const Output<T, 2>& results,
                  const DeconExtras& extras = {}) const;

  Shape<2> operators_shape(Index traces) const { return {traces, length_ + 1}; }
  const Device& device() const { return device_; }

  /// The CPU with `threads` cores (0 for all) or a GPU, whichever should finish a batch of shape
  /// `traces` in host memory first, start-up included. Small jobs never start CUDA.
  static Device fastest_device(Shape<2> traces, Index length, int threads = 0);

 private:
  Device device_;
  Index length_;
  DeconOptions options_;
};

extern template class Deconvolver<float>;
extern template class Deconvolver<double>;

}  // namespace lagwise
