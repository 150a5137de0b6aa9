// The passes over a trace that remove spikes and hum. This header needs no Highway.
#pragma once

#include <span>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

/// Windows and blocks are multiples of this many samples, which fill the widest vector.
inline constexpr Index kEditGrain = 16;

/// A cosine and a sine for each harmonic: `2 * harmonics` rows of `block` samples.
template <class T>
struct WaveTable {
  const T* rows;
  Index harmonics;
  Index block;
};

template <class T>
struct EditKernels {
  double (*mean)(std::span<const T> samples);
  void (*add)(std::span<T> samples, T offset);

  /// The largest |x - centre| of a window, and how many of them reach `level`.
  T (*peak)(std::span<const T> window, T centre);
  Index (*count_from)(std::span<const T> window, T centre, T level);

  /// `sums[b][row]` is the dot product of that row and block b of x - centre. The last block may
  /// be short.
  void (*project)(std::span<const T> samples, T centre, WaveTable<T> waves, T* sums);
  /// Subtracts from block b each row times `weights[b][row]`. `results` may be the samples.
  void (*subtract)(std::span<const T> samples, WaveTable<T> waves, const T* weights, T* results);
};

template <class T>
EditKernels<T> edit_kernels(InstructionSet set = default_instruction_set());

}  // namespace lagwise::cpu
