// The lower half of a tile is the imaginary part of its upper half, which a right-angle transform
// down the columns allows. So one image fills a complex tile, and no pass is needed to unmix it.
//
// A strip is `lanes` columns of the tile, contiguous in memory. Once all are transformed, each
// band of `lanes` rows is transposed into a line, which is transformed, multiplied and transformed
// back while it is in the first-level cache.
#include "cpu/image/transform_tiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "cpu/fft/radix_passes.hpp"
#include "cpu/image/tile_catalogue.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// The first pass has the widest legs, so the fewer of them the fewer clashes in the cache.
std::vector<int> radices_for(Index length, Factoriser& factoriser) {
  factoriser.factor(length);
  std::vector<int> radices = factoriser.radices_of(length);
  std::ranges::sort(radices);
  return radices;
}

template <class T>
class TransformTiles final : public TileFilter<T> {
 public:
  TransformTiles(const ImageCode<T>& code, const ImagePlan& plan, Factoriser factoriser)
      : code_(code),
        taps_(plan.axes[0].taps, plan.axes[1].taps),
        hop_(plan.tiles[0].hop, plan.tiles[1].hop),
        lengths_(plan.transform.lengths),
        fused_(plan.links == 1),
        lanes_(code.rows.lanes),
        point_(2 * lanes_),
        fold_(lengths_[0] / 2),
        strips_(divide_up(lengths_[1], lanes_)),
        bands_(divide_up(fold_, lanes_)),
        // An odd number of points, so that a row of the tile spreads over the cache's sets.
        strip_size_((bands_ * lanes_ + 1) * point_),
        line_size_(strips_ * lanes_ * point_),
        down_(code.passes, code.rows.lanes, radices_for(fold_, factoriser), true),
        across_(code.passes, code.rows.lanes, radices_for(lengths_[1], factoriser), false) {}

  typename TileFilter<T>::Needs needs() const override {
    constexpr Index kLine = kCacheLineBytes / sizeof(T);
    const Index spectrum = bands_ * line_size_;
    return {hop_,
            lengths_,
            round_up(strips_ * strip_size_ + line_size_, kLine),
            fused_ ? 0 : spectrum,
            spectrum,
            static_cast<double>(fold_ * lengths_[1])};
  }

  void make_filter(const ImageReader<T>& taps, int exponent, T* filter, T* work) const override {
    Walk nowhere;
    taps.load({{{0, taps_[0]}, {0, taps_[1]}}}, exponent, tile_at(work), lengths_);
    transform_strips(work, {0, divide_up(taps_[1], lanes_)}, nowhere);
    transform_bands(work, filter, nowhere);
  }

  typename TileFilter<T>::Landing landing(Shape<2>, T*, T* work) const override {
    return {tile_at(work), lengths_};
  }

  void make_input(IndexRange columns, Shape<2> lags, T* input, Workspace<T>& space) const override {
    const IndexRange strips{columns.begin / lanes_, divide_up(columns.end, lanes_)};
    space.source.spread_over((strips.end - strips.begin + divide_up(lags[1], lanes_)) *
                                 down_.steps() +
                             (fused_ ? 0 : bands_ * across_.steps()));
    transform_strips(space.work, strips, space.source);
    if (!fused_) transform_bands(space.work, input, space.source);
  }

  Tile<T> sum(std::span<const Term<T>> terms, Shape<2> lags, Workspace<T>& space) const override {
    const LineRoutines<T>& lines = code_.lines;
    const Index wanted_strips = divide_up(lags[1], lanes_);
    const Index square = lanes_ * point_;
    T* line = space.work + strips_ * strip_size_;
    space.target.spread_over(
        bands_ * (fused_ ? 2 * across_.steps() - across_.last_steps() : across_.steps()));
    // A line's last square may reach past its last point.
    if (!fused_) std::fill(line + lengths_[1] * point_, line + line_size_, T{0});
    for (Index band = 0; band < bands_; ++band) {
      if (fused_) {
        lines.transpose(space.work + band * square, strip_size_, line, square, strips_);
        filter_line(line, terms[0].filter + band * line_size_, space.target);
      } else {
        lines.sum_products(terms.data(), std::ssize(terms), band * line_size_, lengths_[1], line);
        across_.inverse(line, space.target);
      }
      lines.transpose(line, square, space.work + band * square, strip_size_, wanted_strips);
    }
    for (Index strip = 0; strip < wanted_strips; ++strip) {
      down_.inverse(space.work + strip * strip_size_, space.source);
    }
    return tile_at(space.work);
  }

  std::string describe() const override {
    std::vector<int> down{2};  // the fold
    down.insert(down.end(), down_.radices().begin(), down_.radices().end());
    return fmt::format("radices {} by {}", fmt::join(down, " x "),
                       fmt::join(across_.radices(), " x "));
  }

 private:
  Tile<T> tile_at(T* work) const { return {work, point_, strip_size_, fold_}; }

  /// Forward, times conj(filter), and inverse. One kernel does the last pass both ways.
  void filter_line(T* line, const T* filter, Walk& walk) const {
    across_.forward(line, walk, true);
    code_.lines.filter[across_.radices().back()](line, filter, lengths_[1], walk);
    across_.inverse(line, walk, true);
  }

  void transform_strips(T* work, IndexRange live, Walk& walk) const {
    for (Index index = 0; index < strips_; ++index) {
      T* strip = work + index * strip_size_;
      if (index >= live.begin && index < live.end) down_.forward(strip, walk);
      // The last band may reach past the strip's last point.
      std::fill(strip + fold_ * point_, strip + bands_ * lanes_ * point_, T{0});
    }
  }

  void transform_bands(const T* work, T* spectrum, Walk& walk) const {
    const Index square = lanes_ * point_;
    for (Index band = 0; band < bands_; ++band) {
      T* line = spectrum + band * line_size_;
      code_.lines.transpose(work + band * square, strip_size_, line, square, strips_);
      across_.forward(line, walk);
    }
  }

  ImageCode<T> code_;
  Shape<2> taps_;
  Shape<2> hop_;
  Shape<2> lengths_;
  // With one link, the input's spectrum is never stored.
  bool fused_;
  Index lanes_;
  Index point_;  // the elements of a complex vector
  Index fold_;
  Index strips_;
  Index bands_;
  Index strip_size_;
  Index line_size_;
  fft::RadixPasses<T> down_;
  fft::RadixPasses<T> across_;
};

}  // namespace

template <class T>
std::unique_ptr<TileFilter<T>> make_transform_tiles(const ImageCode<T>& code,
                                                    const ImagePlan& plan) {
  return std::make_unique<TransformTiles<T>>(code, plan, tile_factoriser(code.lines));
}

template std::unique_ptr<TileFilter<float>> make_transform_tiles(const ImageCode<float>&,
                                                                 const ImagePlan&);
template std::unique_ptr<TileFilter<double>> make_transform_tiles(const ImageCode<double>&,
                                                                  const ImagePlan&);

}  // namespace lagwise::cpu
