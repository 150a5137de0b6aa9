// Forward transform, product with a filter's spectrum and inverse transform: as one, or apart.
#pragma once

#include <memory>

#include "cpu/correlation/shared_schedules.hpp"
#include "cpu/correlation/window_filter.hpp"

namespace lagwise::cpu {

/// One instruction set's routines and transform lengths.
template <class T>
struct TransformKit {
  /// Made on first use, and kept.
  static const TransformKit& of(InstructionSet set);

  VectorCode<T> code;
  RadixCatalogue catalogue;
  mutable SharedSchedules<T> schedules;
};

/// A plan's passes, and the spectra of its filters in the order that those passes leave.
template <class T>
class TransformFilter final : public WindowFilter<T> {
 public:
  /// With no filters, the second factor of each product is a forward transform too: that of a
  /// partition of taps from point 0 on.
  TransformFilter(const TransformKit<T>& kit, const detail::CorrelationPlan& plan,
                  std::span<const detail::Filter> filters);

  typename WindowFilter<T>::Needs needs() const override {
    return {schedule_->work, schedule_->prefetches, schedule_->leaves};
  }
  void apply(Index filter, Index partition, Index lags, PassOperands<T>&& operands) const override;
  std::string describe() const override;

  const T* spectrum(Index filter, Index partition) const {
    return spectra_.data() + (filter * partitions_ + partition) * spectrum_size_;
  }

  /// `transformed` has room for `needs().work` elements.
  void forward(const Window<T>& window, T* transformed, Background<T>& background) const;

  /// The inverse transform of the sum of at least one term. `work` has room for `inverse_work()`
  /// elements, and `result` for a whole window.
  void inverse(std::span<const Product<T>> terms, T* work, T* result,
               Background<T>& background) const;
  /// For a plan without filters: turns the forward transform of some taps, times `weight`, into a
  /// spectrum for `filter`. It may work in place.
  void make_spectrum(const T* transformed, T weight, T* spectrum) const {
    const Product<T> term{after_sum_, transformed, weight};
    code_.inner.sum_products[1](&term, 1, spectrum_size_, spectrum);
  }
  /// As `apply`, with the spectrum in `operands`.
  void filter(const PassOperands<T>& operands) const {
    for (const Pass<T>& pass : schedule_->passes) pass.run(pass, operands);
  }

  Index inverse_work() const { return schedule_->work + 2 * spectrum_size_; }

 private:
  void sum(std::span<const Product<T>> terms, T* work) const;

  const VectorCode<T>& code_;
  Radices radices_;
  bool cyclic_;
  bool both_transformed_;
  Index partitions_;
  std::shared_ptr<const PassSchedule<T>> schedule_;
  Index spectrum_size_ = 0;
  AlignedBuffer<T> spectra_;
  const T* after_sum_ = nullptr;  // the factors for a sum of products, kept after the spectra
};

}  // namespace lagwise::cpu
