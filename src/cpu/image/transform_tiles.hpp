#pragma once

#include "cpu/image/tile_filter.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<TileFilter<T>> make_transform_tiles(const ImageCode<T>& code,
                                                    const detail::ImagePlan& plan);

}  // namespace lagwise::cpu
