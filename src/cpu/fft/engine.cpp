#include "cpu/fft/engine.hpp"

#include "cpu/fft/line_fft.hpp"
#include "cpu/fft/multiply.hpp"
#include "cpu/fft/share.hpp"

namespace lagwise::cpu {
namespace fft {
namespace {

using detail::AnyView;
using detail::FftDirection;

// Columns lie side by side, so they suit the lanes until a group of them outgrows the caches.
constexpr Index kLongestColumnInLanes = 16384;

/// The rows of one item, or with `axis` 0 the first row of every item.
template <class T>
Lines<T> lines_of(const AnyView& view, int axis, Index item = 0) {
  const auto parts = static_cast<int>(view.element_bytes / sizeof(T));
  return {static_cast<T*>(view.data) + item * view.strides[0] * parts,
          view.shape[axis],
          view.strides[axis] * parts,
          view.shape[2],
          view.strides[2] * parts,
          parts};
}

template <class T>
class CpuPlan final : public detail::FftPlan<T> {
 public:
  CpuPlan(const Kernels<T>& kernels, const detail::FftProblem& problem)
      : elements_(problem.size.size()) {
    Planner planner = kernels.planner();
    const auto make = [&](const LineProblem& line, bool in_lanes) {
      return (in_lanes ? make_short_line_fft<T> : make_long_line_fft<T>)(kernels, planner, line);
    };
    const LineProblem row(problem.size[1], problem.real);
    rows_ = make(row, planner.rows_suit_lanes(row.points));
    const Index height = problem.size[0];
    if (height > 1) columns_ = make({height, false}, height <= kLongestColumnInLanes);
  }

  void run(const Device& device, FftDirection direction, T scale, const AnyView& input,
           const AnyView& output) const override {
    const FlushDenormals flush;
    const int threads = device.threads();
    if (!columns_) {
      Lines<const T> source = lines_of<const T>(input, 0);
      if (input.shape[1] == 0) source.length = 0;
      return rows_->run(source, lines_of<T>(output, 0), direction, scale, threads);
    }
    const bool together = too_few_to_share(threads, input.shape[0], elements_);
    share(together ? 1 : threads, input.shape[0], elements_, [&](Index begin, Index end) {
      run_images(direction, scale, input, output, begin, end, together ? threads : 1);
    });
  }

  std::string explain() const override {
    if (!columns_) return rows_->explain();
    return "rows " + rows_->explain() + ", columns " + columns_->explain();
  }

 private:
  // Rows of padding are never transformed, and neither are rows that are cropped away.
  void run_images(FftDirection direction, T scale, const AnyView& input, const AnyView& output,
                  Index begin, Index end, int threads) const {
    const bool forward = direction == FftDirection::forward;
    const Index width = input.shape[2];
    const Scratch scratch(forward ? 0 : output.shape[1] * width * sizeof(std::complex<T>));
    for (Index item = begin; item < end; ++item) {
      const Lines<const T> source = lines_of<const T>(input, 1, item);
      const Lines<T> target = lines_of<T>(output, 1, item);
      if (forward) {
        const Lines<T> middle = target.group(0, source.count);
        rows_->run(source, middle, direction, 1, threads);
        columns_->run(middle.crosswise().read_only(), target.crosswise(), direction, scale,
                      threads);
      } else {
        const Lines<T> middle{scratch.as<T>(), target.count, 2 * width, width, 2};
        columns_->run(source.crosswise(), middle.crosswise(), direction, 1, threads);
        rows_->run(middle.read_only(), target, direction, scale, threads);
      }
    }
  }

  Index elements_;
  std::unique_ptr<LineFft<T>> rows_;
  std::unique_ptr<LineFft<T>> columns_;
};

template <class T>
class CpuEngine final : public detail::FftEngine<T> {
 public:
  explicit CpuEngine(InstructionSet set) : kernels_(set) {}

  std::unique_ptr<detail::FftPlan<T>> plan(const detail::FftProblem& problem) const override {
    return std::make_unique<CpuPlan<T>>(kernels_, problem);
  }

  void multiply(const Device& device, const detail::Product<T>& product) const override {
    const FlushDenormals flush;
    fft::multiply(kernels_, product, device.threads());
  }

 private:
  Kernels<T> kernels_;
};

}  // namespace
}  // namespace fft

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine(InstructionSet set) {
  return std::make_unique<fft::CpuEngine<T>>(set);
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine(InstructionSet);
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine(InstructionSet);

}  // namespace lagwise::cpu
