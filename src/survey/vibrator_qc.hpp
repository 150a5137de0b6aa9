// How well a vibrator's ground force follows its reference, for each half second of the sweep.
#pragma once

#include <complex>
#include <optional>
#include <span>
#include <vector>

#include "lagwise/cholesky.hpp"

namespace lagwise::survey {

struct VibratorWindow {
  /// Its middle, from the reference's first sample, and the reference's mean frequency there.
  double seconds = 0;
  double hertz = 0;
  /// By which the fundamental leads the reference, from -180 to 180.
  double phase_degrees = 0;
  /// The amplitude of the fundamental, in the trace's own unit.
  double force = 0;
  /// The root of the harmonics' summed squares, over the fundamental. Nothing if they cannot be
  /// told: the second lies beyond the Nyquist frequency, or the reference is pseudo-random.
  std::optional<double> distortion;
};

struct MeanAndPeak {
  double mean = 0;
  double peak = 0;
};

struct VibratorQuality {
  std::vector<VibratorWindow> windows;
  /// Over the windows. The phase is taken without its sign.
  MeanAndPeak phase_degrees;
  MeanAndPeak force;
  std::optional<MeanAndPeak> distortion;
};

/// For a vibrator whose phase is rotated on purpose: leaves only the changes along the sweep.
void remove_rotation(VibratorQuality& quality);

/// With the reference's analytic signal a exp(i phi), fits a cos(k phi) and a sin(k phi) to the
/// force in each window, by least squares. So it needs no law of the sweep, and follows the tapers.
class VibratorMeter {
 public:
  static constexpr double kWindowSeconds = 0.5;
  static constexpr int kHarmonics = 8;
  /// A fundamental that has vanished gives this distortion, rather than infinity.
  static constexpr double kMostDistortion = 10;

  /// Leaves out windows with under a quarter of the strongest one's drive, or under 1.5 cycles.
  VibratorMeter(std::span<const double> reference, double interval_us);

  /// `start` is the reference's sample at which `force` begins. A force that is not finite counts
  /// as none. Nothing if the reference has no window to measure.
  std::optional<VibratorQuality> measure(std::span<const double> force, Index start = 0) const;

 private:
  struct Window {
    Index first = 0;
    Index samples = 0;
    double hertz = 0;
    /// The rms of the envelope.
    double drive = 0;
    /// Those that are fitted, with the fundamental.
    int harmonics = 1;
  };

  void choose_windows();
  void factor_windows();
  /// Sets sums[k] to the sum over the window of weights x exp(i k phi).
  void sum_powers(const Window& window, std::span<const double> weights,
                  std::span<std::complex<double>> sums) const;

  double interval_seconds_;
  /// a, and the cosine and sine of phi.
  std::vector<double> envelope_;
  std::vector<double> cosines_;
  std::vector<double> sines_;
  std::vector<Window> windows_;
  std::optional<Cholesky<double>> normal_equations_;
};

}  // namespace lagwise::survey
