// Band-limited changes of the sample interval.
#pragma once

#include <span>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::survey {

/// A zero-phase low-pass filter: a sinc under a Kaiser window. It is flat to 0.003% up to `pass`
/// and 90 dB down from `stop`, both in cycles per sample.
class LowPass {
 public:
  LowPass(double pass, double stop);

  /// It is zero beyond this many samples from its middle.
  Index reach() const { return reach_; }
  double operator()(double samples) const;
  /// From -reach to reach.
  std::vector<double> taps() const;

 private:
  double cutoff_;
  Index reach_;
};

/// The same signal from the same start, every `step` of its samples. It keeps all below 0.9 of the
/// lower Nyquist frequency.
std::vector<double> interpolate(std::span<const double> signal, double step);

}  // namespace lagwise::survey
