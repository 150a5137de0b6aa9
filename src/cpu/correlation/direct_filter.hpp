// The defining sum, for short filters and for few lags.
#pragma once

#include <memory>

#include "core/correlation/engine.hpp"
#include "cpu/correlation/window_filter.hpp"

namespace lagwise::cpu {

double direct_nanoseconds(Index taps, Index lags, int lanes);

/// Cuts a direct plan into windows that stay in L1, as other methods are cut.
detail::CorrelationPlan with_direct_windows(detail::CorrelationPlan plan, int lanes);

/// Filters the windows of such a plan with taps that lie anywhere.
template <class T>
class DirectSum {
 public:
  DirectSum(const RowRoutines<T>& code, const detail::CorrelationPlan& plan);

  typename WindowFilter<T>::Needs needs() const { return needs_; }
  /// As `WindowFilter::apply`, with the `count` taps of one partition.
  void apply(const T* taps, Index count, Index lags, const PassOperands<T>& operands) const;
  bool is_dot_products() const { return !slides_; }
  std::string describe() const { return slides_ ? "a lag in each lane" : "a tap in each lane"; }

 private:
  RowRoutines<T> code_;
  bool slides_;
  typename WindowFilter<T>::Needs needs_;
};

template <class T>
std::unique_ptr<WindowFilter<T>> make_direct_filter(const RowRoutines<T>& code,
                                                    const detail::CorrelationPlan& plan,
                                                    std::span<const detail::Filter> filters);

}  // namespace lagwise::cpu
