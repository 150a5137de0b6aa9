#include "cuda/rearrange.hpp"

#include <algorithm>

#include "core/host_copy.hpp"
#include "core/integers.hpp"
#include "core/layout.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

__global__ void copy_bytes(const __grid_constant__ CopyLayout layout, const std::byte* from,
                           std::byte* to, Index bytes) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < bytes;
       i += Index{gridDim.x} * blockDim.x) {
    Index run = i / layout.run_bytes;
    Index from_offset = i % layout.run_bytes;
    Index to_offset = from_offset;
    for (int axis = 0; axis < layout.rank; run /= layout.extents[axis++]) {
      from_offset += run % layout.extents[axis] * layout.from_steps[axis];
      to_offset += run % layout.extents[axis] * layout.to_steps[axis];
    }
    to[to_offset] = from[from_offset];
  }
}

}  // namespace

void rearrange(const AnyView& from, const AnyView& to, Stream stream) {
  const Index bytes = byte_count(from);
  const auto blocks = static_cast<unsigned>(std::min<Index>(divide_up(bytes, 256), 1 << 20));
  copy_bytes<<<blocks, 256, 0, stream>>>(CopyLayout(from, to), bytes_of(from), bytes_of(to), bytes);
  check(cudaGetLastError(), "copying a strided view");
}

}  // namespace lagwise::cuda
