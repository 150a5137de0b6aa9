// Correlates a list of pairs of windows: on chip, or after passes through global memory.
#pragma once

#include "cuda/correlation/on_chip.hpp"
#include "cuda/correlation/outer_twiddles.hpp"
#include "cuda/rows/pair_list.hpp"

namespace lagwise::cuda {

inline constexpr int kPairRadices[] = {6, 8, 10, 12, 64};

template <class T>
struct PairSplit;

/// Its outputs are too large by the number of complex points in a window.
template <class T>
class PairTransform {
 public:
  /// `radices` are those of the passes through memory, from the outside in.
  PairTransform(const Workspace& workspace, const PairClass<T>& on_chip,
                const std::vector<int>& radices);

  void run(const PairList<T>& list, cudaStream_t stream) const { descend(0, list, stream); }
  std::string describe() const;

 private:
  struct Level {
    int radix;
    int columns;
    OuterTables<T> tables;
    void (*split)(PairSplit<T>);
    void (*merge)(PairSplit<T>);
  };

  void descend(std::size_t depth, const PairList<T>& list, cudaStream_t stream) const;

  const Workspace& workspace_;
  SizeClass<T> size_;
  bool keeps_in_memory_;
  ResidentKernel<PairArguments<T>> kernel_;
  TransformTables<T> tables_;
  std::vector<Level> levels_;
};

}  // namespace lagwise::cuda
