#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cpu/fft/chirp.hpp"
#include "cpu/fft/radix_passes.hpp"

namespace lagwise::cpu::fft {

/// 0, step, 2 step, ...
std::vector<Slot> even_slots(Index count, Index step);
/// The slots of the real and imaginary vectors of each point. Exchanging the two on the way in and
/// on the way out turns a forward transform into an inverse.
std::vector<Slot> part_slots(const std::vector<Slot>& points, int lanes, bool exchanged = false);

/// A forward complex transform in each lane of a buffer, in place. Nothing is reordered: whoever
/// reads the result looks each bin up in `bins()`.
template <class T>
class LaneFft {
 public:
  LaneFft(const Kernels<T>& kernels, const LaneRecipe& recipe);

  Index length() const { return std::ssize(bins_); }
  const std::vector<Slot>& bins() const { return bins_; }
  /// In units of T. The input is the first `length()` points.
  Index buffer_size() const { return (chirp_ ? 2 : 1) * padded_ * kernels_.point(); }
  /// Those that the walk takes in `run`.
  Index steps() const { return (chirp_ ? 2 : 1) * passes_.steps(); }

  void run(T* buffer, Walk& walk) const {
    chirp_ ? convolve_with_chirp(buffer, walk) : passes_.forward(buffer, walk);
  }
  std::string explain() const;

 private:
  void convolve_with_chirp(T* buffer, Walk& walk) const;

  Kernels<T> kernels_;
  Index padded_;
  RadixPasses<T> passes_;
  std::vector<Slot> bins_;
  std::optional<Chirp<T>> chirp_;
  std::vector<Slot> padded_bins_;
  std::vector<Slot> convolved_samples_;
};

/// The slots of an inverse transform's samples: sample j is bin -j of the forward transform.
std::vector<Slot> reversed_bins(std::vector<Slot> bins);

}  // namespace lagwise::cpu::fft
