#pragma once

#include "cpu/image/tile_filter.hpp"

namespace lagwise::cpu {

/// For one item.
template <class T>
double direct_nanoseconds(const ImageCode<T>& code, const detail::ImageProblem& problem);

template <class T>
std::unique_ptr<TileFilter<T>> make_direct_tiles(const ImageCode<T>& code,
                                                 const detail::ImageProblem& problem);

}  // namespace lagwise::cpu
