// What Python asks of a correlation plan.
#pragma once

#include "lagwise/image_correlator.hpp"
#include "ragged_rows.hpp"

namespace lagwise::python {

/// Which filters meet which items.
enum class Pairing { shared, by_item, bank, table, self };

using LagRange = std::pair<Index, Index>;

/// The fields of `lagwise._plans.Request`.
struct Request {
  Pairing pairing;
  Extents shape;
  Lags::Window window;
  std::vector<LagRange> ranges;
  Operation operation;
  bool circular;
  Scale scale;
  Index per_filter;
  Method method;
  Index longest_transform;
  Table table;

  Lags lags(int axis) const {
    if (window == Lags::Window::given) return {ranges.at(axis).first, ranges.at(axis).second};
    if (window == Lags::Window::full) return Lags::full();
    return window == Lags::Window::same ? Lags::same() : Lags::valid();
  }

  template <int Rank>
  auto options() const {
    if constexpr (Rank == 1) {
      return CorrelatorOptions{lags(0),    operation, circular,         scale,
                               per_filter, method,    longest_transform};
    } else {
      return ImageOptions{{lags(0), lags(1)}, operation, circular,         scale,
                          per_filter,         method,    longest_transform};
    }
  }

  template <int Rank>
  Shape<Rank> item() const {
    Shape<Rank> extents;
    for (int axis = 0; axis < Rank; ++axis) extents[axis] = shape.at(axis);
    return extents;
  }
};

/// Calls `work` with a zero of the tensor's type: float, double, or a complex number of either.
template <class Work>
auto with_sample_type(const Tensor& tensor, const Work& work) {
  if (tensor.type() == nb::dtype<std::complex<float>>()) return work(std::complex<float>());
  if (tensor.type() == nb::dtype<std::complex<double>>()) return work(std::complex<double>());
  return tensor.is_double() ? work(double{}) : work(float{});
}

void bind_rows(nb::module_& module);
void bind_pairs(nb::module_& module);

}  // namespace lagwise::python
