#include "core/pairs/tiling.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace lagwise::detail::pairs {
namespace {

/// The size of the fewest equal parts of at most `most`.
Index even_part(Index count, Index most) { return divide_up(count, divide_up(count, most)); }

Index square_root(Index value) { return static_cast<Index>(std::sqrt(static_cast<double>(value))); }

/// Collects pairs into tiles, and those into blocks.
class TileMaker {
 public:
  TileMaker(const Geometry& geometry, const Tiling& tiling, FunctionRef<void(const Tile&)> visit)
      : geometry_(geometry),
        tiling_(tiling),
        side_(tiling.group_channels),
        visit_(visit),
        tile_{.rows = std::vector<std::int32_t>(tiling.tile_shape.size(), -1)} {}

  Index groups() const { return divide_up(tiling_.channels, side_); }
  /// How many groups stay in their slots together.
  Index kept() const { return groups() <= tiling_.slots ? groups() : tiling_.slots - 1; }

  void add(Index a, Index b, Index number) {
    std::int32_t& row = row_of(a % side_, b % side_);
    // A pair that is listed twice goes into two tiles.
    if (a / side_ != tile_.groups[0] || b / side_ != tile_.groups[1] || row >= 0) finish();
    tile_.groups[0] = a / side_;
    tile_.groups[1] = b / side_;
    row = static_cast<std::int32_t>(tile_.pairs.size());
    tile_.pairs.push_back(
        {static_cast<std::int32_t>(a % side_), static_cast<std::int32_t>(b % side_), number});
  }

  void finish() {
    if (tile_.pairs.empty()) return;
    const Index first_kept = std::min(tile_.groups[0], tile_.groups[1]) / kept() * kept();
    for (const int i : {0, 1}) tile_.slots[i] = std::min(tile_.groups[i] - first_kept, kept());
    for (std::int32_t a = 0; a < side_; a += geometry_.block_a) {
      for (std::int32_t b = 0; b < side_; b += geometry_.block_b) {
        if (is_wanted(a, b)) tile_.blocks.push_back({a, b});
      }
    }
    visit_(tile_);
    for (const TilePair& pair : tile_.pairs) row_of(pair.a, pair.b) = -1;
    tile_.pairs.clear();
    tile_.blocks.clear();
  }

 private:
  std::int32_t& row_of(Index a, Index b) { return tile_.rows[a * tiling_.tile_shape[1] + b]; }

  bool is_wanted(Index a, Index b) {
    for (int i = 0; i < geometry_.block_a; ++i) {
      for (int j = 0; j < geometry_.block_b; ++j) {
        if (row_of(a + i, b + j) >= 0) return true;
      }
    }
    return false;
  }

  const Geometry& geometry_;
  const Tiling& tiling_;
  Index side_;
  FunctionRef<void(const Tile&)> visit_;
  Tile tile_;
};

void add_all_pairs(TileMaker& maker, Index channels, Index side) {
  for (Index first_kept = 0; first_kept < maker.groups(); first_kept += maker.kept()) {
    for (Index later = first_kept; later < maker.groups(); ++later) {
      const Index end_b = std::min(channels, (later + 1) * side);
      const Index end_a = std::min(end_b, (first_kept + maker.kept()) * side);
      for (Index a = first_kept * side; a < end_a; ++a) {
        const Index before = a * channels - a * (a + 1) / 2;
        for (Index b = std::max(a, later * side); b < end_b; ++b) maker.add(a, b, before + b);
      }
    }
  }
}

void add_listed_pairs(TileMaker& maker, const std::vector<ChannelPair>& pairs, Index side) {
  std::vector<Index> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&, kept = maker.kept()](Index number) {
    const Index a = pairs[number].a / side;
    const Index b = pairs[number].b / side;
    return std::array{std::min(a, b) / kept, std::max(a, b), a, b, number};
  });
  for (const Index number : order) maker.add(pairs[number].a, pairs[number].b, number);
}

}  // namespace

Index least_scratch_bytes(Index length, Index element_bytes) {
  return 16 * ((length + 128) * element_bytes + 1024);
}

BinVectors kept_bins(const PairPlan& plan, Index lanes) {
  IndexRange bins{0, plan.bins()};
  while (!plan.band.empty() && plan.band[bins.begin] == 0) ++bins.begin;
  while (!plan.band.empty() && plan.band[bins.end - 1] == 0) --bins.end;
  const Index first = bins.begin / lanes * lanes;
  return {first, divide_up(bins.end - first, lanes), lanes};
}

Tiling::Tiling(const PairPlan& plan, const Geometry& geometry, Index element_bytes,
               Index all_windows, Index all_channels)
    : channels(plan.all_pairs ? all_channels : std::ssize(plan.channels)) {
  const Index limit = plan.options.scratch_bytes;
  const BinVectors vectors = kept_bins(plan, geometry.lanes);
  const Index cross_bytes = 2 * cross_pitch(vectors) * element_bytes;
  const Index spectrum_bytes = (2 * vectors.bins() + 3) * element_bytes + Index{sizeof(Extremes)} +
                               Index{sizeof(ChannelScale)};
  // A row of a batch is its samples, its spectrum and the total of its amplitudes.
  const Index row_bytes = (2 * plan.length + 2) * element_bytes + Index{sizeof(double)};
  // Long rows still go four at a time if they can, since those are packed into neighbouring lines.
  const Index batch_bytes =
      std::clamp(4 * row_bytes, geometry.batch_bytes, 8 * geometry.batch_bytes);
  batch_rows = std::max<Index>(1, std::min(batch_bytes, limit / 8) / row_bytes);

  // If not all fit, short rounds repeat the inverse transforms, and few slots the forward ones.
  const Index left = limit - batch_rows * row_bytes;
  const Index spectra = (left - limit / 16) / spectrum_bytes;
  const Index most_windows = std::max(spectra / channels, square_root(spectra));
  round_windows = even_part(all_windows, std::min({kMostWindows, most_windows, spectra / 4}));
  chunk_depth = round_up(even_part(round_windows, geometry.deepest_chunk), geometry.depth_multiple);
  const Index room = spectra / round_up(round_windows, chunk_depth);  // in channels

  // Cross-spectra have a sixteenth of the limit, and more if the spectra leave plenty.
  const Index spare = std::max<Index>(room - 2 * channels, 0) * round_windows * spectrum_bytes;
  const Index widest = square_root((limit / 16 + spare) / cross_bytes);
  const Index most = std::min({geometry.most_channels, widest, channels <= room ? room : room / 2});
  group_channels = even_part(channels, most);
  // Whole blocks waste no products, and are taken unless they alone would overfill the room.
  if (const Index block = std::lcm(geometry.block_a, geometry.block_b);
      channels > most && most >= block) {
    const Index whole = round_up(even_part(channels, most / block * block), block);
    if (channels > room || round_up(channels, whole) <= room) group_channels = whole;
  }
  if (round_up(channels, group_channels) > room)
    group_channels = std::min(group_channels, room / 2);
  tile_shape = {round_up(group_channels, geometry.block_a),
                round_up(group_channels, geometry.block_b)};
  tile_pairs = group_channels * group_channels;
  if (!plan.all_pairs) tile_pairs = std::min(tile_pairs, std::ssize(plan.pairs));
  slots = std::min(divide_up(channels, group_channels), room / group_channels);
  batch_rows = std::min(batch_rows, std::max(tile_pairs, group_channels * round_windows));
}

void for_each_tile(const PairPlan& plan, const Geometry& geometry, const Tiling& tiling,
                   FunctionRef<void(const Tile&)> visit) {
  TileMaker maker(geometry, tiling, visit);
  if (plan.all_pairs) {
    add_all_pairs(maker, tiling.channels, tiling.group_channels);
  } else {
    add_listed_pairs(maker, plan.pairs, tiling.group_channels);
  }
  maker.finish();
}

}  // namespace lagwise::detail::pairs
