// What the engines launch. Except for `factor_batch`, the GPU must be current.
#pragma once

#include "core/cholesky/rules.hpp"
#include "cuda/cholesky/panel_plan.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// A team of threads factors each matrix.
template <class T>
void factor_in_panels(const Workspace& workspace, Stream stream, const PanelJob<T>& plan);

/// cuSOLVER takes one matrix at a time.
template <class T>
void factor_by_vendor(const Workspace& workspace, Stream stream, const detail::Factoring<T>& job);
template <class T>
void solve_by_vendor(const Workspace& workspace, Stream stream, const detail::Factors<T>& factors,
                     const View<const T, 3>& b, const View<T, 3>& x);

/// Our kernels give a matrix one block, and cuSOLVER gives it the whole card. Their times grow as
/// the cube of the order and about as the order, so it takes ever more matrices for ours to win.
inline bool suits_vendor(const detail::MatrixBatch& batch) {
  constexpr Index kHighestOrderAlwaysOurs = 256;
  constexpr Index kHighestOwnOrder = 1536;
  constexpr Index kElementsPerMatrixToWin = Index{1} << 14;
  if (batch.order <= kHighestOrderAlwaysOurs) return false;
  return batch.order > kHighestOwnOrder ||
         batch.whole_count < batch.order * batch.order / kElementsPerMatrixToWin;
}

/// T is real, or `Parts`.
template <class T>
void factor_batch(const Workspace& workspace, Stream stream, const detail::Factoring<T>& job) {
  const CurrentDevice current(workspace.card().ordinal);
  if (suits_vendor(job.batch)) return factor_by_vendor(workspace, stream, job);
  const Card& card = workspace.card();
  factor_in_panels(workspace, stream,
                   plan_panels(job, card.shared_bytes_per_block, card.multiprocessors));
}

/// What is worked out from finished factors.
template <class T>
struct CholeskyResults {
  const Workspace& workspace;
  Stream stream;

  void solve(const detail::Factors<T>& factors, const View<const T, 3>& b,
             const View<T, 3>& x) const;
  void logdet(const detail::Factors<T>& factors, T* results) const;
  void residual(const detail::Factors<T>& factors, const detail::SymmetricInput<T>& input,
                T* results) const;
  bool any_failed(const CholeskyStatus* status, Index count) const;
};

}  // namespace lagwise::cuda
