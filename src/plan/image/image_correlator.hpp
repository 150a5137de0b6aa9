// What a 2-D Correlator holds: its table, its plan and the back end's kernel.
#pragma once

#include <complex>
#include <memory>

#include "plan/image/lag_algebra.hpp"

namespace lagwise::detail {

/// How filters meet images, which fixes the ranks of a call.
enum class Pairing { by_item, bank, table, autocorrelation };

template <class T>
class ImageCorrelator {
 public:
  /// `filters` has rank 2 or 3. Only `Pairing::table` reads `table`.
  ImageCorrelator(const Device& device, Pairing pairing, const Operand& filters, Shape<2> image,
                  const ImageOptions& options, const std::vector<std::vector<Link>>& table = {});
  /// Autocorrelation.
  ImageCorrelator(const Device& device, Shape<2> image, const ImageOptions& options);

  void run(const Device& device, Operand images, const Operand& results) const;

  /// Items, channels, rows and columns. Throws unless the results have that rank, and the filters
  /// go with that many items.
  Shape<4> result_shape(Index items, int rank) const;
  ImageLags lags() const { return geometry_.lags(); }
  const ImagePlan& plan() const { return plan_; }
  std::string explain() const;

 private:
  void compile(const Device& device, ImageProblem problem, const View<const T, 3>& filters);
  void check_call(const AnyView& images, const AnyView& results) const;
  int input_rank() const { return pairing_ == Pairing::table ? 4 : 3; }
  int output_rank() const {
    return pairing_ == Pairing::table || pairing_ == Pairing::bank ? 4 : 3;
  }
  bool filter_for_each_item() const { return pairing_ == Pairing::by_item && filter_count_ > 1; }
  std::string usage() const;

  Pairing pairing_;
  ImageGeometry geometry_;
  Index filter_count_ = 1;
  Connections table_;  // with the user's numbers for the filters
  ImagePlan plan_;
  std::unique_ptr<ImageKernel<T>> kernel_;
};

extern template class ImageCorrelator<float>;
extern template class ImageCorrelator<double>;
extern template class ImageCorrelator<std::complex<float>>;
extern template class ImageCorrelator<std::complex<double>>;

}  // namespace lagwise::detail
