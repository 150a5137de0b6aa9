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
///
/// For a right-angle transform a row of 2 M samples becomes M complex ones, (x[j] + i x[j + M])
/// times twists[j] = i^(j/M). Their plain transform evaluates the window at the roots of t^M = i.
template <class T>
struct Prepare {
  WindowRows<T> rows;
  Index first_row;
  const WindowScale<T>* scales;  // of all the rows
  const T* taper;                // or null
  bool one_bit;
  const Bin<T>* twists;  // or null
  View<T, 2> padded;

  LAGWISE_HOST_DEVICE Shape<2> shape() const { return {padded.shape(0), padded.shape(1) / 2}; }
  LAGWISE_HOST_DEVICE auto row(Index i) const {
    const WindowScale<T> own = scales[first_row + i];
    const View<const T, 1> x = rows[first_row + i];
    return Row{*this, x.data(), own.scale == 0 ? 0 : x.size(), own, &padded(i, 0)};
  }

  struct Row {
    const Prepare& stage;
    const T* x;
    Index samples;
    WindowScale<T> own;
    T* padded;

    LAGWISE_HOST_DEVICE Bin<T> load(Index j) const {
      const Index step = stage.rows.windows.stride(2), later = j + stage.shape()[1];
      return {j < samples ? x[j * step] : 0, later < samples ? x[later * step] : 0};
    }
    LAGWISE_HOST_DEVICE void store(Index j, Bin<T> both) const {
      const Index later = j + stage.shape()[1];
      both = {edited(j, both.re), edited(later, both.im)};
      if (stage.twists == nullptr) {
        padded[j] = both.re;
        padded[later] = both.im;
        return;
      }
      const Bin<T> twist = stage.twists[j];
      reinterpret_cast<Bin<T>*>(padded)[j] = {both.re * twist.re - both.im * twist.im,
                                              both.re * twist.im + both.im * twist.re};
    }
    LAGWISE_HOST_DEVICE T edited(Index j, T value) const {
      value = j < samples ? (value * own.scale - own.mean) - own.mean_rest : 0;
      if (stage.taper != nullptr && j < samples) value *= stage.taper[j];
      return stage.one_bit && value != 0 ? std::copysign(T{1}, value) : value;
    }
  };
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
  LAGWISE_HOST_DEVICE auto row(Index i) const {
    return Row{*this, i, &found.spectra(i, packed.vectors.first_bin), packed.row(first_row + i),
               packed.chunks * packed.channels * packed.depth * 2};
  }

  struct Row {
    const Pack& stage;
    Index number;
    const Bin<T>* from;
    T* to;
    Index bin_stride;

    LAGWISE_HOST_DEVICE bool exists(Index kept) const {
      return kept < stage.bins() - stage.packed.vectors.first_bin;
    }
    LAGWISE_HOST_DEVICE Bin<T> load(Index kept) const {
      return exists(kept) ? from[kept] : Bin<T>{};
    }
    LAGWISE_HOST_DEVICE void store(Index kept, Bin<T> value) const {
      if ((stage.band != nullptr || stage.smoothing > 0) && exists(kept)) {
        const T factor = stage.gain(number, stage.packed.vectors.first_bin + kept);
        value = {value.re * factor, value.im * factor};
      }
      const Index lanes = stage.packed.vectors.lanes;
      if (lanes == 1) {
        *reinterpret_cast<Bin<T>*>(to + kept * bin_stride) = value;
        return;
      }
      T* const place = to + (kept & -lanes) * bin_stride + (kept & (lanes - 1));
      place[0] = value.re;
      place[lanes] = value.im;
    }
  };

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
  const Bin<T>* twists;  // or null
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
  LAGWISE_HOST_DEVICE auto row(Index i) const {
    return Row{*this,
               i,
               &circular(i, 0),
               {gain(i, 0), gain(i, 1)},
               results[pairs[i].number - first_number]};
  }

  struct Row {
    const Store& stage;
    Index number;
    const T* from;
    T gains[2];
    View<T, 1> result;

    LAGWISE_HOST_DEVICE T load(Index column) const {
      const Index lag = stage.first_lag + column;
      const bool overlaps = lag > -stage.samples && lag < stage.samples;
      const T value = overlaps ? at(lag) : 0;
      return (stage.adds ? result[column] : 0) + value * stage.share() * gains[0] * gains[1];
    }
    LAGWISE_HOST_DEVICE T at(Index lag) const {
      const Index half = stage.circular.shape(1) / 2, place = lag < 0 ? lag + 2 * half : lag;
      if (stage.twists == nullptr) return from[place];
      const Index j = place < half ? place : place - half;
      const Bin<T> z = reinterpret_cast<const Bin<T>*>(from)[j], twist = stage.twists[j];
      const T value =
          place < half ? z.re * twist.re + z.im * twist.im : z.im * twist.re - z.re * twist.im;
      return lag < 0 ? -value : value;  // what wraps round changes sign
    }
    LAGWISE_HOST_DEVICE void store(Index column, T value) const {
      result[column] = value;
      if (column == 0) stage.store_count(number);
    }
  };

  /// What the inverse transform leaves out.
  LAGWISE_HOST_DEVICE T share() const {
    return (twists != nullptr ? T{2} : T{1}) / static_cast<T>(circular.shape(1));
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
