#include "cuda/image/tile_kernel.cuh"

namespace lagwise::cuda::image {

std::vector<TileSize<double>> double_tiles() {
  return tile_sizes<double, 384, Choices<8, 12, 16, 24, 32>,
                    Choices<2, 3, 4, 6, 8, 10, 12, 16, 20>>();
}

}  // namespace lagwise::cuda::image
