#include "cuda/image/tile_kernel.cuh"

namespace lagwise::cuda::image {

std::vector<TileSize<float>> short_tiles() {
  return tile_sizes<float, 512, Choices<8, 12, 16, 20, 24, 32, 36, 40>,
                    Choices<2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20>>();
}

}  // namespace lagwise::cuda::image
