#pragma once

#include "cpu/prediction/lagged_sums.hpp"

namespace lagwise::cpu::prediction {

/// One thread's share of a job, a trace or a block of equations at a time.
template <class T>
class Worker {
 public:
  Worker(const Toolkit<T>& own, const Toolkit<double>& precise) : own_(own), precise_(precise) {}

  void deconvolve(const detail::Deconvolving<T>& job, Index row);
  void assemble(const detail::Matching<T>& job, Index number);
  void filter(const detail::Filtering<T>& job, Index item, Index output);
  detail::Level level_of(View<const T, 1> trace, detail::IndexRange window);

 private:
  View<const T, 1> packed(View<const T, 1> trace);
  /// -w, or null if the equations are singular.
  const double* design(const detail::Deconvolving<T>& job, const detail::Signal<T>& window);
  /// Writes `values` if there are any and they are finite, and otherwise `original`.
  void deliver(const T* values, View<const T, 1> original, View<T, 1> result,
               TraceStatus& status) const;

  LaggedSums<T> own_;
  LaggedSums<double> precise_;
  Room<T> packed_;
  Room<double> numbers_;
};

}  // namespace lagwise::cpu::prediction
