#include "cuda/image/tile_kernel.cuh"

namespace lagwise::cuda::image {

std::vector<TileSize<float>> tall_tiles() {
  return tile_sizes<float, 384, Choices<48, 56, 64>,
                    Choices<4, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28>>();
}

}  // namespace lagwise::cuda::image
