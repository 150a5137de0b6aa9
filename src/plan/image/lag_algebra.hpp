// The lag algebra of two axes.
#pragma once

#include <array>
#include <vector>

#include "core/image/engine.hpp"
#include "lagwise/image_correlator.hpp"
#include "plan/correlation/lag_algebra.hpp"

namespace lagwise::detail {

/// The shapes and options of a 2-D correlation.
class ImageGeometry {
 public:
  /// Throws unless they describe a correlation within the limits.
  ImageGeometry(Shape<2> image, Shape<2> filter, const ImageOptions& options);

  Shape<2> image() const { return image_; }
  Shape<2> filter() const { return filter_; }
  const ImageOptions& options() const { return options_; }
  ImageLags lags() const;

  ImageProblem problem() const;
  /// The same with every tap of the filter, whether or not it meets the image.
  ImageProblem untrimmed_problem() const;
  /// For a filter of the image's shape, which is the image.
  ImageProblem autocorrelation_problem() const;

  /// The taps of `problem()`: reversed, scaled, trimmed or wrapped, and brought to a safe size.
  Filter reduce_filter(std::vector<double> taps) const;

 private:
  CorrelatorOptions along(int axis) const;

  Shape<2> image_;
  Shape<2> filter_;
  ImageOptions options_;
  std::array<Reduction, 2> axes_;
};

}  // namespace lagwise::detail
