// The two ways to filter a list of windows, and the kernel that makes such lists.
#pragma once

#include <array>

#include "cuda/correlation/size_class.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

inline constexpr int kSpareLists = 2;

template <class T>
class WindowFilter {
 public:
  virtual ~WindowFilter() = default;

  /// How long a list should be.
  virtual Index windows_at_once() const = 0;
  /// `most` bounds the length of the list, which may be overwritten. `spare` points to the headers
  /// of kSpareLists empty ones.
  virtual void run(WindowList<T> list, ListHeader* spare, Index most, Index sample_step,
                   cudaStream_t stream) const = 0;
  virtual std::string radices() const = 0;
  virtual int passes() const = 0;
};

template <class T>
std::unique_ptr<WindowFilter<T>> make_single_pass(const Workspace& workspace,
                                                  const SizeClass<T>& size_class,
                                                  const detail::CorrelationPlan& plan,
                                                  std::span<const detail::Filter> filters);

template <class T>
inline constexpr std::array kOuterRadices{6, 8, 10, 12, 16, 36, 64, 100, 144};
template <>
inline constexpr std::array kOuterRadices<double>{4, 6, 8, 10, 12, 16, 36, 64};

/// Passes of `radices` through global memory, on both sides of `middle`.
template <class T>
std::unique_ptr<WindowFilter<T>> make_multi_pass(const Workspace& workspace,
                                                 const std::vector<int>& radices,
                                                 const SizeClass<T>& middle,
                                                 const detail::CorrelationPlan& plan,
                                                 std::span<const detail::Filter> filters);

template <class T>
std::unique_ptr<detail::CorrelationKernel<T>> make_windowed_kernel(
    const Workspace& workspace, const detail::CorrelationPlan& plan,
    std::span<const detail::Filter> filters, std::unique_ptr<WindowFilter<T>> filter);

}  // namespace lagwise::cuda
