// A plan for filters that are data, with the back end's kernel.
#pragma once

#include <complex>

#include "core/rows/engine.hpp"

namespace lagwise::detail {

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

template <class T>
using PartOf = decltype(std::real(T()));

/// The real parts of a view, as back ends take it.
template <class T>
auto real_parts(const View<T, 2>& view) {
  using Real = std::conditional_t<std::is_const_v<T>, const PartOf<T>, PartOf<T>>;
  constexpr Index kParts = kIsComplex<std::remove_const_t<T>> ? 2 : 1;
  return View<Real, 2>::unchecked(reinterpret_cast<Real*>(view.data()), view.shape(),
                                  {kParts * view.stride(0), kParts * view.stride(1)},
                                  view.memory());
}

enum class RowUse {
  pairs,
  autocorrelation,
  kept_filters,    ///< Many rows share each filter, so its transform costs next to nothing.
  shorter_traces,  ///< The same, and the plan also serves every trace of fewer samples.
};

/// T is the type of a sample.
template <class T>
class CompiledRows {
 public:
  /// The lengths and the options have been checked.
  CompiledRows(const Device& device, Index samples, Index taps, const CorrelatorOptions& options,
               RowUse use = RowUse::pairs);

  const RowPlan& plan() const { return plan_; }
  const RowKernel<PartOf<T>>& kernel() const { return *kernel_; }
  Index filter_samples() const { return filter_samples_; }
  Lags lags() const { return lags_; }
  std::string explain() const;

 private:
  Index filter_samples_;
  Lags lags_;
  RowPlan plan_;
  std::unique_ptr<RowKernel<PartOf<T>>> kernel_;
};

extern template class CompiledRows<float>;
extern template class CompiledRows<double>;
extern template class CompiledRows<std::complex<float>>;
extern template class CompiledRows<std::complex<double>>;

}  // namespace lagwise::detail
