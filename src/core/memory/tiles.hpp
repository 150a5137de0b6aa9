// Runs a batch whose items lie side by side, as with time on axis 0, a tile of items at a time.
#pragma once

#include "core/memory/run_batch.hpp"

namespace lagwise::detail {

/// Rows that start on a cache line are faster to transpose, but cuFFT takes only packed ones.
enum class TileRows { aligned, packed };

/// The part of `run_batch` for operands in which an item's samples lie far apart, and its
/// neighbours' next to them. The first `input_count` views are the inputs. Returns false, having
/// done nothing, if tiles would not help.
bool run_in_tiles(const Device& device, std::span<const AnyView> views, std::size_t input_count,
                  FunctionRef<void(const Chunk&)> work, TileRows rows = TileRows::aligned);

}  // namespace lagwise::detail
