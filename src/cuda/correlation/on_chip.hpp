#pragma once

#include "cuda/correlation/size_class.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// A size class with its tables.
template <class T>
class OnChipTransform {
 public:
  /// If the plan's transform is longer, each response is cut into one spectrum for each of
  /// `first_bins`, which holds that bin and every first_bins.size()-th after it.
  OnChipTransform(const Workspace& workspace, const SizeClass<T>& size_class,
                  const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters,
                  const std::vector<Index>& first_bins = {0});

  /// `most` bounds the length of the list, of which no window has been claimed.
  void run(WindowList<T> list, Index most, Index sample_step, WindowList<T> suspects,
           cudaStream_t stream) const;

  /// Such as "16 x 16 x 16".
  std::string radices() const;

 private:
  SizeClass<T> class_;
  int resident_blocks_;
  Table<ComplexPair<T>> spectra_;
  Table<ComplexPair<T>> twiddles_;
  Table<ComplexPair<T>> forward_;
  Table<ComplexPair<T>> backward_;
};

}  // namespace lagwise::cuda
