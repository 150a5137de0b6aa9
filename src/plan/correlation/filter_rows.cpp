#include "plan/correlation/filter_rows.hpp"

#include <complex>

#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "core/threads/parallel.hpp"
#include "core/views/layout.hpp"

namespace lagwise::detail {

template <class T>
FilterRows<T>::FilterRows(const Device& device, const Operand& filters)
    : count_(filters.view.rank == 1 ? 1 : filters.view.shape[0]),
      taps_(filters.view.shape[filters.view.rank - 1]) {
  if (count_ == 0) {
    fail(ErrorCode::invalid_argument, "expected at least one filter, but got the shape {}",
         describe(filters.view));
  }
  values_.resize(count_ * taps_);
  const View<T, 2> copy(values_, {count_, taps_});
  read_to_host(device, filters, filters.view.rank == 1 ? AnyView(copy[0]) : AnyView(copy));
}

template <class T>
std::vector<Filter> FilterRows<T>::reduce(const Reduction& reduction,
                                          const CorrelatorOptions& options, int threads) const
  requires std::is_floating_point_v<T>
{
  constexpr Index kTapsWorthAThread = 1 << 16;
  std::vector<Filter> filters(count_);
  parallel_for(threads, count_, kTapsWorthAThread / taps_, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const std::span<const T> taps = (*this)[row];
      filters[row] = reduce_filter({taps.begin(), taps.end()}, reduction, options);
    }
  });
  return filters;
}

template class FilterRows<float>;
template class FilterRows<double>;
template class FilterRows<std::complex<float>>;
template class FilterRows<std::complex<double>>;

}  // namespace lagwise::detail
