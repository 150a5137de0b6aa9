// A whole transform as passes over one item in shared memory. Tables say where everything lies, so
// one kernel serves every length, real or complex, of one axis or two. This needs no CUDA.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/fft/engine.hpp"
#include "core/unit_roots.hpp"

namespace lagwise::cuda {

inline constexpr int kWidestRadix = 16;
inline constexpr int kMostFftPasses = 24;

/// Counts complex numbers from the start of an item.
using Offset = std::uint16_t;

/// One thread's work in a pass.
struct alignas(4) Butterfly {
  Offset place;
  /// Its column of the pass's weights, or in a pass of pairs the other place.
  Offset other;
};

struct FftPass {
  /// With a radix r of 1 or more, a butterfly replaces the points at place + j stride by their
  /// forward DFT, after multiplying them by weights[j columns + other] if `columns` is not 0.
  /// If the weights are the powers of one number, only those for j = 1, 2, 4 and 8 are stored, in
  /// that order, and `has_powers` is set.
  ///
  /// The others turn bins k and n - k of the even and odd samples, taken as one complex signal,
  /// into those of the real signal or back. Pair i has weights[i]. The first `columns` pairs are
  /// zero frequency and Nyquist, which are real.
  enum Radix : int { kUntangle = 0, kTangle = -1 };

  int radix;
  int stride;
  int columns;
  bool has_powers;
  int count;
  int first_butterfly;
  int first_weight;
};

struct FftSchedule {
  std::vector<FftPass> passes;
  std::vector<Butterfly> butterflies;
  std::vector<detail::Complex> weights;
  /// Of each element, row by row. Real samples share a place in twos if their number is even.
  std::vector<Offset> inputs;
  std::vector<Offset> outputs;
  int places = 0;
  /// Whether passes read places that no input fills, which must hold zeros.
  bool reads_zeros = false;
};

/// If not, a schedule takes Bluestein's two longer transforms.
bool has_small_factors(Index length, int largest = kWidestRadix);

/// Nothing if it needs more than `most_places`. Any `banks` neighbouring butterflies lie in
/// different banks, as far as that can be.
std::optional<FftSchedule> schedule_fft(const detail::FftProblem& problem,
                                        detail::FftDirection direction, int most_places, int banks);

}  // namespace lagwise::cuda
