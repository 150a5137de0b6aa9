// The L2 norms of rows, for any finite amplitudes.
#pragma once

#include "cuda/correlation/rows.hpp"
#include "cuda/threads.cuh"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// Long rows are cut into pieces of this many elements, one for each warp.
inline constexpr Index kPiece = 4096;

/// Sums of squares at three scales, of which one is in range for any finite float64 trace.
struct Squares {
  static constexpr int kScales = 3;
  static constexpr int kBits = 600;
  double sums[kScales];  // of the samples times 1, 2^-kBits and 2^kBits
};

template <class T>
constexpr int kScalesNeeded = sizeof(T) < sizeof(double) ? 1 : Squares::kScales;

/// Adds term(i, scale) over i in [begin, end) across a warp.
template <class T, class Term>
LAGWISE_DEVICE Squares add_squares(Index begin, Index end, Term term) {
  const Team warp(kWarp);
  KahanSum<double> sums[kScalesNeeded<T>];
#pragma unroll 4
  for (Index i = begin + warp.lane(); i < end; i += kWarp) {
#pragma unroll
    for (int s = 0; s < kScalesNeeded<T>; ++s) sums[s].add(term(i, s));
  }
  Squares total{};
#pragma unroll
  for (int s = 0; s < kScalesNeeded<T>; ++s) total.sums[s] = warp.sum(sums[s].value);
  return total;
}

template <class T, class Signals>
__global__ void square_pieces(const __grid_constant__ Signals signals, Index pieces, Squares* out) {
  const Team warp(kWarp);
  warp.for_each_item(signals.size() * pieces, [&](Index item) {
    const auto row = signals[item / pieces];
    const Index begin = item % pieces * kPiece;
    const Squares squares =
        add_squares<T>(begin, std::min(begin + kPiece, row.size()), [&](Index i, int scale) {
          const double factor = scale == 0 ? 1 : scale == 1 ? 0x1p-600 : 0x1p600;
          const double sample = row[i] * factor;
          return sample * sample;
        });
    if (warp.lane() == 0) out[item] = squares;
  });
}

LAGWISE_DEVICE WideNumber inverse_norm(const Squares& squares) {
  double sum = squares.sums[0];
  int bits = 0;
  if (!(sum < 0x1p1000)) {
    sum = squares.sums[1] == 0 ? sum : squares.sums[1];
    bits = -Squares::kBits;
  } else if (sum < 0x1p-900) {
    sum = squares.sums[2];
    bits = Squares::kBits;
  }
  if (sum == 0) return {};
  if (!(sum <= std::numeric_limits<double>::max()))
    return {std::numeric_limits<double>::quiet_NaN(), 0};
  int exponent = 0;
  const double mantissa = frexp(1 / sqrt(sum), &exponent);
  return {mantissa, exponent + bits};
}

template <class T, class Signals>
__global__ void invert_norms(const __grid_constant__ Signals signals, Index pieces,
                             const Squares* squares, WideNumber* out) {
  const Team warp(kWarp);
  warp.for_each_item(signals.size(), [&](Index row) {
    const Squares total = add_squares<T>(
        0, pieces, [&](Index i, int scale) { return squares[row * pieces + i].sums[scale]; });
    if (warp.lane() == 0) out[row] = inverse_norm(total);
  });
}

/// One over the norm of each row, or 1 for zeros. `signals` and its rows have size() and [], and
/// there are at most `most` rows of at most `longest` elements.
template <class T, class Signals>
Scratch<WideNumber> inverse_norms(const Workspace& workspace, const Signals& signals, Index most,
                                  Index longest, cudaStream_t stream) {
  const Index pieces = detail::divide_up(longest, kPiece);
  const auto squares = workspace.scratch<Squares>(most * pieces, stream);
  auto norms = workspace.scratch<WideNumber>(most, stream);
  launch(square_pieces<T, Signals>, grid_for(workspace.card(), most * pieces, kWarp), stream,
         signals, pieces, squares.get());
  launch(invert_norms<T, Signals>, grid_for(workspace.card(), most, kWarp), stream, signals, pieces,
         squares.get(), norms.get());
  return norms;
}

}  // namespace lagwise::cuda
