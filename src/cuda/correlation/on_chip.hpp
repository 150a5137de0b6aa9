#pragma once

#include "cuda/correlation/size_class.hpp"
#include "cuda/launch.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// The twiddles of a size class, and the spectra of a plan's filters in its order.
template <class T>
class TransformTables {
 public:
  /// The twiddles alone.
  TransformTables(const Workspace& workspace, const SizeClass<T>& size);
  /// If the plan's transform is longer, each response is cut into one spectrum for each of
  /// `first_bins`, which holds that bin and every first_bins.size()-th after it.
  TransformTables(const Workspace& workspace, const SizeClass<T>& size,
                  const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters,
                  const std::vector<Index>& first_bins = {0});

  FusedArguments<T> arguments(WindowList<T> list = {}, WindowList<T> suspects = {},
                              Index sample_step = 1) const {
    return {list, suspects, sample_step, spectra_.data(), twiddles_.data(), forward_.data()};
  }

 private:
  Table<ComplexPair<T>> spectra_;
  Table<ComplexPair<T>> twiddles_;
  Table<ComplexPair<T>> forward_;
};

/// Reserves a kernel's shared memory, and returns as many blocks as the card holds at once.
Grid resident_grid(const Card& card, const void* kernel, int threads, int shared_bytes,
                   int cluster);

/// For a kernel whose one parameter is at `arguments`.
void launch_blocks(const void* kernel, const Grid& grid, const BlockLaunch& block,
                   cudaStream_t stream, const void* arguments);

/// A kernel of a size class, whose blocks stay on the card and share its tasks among them.
template <class Arguments>
class ResidentKernel {
 public:
  template <class T>
  ResidentKernel(const Card& card, void (*kernel)(Arguments), const SizeClass<T>& size)
      : kernel_(reinterpret_cast<const void*>(kernel)),
        grid_(resident_grid(card, kernel_, size.threads(), size.shared_bytes, size.block.cluster)),
        block_(size.block) {}

  int resident_blocks() const { return grid_.blocks; }

  void run(Index tasks, cudaStream_t stream, const Arguments& arguments) const {
    run_blocks(std::min<Index>(tasks, grid_.blocks / block_.cluster) * block_.cluster, stream,
               arguments);
  }

  /// Blocks beyond the resident ones wait for a place.
  void run_blocks(Index blocks, cudaStream_t stream, const Arguments& arguments) const {
    const int count = static_cast<int>(std::min<Index>(blocks, std::numeric_limits<int>::max()));
    launch_blocks(kernel_, {count, grid_.threads, grid_.shared_bytes}, block_, stream, &arguments);
  }

 private:
  const void* kernel_;
  Grid grid_;
  BlockLaunch block_;
};

/// A size class's fused kernel with its tables.
template <class T>
class OnChipTransform {
 public:
  OnChipTransform(const Workspace& workspace, const SizeClass<T>& size,
                  const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters,
                  const std::vector<Index>& first_bins = {0})
      : class_(size),
        kernel_(workspace.card(), size.kernel, size),
        tables_(workspace, size, plan, filters, first_bins) {}

  /// `most` bounds the length of the list, of which no window has been claimed.
  void run(WindowList<T> list, Index most, Index sample_step, WindowList<T> suspects,
           cudaStream_t stream) const {
    kernel_.run(most, stream, tables_.arguments(list, suspects, sample_step));
  }

  std::string radices() const { return class_.radices(); }
  bool starts_early() const { return class_.block.starts_early; }

 private:
  SizeClass<T> class_;
  ResidentKernel<FusedArguments<T>> kernel_;
  TransformTables<T> tables_;
};

}  // namespace lagwise::cuda
