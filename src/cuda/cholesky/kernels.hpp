// What the engines launch. Except for `factor_batch`, the GPU must be current.
#pragma once

#include "core/cholesky/rules.hpp"
#include "cuda/cholesky/cusolver.hpp"
#include "cuda/cholesky/panel_plan.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// A team of threads factors each matrix.
template <class T>
void factor_in_panels(const Workspace& workspace, Stream stream, const PanelJob<T>& plan);

/// cuSOLVER takes one matrix at a time, unless they go `together`.
template <class T>
void factor_by_vendor(const Workspace& workspace, Stream stream, const detail::Factoring<T>& job,
                      bool together);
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

/// cuSOLVER's batched mode is the fastest for large matrices that are too few to fill the card with
/// a block each. The limits were measured on Hopper.
template <class T>
bool suits_vendor_together(const detail::MatrixBatch& batch) {
  return batch.ragged == nullptr && batch.order > 320 && batch.order <= 2048 &&
         batch.whole_count >= 4 && batch.whole_count < batch.order / (sizeof(T) == 4 ? 10 : 2);
}

/// T is real, or `Parts`.
template <class T>
void factor_batch(const Workspace& workspace, Stream stream, const detail::Factoring<T>& job) {
  const CurrentDevice current(workspace.card().ordinal);
  const bool together = suits_vendor_together<T>(job.batch) && Cusolver::is_installed();
  if (together || suits_vendor(job.batch))
    return factor_by_vendor(workspace, stream, job, together);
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
