// A signal's frequency against time. Times are in samples, and frequencies in cycles per sample.
#pragma once

#include <vector>

#include "survey/signal.hpp"

namespace lagwise::survey {

struct Range {
  double low = 0;
  double high = 0;
  bool holds(double value, double slack) const {
    return value >= low - slack && value <= high + slack;
  }
};

class Frequencies {
 public:
  /// Shorter signals have too few cycles to tell.
  static constexpr Index kFewestSamples = 100;

  /// The signal's duration must be at least kFewestSamples.
  explicit Frequencies(const Signal& signal);

  /// It has one frequency at a time, which rises or falls throughout.
  bool is_chirp() const { return is_chirp_; }
  bool rises() const { return track_.back().frequency > track_.front().frequency; }
  /// A chirp's largest distance from a straight line, as a share of its band.
  double curvature() const { return curvature_; }
  /// What a chirp's frequency may be between two times near one of its ends.
  Range between(double first, double last) const;
  /// For any signal: the band that leaves a tenth of the energy on each side.
  Range main_band() const;
  double resolution() const { return 1.0 / window_; }

 private:
  struct Point {
    double time = 0;
    double frequency = 0;
    /// The share of its window's energy that is at that frequency.
    double purity = 0;
  };

  void fit_line();
  double line_at(double time) const { return intercept_ + slope_ * time; }

  Index window_;
  std::vector<Point> track_;
  std::vector<float> spectrum_;
  bool is_chirp_ = false;
  bool is_linear_ = false;
  double intercept_ = 0;
  double slope_ = 0;
  double misfit_ = 0;
  double curvature_ = 0;
};

}  // namespace lagwise::survey
