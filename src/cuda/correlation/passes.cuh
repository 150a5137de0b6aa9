// The arithmetic that filters one window in shared memory.
//
// A window of 2 M real points becomes M complex ones, so traces never share a transform:
//   right-angle  z[n] = x[n] + i x[n + M], evaluated at the roots of t^M = i.
//   cyclic       z[n] = x[2 n] + i x[2 n + 1], with bins k and M - k mixed through a shuffle.
//
// M = Outer x R x R, with sample index (n1, n2, n3) and frequency index (k1, k2, k3). The first and
// last passes work on columns (n2, n3). Between them lie Outer tiles of R x R, each private to R
// lanes of one warp, so they need no block-wide barrier. Every pass is in place and the spectrum
// is stored in the order in which the threads hold it, so nothing is ever reordered.
#pragma once

#include "cuda/butterflies.cuh"
#include "cuda/correlation/size_class.hpp"

namespace lagwise::cuda {

template <int Count, class T>
LAGWISE_DEVICE Complex<T> factor_at(const ComplexPair<T>* pairs, int j) {
  const ComplexPair<T> pair = pairs[j % pairs_for(Count)];
  return j < pairs_for(Count) ? pair.first : pair.second;
}

/// A thread's R factors, which stay in its registers from one window to the next.
template <class T, int R, int Threads>
struct HeldFactors {
  static constexpr int kSharedPairs = 1;
  ComplexPair<T> pairs[R / 2];

  LAGWISE_DEVICE void load(const ComplexPair<T>* table, ComplexPair<T>* /*shared*/ = nullptr) {
#pragma unroll
    for (int j = 0; j < R / 2; ++j) pairs[j] = table[j * Threads + threadIdx.x];
  }
  LAGWISE_DEVICE Complex<T> operator()(int j) const { return factor_at<R>(pairs, j); }
};

/// Powers w^j rebuilt on use as w^(j - j % 4) w^(j % 4), where there is no room for them all.
template <class T, int R, int Threads>
struct RebuiltPowers {
  static constexpr int kSharedPairs = (R / 8 - 1) * Threads;
  Complex<T> fine[3];
  Complex<T> halfway;
  const ComplexPair<T>* coarse;

  LAGWISE_DEVICE void load(const ComplexPair<T>* table, ComplexPair<T>* shared) {
    table += threadIdx.x;
    shared += threadIdx.x;
#pragma unroll
    for (int j = 1; j < 4; ++j) fine[j - 1] = table[j * Threads].first;
    halfway = table[0].second;
    for (int j = 1; j < R / 8; ++j) shared[(j - 1) * Threads] = table[4 * j * Threads];
    coarse = shared;
  }
  LAGWISE_DEVICE Complex<T> operator()(int j) const {
    if (j < 4) return j == 0 ? Complex<T>{1, 0} : fine[j - 1];
    Complex<T> base = halfway;
    if (j % (R / 2) >= 4) {
      const ComplexPair<T> pair = coarse[(j % (R / 2) / 4 - 1) * Threads];
      base = j < R / 2 ? pair.first : pair.second;
    }
    return j % 4 == 0 ? base : times(base, fine[j % 4 - 1]);
  }
};

enum PassOptions {
  kCyclicTransform = 1,
  kRebuiltTwiddles = 2,
  kPrefetchToL2 = 4,  // the window after next, where one turn is too short to hide a load
};

/// One thread's part. Blocks is the number of blocks that should share a multiprocessor.
template <class T, int Outer, int R, int Blocks, int Options>
class Passes {
 public:
  using Element = T;
  static constexpr int kOuter = Outer, kInner = R, kBlocks = Blocks;
  static constexpr bool kCyclic = (Options & kCyclicTransform) != 0;
  static constexpr bool kPrefetches = (Options & kPrefetchToL2) != 0;
  static constexpr int kThreads = Outer * R;
  static constexpr int kColumns = R * R;
  static constexpr int kLength = 2 * Outer * kColumns;
  // Free of bank conflicts by column and, in units of 16 bytes, by row.
  static constexpr int kPitch = R + 16 / sizeof(Complex<T>);
  static constexpr int kTile = R * kPitch + (R == 8 ? 8 : 0);
  static constexpr bool kRebuildsTwiddles = (Options & kRebuiltTwiddles) != 0;
  static_assert(kThreads % kWarp == 0 && (!kCyclic || 2 * R <= kWarp));

  using Held = HeldFactors<T, R, kThreads>;
  using Twiddles = std::conditional_t<kRebuildsTwiddles, RebuiltPowers<T, R, kThreads>, Held>;
  using Column = Complex<T>[Outer];

  struct Shared {
    static constexpr int kPad = R < kWarp ? 1 : 0;  // one warp reads several rows of a table
    alignas(16) Complex<T> tiles[Outer * kTile];
    ComplexPair<T> forward[Outer][R / 2 + kPad];
    ComplexPair<T> backward[R][pairs_for(Outer) + kPad];
    ComplexPair<T> powers[Twiddles::kSharedPairs];
  };

  /// A block-wide barrier must follow.
  LAGWISE_DEVICE Passes(Shared& shared, const FusedArguments<T>& arguments)
      : shared_(shared), arguments_(arguments) {
    constexpr int kPairs = pairs_for(Outer);
    const unsigned t = threadIdx.x;
    twiddles_.load(arguments.twiddles, shared.powers);
    if (t < Outer * R / 2) shared.forward[t / (R / 2)][t % (R / 2)] = arguments.forward[t];
    if (t < R * kPairs) shared.backward[t / kPairs][t % kPairs] = arguments.backward[t];
  }

  LAGWISE_DEVICE void load_spectrum(int index) {
    constexpr Index kPairs = kThreads * R / 2;
    const ComplexPair<T>* table = arguments_.spectra + index * (kCyclic ? 2 : 1) * kPairs;
    spectrum_.load(table);
    if constexpr (kCyclic) mirror_.load(table + kPairs);
  }

  static LAGWISE_DEVICE void first_pass(const T* points, unsigned column, Column& out) {
    Column z;
#pragma unroll
    for (int j = 0; j < Outer; ++j) {
      if constexpr (kCyclic) {
        z[j] = (reinterpret_cast<const Complex<T>*>(points) + column)[j * kColumns];
      } else {
        z[j] = {(points + column)[j * kColumns], (points + column)[(j + Outer) * kColumns]};
      }
    }
    dft<Outer, 1, kCyclic ? 0 : 1>(z, out);
  }

  /// Calls visit(k1, cell) on a column of the tiles.
  template <class F>
  LAGWISE_DEVICE void for_each_cell(unsigned column, F visit) const {
    Complex<T>* cell = shared_.tiles + column / R * kPitch + column % R;
#pragma unroll
    for (int k = 0; k < Outer; ++k) visit(k, cell[k * kTile]);
  }

  /// Passes 2 and 3, the product with the spectrum, and the inverses of passes 3 and 2.
  LAGWISE_DEVICE void filter_tile() const {
    Complex<T> u[R], v[R];
    forward_tile(v);
    if constexpr (kCyclic) {
      Complex<T> product[R];
      mix_with_mirror(v, product);
      dft<R, -1>(product, u);
    } else {
      dft<R, -1>(v, u, any_weights([&](int j) { return spectrum_(j); }));
    }
    // Or the assembler keeps the rebuilt twiddles alive, and spills.
    if constexpr (kRebuildsTwiddles) __syncwarp();
    inverse_tile(u);
  }

  /// Passes 2 and 3, which leave this thread's bins in `v`.
  LAGWISE_DEVICE void forward_tile(Complex<T> (&v)[R]) const {
    const auto [k1, column, row] = my_tile();
    Complex<T> u[R];
#pragma unroll
    for (int j = 0; j < R; ++j) u[j] = column[j * kPitch];
    dft<R, 1>(u, v, twiddle_weights([&](int j) { return factor_at<R>(shared_.forward[k1], j); }));
#pragma unroll
    for (int j = 0; j < R; ++j) column[j * kPitch] = v[j];
    __syncwarp();

#pragma unroll
    for (int j = 0; j < R / 2; ++j) {
      const ComplexPair<T> pair = row[j];
      u[2 * j] = pair.first;
      u[2 * j + 1] = pair.second;
    }
    dft<R, 1>(u, v, twiddle_weights([&](int j) { return twiddles_(j); }));
  }

  /// The rest of the way back, after the inverse DFT of this thread's bins into `u`.
  LAGWISE_DEVICE void inverse_tile(Complex<T> (&u)[R]) const {
    const auto [k1, column, row] = my_tile();
    Complex<T> v[R];
#pragma unroll
    for (int j = 1; j < R; ++j) u[j] = times(u[j], conj(twiddles_(j)));
#pragma unroll
    for (int j = 0; j < R / 2; ++j) row[j] = {u[2 * j], u[2 * j + 1]};
    __syncwarp();

#pragma unroll
    for (int j = 0; j < R; ++j) u[j] = column[j * kPitch];
    dft<R, -1>(u, v);
#pragma unroll
    for (int j = 0; j < R; ++j) column[j * kPitch] = v[j];
  }

  /// The factors that a column takes into the last pass.
  LAGWISE_DEVICE auto last_weights(unsigned column) const {
    const auto factor = [row = shared_.backward[column / R]](int k) {
      return factor_at<Outer>(row, k);
    };
    return Weights<kCyclic, decltype(factor)>{factor};
  }

  /// Stores the window's outputs, and reports it if they do not show that it was in range.
  LAGWISE_DEVICE void last_pass(const Column& in, unsigned column, const Window<T>& window) const {
    T* const destination = in_global_memory(window.destination);
    const Gain<T> gain = window.gain;
    const int outputs = window.outputs;
    const auto weights = last_weights(column);
    T witness;
    if constexpr (kCyclic) {
      Column z;
      dft<Outer, -1>(in, z, weights);
      witness = z[0].re;
      store_interleaved(z, gain, destination + 2 * column, outputs - 2 * column);
    } else {
      const RealOutputs<T, Outer> real(in, weights);
      witness = real.template at<0>();
      const int room = outputs - column;
      T* const first = destination + column;
      real.emit_below(outputs, kColumns, [&](int j, T value) {
        const T result = gain(value);
        if (j * kColumns < room) first[j * kColumns] = result;
      });
    }
    // A lone output is often exactly zero, so a partial sum speaks for it too.
    if (column == 0 && !clears_window(fabs(witness) + fabs(in[0].im))) report(window);
  }

 private:
  struct TilePart {
    int k1;
    Complex<T>* column;
    ComplexPair<T>* row;
  };

  LAGWISE_DEVICE TilePart my_tile() const {
    const int k1 = tile_of(threadIdx.x / R, Outer, kCyclic);
    Complex<T>* tile = shared_.tiles + k1 * kTile;
    return {k1, tile + threadIdx.x % R,
            reinterpret_cast<ComplexPair<T>*>(tile + threadIdx.x % R * kPitch)};
  }

  /// out[k] = spectrum[k] Z[k] + mirror[k] conj(Z[M - k]) untangles, multiplies and tangles again.
  LAGWISE_DEVICE void mix_with_mirror(const Complex<T>* z, Complex<T>* out) const {
    const unsigned t = threadIdx.x;
    const int partner = t < R ? (R - t) % R : t < 2 * R ? t ^ (R - 1) : (t ^ (2 * R - 1)) % kWarp;
#pragma unroll
    for (int j = 0; j < R; ++j) {
      const T re = t == 0 ? z[(R - j) % R].re : z[R - 1 - j].re;
      const T im = t == 0 ? z[(R - j) % R].im : z[R - 1 - j].im;
      const Complex<T> other{__shfl_sync(~0U, re, partner), -__shfl_sync(~0U, im, partner)};
      out[j] = times_add(other, mirror_(j), times(z[j], spectrum_(j)));
    }
  }

  static LAGWISE_DEVICE void store_interleaved(const Complex<T>* z, Gain<T> gain, T* to, int room) {
    constexpr int kSpacing = 2 * kColumns;
    if (room > (Outer - 1) * kSpacing + 1 &&
        reinterpret_cast<std::uintptr_t>(to) % sizeof(Complex<T>) == 0) {
#pragma unroll
      for (int j = 0; j < Outer; ++j) {
        reinterpret_cast<Complex<T>*>(to)[j * kColumns] = {gain(z[j].re), gain(z[j].im)};
      }
    } else {
#pragma unroll
      for (int j = 0; j < Outer; ++j) {
        if (j * kSpacing < room) to[j * kSpacing] = gain(z[j].re);
        if (j * kSpacing + 1 < room) to[j * kSpacing + 1] = gain(z[j].im);
      }
    }
  }

  LAGWISE_DEVICE void report(const Window<T>& window) const {
    const WindowList<T>& suspects = arguments_.suspects;
    if (suspects.header == nullptr) return;
    suspects.windows[atomicAdd(&suspects.header->count, 1)] = window;
  }

  Shared& shared_;
  const FusedArguments<T>& arguments_;
  Twiddles twiddles_;
  Held spectrum_{};
  Held mirror_{};
};

}  // namespace lagwise::cuda
