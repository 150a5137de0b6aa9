// The work around the Fourier transforms of pairs, as stages in a back end's own memory.
//
// A GPU runs them as they stand. The CPU has vector code for the same results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>

#include "core/channels/engine.hpp"
#include "core/stage.hpp"

namespace lagwise::detail::pairs {

/// The windows of one round, whose products are summed before an inverse transform.
inline constexpr Index kMostWindows = 256;
/// They are summed in chunks of at most this many, and then the chunks are. That keeps rounding
/// errors small, and the factors of a chunk in cache.
inline constexpr Index kDeepestChunk = 16;
/// The channels on each side of the block of pairs that Multiply gives one thread.
inline constexpr int kBlockSide = 4;

template <class T>
struct alignas(2 * sizeof(T)) Bin {
  T re;
  T im;
};

/// The windows of some channels, as rows: all of the first channel's, and then the next one's.
template <class T>
struct WindowRows {
  View<const T, 3> windows;  // [channel, window, sample]

  LAGWISE_HOST_DEVICE Index count() const { return windows.shape(0) * windows.shape(1); }
  LAGWISE_HOST_DEVICE Index samples() const { return windows.shape(2); }
  LAGWISE_HOST_DEVICE View<const T, 1> operator[](Index row) const {
    const auto number = static_cast<unsigned>(row), each = static_cast<unsigned>(windows.shape(1));
    return windows[number / each][number % each];
  }
};

/// Of some samples. Each is in the sum with a share so small that only NaN or infinity spoils it.
struct Extremes {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  double sum = 0;

  LAGWISE_HOST_DEVICE void include(const Extremes& other) {
    if (other.lowest < lowest) lowest = other.lowest;
    if (other.highest > highest) highest = other.highest;
    sum += other.sum;
  }
  LAGWISE_HOST_DEVICE bool usable() const { return std::isfinite(sum) && lowest < highest; }
  LAGWISE_HOST_DEVICE double peak() const { return highest > -lowest ? highest : -lowest; }
};

template <class T>
struct Measure {
  WindowRows<T> rows;
  double share;  // a power of two
  Extremes* extremes;

  LAGWISE_HOST_DEVICE Index row_count() const { return rows.count(); }
  LAGWISE_HOST_DEVICE Extremes part(Index row, Index first, Index step) const {
    constexpr int kAtOnce = 8;
    const View<const T, 1> samples = rows[row];
    T lowest = samples[0], highest = lowest;
    double sum = 0;
    for (; first < samples.size(); first += kAtOnce * step) {
      T some[kAtOnce];
      for (int i = 0; i < kAtOnce; ++i) {
        some[i] = samples[std::min(first + i * step, samples.size() - 1)];
      }
      for (int i = 0; i < kAtOnce; ++i) {
        lowest = std::fmin(lowest, some[i]);
        highest = std::fmax(highest, some[i]);
        if (first + i * step < samples.size()) sum += some[i] * share;
      }
    }
    return {lowest, highest, sum};
  }
  LAGWISE_HOST_DEVICE void finish(Index row, const Extremes& whole) const { extremes[row] = whole; }
};

/// A sample x is used as (x scale - mean) - mean_rest. The scale of a window left out is 0.
template <class T>
struct WindowScale {
  T scale;
  T mean;
  T mean_rest;
};

/// The spectra of a channel are 2^exponent times too small. It has a bit for each window in use.
struct ChannelScale {
  int exponent;
  std::uint64_t used[kMostWindows / 64];
};

/// Chooses each channel's scales from its extremes.
template <class T>
struct ChooseScales {
  Measure<T> measured;
  bool demean;
  /// False if whitening or taking signs discards the amplitudes. Each window then has its own
  /// scale.
  bool keeps_amplitudes;
  WindowScale<T>* of_windows;
  ChannelScale* of_channels;

  LAGWISE_HOST_DEVICE Index items() const { return measured.rows.windows.shape(0); }
  LAGWISE_HOST_DEVICE void operator()(Index channel) const {
    const Index windows = measured.rows.windows.shape(1);
    double loudest = 0;
    for (Index w = 0; w < windows && keeps_amplitudes; ++w) {
      const Extremes window = measured.extremes[channel * windows + w];
      if (window.usable() && window.peak() > loudest) loudest = window.peak();
    }
    ChannelScale chosen{loudest > 0 ? exponent_for(loudest) : 0, {}};
    for (Index w = 0; w < windows; ++w) {
      const Extremes window = measured.extremes[channel * windows + w];
      WindowScale<T>& own = of_windows[channel * windows + w];
      own = {0, 0, 0};
      if (!window.usable()) continue;
      chosen.used[w / 64] |= std::uint64_t{1} << (w % 64);
      own.scale =
          power_of_two<T>(keeps_amplitudes ? -chosen.exponent : -exponent_for(window.peak()));
      if (!demean) continue;
      const double shares = measured.share * static_cast<double>(measured.rows.samples());
      const double mean = window.sum * own.scale / shares;
      own.mean = static_cast<T>(mean);
      own.mean_rest = static_cast<T>(mean - own.mean);
    }
    of_channels[channel] = chosen;
  }

  /// A peak near 2^24 overflows no sum, and leaves the most room for quiet windows.
  LAGWISE_HOST_DEVICE static int exponent_for(double peak) {
    constexpr int kLowest = std::numeric_limits<T>::min_exponent - 1;
    const int exponent = std::ilogb(peak) - 24;
    return exponent < kLowest ? kLowest : exponent;
  }
};

/// Makes the rows from `first_row` on ready for their transforms.
template <class T>
struct Prepare {
  WindowRows<T> rows;
  Index first_row;
  const WindowScale<T>* scales;  // of all the rows
  const T* taper;                // or null
  bool one_bit;
  View<T, 2> padded;

  LAGWISE_HOST_DEVICE Shape<2> shape() const { return padded.shape(); }
  LAGWISE_HOST_DEVICE T load(Index row, Index j) const {
    const WindowScale<T> own = scales[first_row + row];
    const Index inside = std::min(j, rows.samples() - 1);
    T value = (rows[first_row + row][inside] * own.scale - own.mean) - own.mean_rest;
    value *= taper != nullptr ? taper[inside] : 1;
    if (one_bit) value = static_cast<T>(value > 0 ? 1 : value < 0 ? -1 : 0);
    return j == inside && own.scale != 0 ? value : 0;
  }
  LAGWISE_HOST_DEVICE void store(Index row, Index j, T value) const { padded(row, j) = value; }
};

/// Finds the amplitude of each bin, and each row's total.
template <class T>
struct FindAmplitudes {
  struct Total {
    double sum = 0;

    LAGWISE_HOST_DEVICE void include(const Total& other) { sum += other.sum; }
  };

  View<const Bin<T>, 2> spectra;
  View<T, 2> amplitudes;
  double* totals;

  LAGWISE_HOST_DEVICE Index row_count() const { return spectra.shape(0); }
  LAGWISE_HOST_DEVICE Total part(Index row, Index first, Index step) const {
    Total total;
    for (Index k = first; k < amplitudes.shape(1); k += step) {
      const Bin<T> bin = spectra(row, k);
      total.sum += amplitudes(row, k) = std::sqrt(bin.re * bin.re + bin.im * bin.im);
    }
    return total;
  }
  LAGWISE_HOST_DEVICE void finish(Index row, Total whole) const { totals[row] = whole.sum; }
};

/// The bins that are kept, as vectors of `lanes` bins. The last may pass the end of the spectrum.
struct BinVectors {
  Index first_bin;  // a multiple of `lanes`
  Index count;
  Index lanes;  // a power of two

  LAGWISE_HOST_DEVICE Index bins() const { return count * lanes; }
  LAGWISE_HOST_DEVICE Index end_bin() const { return first_bin + bins(); }
};

/// The spectra of a group of channels, in the order that the products read them:
/// [vector, chunk of windows, channel, window in the chunk, real or imaginary, lane]. A block
/// may pass the last channel and discard what it reads there, so room for a block follows.
template <class T>
struct PackedSpectra {
  T* data;
  BinVectors vectors;
  Index channels;
  Index windows;
  Index depth;  // of a chunk
  Index chunks = divide_up(windows, depth);

  LAGWISE_HOST_DEVICE Index windows_in(Index chunk) const {
    return windows - chunk * depth < depth ? windows - chunk * depth : depth;
  }
  LAGWISE_HOST_DEVICE Index channel_stride() const { return depth * 2 * vectors.lanes; }
  LAGWISE_HOST_DEVICE Index chunk_stride() const { return channels * channel_stride(); }
  LAGWISE_HOST_DEVICE Index vector_stride() const { return chunks * chunk_stride(); }

  /// The first vector of a row, as WindowRows counts them.
  LAGWISE_HOST_DEVICE T* row(Index number) const {
    const unsigned channel = static_cast<unsigned>(number) / static_cast<unsigned>(windows);
    const auto window = static_cast<unsigned>(number - channel * windows);
    const unsigned chunk = window / static_cast<unsigned>(depth);
    return data + chunk * chunk_stride() + channel * channel_stride() +
           (window - chunk * depth) * 2 * vectors.lanes;
  }
};

/// Whitens and weights spectra, and stores them as the rows from `first_row` on.
template <class T>
struct Pack {
  /// Its amplitudes and totals have been found only if `smoothing` is not 0. They may be spoiled.
  FindAmplitudes<T> found;
  Index smoothing;
  double floor;
  const T* band;  // or null
  Index first_row;
  PackedSpectra<T> packed;

  LAGWISE_HOST_DEVICE Shape<2> shape() const {
    return {found.spectra.shape(0), packed.vectors.bins()};
  }
  LAGWISE_HOST_DEVICE Bin<T> load(Index row, Index kept) const {
    return found.spectra(row, std::min(packed.vectors.first_bin + kept, bins() - 1));
  }
  LAGWISE_HOST_DEVICE void store(Index row, Index kept, Bin<T> value) const {
    const Index lanes = packed.vectors.lanes, lane = kept & (lanes - 1);
    const Index bin = packed.vectors.first_bin + kept;
    const T factor = bin < bins() ? gain(row, bin) : 0;
    value = {value.re * factor, value.im * factor};
    T* const to = packed.row(first_row + row) + lane +
                  (kept - lane) * packed.chunks * packed.channels * packed.depth * 2;
    if (lanes == 1) {
      *reinterpret_cast<Bin<T>*>(to) = value;
    } else {
      to[0] = value.re;
      to[lanes] = value.im;
    }
  }

  LAGWISE_HOST_DEVICE T gain(Index row, Index bin) const {
    const T weight = band != nullptr ? band[bin] : 1;
    if (smoothing == 0) return weight;
    const IndexRange around = neighbours(bin);
    double sum = 0;
    for (Index k = around.begin; k < around.end; ++k) sum += found.amplitudes(row, k);
    const T mean = static_cast<T>(sum / static_cast<double>(around.end - around.begin));
    const T least = least_divisor(row);
    return least > 0 ? weight / (mean > least ? mean : least) : 0;
  }

  LAGWISE_HOST_DEVICE Index bins() const { return found.amplitudes.shape(1); }
  /// The bins of a running mean.
  LAGWISE_HOST_DEVICE IndexRange neighbours(Index bin) const {
    const Index begin = bin - smoothing / 2;
    return {begin > 0 ? begin : 0, begin + smoothing < bins() ? begin + smoothing : bins()};
  }
  LAGWISE_HOST_DEVICE T least_divisor(Index row) const {
    return static_cast<T>(floor * found.totals[row] / static_cast<double>(bins()));
  }
};

/// The pairs (a + i, b + j) of two groups.
struct PairBlock {
  std::int32_t a;
  std::int32_t b;
};

/// Sums conj(a) b over the windows. Bins outside the vectors are left alone.
template <class T>
struct Multiply {
  PackedSpectra<T> a;
  PackedSpectra<T> b;
  View<const PairBlock, 1> blocks;
  /// The row of cross-spectra for each pair (a, b) of a block, or -1.
  View<const std::int32_t, 2> rows;
  View<Bin<T>, 2> cross_spectra;  // its rows start on whole vectors

  // Neighbouring warps take the same bins, so they find their factors in cache.
  LAGWISE_HOST_DEVICE Index items() const { return a.vectors.bins() * blocks.size(); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index lanes = a.vectors.lanes;
    const Index lane = item % lanes;
    const Index vector = item / lanes / blocks.size();
    const PairBlock& block = blocks[item / lanes % blocks.size()];
    T sums[kBlockSide][kBlockSide][2] = {};
    for (Index chunk = 0; chunk < a.chunks; ++chunk) {
      T of_chunk[kBlockSide][kBlockSide][2] = {};
      const Index start = vector * a.vector_stride() + chunk * a.chunk_stride() + lane;
      for (Index w = 0; w < a.windows_in(chunk); ++w) {
        for (int i = 0; i < kBlockSide; ++i) {
          const T* x = a.data + start + w * 2 * lanes + (block.a + i) * a.channel_stride();
          for (int j = 0; j < kBlockSide; ++j) {
            const T* y = b.data + start + w * 2 * lanes + (block.b + j) * a.channel_stride();
            T(&sum)[2] = of_chunk[i][j];
            sum[0] = (sum[0] + x[0] * y[0]) + x[lanes] * y[lanes];
            sum[1] = (sum[1] + x[0] * y[lanes]) - x[lanes] * y[0];
          }
        }
      }
      for (int i = 0; i < kBlockSide; ++i) {
        for (int j = 0; j < kBlockSide; ++j) {
          sums[i][j][0] += of_chunk[i][j][0];
          sums[i][j][1] += of_chunk[i][j][1];
        }
      }
    }
    const Index bin = a.vectors.first_bin + vector * lanes + lane;
    for (int i = 0; i < kBlockSide; ++i) {
      for (int j = 0; j < kBlockSide; ++j) {
        const Index row = rows(block.a + i, block.b + j);
        if (row >= 0) cross_spectra(row, bin) = {sums[i][j][0], sums[i][j][1]};
      }
    }
  }
};

/// A pair as its channels' places in two groups, and its number in the results.
struct TilePair {
  std::int32_t a;
  std::int32_t b;
  Index number;
};

/// Takes the wanted lags of circular correlations to the results, at their true scale.
template <class T>
struct Store {
  View<const T, 2> circular;
  const TilePair* pairs;
  const ChannelScale* a;
  const ChannelScale* b;
  Index samples;
  Index first_lag;
  bool adds;
  /// The pairs from `first_number` on. `counts` may be empty.
  View<T, 2> results;
  View<Index, 1> counts;
  Index first_number;

  LAGWISE_HOST_DEVICE Shape<2> shape() const { return {circular.shape(0), results.shape(1)}; }
  LAGWISE_HOST_DEVICE T load(Index row, Index column) const {
    const Index lag = first_lag + column;
    const bool overlaps = lag > -samples && lag < samples;
    const T value = circular(row, !overlaps ? 0 : lag < 0 ? lag + circular.shape(1) : lag);
    const T earlier = adds ? results(pairs[row].number - first_number, column) : 0;
    return earlier + (overlaps ? value * gain(row, 0) * gain(row, 1) : 0);
  }
  LAGWISE_HOST_DEVICE void store(Index row, Index column, T value) const {
    results(pairs[row].number - first_number, column) = value;
    if (column == 0) store_count(row);
  }

  /// In two halves, because the whole may not be a T.
  LAGWISE_HOST_DEVICE T gain(Index row, int half) const {
    const int exponent = a[pairs[row].a].exponent + b[pairs[row].b].exponent;
    return power_of_two<T>(half == 0 ? exponent / 2 : exponent - exponent / 2);
  }

  LAGWISE_HOST_DEVICE void store_count(Index row) const {
    if (counts.size() == 0) return;
    const TilePair pair = pairs[row];
    Index count = adds ? counts[pair.number - first_number] : 0;
    for (int word = 0; word < kMostWindows / 64; ++word) {
      std::uint64_t both = a[pair.a].used[word] & b[pair.b].used[word];
      for (; both != 0; both &= both - 1) ++count;
    }
    counts[pair.number - first_number] = count;
  }
};

template <class T>
using Stage = std::variant<Measure<T>, ChooseScales<T>, Prepare<T>, FindAmplitudes<T>, Pack<T>,
                           Multiply<T>, Store<T>>;

}  // namespace lagwise::detail::pairs
