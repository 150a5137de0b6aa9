// What a Correlator holds: its filters, its plan and the back end's kernel.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/correlation/engine.hpp"
#include "lagwise/ragged.hpp"
#include "plan/correlation/filter_rows.hpp"
#include "plan/correlation/ragged_lengths.hpp"

namespace lagwise::detail {

template <class T>
class TraceCorrelator {
 public:
  /// `filters` has rank 1 or 2.
  TraceCorrelator(const Device& device, const Operand& filters, Index samples,
                  const CorrelatorOptions& options);

  void run(const Device& device, Operand traces, const Operand& results) const;
  void run(const Device& device, const Ragged<T, 2>& traces, Ragged<T, 2>& results) const;
  Ragged<T, 2> make_results(const Device& device, const Ragged<T, 2>& traces) const;

  /// Throws if the filters do not go with that many traces.
  Shape<2> result_shape(Index traces) const;
  Lags lags() const { return resolve_lags(samples_, filters_.taps(), options_); }
  const CorrelationPlan& plan() const { return compiled_.plan; }
  std::string explain() const;

 private:
  struct Compiled {
    CorrelationPlan plan;
    std::unique_ptr<CorrelationKernel<T>> kernel;
  };

  Compiled compile(const Device& device, Index samples, bool shorter_traces) const;
  std::shared_ptr<const RaggedLengths> lengths(const Device& device,
                                               const Ragged<T, 2>& traces) const;
  const CorrelationKernel<T>& kernel_for(const Device& device, const LengthClass& lengths) const;

  CorrelatorOptions options_;
  Index samples_;
  FilterRows<T> filters_;
  Compiled compiled_;
  mutable std::mutex mutex_;
  /// For ragged batches, by the longest length of their class. Each is compiled on first use.
  mutable std::map<Index, Compiled> classes_;
};

extern template class TraceCorrelator<float>;
extern template class TraceCorrelator<double>;

}  // namespace lagwise::detail
