#include <algorithm>

#include "cpu/fft/line_fft.hpp"
#include "cpu/fft/share.hpp"
#include "cpu/fft/split_fft.hpp"

namespace lagwise::cpu::fft {
namespace {

/// Copies the elements that both first lines have.
template <class T>
void copy_line(const Lines<const T>& from, const Lines<T>& to) {
  const Index length = std::min(from.length, to.length);
  if (from.contiguous() && to.contiguous()) {
    std::copy_n(from.data, length * from.parts, to.data);
  } else if (from.parts == 2) {
    for (Index i = 0; i < length; ++i) {
      *reinterpret_cast<std::complex<T>*>(to.data + i * to.step) =
          *reinterpret_cast<const std::complex<T>*>(from.data + i * from.step);
    }
  } else {
    for (Index i = 0; i < length; ++i) to.data[i * to.step] = from.data[i * from.step];
  }
}

template <class T>
class LongLineFft final : public LineFft<T> {
 public:
  LongLineFft(const Kernels<T>& kernels, Planner& planner, const LineProblem& problem)
      : kernels_(kernels),
        signal_(problem.signal),
        points_(problem.points),
        transform_(kernels, planner, planner.split(points_, is_odd())),
        twiddles_(untangling_twiddles<T>(problem)) {}

  void run(const Lines<const T>& input, const Lines<T>& output, detail::FftDirection direction,
           T scale, int threads) const override {
    const bool together = too_few_to_share(threads, input.count, points_);
    const Index stage_size = detail::round_up(2 * points_ + 2, kernels_.point());
    const Index steps = transform_.steps(is_odd());
    share(together ? 1 : threads, input.count, points_, [&](Index begin, Index end) {
      const Scratch scratch((stage_size + transform_.work_size()) * sizeof(T));
      for (Index i = begin; i < end; ++i) {
        const Lines<T> target = output.group(i, 1);
        Walk walk = LineWalks(input.group(std::min(i + 1, end - 1), 1), target, steps).first();
        run_line(input.group(i, 1), target, scale, scratch.as<Complex>(),
                 {direction == detail::FftDirection::inverse, scratch.as<T>() + stage_size,
                  together ? threads : 1, walk});
      }
    });
  }

  std::string explain() const override { return transform_.explain(); }

 private:
  using Complex = std::complex<T>;

  bool is_odd() const { return signal_ == Signal::real_odd; }

  /// A contiguous line of `count` complex numbers, as a line of such elements would fill it.
  Lines<T> staged_like(int parts, Complex* stage, Index count) const {
    T* data = reinterpret_cast<T*>(stage);
    if (parts == 1 && signal_ == Signal::real_even) return {data, 1, 0, 2 * count, 1, 1};
    if (is_odd()) return {data, 1, 0, parts == 1 ? count : count / 2 + 1, parts, parts};
    return {data, 1, 0, count, 2, 2};
  }

  /// Lines are used where they lie if they can be, and otherwise pass through `stage`.
  void run_line(const Lines<const T>& input, const Lines<T>& output, T scale, Complex* stage,
                const typename SplitFft<T>::Call& call) const {
    const bool halved = signal_ == Signal::real_even;
    const Lines<T> staged_input =
        staged_like(input.parts, stage, points_ + (halved && call.inverse));
    const Lines<T> staged_output =
        staged_like(output.parts, stage, points_ + (halved && !call.inverse));
    const auto fits = [](const auto& line, const Lines<T>& staged) {
      return line.contiguous() && line.values() == staged.values();
    };

    const auto* from = reinterpret_cast<const Complex*>(input.data);
    if (!fits(input, staged_input)) {
      std::fill(staged_input.data + input.values(), staged_input.data + staged_input.values(),
                T{0});
      copy_line(input, staged_input);
      from = stage;
    }
    const bool direct = fits(output, staged_output);
    Complex* to = direct ? reinterpret_cast<Complex*>(output.data) : stage;

    if (signal_ == Signal::complex) {
      transform_.run(from, to, scale, call);
    } else if (is_odd() && call.inverse) {
      transform_.inverse_real(from, reinterpret_cast<T*>(to), scale, call);
    } else if (is_odd()) {
      transform_.forward_real(reinterpret_cast<const T*>(from), to, scale, call);
    } else if (call.inverse) {
      prepare_spectrum(from, stage);
      transform_.run(stage, to, scale, call);
    } else {
      transform_.run(from, to, scale / 2, call);
      finish_spectrum(to);
    }
    if (!direct) copy_line(staged_output.read_only(), output);
  }

  void finish_spectrum(Complex* bins) const {
    const Complex dc = bins[0];
    bins[0] = 2 * (dc.real() + dc.imag());
    bins[points_] = 2 * (dc.real() - dc.imag());
    kernels_.untangle_line(bins, bins, points_, twiddles_.data(), false);
  }

  void prepare_spectrum(const Complex* bins, Complex* stage) const {
    const T dc = bins[0].real(), nyquist = bins[points_].real();
    stage[0] = {dc + nyquist, dc - nyquist};
    kernels_.untangle_line(bins, stage, points_, twiddles_.data(), true);
  }

  Kernels<T> kernels_;
  Signal signal_;
  Index points_;
  SplitFft<T> transform_;
  std::vector<Complex> twiddles_;
};

}  // namespace

template <class T>
std::unique_ptr<LineFft<T>> make_long_line_fft(const Kernels<T>& kernels, Planner& planner,
                                               const LineProblem& problem) {
  return std::make_unique<LongLineFft<T>>(kernels, planner, problem);
}

template std::unique_ptr<LineFft<float>> make_long_line_fft(const Kernels<float>&, Planner&,
                                                            const LineProblem&);
template std::unique_ptr<LineFft<double>> make_long_line_fft(const Kernels<double>&, Planner&,
                                                             const LineProblem&);

}  // namespace lagwise::cpu::fft
