// Fits a power line's sinusoid and its harmonics to a trace by least squares, and subtracts them.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "cpu/aligned_buffer.hpp"
#include "cpu/edit_kernels.hpp"
#include "steps/spectrum.hpp"
#include "steps/spot_check.hpp"

namespace lagwise::steps {

/// The true frequency may be this far from the nominal one.
inline constexpr double kHumLeewayHz = 0.2;
/// A trace must hold this many cycles of the hum.
inline constexpr double kFewestHumCycles = 10;

struct HumRule {
  double hz;
  double interval_seconds;
  Index most_harmonics;

  /// Those that a trace can tell from their aliases, the fundamental among them. 0 if it is too
  /// short.
  Index harmonics(Index samples) const;
};

/// For one thread, and traces of one length.
///
/// All that matters of a trace near a harmonic is in its Fourier sums over short blocks. The search
/// for the frequency works on those few numbers, so a trace costs only a few passes.
template <class T>
class HumRemover {
 public:
  HumRemover(const HumRule& rule, Index samples);

  Index samples() const { return samples_; }

  /// Returns false, and leaves the trace alone, if no line stands out of the spectrum around it.
  /// A fit would then take only signal.
  bool remove(std::span<T> trace);

  /// Compares what the last `remove` made of `before` with a fit in float64 at the same frequency.
  void check(std::span<const T> before, std::span<const T> after, Index seed, Judge& judge) const;

 private:
  /// Frequencies are in radians per sample, and phases are 0 in the middle of the trace.
  struct Waves {
    double frequency = 0;
    cpu::AlignedBuffer<T> rows;
    /// [harmonic][block]: the phase in the block's middle, or where that would be if it were whole.
    std::vector<Complex> phases;
  };

  void tune(Waves& waves, double frequency);
  void take_sums(std::span<const T> trace, T mean, const Waves& waves, Index first, Index count);
  double strongest_line();
  double refine(double offset, bool& is_significant);
  void solve();
  void subtract(std::span<const T> trace);
  double correction(T mean);
  /// The middle of a block, counted from that of the trace.
  double time_of(Index block) const { return times_[block]; }

  Index samples_;
  Index harmonics_;
  double leeway_;
  Index block_;
  Index blocks_;
  cpu::EditKernels<T> kernels_ = cpu::edit_kernels<T>();
  Fft<float> fft_;
  std::vector<double> times_;
  Waves nominal_;
  Waves tuned_;

  /// Brings the sums near 1, so that their squares stay in range.
  double scale_ = 1;
  /// [harmonic][block], scaled.
  std::vector<Complex> sums_;
  /// Of exp(i k w t) for k from 0, scaled. Their conjugates complete the real waves.
  std::vector<Complex> amplitudes_;

  std::vector<Complex> turns_;
  std::vector<std::complex<float>> narrow_sums_;
  std::vector<std::complex<float>> spectra_;
  std::vector<T> by_block_;
  std::vector<T> residual_;
};

}  // namespace lagwise::steps
