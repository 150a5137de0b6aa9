#include "cpu/fft/engine.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "core/memory/tiles.hpp"
#include "core/views/new_axis.hpp"
#include "cpu/fft/line_fft.hpp"
#include "cpu/fft/multiply.hpp"
#include "cpu/fft/share.hpp"
#include "cpu/fft/short_line_fft.hpp"
#include "cpu/fft/small_image_fft.hpp"

namespace lagwise::cpu {
namespace fft {
namespace {

using detail::AnyView;
using detail::FftDirection;

// Columns lie side by side, so they suit the lanes until a group of them outgrows the caches.
constexpr Index kLongestColumnInLanes = 16384;
// Images take a lane each while a group of their spectra stays in the second cache.
constexpr Index kMostBytesInLanes = Index{160} << 10;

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
      : problem_(problem), lanes_(kernels.lanes) {
    Planner planner = kernels.planner();
    // Returns the transform if it is in lanes.
    const auto make = [&](auto& owner, const LineProblem& line, bool in_lanes) -> ShortLineFft<T>* {
      if (!in_lanes) {
        owner = make_long_line_fft<T>(kernels, planner, line);
        return nullptr;
      }
      owner = std::make_unique<ShortLineFft<T>>(kernels, planner, line);
      return static_cast<ShortLineFft<T>*>(owner.get());
    };
    const LineProblem row(problem.size[1], problem.real);
    const ShortLineFft<T>* rows = make(rows_, row, planner.rows_suit_lanes(row.points));
    rows_in_lanes_ = rows != nullptr;
    const Index height = problem.size[0];
    if (height == 1) return;
    const ShortLineFft<T>* columns =
        make(columns_, {height, false}, height <= kLongestColumnInLanes);
    const Index bytes = problem.spectrum().size() * kernels.point() * Index{sizeof(T)};
    if (rows && columns && bytes <= kMostBytesInLanes) {
      small_images_.emplace(kernels, *rows, *columns, problem.spectrum());
    }
  }

  void run(const Device& device, FftDirection direction, T scale, const AnyView& input,
           const AnyView& output) const override {
    const FlushDenormals flush;
    const int threads = device.threads();
    if (!columns_) return run_rows(device, direction, scale, input, output);
    const Index done = run_small_images(direction, scale, input, output, threads);
    const Index left = input.shape[0] - done, elements = problem_.size.size();
    if (left == 0) return;
    const bool together = too_few_to_share(threads, left, elements);
    share(together ? 1 : threads, left, elements, [&](Index begin, Index end) {
      run_images(direction, scale, input, output, done + begin, done + end, together ? threads : 1);
    });
  }

  std::string explain() const override {
    if (!columns_) return rows_->explain();
    return "rows " + rows_->explain() + ", columns " + columns_->explain();
  }

 private:
  void run_rows(const Device& device, FftDirection direction, T scale, const AnyView& input,
                const AnyView& output) const {
    const auto run_part = [&](const AnyView& from, const AnyView& to, int threads) {
      Lines<const T> source = lines_of<const T>(from, 0);
      if (input.shape[1] == 0) source.length = 0;
      rows_->run(source, lines_of<T>(to, 0), direction, scale, threads);
    };
    // Rows that lie side by side suit a lane each, but must be transposed to be split.
    if (!rows_in_lanes_ && input.shape[1] == 1 && output.shape[1] == 1) {
      const auto run_tile = [&](const detail::Chunk& tile) {
        const FlushDenormals flush;
        run_part(detail::with_axis(tile.inputs[0], 1), detail::with_axis(tile.outputs[0], 1),
                 tile.device.threads());
      };
      const AnyView rows[] = {detail::without_axis(input, 1), detail::without_axis(output, 1)};
      if (detail::run_in_tiles(device, rows, 1, run_tile)) return;
    }
    run_part(input, output, device.threads());
  }

  /// Runs the groups of images that fill most of the lanes, and returns how many images that is.
  Index run_small_images(FftDirection direction, T scale, const AnyView& input,
                         const AnyView& output, int threads) const {
    const bool inverse = direction == FftDirection::inverse;
    const auto has_shape = [](const AnyView& view, const Shape<2>& shape) {
      return Shape<2>(view.shape[1], view.shape[2]) == shape;
    };
    if (!small_images_ || !has_shape(inverse ? output : input, problem_.size) ||
        !has_shape(inverse ? input : output, problem_.spectrum())) {
      return 0;
    }
    const Index groups = (input.shape[0] + lanes_ / 2 - 1) / lanes_;
    if (groups == 0) return 0;
    share(threads, groups, lanes_ * problem_.size.size(), [&](Index begin, Index end) {
      const Index first = begin * lanes_, count = (end - begin) * lanes_;
      small_images_->run(
          {lines_of<const T>(input, 0).group(first, count), lines_of<const T>(input, 1).pitch},
          {lines_of<T>(output, 0).group(first, count), lines_of<T>(output, 1).pitch}, inverse,
          scale);
    });
    return std::min(groups * lanes_, input.shape[0]);
  }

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

  detail::FftProblem problem_;
  Index lanes_;
  bool rows_in_lanes_ = false;
  std::unique_ptr<LineFft<T>> rows_;
  std::unique_ptr<LineFft<T>> columns_;
  std::optional<SmallImageFft<T>> small_images_;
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
