// cuSOLVER is opened on first use, and never linked.
#pragma once

#include <mutex>

#include "core/cholesky/rules.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// A GPU's cuSOLVER handle, queuing work on one stream for one scope. A handle is slow to make and
/// has scratch memory of its own, so scopes take turns, on the host and on the GPU. The GPU must
/// be current. Throws `device_unavailable` if there is no cuSOLVER.
class Cusolver {
 public:
  Cusolver(const Workspace& workspace, Stream stream);
  Cusolver(const Cusolver&) = delete;
  Cusolver& operator=(const Cusolver&) = delete;
  ~Cusolver();

  static bool is_installed();

  /// Factors the lower triangle in place. `info`, on the GPU, gets the order that failed, or 0.
  template <class T>
  void factor(const detail::ColumnMajor<T>& matrix, Index order, int* info) const;

  /// The same for `count` matrices at once, whose addresses are on the GPU.
  template <class T>
  void factor_together(T** matrices, Index count, Index order, Index pitch, int* infos) const;

  /// `sides` is column-major without gaps.
  template <class T>
  void solve(const detail::ColumnMajor<const T>& lower, Index order, T* sides, Index columns) const;

 private:
  struct Handle;
  static Handle& handle_of(int ordinal);

  const Workspace& workspace_;
  Stream stream_;
  Handle& handle_;
  std::unique_lock<std::mutex> turn_;
};

}  // namespace lagwise::cuda
