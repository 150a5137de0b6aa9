#pragma once

#include <complex>
#include <memory>
#include <string>
#include <vector>

#include "core/fft/engine.hpp"
#include "core/unit_roots.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/fft/kernels.hpp"

namespace lagwise::cpu::fft {

/// How the signal of a 1-D transform becomes that of a complex one.
enum class Signal {
  complex,
  real_even,  ///< Neighbouring samples are the parts of one number, which halves the length.
  real_odd,   ///< The imaginary parts are zeros. Two lines never share a transform.
};

struct LineProblem {
  LineProblem(Index samples, bool real)
      : signal(!real              ? Signal::complex
               : samples % 2 == 0 ? Signal::real_even
                                  : Signal::real_odd),
        points(signal == Signal::real_even ? samples / 2 : samples) {}

  Signal signal;
  Index points;  // of the complex transform
};

/// For the untangling kernels. Empty unless the signal is real and even.
template <class T>
std::vector<std::complex<T>> untangling_twiddles(const LineProblem& problem) {
  std::vector<std::complex<T>> twiddles;
  if (problem.signal != Signal::real_even) return twiddles;
  const detail::UnitRoots roots(2 * problem.points);
  // The last vector of bins may pass the middle.
  twiddles.resize(problem.points / 2 + kCacheLineBytes / sizeof(std::complex<T>) + 1);
  for (Index k = 0; k < std::ssize(twiddles); ++k) {
    twiddles[k] = detail::times({0, -1}, roots(-k));
  }
  return twiddles;
}

/// 1-D transforms of many lines. Short input is padded and short output cropped, and each line of
/// the output may lie on that line of the input.
template <class T>
class LineFft {
 public:
  virtual ~LineFft() = default;

  virtual void run(const Lines<const T>& input, const Lines<T>& output,
                   detail::FftDirection direction, T scale, int threads) const = 0;
  virtual std::string explain() const = 0;
};

/// One line at a time, in all the lanes.
template <class T>
std::unique_ptr<LineFft<T>> make_long_line_fft(const Kernels<T>& kernels, Planner& planner,
                                               const LineProblem& problem);

}  // namespace lagwise::cpu::fft
