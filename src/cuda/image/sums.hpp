// The ways to compute the lags of a task, and the kernel that prepares tasks for them.
#pragma once

#include "cuda/image/task.hpp"
#include "cuda/image/tile_size.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda::image {

template <class T>
class Sums {
 public:
  virtual ~Sums() = default;

  /// Offers the `filters` filters of `task`, which has no items, if they never change.
  virtual void remember(const Task<T>& /*task*/, Index /*filters*/) {}
  /// Whether it relies on `Task::levels` to keep its sums in range.
  virtual bool needs_levels() const = 0;
  virtual void run(const Task<T>& task, cudaStream_t stream) const = 0;
  virtual std::string describe() const = 0;
};

/// Direct sums for any problem.
template <class T>
std::unique_ptr<Sums<T>> make_strip_sums(const detail::ImageProblem& problem);

/// Their cycles on one multiprocessor, for one item.
template <class T>
double strip_cycles(const detail::ImageProblem& problem);

inline constexpr int kLargestStencil = 5;

/// Direct sums for exactly one link to each output, and a filter that is `side` or less each way.
template <class T>
std::unique_ptr<Sums<T>> make_stencil_sums(const Card& card, Index side);

/// The plan's tile is a whole number of `size` along each axis.
template <class T>
std::unique_ptr<Sums<T>> make_transform_sums(const Workspace& workspace,
                                             const detail::ImagePlan& plan,
                                             const TileSize<T>& size);

template <class T>
std::unique_ptr<detail::ImageKernel<T>> make_kernel(const Workspace& workspace,
                                                    const detail::ImagePlan& plan,
                                                    const detail::Connections& table,
                                                    std::span<const detail::Filter> filters,
                                                    std::unique_ptr<Sums<T>> sums);

}  // namespace lagwise::cuda::image
