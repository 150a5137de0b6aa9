// Passes through global memory that split a tile too large for the chip into planes that fit, and
// merge them again.
#pragma once

#include <string>

#include "cuda/image/tile_size.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda::image {

/// The radices of the passes that make `planes` planes along one axis, which is 2^a or 3 x 2^a.
std::vector<int> outer_radices(Index planes);

template <class T>
class OuterPasses {
 public:
  /// The first pass runs down the columns, so `lengths` is at least two planes high.
  OuterPasses(const Workspace& workspace, Shape<2> lengths, const TileShape& plane);

  /// From the pixels of every input of `units` units to `points`.
  void split(const Task<T>& task, Index first_unit, Index units, T* points,
             cudaStream_t stream) const;
  /// From `points`, which it overwrites, to the lags of every output.
  void merge(const Task<T>& task, Index first_unit, Index units, T* points,
             cudaStream_t stream) const;

  int count() const { return static_cast<int>(passes_.size()); }

 private:
  struct Pass {
    int radix;
    bool down;
    int leg;  // the length of each part
    Table<Complex<T>> factors;
  };

  void run(const Pass& pass, bool inverse, const Task<T>& task, Index first_unit, Index units,
           T* points, cudaStream_t stream) const;

  Shape<2> lengths_;
  int plane_height_;
  std::vector<Pass> passes_;
};

}  // namespace lagwise::cuda::image
