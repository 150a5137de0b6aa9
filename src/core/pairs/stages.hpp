// The work around the Fourier transforms of pairs, as stages in a back end's own memory.
//
// A stage is `items()` independent calls of its operator(). A GPU runs exactly those, one in each
// thread. The CPU has vector code for the same results.
#pragma once

#include <cmath>
#include <cstdint>
#include <variant>

#include "core/channels/engine.hpp"

namespace lagwise::detail::pairs {

/// The windows of one round, whose products are summed before an inverse transform.
inline constexpr Index kMostWindows = 256;
/// They are summed in chunks of at most this many, and then the chunks are. That keeps rounding
/// errors small, and the factors of a chunk in cache.
inline constexpr Index kDeepestChunk = 16;
/// The most channels on each side of a block of pairs, whose sums are kept in registers.
inline constexpr int kBlockSide = 4;

/// The windows of some channels, as rows: all of the first channel's, and then the next one's.
template <class T>
struct WindowRows {
  View<const T, 3> windows;  // [channel, window, sample]

  LAGWISE_HOST_DEVICE Index count() const { return windows.shape(0) * windows.shape(1); }
  LAGWISE_HOST_DEVICE Index samples() const { return windows.shape(2); }
  LAGWISE_HOST_DEVICE View<const T, 1> operator[](Index row) const {
    return windows[row / windows.shape(1)][row % windows.shape(1)];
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

/// Finds the extremes of each row, in `parts` interleaved parts.
template <class T>
struct Measure {
  WindowRows<T> rows;
  Index parts;
  double share;  // a power of two
  Extremes* extremes;

  LAGWISE_HOST_DEVICE Index items() const { return rows.count() * parts; }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const View<const T, 1> samples = rows[item / parts];
    Extremes found;
    for (Index j = item % parts; j < samples.size(); j += parts) {
      found.include({samples[j], samples[j], samples[j] * share});
    }
    extremes[item] = found;
  }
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
      const Extremes window = extremes_of(channel * windows + w);
      if (window.usable() && window.peak() > loudest) loudest = window.peak();
    }
    ChannelScale chosen{loudest > 0 ? exponent_for(loudest) : 0, {}};
    for (Index w = 0; w < windows; ++w) {
      const Extremes window = extremes_of(channel * windows + w);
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

  LAGWISE_HOST_DEVICE Extremes extremes_of(Index row) const {
    Extremes all;
    for (Index part = 0; part < measured.parts; ++part) {
      all.include(measured.extremes[row * measured.parts + part]);
    }
    return all;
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

  LAGWISE_HOST_DEVICE Index items() const { return padded.size(); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index row = item / padded.shape(1);
    const Index j = item % padded.shape(1);
    const WindowScale<T> own = scales[first_row + row];
    T value = 0;
    if (j < rows.samples() && own.scale != 0) {
      value = (rows[first_row + row][j] * own.scale - own.mean) - own.mean_rest;
      if (taper != nullptr) value *= taper[j];
      if (one_bit) value = static_cast<T>(value > 0 ? 1 : value < 0 ? -1 : 0);
    }
    padded(row, j) = value;
  }
};

/// Finds the amplitude of each bin, and each row's total in `parts` interleaved parts.
template <class T>
struct FindAmplitudes {
  View<const T, 2> spectra;  // [row, 2 x bin]: real and imaginary parts in turn
  View<T, 2> amplitudes;     // [row, bin]
  Index parts;
  double* totals;

  LAGWISE_HOST_DEVICE Index items() const { return spectra.shape(0) * parts; }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index row = item / parts;
    double total = 0;
    for (Index bin = item % parts; bin < amplitudes.shape(1); bin += parts) {
      const T re = spectra(row, 2 * bin);
      const T im = spectra(row, 2 * bin + 1);
      amplitudes(row, bin) = std::sqrt(re * re + im * im);
      total += amplitudes(row, bin);
    }
    totals[item] = total;
  }
};

/// The bins that are kept, as vectors of `lanes` bins. The last may pass the end of the spectrum.
struct BinVectors {
  Index first_bin;  // a multiple of `lanes`
  Index count;
  Index lanes;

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

  LAGWISE_HOST_DEVICE Index chunks() const { return divide_up(windows, depth); }
  LAGWISE_HOST_DEVICE Index windows_in(Index chunk) const {
    return windows - chunk * depth < depth ? windows - chunk * depth : depth;
  }
  LAGWISE_HOST_DEVICE Index channel_stride() const { return depth * 2 * vectors.lanes; }
  LAGWISE_HOST_DEVICE Index chunk_stride() const { return channels * channel_stride(); }
  LAGWISE_HOST_DEVICE Index vector_stride() const { return chunks() * chunk_stride(); }

  /// The first vector of a row, as WindowRows counts them.
  LAGWISE_HOST_DEVICE T* row(Index number) const {
    const Index window = number % windows;
    return data + window / depth * chunk_stride() + number / windows * channel_stride() +
           window % depth * 2 * vectors.lanes;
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

  LAGWISE_HOST_DEVICE Index items() const { return found.spectra.shape(0) * packed.vectors.bins(); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index lanes = packed.vectors.lanes;
    const Index row = item / packed.vectors.bins();
    const Index kept = item % packed.vectors.bins();
    const Index bin = packed.vectors.first_bin + kept;
    T* to = packed.row(first_row + row) + kept / lanes * packed.vector_stride() + kept % lanes;
    to[0] = to[lanes] = 0;
    if (bin >= bins()) return;
    T gain = band != nullptr ? band[bin] : 1;
    if (smoothing > 0) {
      const IndexRange around = neighbours(bin);
      double sum = 0;
      for (Index k = around.begin; k < around.end; ++k) sum += found.amplitudes(row, k);
      const T mean = static_cast<T>(sum / static_cast<double>(around.end - around.begin));
      const T least = least_divisor(row);
      gain = least > 0 ? gain / (mean > least ? mean : least) : 0;
    }
    to[0] = found.spectra(row, 2 * bin) * gain;
    to[lanes] = found.spectra(row, 2 * bin + 1) * gain;
  }

  LAGWISE_HOST_DEVICE Index bins() const { return found.amplitudes.shape(1); }
  /// The bins of a running mean.
  LAGWISE_HOST_DEVICE IndexRange neighbours(Index bin) const {
    const Index begin = bin - smoothing / 2;
    return {begin > 0 ? begin : 0, begin + smoothing < bins() ? begin + smoothing : bins()};
  }
  LAGWISE_HOST_DEVICE T least_divisor(Index row) const {
    double total = 0;
    for (Index part = 0; part < found.parts; ++part)
      total += found.totals[row * found.parts + part];
    return static_cast<T>(floor * total / static_cast<double>(bins()));
  }
};

/// The pairs (a + i, b + j) of two groups, and the row of cross-spectra for each, or -1.
struct PairBlock {
  std::int32_t a;
  std::int32_t b;
  std::int32_t rows[kBlockSide][kBlockSide];
};

/// Sums conj(a) b over the windows. Bins outside the vectors are left alone.
template <class T>
struct Multiply {
  PackedSpectra<T> a;
  PackedSpectra<T> b;
  View<const PairBlock, 1> blocks;
  View<T, 2> cross_spectra;  // [row, 2 x bin], with rows that start on whole vectors

  // Neighbouring warps take the same bins, so they find their factors in cache.
  LAGWISE_HOST_DEVICE Index items() const { return a.vectors.bins() * blocks.size(); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index lanes = a.vectors.lanes;
    const Index lane = item % lanes;
    const Index vector = item / lanes / blocks.size();
    const PairBlock& block = blocks[item / lanes % blocks.size()];
    T sums[kBlockSide][kBlockSide][2] = {};
    for (Index chunk = 0; chunk < a.chunks(); ++chunk) {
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
        if (block.rows[i][j] < 0) continue;
        cross_spectra(block.rows[i][j], 2 * bin) = sums[i][j][0];
        cross_spectra(block.rows[i][j], 2 * bin + 1) = sums[i][j][1];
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

  LAGWISE_HOST_DEVICE Index items() const { return circular.shape(0) * results.shape(1); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index row = item / results.shape(1);
    const Index column = item % results.shape(1);
    const Index lag = first_lag + column;
    T value = 0;
    if (lag > -samples && lag < samples) {
      value = circular(row, lag < 0 ? lag + circular.shape(1) : lag) * gain(row, 0) * gain(row, 1);
    }
    T& result = results(pairs[row].number - first_number, column);
    result = adds ? result + value : value;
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
