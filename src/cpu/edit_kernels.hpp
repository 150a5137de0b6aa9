// The passes over a trace that remove spikes and hum. This header needs no Highway.
#pragma once

#include <algorithm>
#include <span>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

/// Windows and blocks are multiples of this many samples, which fill the widest vector.
inline constexpr Index kEditGrain = 16;

/// The last window ends with the trace, and one past either end is the nearest that exists.
template <class T>
std::span<const T> window_at(std::span<const T> trace, Index window, Index index) {
  return trace.subspan(std::clamp<Index>(index * window, 0, std::ssize(trace) - window), window);
}

/// A cosine and a sine for each harmonic: `2 * harmonics` rows of `block` samples. Their phase
/// is 0 in the middle of the block.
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

  /// The first window from `first` on in which a sample may exceed `multiple` times the median of
  /// |x - centre|, both there and in each neighbour. It is past the trace if there is none.
  Index (*next_suspect)(std::span<const T> samples, T centre, Index window, T multiple,
                        Index first);

  /// `sums[b][row]` is the dot product of that row and block b of x - centre. The last block may
  /// be short.
  void (*project)(std::span<const T> samples, T centre, WaveTable<T> waves, T* sums);
  /// Subtracts from block b each row times `weights[b][row]`. `results` may be the samples.
  void (*subtract)(std::span<const T> samples, WaveTable<T> waves, const T* weights, T* results);
};

template <class T>
EditKernels<T> edit_kernels(InstructionSet set = default_instruction_set());

}  // namespace lagwise::cpu
