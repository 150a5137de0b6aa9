// Cuts the pairs and the windows of a call into parts that fit its scratch memory.
//
// Windows come in rounds, and channels in groups. A slot holds the spectra of one group in one
// round, and a tile is the pairs between two groups.
#pragma once

#include "core/function_ref.hpp"
#include "core/pairs/engine.hpp"
#include "core/pairs/stages.hpp"

namespace lagwise::detail::pairs {

/// What suits a back end's kernels.
struct Geometry {
  Index lanes;
  /// Into how many parts a sum along one row is split.
  Index parts;
  /// The channels on each side of a PairBlock, and the most in a group.
  int block_a;
  int block_b;
  Index most_channels;
  /// A worker takes this much of samples and spectra at a time through a transform and its stages.
  Index batch_bytes;
};

/// A GPU's: a warp for each vector of bins, and batches that fill the card.
inline constexpr Geometry kWarpGeometry{32, 32, kBlockSide, kBlockSide, 128, Index{256} << 20};

/// The least `scratch_bytes` that any back end needs.
Index least_scratch_bytes(Index length, Index element_bytes);

BinVectors kept_bins(const PairPlan& plan, Index lanes);

/// Nothing here depends on the number of threads.
struct Tiling {
  Tiling(const PairPlan& plan, const Geometry& geometry, Index element_bytes, Index all_windows,
         Index all_channels);

  /// The channels that are in some pair.
  Index channels;
  Index round_windows;
  Index chunk_depth;
  Index group_channels;
  Index slots;
  /// The most in a tile.
  Index tile_pairs;
  Index batch_rows;
};

struct Tile {
  /// Those of the pairs' channels a, and of their channels b.
  Index groups[2];
  Index slots[2];
  /// In order of number. A pair's place here is its row of cross-spectra.
  std::vector<TilePair> pairs;
  std::vector<PairBlock> blocks;
};

/// Visits every pair once. If the groups outnumber the slots, all but one slot keep their groups
/// while the later groups pass through the last.
void for_each_tile(const PairPlan& plan, const Geometry& geometry, const Tiling& tiling,
                   FunctionRef<void(const Tile&)> visit);

}  // namespace lagwise::detail::pairs
