#include "cpu/image/tile_catalogue.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace lagwise::cpu {
namespace {

using namespace detail;

// Every length on offer is one of these times a power of two.
constexpr std::array kOddParts{1, 3, 5, 7, 9, 15, 21, 25, 27};

constexpr double kNanosecondsPerCycle = 0.27;
constexpr double kTileCycles = 500;
// To start a row of a tile that is narrower than its image, which breaks the stream from memory.
constexpr double kRowCycles = 20;
// For each complex vector.
constexpr double kCopyCycles = 4;
constexpr double kTransposeCycles = 4;
constexpr double kProductCycles = 2.5;

constexpr double kFirstCacheBytes = 32 << 10;
constexpr double kSecondCacheBytes = 768 << 10;
constexpr double kLastCacheShareBytes = 4 << 20;
constexpr double kLastCacheBytes = 32 << 20;
// A wide table has a spectrum for each link, which could dwarf its images and its filters.
constexpr double kFreeSpectraBytes = 256 << 20;
constexpr double kMostGrowth = 16;

struct Side {
  Index length;
  bool cyclic;
  double cycles;  // for each complex vector, one way
};

// From 0 for data that fits in a cache to 1 for data that always misses it.
double miss_rate(double bytes, double cache_bytes) {
  return std::clamp(std::log2(bytes / cache_bytes) + 0.5, 0.0, 1.0);
}

// `fold` real points make one complex point along this axis.
std::vector<Side> sides_for(const CorrelationProblem& axis, int fold, Factoriser& factoriser,
                            int vector_bytes) {
  std::vector<Side> sides;
  const auto offer = [&](Index length, bool cyclic) {
    if (length < 2 || length % fold != 0) return;
    const double cycles = factoriser.factor(length / fold);
    if (!std::isfinite(cycles)) return;
    const auto passes = static_cast<double>(factoriser.radices_of(length / fold).size());
    const double misses = miss_rate(2.0 * length / fold * vector_bytes, kFirstCacheBytes);
    sides.push_back({length, cyclic, cycles + 1.5 * misses * passes});
  };
  if (axis.periodic && fold == 1) offer(axis.samples, true);

  const Index whole = axis.lags + axis.taps - 1;
  const Index shortest = std::max(axis.taps, std::min<Index>(whole / 2, 16));
  const Index longest_tile = std::max<Index>(1024, 8 * axis.taps);
  for (const int odd_part : kOddParts) {
    for (Index length = odd_part; length <= whole + whole / 3 + 2; length *= 2) {
      if (length >= shortest && (length <= longest_tile || 2 * length >= whole))
        offer(length, false);
    }
  }
  return sides;
}

}  // namespace

template <class T>
Factoriser tile_factoriser(const LineRoutines<T>& code) {
  std::vector<int> radices;
  for (int radix = 2; radix <= kLargestLineRadix; ++radix) {
    if (code.filter[radix] != nullptr) radices.push_back(radix);
  }
  // Loads and stores, arithmetic and the loop.
  return {std::move(radices),
          [](Index, int radix) { return 1.6 + 0.6 * std::log2(radix) + 3.0 / radix; }};
}

template Factoriser tile_factoriser(const LineRoutines<float>&);
template Factoriser tile_factoriser(const LineRoutines<double>&);

std::vector<TileTransform> tile_catalogue(const ImageProblem& problem, Factoriser factoriser,
                                          int lanes, int element_bytes) {
  const auto& [y, x] = problem.axes;
  const int vector_bytes = lanes * element_bytes;
  const std::vector<Side> heights = sides_for(y, 2, factoriser, vector_bytes);
  const std::vector<Side> widths = sides_for(x, 1, factoriser, vector_bytes);
  const double forwards = static_cast<double>(problem.inputs) + (problem.autocorrelation ? 1 : 0);
  const double inverses = static_cast<double>(problem.outputs);
  const double links = static_cast<double>(problem.links);
  // The tile, the filters and, unless there is one link, the inputs.
  const double spectra = 1 + links + (problem.links > 1 ? forwards : 0);
  const double job_elements =
      links * y.taps * x.taps + forwards * y.samples * x.samples + inverses * y.lags * x.lags;
  const double most_bytes = std::max(kFreeSpectraBytes, kMostGrowth * job_elements * element_bytes);

  std::vector<TileTransform> tiles;
  tiles.reserve(heights.size() * widths.size());
  for (const Side& height : heights) {
    const Index fold = height.length / 2;
    const double bands = static_cast<double>(divide_up(fold, lanes));
    for (const Side& width : widths) {
      // Strips of padding are not transformed, and nor are strips without a wanted lag.
      const auto strips_of = [&](Index columns) {
        return static_cast<double>(divide_up(std::min(columns, width.length), lanes));
      };
      const double strips = strips_of(width.length);
      const double read = x.periodic ? strips : strips_of(x.samples + lanes - 1);
      const double wanted = strips_of(x.lags);
      const double bytes = spectra * bands * strips * lanes * 2 * vector_bytes;
      if (spectra * height.length * width.length * element_bytes > most_bytes) continue;
      const double misses =
          0.5 * miss_rate(bytes, kSecondCacheBytes) + miss_rate(bytes, kLastCacheShareBytes);
      const double broken_rows = width.length < x.lags ? static_cast<double>(height.length) : 0;
      const double product = kProductCycles + 3 * misses + 12 * miss_rate(bytes, kLastCacheBytes);
      const double moved = forwards * strips + inverses * wanted;
      const double cycles =
          (kTileCycles / 2 + kRowCycles * broken_rows) * (forwards + inverses) +
          fold * (height.cycles * (forwards * read + inverses * wanted) + kCopyCycles * moved) +
          bands * lanes * (kTransposeCycles + 4 * misses) * moved +
          bands * width.length * (width.cycles * (forwards + inverses) + product * links);
      tiles.push_back(
          {{height.length, width.length}, {false, width.cyclic}, 0, cycles * kNanosecondsPerCycle});
    }
  }
  return tiles;
}

}  // namespace lagwise::cpu
