// The 2-D vector routines of one instruction set, as plain function pointers.
#pragma once

#include <array>

#include "core/integers.hpp"
#include "cpu/correlation/vector_code.hpp"
#include "cpu/fft/kernels.hpp"
#include "cpu/walk.hpp"

namespace lagwise::cpu {

/// Real points in scratch memory, in whole vectors. Rows from `fold` on lie one vector after the
/// first rows, which makes them the imaginary parts.
template <class T>
struct Tile {
  T* data = nullptr;
  Index row_step = 0;
  Index vector_step = 0;
  Index fold = 0;

  T* row(Index index, Index lanes) const {
    return data + (index < fold ? index * row_step : (index - fold) * row_step + lanes);
  }
};

/// Pixels with unit stride along a row, and the rows and columns of a tile that they belong to.
template <class T>
struct Patch {
  T* pixels = nullptr;
  Index pitch = 0;
  detail::IndexRange rows;
  detail::IndexRange columns;
};

/// A piece of a filter is at most this many taps each way, which bounds the length of plain sums.
inline constexpr int kLongestPiece = 7;

/// One piece of a filter, slid over a padded window.
template <class T>
struct Slide {
  const T* window;
  Index window_pitch;
  const T* taps;
  Index tap_pitch;
  Index tap_columns;
  Index rows;  // rounded up to `slide_rows`
  Index vectors;
  T* sums;
  /// Kahan's corrections, laid out like `sums`. Null if this is the only piece.
  T* errors;
  Index sum_pitch;
  bool first;
};

template <class T>
struct TileRoutines {
  int slide_rows;
  /// Fills `rows` of the tile with the patch times `gain`, and zeros round it. Returns the largest
  /// absolute value of the pixels, which may miss a NaN.
  T (*load)(const Patch<const T>& from, T gain, const Tile<T>& to, detail::IndexRange rows,
            Index vectors);
  /// The patch starts at column 0.
  void (*store)(const Tile<T>& from, Gain<T> gain, const Patch<T>& to);
  /// By the number of rows of taps.
  std::array<void (*)(const Slide<T>&, Walk& source, Walk& target), kLongestPiece + 1> slide;
};

inline constexpr int kLargestLineRadix = 16;

/// One term of an output channel: an input and a filter, each as its method keeps them.
template <class T>
struct Term {
  const T* input;
  const T* filter;
};

template <class T>
struct LineRoutines {
  /// On each run of `radix` points: a DFT, the product with conj(filter), and the inverse DFT.
  /// Null where there are too few registers for the radix.
  std::array<void (*)(T* line, const T* filter, Index points, Walk&), kLargestLineRadix + 1> filter;
  /// Transposes `count` squares of lanes x lanes complex numbers.
  void (*transpose)(const T* from, Index from_step, T* to, Index to_step, Index count);
  /// The sum of input x conj(filter), each from `offset` on. Its error does not grow with `count`.
  void (*sum_products)(const Term<T>* terms, Index count, Index offset, Index points, T* line);
};

/// The steps of a walk that each block of `slide_rows` sums takes.
constexpr int slide_steps(int rows, int vector_bytes) { return (rows * vector_bytes + 63) / 64; }

template <class T>
struct ImageCode {
  RowRoutines<T> rows;
  TileRoutines<T> tiles;
  LineRoutines<T> lines;
  fft::PassKernels<T> passes;
};

template <class T>
TileRoutines<T> tile_routines(InstructionSet set);
template <class T>
LineRoutines<T> line_routines(InstructionSet set);

}  // namespace lagwise::cpu
