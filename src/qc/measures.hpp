// The arithmetic on single traces.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "lagwise/fft.hpp"
#include "qc/traces.hpp"

namespace lagwise::qc {

/// Exactly 0 for zeros, and NaN if a sample is not finite. Nothing overflows on the way.
template <class T>
double rms_of(std::span<const T> trace);

/// Whichever is larger in size, or is NaN.
template <class T>
T stronger(T one, T other) {
  return std::abs(other) > std::abs(one) || std::isnan(other) ? other : one;
}

/// `head` has the name, the health and the delay.
template <class T>
Column column_of(Column head, std::span<const T> trace);
/// A column of few cells, without their signs: quick enough to make of every trace.
template <class T>
Column sketch_of(Column head, std::span<const T> trace);
template <class T>
Strip strip_of(const Column& head, std::span<const T> trace);

/// Estimates power spectra from windows that overlap by half, which weigh all samples alike but
/// for a short taper at the trace's ends.
class SpectrumMeter {
 public:
  /// The windows last about a second.
  explicit SpectrumMeter(std::optional<double> interval_us);

  /// From 0 to the Nyquist frequency, without the trace's mean, and summing to 1. Empty for a
  /// constant trace. `rms` is finite and positive.
  template <class T>
  std::vector<float> measure(std::span<const T> trace, double rms) const;

 private:
  std::vector<float> window_;
  Fft<float> fft_;
};

/// Both are 1 at their peak.
struct PilotMeasures {
  /// From 0 to the Nyquist frequency.
  std::vector<double> power;
  /// From lag 0 to the last.
  std::vector<double> autocorrelation;
};

/// Empty unless the samples are finite, and not all zero.
PilotMeasures measure_pilot(std::span<const double> pilot);

/// Power at even times, from 0 to the Nyquist frequency at each, and 1 at its peak.
struct Spectrogram {
  Index times = 0;
  Index bins = 0;
  std::vector<float> power;
};

/// Empty for a signal that is short, flat or not finite.
Spectrogram spectrogram_of(std::span<const double> signal);

}  // namespace lagwise::qc
