#include "cpu/pairs/vector_code.hpp"

#include "cpu/aligned_buffer.hpp"
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pairs/vector_code.cpp"
#include <hwy/foreach_target.h>
// After that, so that it sees each target.
#include <hwy/cache_control.h>

#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using namespace detail::pairs;
using detail::IndexRange;

// A block's sums fill all but four of 16 registers, or all but eight of 32.
constexpr bool kManyRegisters = HWY_MAX_BYTES == 64 || HWY_ARCH_ARM;
constexpr int kBlockA = kManyRegisters ? 4 : 3;
constexpr int kBlockB = kManyRegisters ? 3 : 2;

/// Calls f(first, count) for each vector of `size` values. All but the last count are a constant.
template <class T, class F>
HWY_INLINE void for_each_vector(Index size, F f) {
  Index first = 0;
  for (; first + kLanes<T> <= size; first += kLanes<T>) f(first, Index{kLanes<T>});
  if (first < size) f(first, size - first);
}

/// Scattered cache lines bypass the caches, so that they are not read first.
template <class T>
HWY_INLINE void stream_pair(Vec<T> first, Vec<T> second, T* to) {
  if constexpr (kCx<T> * sizeof(T) >= kCacheLineBytes) {
    hn::Stream(first, Tag<T>(), to);
    hn::Stream(second, Tag<T>(), to + kLanes<T>);
  } else {
    store_cx<T>({first, second}, to);
  }
}

/// The samples themselves if they are neighbours, or else a copy in `spare`.
template <class T>
const T* contiguous(const View<const T, 1>& samples, T* spare) {
  if (samples.stride(0) == 1) return samples.data();
  for (Index j = 0; j < samples.size(); ++j) spare[j] = samples[j];
  return spare;
}

template <class T>
HWY_INLINE Vec<double> load_as_double(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return hn::LoadU(Tag<double>(), from);
  } else {
    return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<T, Tag<double>>(), from));
  }
}

template <class T>
void measure_rows(const Measure<T>& stage, IndexRange rows) {
  constexpr Tag<T> d;
  constexpr int kSums = 4;
  constexpr Index kStep = kSums * kLanes<double>;
  const Index samples = stage.rows.samples();
  const Scratch spare(samples * sizeof(T));
  const Vec<double> share = splat(stage.share);
  for (Index row = rows.begin; row < rows.end; ++row) {
    const T* x = contiguous(stage.rows[row], spare.as<T>());
    Vec<T> lowest = splat(x[0]);
    Vec<T> highest = lowest;
    Vec<double> sums[kSums];
    for (Vec<double>& sum : sums) sum = splat(0.0);
    Index j = 0;
    for (; j + kStep <= samples; j += kStep) {
      unroll<kStep / kLanes<T>>([&](int i) LAGWISE_INLINE_LAMBDA {
        const Vec<T> values = hn::LoadU(d, x + j + i * kLanes<T>);
        lowest = hn::Min(lowest, values);
        highest = hn::Max(highest, values);
      });
      unroll<kSums>([&](int i) LAGWISE_INLINE_LAMBDA {
        sums[i] = hn::MulAdd(load_as_double(x + j + i * kLanes<double>), share, sums[i]);
      });
    }
    const Vec<double> sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    Extremes found{hn::GetLane(hn::MinOfLanes(d, lowest)), hn::GetLane(hn::MaxOfLanes(d, highest)),
                   hn::GetLane(hn::SumOfLanes(Tag<double>(), sum))};
    for (; j < samples; ++j) found.include({x[j], x[j], x[j] * stage.share});
    stage.extremes[row] = found;
  }
}

template <class T>
void prepare_rows(const Prepare<T>& stage) {
  const T* const taper = stage.taper;
  const bool one_bit = stage.one_bit;
  for (Index row = 0; row < stage.padded.shape(0); ++row) {
    const WindowScale<T> own = stage.scales[stage.first_row + row];
    const Index samples = own.scale == 0 ? 0 : stage.rows.samples();
    T* to = stage.padded[row].data();
    const T* x = contiguous(stage.rows[stage.first_row + row], to);
    for_each_vector<T>(samples, [&](Index j, Index count) LAGWISE_INLINE_LAMBDA {
      Vec<T> value = hn::MulSub(load_up_to(count, x + j), splat(own.scale), splat(own.mean));
      value = hn::Sub(value, splat(own.mean_rest));
      if (taper != nullptr) value = hn::Mul(value, load_up_to(count, taper + j));
      if (one_bit) {
        value = hn::IfThenZeroElse(hn::Eq(value, splat<T>(0)), hn::CopySign(splat<T>(1), value));
      }
      store_up_to(count, value, to + j);
    });
    std::fill(to + samples, to + stage.padded.shape(1), T{0});
  }
}

template <class T>
void find_amplitudes(const FindAmplitudes<T>& stage) {
  for (Index row = 0; row < stage.spectra.shape(0); ++row) {
    const T* from = &stage.spectra(row, 0).re;
    T* to = stage.amplitudes[row].data();
    Vec<T> total = splat<T>(0);
    for_each_vector<T>(stage.amplitudes.shape(1), [&](Index k, Index count) LAGWISE_INLINE_LAMBDA {
      const Cx<T> bin = load_interleaved(count, from + 2 * k);
      const Vec<T> amplitude = hn::Sqrt(hn::MulAdd(bin.re, bin.re, hn::Mul(bin.im, bin.im)));
      total = hn::Add(total, amplitude);
      store_up_to(count, amplitude, to + k);
    });
    stage.totals[row] = hn::GetLane(hn::SumOfLanes(Tag<T>(), total));
  }
}

/// to[k] += from[k], for whole vectors. `from` may lie further along the same array.
template <class T>
void add_values(const T* from, Index count, T* to) {
  constexpr Tag<T> d;
  for (Index k = 0; k < count; k += kLanes<T>) {
    hn::StoreU(hn::Add(hn::LoadU(d, to + k), hn::LoadU(d, from + k)), d, to + k);
  }
}

/// Replaces the amplitudes of a row's kept bins by the gains that whiten them. A running sum is
/// made of sums of 1, 2, 4 ... bins, so nothing is subtracted and a loud bin cannot cancel.
template <class T>
void find_gains(const Pack<T>& stage, Index row) {
  const Index first = stage.packed.vectors.first_bin;
  const Index count = std::min(stage.packed.vectors.end_bin(), stage.bins()) - first;
  const Index span = count + stage.smoothing;
  const Index size = span + 2 * kLanes<T>;
  const Scratch scratch(2 * size * sizeof(T));
  T* sums = scratch.as<T>();
  T* runs = sums + size;
  T* amplitudes = stage.found.amplitudes[row].data();
  const IndexRange read{stage.neighbours(first).begin, stage.neighbours(first + count - 1).end};
  std::fill_n(sums, 2 * size, T{0});
  std::copy(amplitudes + read.begin, amplitudes + read.end,
            runs + (read.begin - first + stage.smoothing / 2));
  for (Index width = 1; width <= stage.smoothing; width *= 2) {
    if (width > 1) add_values(runs + width / 2, span - width, runs);
    if ((stage.smoothing & width) != 0) add_values(runs + stage.smoothing % width, count, sums);
  }

  // A mean near either end of the spectrum has fewer terms.
  const auto terms = static_cast<T>(stage.smoothing);
  const auto make_up = [&](Index k) {
    const IndexRange around = stage.neighbours(first + k);
    sums[k] *= terms / static_cast<T>(around.end - around.begin);
    return around.end - around.begin < stage.smoothing;
  };
  Index low = 0;
  while (low < count && make_up(low)) ++low;
  for (Index high = count - 1; high > low && make_up(high);) --high;

  const T least = stage.least_divisor(row) * terms;
  for_each_vector<T>(count, [&](Index k, Index some) LAGWISE_INLINE_LAMBDA {
    const Vec<T> gain = hn::Div(splat(terms), hn::Max(hn::LoadU(Tag<T>(), sums + k), splat(least)));
    store_up_to(some, least > 0 ? gain : splat<T>(0), amplitudes + first + k);
  });
}

template <class T>
void pack_rows(const Pack<T>& stage) {
  // Neighbouring windows are neighbours in the result, so a few go together.
  constexpr Index kTogether = 4;
  const BinVectors vectors = stage.packed.vectors;
  const Index bins = std::min(vectors.end_bin(), stage.bins()) - vectors.first_bin;
  const Index stride = stage.packed.vector_stride();
  const T* const band = stage.band;
  const bool whitens = stage.smoothing > 0;
  for (Index first = 0; first < stage.found.spectra.shape(0); first += kTogether) {
    const Index rows = std::min(kTogether, stage.found.spectra.shape(0) - first);
    const T* from[kTogether];
    const T* gains[kTogether];
    T* to[kTogether];
    for (Index i = 0; i < rows; ++i) {
      if (whitens) find_gains(stage, first + i);
      from[i] = &stage.found.spectra(first + i, 0).re;
      gains[i] = stage.found.amplitudes[first + i].data();
      to[i] = stage.packed.row(stage.first_row + first + i);
    }
    for_each_vector<T>(bins, [&](Index kept, Index count) LAGWISE_INLINE_LAMBDA {
      const Index k = vectors.first_bin + kept;
      const Vec<T> weight = band != nullptr ? load_up_to(count, band + k) : splat<T>(1);
      for (Index i = 0; i < rows; ++i) {
        const Vec<T> gain = whitens ? hn::Mul(weight, load_up_to(count, gains[i] + k)) : weight;
        const Cx<T> bin = scaled(load_interleaved(count, from[i] + 2 * k), gain);
        stream_pair<T>(bin.re, bin.im, to[i] + kept / kLanes<T> * stride);
      }
    });
  }
  hwy::FlushStream();
}

/// Calls f(i, j) for each pair of a block.
template <class F>
HWY_INLINE void for_each_pair(F f) {
  unroll<kBlockA * kBlockB>([&](int n) LAGWISE_INLINE_LAMBDA { f(n / kBlockB, n % kBlockB); });
}

/// Keeps the order of the source. Left alone, g++ loads every factor first and spills the sums.
template <class V>
HWY_INLINE V in_order(V vector) {
#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL
  asm volatile("" : "+v"(vector.raw));
#endif
  return vector;
}

/// Adds conj(a) b of one window, for channels that lie `stride` apart. Taking one part of b at a
/// time leaves the sums their registers.
template <class T>
HWY_INLINE void add_products(const T* a, const T* b, Index stride,
                             Cx<T> (&sums)[kBlockA][kBlockB]) {
  constexpr Tag<T> d;
  unroll<2>([&](int part) LAGWISE_INLINE_LAMBDA {
    LAGWISE_FORGET(a);
    Vec<T> y[kBlockB];
    unroll<kBlockB>([&](int j) LAGWISE_INLINE_LAMBDA {
      y[j] = in_order(hn::Load(d, b + j * stride + part * kLanes<T>));
    });
    unroll<kBlockA>([&](int i) LAGWISE_INLINE_LAMBDA {
      const Vec<T> same = in_order(hn::Load(d, a + i * stride + part * kLanes<T>));
      unroll<kBlockB>([&](int j) LAGWISE_INLINE_LAMBDA {
        sums[i][j].re = in_order(hn::MulAdd(same, y[j], sums[i][j].re));
      });
      const Vec<T> other = in_order(hn::Load(d, a + i * stride + (1 - part) * kLanes<T>));
      unroll<kBlockB>([&](int j) LAGWISE_INLINE_LAMBDA {
        Vec<T>& sum = sums[i][j].im;
        sum = in_order(part == 0 ? hn::NegMulAdd(other, y[j], sum) : hn::MulAdd(other, y[j], sum));
      });
    });
  });
}

/// Takes a block's totals to its rows of cross-spectra. Inlined, it makes g++ spill the sums.
template <class T>
HWY_NOINLINE void write_block(const Multiply<T>& stage, PairBlock block, const T* totals,
                              Index bin) {
  for_each_pair([&](int i, int j) LAGWISE_INLINE_LAMBDA {
    const Index row = stage.rows(block.a + i, block.b + j);
    if (row < 0) return;
    HWY_ALIGN T bins[kCx<T>];
    store_interleaved(kLanes<T>, load_cx(totals + (i * kBlockB + j) * kCx<T>), bins);
    const Cx<T> halves = load_cx(bins);
    stream_pair<T>(halves.re, halves.im, &stage.cross_spectra(row, bin).re);
  });
}

/// One chunk of windows in one vector of bins, for every block. `totals` carries the earlier
/// chunks.
template <class T>
HWY_NOINLINE void multiply_chunk(const Multiply<T>& stage, Index vector, Index chunk, T* totals) {
  constexpr int kLineValues = kCacheLineBytes / sizeof(T);
  const PackedSpectra<T> first = stage.a;  // copies, which the stores cannot alias
  const View<const PairBlock, 1> blocks = stage.blocks;
  const Index start = vector * first.vector_stride() + chunk * first.chunk_stride();
  const T* const factors[2] = {first.data + start, stage.b.data + start};
  const Index windows = first.windows_in(chunk);
  const Index stride = first.channel_stride();
  const bool last = chunk + 1 == first.chunks;
  // The next chunk follows this one in memory, and each block asks for its share of it.
  const Index chunk_bytes = first.chunk_stride() * sizeof(T);
  const Index share =
      detail::round_up(detail::divide_up(chunk_bytes, blocks.size()), kCacheLineBytes);
  Index asked = chunk_bytes;

  for (Index number = 0; number < blocks.size(); ++number, totals += kBlockA * kBlockB * kCx<T>) {
    for (const Index stop = std::min(asked + share, 2 * chunk_bytes); asked < stop;
         asked += kCacheLineBytes) {
      for (const T* factor : factors) {
        LAGWISE_PREFETCH_TO_L2(
            reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(factor) + asked));
      }
    }
    const PairBlock& block = blocks[number];
    const T* a = factors[0] + block.a * stride;
    const T* b = factors[1] + block.b * stride;
    // The channels b of the next block, which the first cache does not hold.
    const T* next = factors[1] + blocks[std::min(number + 1, blocks.size() - 1)].b * stride;
    Cx<T> sums[kBlockA][kBlockB];
    for_each_pair([&](int i, int j)
                      LAGWISE_INLINE_LAMBDA { sums[i][j] = {splat<T>(0), splat<T>(0)}; });
    const T* const end = b + windows * kCx<T>;
    do {
      unroll<kBlockB * kCx<T> / kLineValues>(
          [&](int line) LAGWISE_INLINE_LAMBDA { hwy::Prefetch(next + line * kLineValues); });
      add_products(a, b, stride, sums);
      a += kCx<T>;
      next += kBlockB * kCx<T>;
    } while ((b += kCx<T>) != end);

    for_each_pair([&](int i, int j) LAGWISE_INLINE_LAMBDA {
      T* total = totals + (i * kBlockB + j) * kCx<T>;
      store_cx(chunk > 0 ? sums[i][j] + load_cx(total) : sums[i][j], total);
    });
    if (last) write_block(stage, block, totals, first.vectors.first_bin + vector * kLanes<T>);
  }
}

template <class T>
void multiply_vectors(const Multiply<T>& stage, IndexRange vectors) {
  const Scratch totals(stage.blocks.size() * kBlockA * kBlockB * kCx<T> * sizeof(T));
  for (Index vector = vectors.begin; vector < vectors.end; ++vector) {
    for (Index chunk = 0; chunk < stage.a.chunks; ++chunk) {
      multiply_chunk(stage, vector, chunk, totals.as<T>());
    }
  }
  hwy::FlushStream();
}

template <class T>
void store_rows(const Store<T>& stage) {
  const Index columns = stage.results.shape(1);
  const auto column_of = [&](Index lag) {
    return std::clamp<Index>(lag - stage.first_lag, 0, columns);
  };
  // The negative lags in the overlap, and the others.
  const Index edges[3] = {column_of(1 - stage.samples), column_of(0), column_of(stage.samples)};
  const bool adds = stage.adds;
  const Vec<T> share = splat(stage.share());
  const Scratch spare(columns * sizeof(T));
  for (Index row = 0; row < stage.circular.shape(0); ++row) {
    const View<T, 1> result = stage.results[stage.pairs[row].number - stage.first_number];
    T* to = result.stride(0) == 1 ? result.data() : spare.as<T>();
    if (adds) {
      contiguous<T>(result, to);
    } else {
      std::fill(to, to + edges[0], T{0});
      std::fill(to + edges[2], to + columns, T{0});
    }
    const Vec<T> gains[2] = {splat(stage.gain(row, 0)), splat(stage.gain(row, 1))};
    for (const int side : {0, 1}) {
      const T* from = stage.circular[row].data();
      const Index first = edges[side];
      const Index shift = stage.first_lag + first + (side == 0 ? stage.circular.shape(1) : 0);
      for_each_vector<T>(edges[side + 1] - first, [&](Index k, Index count) LAGWISE_INLINE_LAMBDA {
        Vec<T> value = hn::Mul(load_up_to(count, from + (shift + k)), share);
        value = hn::Mul(hn::Mul(value, gains[0]), gains[1]);
        if (adds) value = hn::Add(value, load_up_to(count, to + first + k));
        store_up_to(count, value, to + first + k);
      });
    }
    for (Index k = 0; k < columns && result.stride(0) != 1; ++k) result[k] = to[k];
    stage.store_count(row);
  }
}

template <class T>
PairRoutines<T> list_pair_routines() {
  return {kLanes<T>,       kBlockA,
          kBlockB,         measure_rows<T>,
          prepare_rows<T>, find_amplitudes<T>,
          pack_rows<T>,    multiply_vectors<T>,
          store_rows<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
PairRoutines<T> pair_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_pair_routines<T>)();
}

template PairRoutines<float> pair_routines(InstructionSet);
template PairRoutines<double> pair_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
