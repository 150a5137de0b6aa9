#pragma once

#include <complex>
#include <string>
#include <vector>

#include "cpu/fft/lane_fft.hpp"
#include "cpu/fft/line_fft.hpp"

namespace lagwise::cpu::fft {

/// One line in each lane.
template <class T>
class ShortLineFft final : public LineFft<T> {
 public:
  /// Where the values of a line lie in a buffer before and after `run_group`.
  struct Slots {
    std::vector<Slot> input;
    std::vector<Slot> output;
    /// What the output must still be multiplied by.
    T scale = 1;
  };

  ShortLineFft(const Kernels<T>& kernels, Planner& planner, const LineProblem& problem);

  void run(const Lines<const T>& input, const Lines<T>& output, detail::FftDirection direction,
           T scale, int threads) const override;
  std::string explain() const override { return transform_.explain() + " in each lane"; }

  const Slots& slots(bool inverse) const { return inverse ? inverse_ : forward_; }
  /// In units of T.
  Index buffer_size() const { return transform_.buffer_size() + kernels_.point(); }
  Index steps() const { return transform_.steps(); }
  void run_group(T* buffer, bool inverse, Walk& walk) const;

 private:
  Index groups_in_panel(const Lines<const T>& lines) const;
  void run_panel(const Lines<const T>& input, const Lines<T>& output, bool inverse, T scale,
                 T* buffers) const;
  void run_groups(const Lines<const T>& input, const Lines<T>& output, bool inverse, T scale,
                  T* buffer) const;
  void make_real(T* point) const;
  void finish_spectrum(T* buffer) const;
  void prepare_spectrum(T* buffer) const;

  Kernels<T> kernels_;
  Signal signal_;
  LaneFft<T> transform_;
  std::vector<std::complex<T>> twiddles_;
  // Both end with a spare point for the Nyquist bin of a real signal of even length.
  std::vector<Slot> bins_;
  std::vector<Slot> in_order_;
  Slots forward_;
  Slots inverse_;
};

}  // namespace lagwise::cpu::fft
