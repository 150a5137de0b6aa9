#pragma once

#include "cuda/correlation/rows.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// One over the L2 norm of each trace, or 1 for a trace of zeros.
template <class T>
Scratch<WideNumber> measure_norms(const Workspace& workspace, const Rows<T>& rows,
                                  cudaStream_t stream);

/// What every method does alike: finds the rows of a batch, measures their norms, and writes the
/// zeros outside the overlap.
template <class T>
class RowKernel : public detail::CorrelationKernel<T> {
 public:
  RowKernel(const Workspace& workspace, const detail::CorrelationPlan& plan,
            std::span<const detail::Filter> filters);

  void run(const Device& device, const detail::CorrelationBatch<T>& batch) const final;
  void run(const Device& device, const detail::RaggedCorrelationBatch<T>& batch) const final;

 protected:
  /// Writes each row's `lags`.
  virtual void correlate(const Rows<T>& rows, cudaStream_t stream) const = 0;
  /// Whether `correlate` queues many kernels for this many rows, even if they prove not to exist.
  virtual bool takes_many_rounds(Index /*rows*/) const { return false; }

  const Workspace& workspace_;
  const detail::CorrelationPlan plan_;

 private:
  void run_rows(Rows<T> rows, cudaStream_t stream) const;

  Table<int> filter_exponents_;
};

}  // namespace lagwise::cuda
