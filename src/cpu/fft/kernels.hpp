// The vector code of the transforms, as tables of functions. This header needs no Highway.
//
// Kernels work on a buffer of points. A point is a vector of real parts and then a vector of
// imaginary parts, and each lane belongs to a transform of its own.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/fft/lines.hpp"
#include "cpu/fft/planner.hpp"
#include "cpu/instruction_set.hpp"
#include "lagwise/fft.hpp"

namespace lagwise::cpu::fft {

/// Where a point or a vector starts in a buffer, in units of T.
using Slot = std::int32_t;

inline constexpr int kUnrolledRadices[] = {2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16};
/// Other primes up to this one take a pass of loops.
inline constexpr int kLargestRadix = 127;

constexpr bool is_unrolled(int radix) { return std::ranges::count(kUnrolledRadices, radix) > 0; }

enum class Twiddles {
  first,  ///< Twiddles, and then a DFT with a positive exponent.
  last,   ///< Its inverse times the radix.
  none,   ///< The same where all twiddles are 1, and a butterfly's points are neighbours.
};

/// One sweep of butterflies over a buffer, in place. Steps of data are in units of T.
template <class T>
struct Pass {
  using Sweep = void (*)(const Pass&, T* buffer, Walk&);
  struct Loop {
    Index count = 1;
    Index data_step = 0;
    Index twiddle_step = 0;
  };

  Sweep forward = nullptr;
  Sweep inverse = nullptr;
  int radix = 1;
  Index leg = 0;  // between the points of a butterfly
  Loop outer, inner;
  /// radix - 1 for each butterfly.
  std::vector<std::complex<T>> twiddles;
  /// If not unrolled: exp(2 pi i j k / radix) for k from 1 in pairs, and j from 1 to radix / 2.
  std::vector<std::complex<T>> roots;
};

template <class T>
struct PassKernels {
  /// For `Twiddles::first` it is null unless the radix suits the registers.
  typename Pass<T>::Sweep (*sweep_for)(int radix, Twiddles twiddles);
};

template <class T>
struct MoveKernels {
  int lanes;
  /// Puts value i of each line in that line's lane at `slots[i]`, and zeros at the other slots.
  /// Spare lanes hold zeros or copies.
  void (*gather)(const Lines<const T>& lines, std::span<const Slot> slots, T* buffer);
  /// The way back, scaled.
  void (*scatter)(const T* buffer, const Slot* slots, T scale, const Lines<T>& lines);
  /// The same two for whole groups of lines that lie side by side, with `pitch` between their
  /// buffers.
  void (*gather_groups)(const Lines<const T>& lines, std::span<const Slot> slots, T* buffers,
                        Index pitch);
  void (*scatter_groups)(const T* buffers, Index pitch, const Slot* slots, T scale,
                         const Lines<T>& lines);
  /// The first two for the conjugates of complex lines that lie side by side, from the last to the
  /// first, as the other half of a real signal's spectrum does. Nothing is padded.
  void (*gather_mirrored)(const Lines<const T>& lines, const Slot* slots, T* buffer);
  void (*scatter_mirrored)(const T* buffer, const Slot* slots, T scale, const Lines<T>& lines);
  /// Multiplies the point at `slots[k]` by the k-th point of `lane_twiddles` and by `twiddles[k]`.
  /// Then lane l of it becomes lane k % lanes of point l at `to + k / lanes * pitch`.
  void (*turn)(const T* buffer, std::span<const Slot> slots, const T* lane_twiddles,
               const std::complex<T>* twiddles, T* to, Index pitch);
};

/// Untangling turns the transform of a real signal's even and odd samples, taken as `half`
/// complex numbers, into twice its spectrum, or a spectrum into that transform. Bins k and
/// half - k go together, and `twiddles[k]` is -i exp(-pi i k / half).
template <class T>
struct PointwiseKernels {
  using Complex = std::complex<T>;

  void (*multiply)(const Complex* a, const Complex* b, Complex* result, Index count,
                   MultiplyOptions options);
  /// Point k of `to` is the one at `slots[k]`, or without slots point k, times `factors[k]`.
  void (*multiply_points)(const T* from, const Slot* slots, std::span<const Complex> factors,
                          T* to);
  /// The same with one real factor, and with `step` between the points of `to`.
  void (*copy_points)(const T* from, std::span<const Slot> slots, T scale, T* to, Index step);
  /// Bins 1 to half - 1 of one line. `to` may be `from`.
  void (*untangle_line)(const Complex* from, Complex* to, Index half, const Complex* twiddles,
                        bool inverse);
  /// Bins 0 to half, which lie at `slots`. Going forward, the last is not read.
  void (*untangle_points)(T* buffer, const Slot* slots, Index half, const Complex* twiddles,
                          bool inverse);
  /// Turns the transform of a + i b, for real a and b of an odd length, into twice their own. Bin k
  /// of a stays at `a_slots[k]`, and that of b replaces bin -k at `b_slots[k]`, or a spare point.
  void (*separate_points)(T* buffer, const Slot* a_slots, std::span<const Slot> b_slots);
  /// The reverse, for points in order and with their parts exchanged. `a` gets all `length` points.
  void (*combine_points)(T* a, const T* b, Index length);
};

template <class T>
PassKernels<T> pass_kernels(InstructionSet set);
template <class T>
MoveKernels<T> move_kernels(InstructionSet set);
template <class T>
PointwiseKernels<T> pointwise_kernels(InstructionSet set);

template <class T>
struct Kernels : PassKernels<T>, MoveKernels<T>, PointwiseKernels<T> {
  explicit Kernels(InstructionSet instruction_set)
      : PassKernels<T>(pass_kernels<T>(instruction_set)),
        MoveKernels<T>(move_kernels<T>(instruction_set)),
        PointwiseKernels<T>(pointwise_kernels<T>(instruction_set)),
        set(instruction_set) {}

  /// The elements of T in a point.
  Index point() const { return 2 * this->lanes; }
  Planner planner() const { return {this->lanes, point() * Index{sizeof(T)}}; }

  InstructionSet set;
};

}  // namespace lagwise::cpu::fft
