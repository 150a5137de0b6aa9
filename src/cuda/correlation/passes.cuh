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

#include "cuda/correlation/columns.cuh"
#include "cuda/correlation/factors.cuh"
#include "cuda/correlation/size_class.hpp"

namespace lagwise::cuda {

enum PassOptions {
  kCyclicTransform = 1,
  kRebuiltTwiddles = 2,
  kPrefetchToL2 = 4,  // a later window, where one turn is too short to hide a load
  kStreamedSpectrum = 8,
  kCentredTwiddles = 32,  // which put a factor on the bins between the two halves of `filter_tile`
  kSpareWarps = 64,   // for columns alone, so that each of the four schedulers has as many warps
  kFeederWarp = 128,  // which does nothing but fetch windows
  kSharedPair = 256,
  kFurtherBlock = 16 * kSharedPair,
};

/// The blocks of a cluster each hold their share of the tiles.
constexpr int in_cluster_of(int blocks) { return (blocks - 1) * kFurtherBlock; }

/// Centred twiddles, of which this many pairs wait in shared memory.
constexpr int in_shared_memory(int pairs) { return kCentredTwiddles | pairs * kSharedPair; }

/// One thread's part. Blocks is the number of blocks that should share a multiprocessor.
template <class T, int Outer, int R, int Blocks, int Options>
class Passes {
 public:
  using Element = T;
  static constexpr int kOuter = Outer, kInner = R, kBlocks = Blocks;
  static constexpr bool kCyclic = (Options & kCyclicTransform) != 0;
  static constexpr bool kPrefetches = (Options & kPrefetchToL2) != 0;
  static constexpr int kCluster = 1 + Options / kFurtherBlock;
  static constexpr int kOwnTiles = Outer / kCluster;
  static constexpr int kRows = Outer * R, kOwnRows = kOwnTiles * R;
  static constexpr int kColumnThreads =
      (Options & kSpareWarps) != 0 ? detail::round_up(kOwnRows, 4 * kWarp) : kOwnRows;
  static constexpr int kThreads = kColumnThreads + ((Options & kFeederWarp) != 0 ? kWarp : 0);
  static constexpr int kColumns = R * R;
  static constexpr int kLength = 2 * Outer * kColumns;
  // Free of bank conflicts by column and, in units of 16 bytes, by row.
  static constexpr int kPitch = R + 16 / sizeof(Complex<T>);
  static constexpr int kTile = R * kPitch + (R == 8 ? 8 : 0);
  static constexpr bool kCentred = (Options & kCentredTwiddles) != 0;
  static constexpr int kForwardPairs = kCentred ? R / 4 : R / 2;
  static_assert(kOwnRows % kWarp == 0 && (!kCyclic || (2 * R <= kWarp && !kCentred)));

  using Held = HeldFactors<T, R, kRows>;
  using Twiddles = std::conditional_t<
      kCentred, CentredPowers<T, R, kRows, kOwnRows, Options % kFurtherBlock / kSharedPair>,
      std::conditional_t<(Options & kRebuiltTwiddles) != 0, RebuiltPowers<T, R, kRows, kOwnRows>,
                         Held>>;
  using Spectrum =
      std::conditional_t<(Options & kStreamedSpectrum) != 0, StreamedFactors<T, R, kRows>, Held>;
  using Column = Complex<T>[Outer];

  struct Shared {
    static constexpr int kPad = R < kWarp ? 1 : 0;  // one warp reads several rows of a table
    alignas(16) Complex<T> tiles[kOwnTiles * kTile];
    ComplexPair<T> forward[kOwnTiles][kForwardPairs + kPad];
    ComplexPair<T> backward[R][pairs_for(Outer) + kPad];
    ComplexPair<T> powers[Twiddles::kSharedPairs];
  };

  /// This thread's place among all those that share the window.
  static LAGWISE_DEVICE unsigned row() { return blockIdx.x % kCluster * kThreads + threadIdx.x; }

  /// A block-wide barrier must follow.
  LAGWISE_DEVICE Passes(Shared& shared, const FusedArguments<T>& arguments)
      : shared_(shared), arguments_(arguments) {
    constexpr int kPairs = pairs_for(Outer);
    const unsigned t = threadIdx.x;
    if (kThreads == kOwnRows || t < kOwnRows)
      twiddles_.load(arguments.twiddles + row(), shared.powers);
    const auto powers = [&](int k1) { return arguments.forward + k1 * (R / 2); };
    if (t < kOwnTiles * kForwardPairs) {
      const int tile = t / kForwardPairs, p = t % kForwardPairs;
      const ComplexPair<T>* const own = powers(blockIdx.x % kCluster * kOwnTiles + tile);
      shared.forward[tile][p] = kCentred ? centred_pair<R>(own, p) : own[p];
    }
#pragma unroll
    for (unsigned first = 0; first < R * kPairs; first += kThreads) {
      const unsigned entry = first + t;
      if (entry >= R * kPairs) break;
      const int power = entry / kPairs - (kCentred ? R / 2 : 0), p = entry % kPairs;
      const auto inverse = [&](int k1) {
        const Complex<T> factor = factor_at<R>(powers(k1 % Outer), abs(power));
        return power < 0 ? factor : conj(factor);
      };
      shared.backward[entry / kPairs][p] = {inverse(p), inverse(p + kPairs)};
    }
  }

  LAGWISE_DEVICE void load_spectrum(int index) {
    constexpr Index kPairs = kRows * R / 2;
    const ComplexPair<T>* table = arguments_.spectra + index * (kCyclic ? 2 : 1) * kPairs + row();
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
    Complex<T>* const own = shared_.tiles + column / R * kPitch + column % R;
#pragma unroll
    for (int block = 0; block < kCluster; ++block) {
      Complex<T>* const cell = kCluster == 1 ? own : in_block_of_cluster(own, block);
#pragma unroll
      for (int k = 0; k < kOwnTiles; ++k) visit(block * kOwnTiles + k, cell[k * kTile]);
    }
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
    // Or the assembler keeps the twiddles from shared memory alive, and spills.
    if constexpr (Twiddles::kSharedPairs > 1) __syncwarp();
    inverse_tile(u);
  }

  /// Passes 2 and 3, which leave this thread's bins in `v`.
  LAGWISE_DEVICE void forward_tile(Complex<T> (&v)[R]) const {
    const auto [k1, column, row] = my_tile();
    Complex<T> u[R];
#pragma unroll
    for (int j = 0; j < R; ++j) u[j] = column[j * kPitch];
    const ComplexPair<T>* const powers = shared_.forward[k1];
    dft<R, 1>(u, v, any_weights<Twiddles::kOne>([&](int j) {
                return kCentred ? centred_power<R>(j, [&](int p) { return powers[p]; })
                                : factor_at<R>(powers, j);
              }));
#pragma unroll
    for (int j = 0; j < R; ++j) column[j * kPitch] = v[j];
    __syncwarp();

    load_pairs(row, u);
    dft<R, 1>(u, v, any_weights<Twiddles::kOne>([&](int j) { return twiddles_(j); }));
  }

  /// The rest of the way back, after the inverse DFT of this thread's bins into `u`.
  LAGWISE_DEVICE void inverse_tile(Complex<T> (&u)[R]) const {
    const auto [k1, column, row] = my_tile();
    Complex<T> v[R];
#pragma unroll
    for (int j = 0; j < R; ++j) {
      if (j != Twiddles::kOne) u[j] = times(u[j], conj(twiddles_(j)));
    }
    store_pairs(u, row);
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
    return any_weights<kCyclic ? 0 : kNoneIsOne>(factor);
  }

  /// Stores the window's outputs, and reports it if they do not show that it was in range.
  LAGWISE_DEVICE void last_pass(const Column& in, unsigned column, const Window<T>& window) const {
    const auto weights = last_weights(column);
    if constexpr (kCyclic) {
      Column z;
      dft<Outer, -1>(in, z, weights);
      store_interleaved(z, window.gain, in_global_memory(window.destination) + 2 * column,
                        window.outputs - 2 * column);
      if (column == 0) {
        report_if_suspect(window, fabs(z[0].re) + fabs(in[0].im), arguments_.suspects);
      }
    } else {
      constexpr int kGroup = Outer < 16 ? 3 : 5;
      finish_column<kColumns, kGroup>(in, weights, column, window, arguments_.suspects);
    }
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

  Shared& shared_;
  const FusedArguments<T>& arguments_;
  Twiddles twiddles_;
  Spectrum spectrum_{};
  Held mirror_{};
};

}  // namespace lagwise::cuda
