#include "plan/image/lag_algebra.hpp"

#include "core/compensated_sum.hpp"
#include "core/fail.hpp"
#include "core/views/layout.hpp"
#include "plan/correlation/checks.hpp"

namespace lagwise::detail {
namespace {

// Reversing and scaling all taps as one row is the same as doing so in two dimensions.
Filter as_one_row(std::vector<double> taps, Operation operation, Scale scale) {
  const Reduction whole{{.taps = std::ssize(taps)}};
  return reduce_filter(std::move(taps), whole, {.operation = operation, .scale = scale});
}

}  // namespace

ImageGeometry::ImageGeometry(Shape<2> image, Shape<2> filter, const ImageOptions& options)
    : image_(image), filter_(filter), options_(options) {
  if (checked_size(image.extents) == 0 || checked_size(filter.extents) == 0) {
    fail(ErrorCode::invalid_argument,
         "expected an image and a filter of at least [1 x 1], but got {} and {}",
         describe(image.extents), describe(filter.extents));
  }
  if (options.images_per_filter < 1 || options.longest_transform < 0) {
    fail(ErrorCode::invalid_argument,
         "expected images_per_filter >= 1 and longest_transform >= 0, but got {} and {}",
         options.images_per_filter, options.longest_transform);
  }
  for (const int axis : {0, 1}) {
    if (along(axis).lags == Lags::valid() && filter[axis] > image[axis]) {
      fail(ErrorCode::shape_mismatch,
           "a filter of shape {} has no valid lag on an image of shape {}; the two are never "
           "swapped, so pass the larger as the image or name the lags",
           describe(filter.extents), describe(image.extents));
    }
    check_correlation(image[axis], filter[axis], along(axis));
    axes_[axis] = reduce(image[axis], filter[axis], along(axis));
  }
  checked_size(Shape<2>(axes_[0].problem.outputs, axes_[1].problem.outputs).extents);
}

CorrelatorOptions ImageGeometry::along(int axis) const {
  return {.lags = axis == 0 ? options_.lags.rows : options_.lags.columns,
          .operation = options_.operation,
          .circular = options_.circular};
}

ImageLags ImageGeometry::lags() const {
  return {resolve_lags(image_[0], filter_[0], along(0)),
          resolve_lags(image_[1], filter_[1], along(1))};
}

ImageProblem ImageGeometry::problem() const {
  return {.axes = {axes_[0].problem, axes_[1].problem},
          .norm_power = options_.scale == Scale::coefficient ? 1 : 0};
}

ImageProblem ImageGeometry::untrimmed_problem() const {
  ImageProblem untrimmed = problem();
  for (const int axis : {0, 1}) {
    untrimmed.axes[axis].taps = filter_[axis];
    untrimmed.axes[axis].first_lag -= axes_[axis].first_tap;
  }
  return untrimmed;
}

ImageProblem ImageGeometry::autocorrelation_problem() const {
  if (options_.operation != Operation::correlate) {
    fail(ErrorCode::invalid_argument,
         "an autocorrelation takes Operation::correlate, but got Operation::convolve; to convolve "
         "images with themselves, pass them as the filters");
  }
  ImageProblem untrimmed = untrimmed_problem();
  untrimmed.autocorrelation = true;
  untrimmed.norm_power = options_.scale == Scale::none ? 0 : options_.scale == Scale::norm ? 1 : 2;
  return untrimmed;
}

Filter ImageGeometry::reduce_filter(std::vector<double> taps) const {
  const Filter whole = as_one_row(std::move(taps), options_.operation, options_.scale);
  const Index rows = axes_[0].problem.taps;
  const Index columns = axes_[1].problem.taps;
  std::vector<double> kept(rows * columns);
  const Shape<2> reach = options_.circular ? filter_ : Shape<2>(rows, columns);
  const double* first = &whole.taps[axes_[0].first_tap * filter_[1] + axes_[1].first_tap];
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      CompensatedSum folded;
      for (Index i = row; i < reach[0]; i += rows) {
        for (Index j = column; j < reach[1]; j += columns) folded.add(first[i * filter_[1] + j]);
      }
      kept[row * columns + column] = folded.value();
    }
  }
  Filter filter = as_one_row(std::move(kept), Operation::correlate, Scale::none);
  filter.exponent += whole.exponent;
  return filter;
}

}  // namespace lagwise::detail
