// A recording that may be a sweep, and where it is live.
#pragma once

#include <span>
#include <vector>

#include "lagwise/fft.hpp"

namespace lagwise::survey {

/// Where a sweep starts or ends, in samples. A taper's faint tip is lost in noise.
struct Edge {
  /// It is surely live here.
  Index inner = 0;
  /// It is surely not live beyond this.
  Index outer = 0;
  /// From `inner` to nearly full level.
  Index ramp = 0;
};

struct Signal {
  /// `values` must be finite.
  explicit Signal(std::span<const double> values);

  /// Without their bias, and divided by their peak. Padding at either end is zero.
  std::vector<float> samples;
  Edge start;
  Edge end;
  /// The samples to which the edges are rounded.
  Index precision = 1;
  /// The root mean square where it is loud, in the original units. 0 if it never varies.
  double level = 0;
  /// The power of the steady noise after its end, as a share of the sweep's.
  double noise = 0;
  /// From `start.outer` to `end.outer`: the sum of squares of `samples`, and its centre in time.
  double energy = 0;
  double centre = 0;
  /// The quiet samples between its start and its end.
  Index gap = 0;

  Index size() const { return std::ssize(samples); }
  Index duration() const { return end.inner - start.inner; }
  std::span<const float> between(Index first, Index last) const {
    return std::span(samples).subspan(first, last - first);
  }
  /// It ends before the recording does.
  bool falls_quiet() const { return 50 * (size() - end.inner) > size(); }
  /// It swings to and fro for longer than a pulse rings.
  bool oscillates() const;
  /// Its samples tell little of the next ones.
  bool is_white() const;
};

/// What the means of its parts agree on, or 0. The plain mean would hold some of a sweep's slowest
/// cycle.
double bias_of(std::span<const double> values);

/// The sum of products over the shorter one's length.
double dot(std::span<const float> a, std::span<const float> b);

/// A plan for one thread, of at least that many points.
Fft<float> fft_of_at_least(Index points);

}  // namespace lagwise::survey
