// A plan's own copy of a caller's 1-D filters.
#pragma once

#include <span>
#include <vector>

#include "plan/correlation/lag_algebra.hpp"

namespace lagwise::detail {

template <class T>
class FilterRows {
 public:
  FilterRows() = default;
  /// `filters` has rank 1 or 2, and is in any memory. Throws if there is none.
  FilterRows(const Device& device, const Operand& filters);

  Index count() const { return count_; }
  Index taps() const { return taps_; }
  std::span<const T> operator[](Index row) const {
    return std::span(values_).subspan(row * taps_, taps_);
  }

  View<const T, 2> view() const { return {values_, {count_, taps_}}; }

  /// `reduce_filter` of each.
  std::vector<Filter> reduce(const Reduction& reduction, const CorrelatorOptions& options,
                             int threads) const
    requires std::is_floating_point_v<T>;

 private:
  Index count_ = 0;
  Index taps_ = 0;
  std::vector<T> values_;
};

extern template class FilterRows<float>;
extern template class FilterRows<double>;

}  // namespace lagwise::detail
