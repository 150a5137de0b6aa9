#include "cpu/image/direct_tiles.hpp"

#include <fmt/format.h>

namespace lagwise::cpu {
namespace {

using namespace detail;

// Long rows stream well from memory, as long as the windows of all channels stay in cache.
constexpr Index kMostTileBytes = 48 << 10;
constexpr Index kLeastTileBytes = 3 << 10;
constexpr Index kAllWindowsBytes = 384 << 10;
constexpr Index kTileRows = 12;

// The longest part when `count` is cut evenly into parts of at most about `most`.
Index even_part(Index count, Index most, Index multiple = 1) {
  return round_up(divide_up(count, divide_up(count, most)), multiple);
}

template <class T>
Shape<2> hop_of(const ImageCode<T>& code, const ImageProblem& problem) {
  const auto& [y, x] = problem.axes;
  const Index bytes = std::clamp(kAllWindowsBytes / std::max<Index>(problem.inputs, 1),
                                 kLeastTileBytes, kMostTileBytes);
  const Index points = bytes / static_cast<Index>(sizeof(T));
  const Index columns = even_part(std::max<Index>(x.lags, 1), points / kTileRows, code.rows.lanes);
  const Index rows = std::max(points / columns, 2 * y.taps);
  return {even_part(std::max<Index>(y.lags, 1), rows, code.tiles.slide_rows), columns};
}

template <class T>
class DirectTiles final : public TileFilter<T> {
 public:
  DirectTiles(const ImageCode<T>& code, const ImageProblem& problem)
      : code_(code),
        taps_(problem.axes[0].taps, problem.axes[1].taps),
        piece_(even_part(taps_[0], kLongestPiece), even_part(taps_[1], kLongestPiece)),
        pieces_(divide_up(taps_[0], piece_[0]) * divide_up(taps_[1], piece_[1])),
        hop_(hop_of(code, problem)),
        window_pitch_(round_up(hop_[1] + taps_[1] - 1, code.rows.lanes)),
        tap_pitch_(round_up(taps_[1], code.rows.lanes)) {}

  typename TileFilter<T>::Needs needs() const override {
    constexpr Index kLine = kCacheLineBytes / sizeof(T);
    const Shape<2> window = reach(hop_);
    return {hop_, window, round_up(2 * hop_.size(), kLine),
            round_up(window[0] * window_pitch_, kLine), round_up(taps_[0] * tap_pitch_, kLine)};
  }

  void make_filter(const ImageReader<T>& taps, int exponent, T* filter, T*) const override {
    taps.load({{{0, taps_[0]}, {0, taps_[1]}}}, exponent,
              {filter, tap_pitch_, code_.rows.lanes, taps_[0]}, taps_);
  }

  typename TileFilter<T>::Landing landing(Shape<2> lags, T* input, T*) const override {
    const Shape<2> extent = reach(lags);
    return {{input, window_pitch_, code_.rows.lanes, extent[0]}, extent};
  }

  void make_input(IndexRange, Shape<2>, T*, Workspace<T>&) const override {}

  Tile<T> sum(std::span<const Term<T>> terms, Shape<2> lags, Workspace<T>& space) const override {
    const int block_rows = code_.tiles.slide_rows;
    const Index vectors = divide_up(lags[1], code_.rows.lanes);
    const Index pieces = pieces_ * std::ssize(terms);
    const Index steps = pieces * divide_up(lags[0], block_rows) * vectors *
                        slide_steps(block_rows, code_.rows.lanes * sizeof(T));
    space.source.spread_over(steps);
    space.target.spread_over(steps);

    Slide<T> slide{.window_pitch = window_pitch_,
                   .tap_pitch = tap_pitch_,
                   .rows = lags[0],
                   .vectors = vectors,
                   .sums = space.work,
                   .errors = pieces > 1 ? space.work + hop_.size() : nullptr,
                   .sum_pitch = hop_[1],
                   .first = true};
    for (const Term<T>& term : terms) {
      for (Index i = 0; i < taps_[0]; i += piece_[0]) {
        for (Index j = 0; j < taps_[1]; j += piece_[1]) {
          slide.window = term.input + i * window_pitch_ + j;
          slide.taps = term.filter + i * tap_pitch_ + j;
          slide.tap_columns = std::min(piece_[1], taps_[1] - j);
          code_.tiles.slide[std::min(piece_[0], taps_[0] - i)](slide, space.source, space.target);
          slide.first = false;
        }
      }
    }
    return {space.work, hop_[1], code_.rows.lanes, hop_[0]};
  }

  std::string describe() const override {
    return fmt::format("blocks of {} x {} lags in registers", code_.tiles.slide_rows,
                       code_.rows.lanes);
  }

 private:
  // The points that whole blocks of lags read.
  Shape<2> reach(Shape<2> lags) const {
    return {round_up(lags[0], code_.tiles.slide_rows) + taps_[0] - 1,
            round_up(lags[1], code_.rows.lanes) + taps_[1] - 1};
  }

  ImageCode<T> code_;
  Shape<2> taps_;
  Shape<2> piece_;
  Index pieces_;
  Shape<2> hop_;
  Index window_pitch_;
  Index tap_pitch_;
};

}  // namespace

template <class T>
double direct_nanoseconds(const ImageCode<T>& code, const ImageProblem& problem) {
  const auto& [y, x] = problem.axes;
  const double vectors = static_cast<double>(round_up(y.lags, code.tiles.slide_rows)) *
                         divide_up(x.lags, code.rows.lanes);
  const double pieces = divide_up(y.taps, kLongestPiece) * divide_up(x.taps, kLongestPiece);
  const double products = static_cast<double>(x.taps) * std::max<double>(y.taps, 2.5);
  return vectors * (problem.links * (0.14 * products + 0.6 * pieces) +
                    0.6 * (problem.inputs + problem.outputs));
}

template <class T>
std::unique_ptr<TileFilter<T>> make_direct_tiles(const ImageCode<T>& code,
                                                 const ImageProblem& problem) {
  return std::make_unique<DirectTiles<T>>(code, problem);
}

template double direct_nanoseconds(const ImageCode<float>&, const ImageProblem&);
template double direct_nanoseconds(const ImageCode<double>&, const ImageProblem&);
template std::unique_ptr<TileFilter<float>> make_direct_tiles(const ImageCode<float>&,
                                                              const ImageProblem&);
template std::unique_ptr<TileFilter<double>> make_direct_tiles(const ImageCode<double>&,
                                                               const ImageProblem&);

}  // namespace lagwise::cpu
