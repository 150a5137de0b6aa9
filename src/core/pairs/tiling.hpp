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
  /// The most windows in a chunk, whose depth is then rounded up to a multiple.
  Index deepest_chunk;
  Index depth_multiple;
  /// The channels on each side of a PairBlock, and the most in a group.
  int block_a;
  int block_b;
  Index most_channels;
  /// A worker takes this much of samples and spectra at a time through a transform and its stages.
  Index batch_bytes;
  /// Whether a real transform takes more passes over memory than a complex one of half its length.
  bool prefers_right_angle = false;
};

/// A GPU's: a warp for each vector of bins, and batches that fill the card.
inline constexpr Geometry kWarpGeometry{.lanes = 32,
                                        .deepest_chunk = kDeepestChunk,
                                        .depth_multiple = 1,
                                        .block_a = kBlockSide,
                                        .block_b = kBlockSide,
                                        .most_channels = 128,
                                        .batch_bytes = Index{256} << 20,
                                        .prefers_right_angle = true};
/// For tensor cores: each bin is a matrix [channel, window], whose rows start on 32 bytes.
inline constexpr Geometry kMatrixGeometry{.lanes = 1,
                                          .deepest_chunk = kMostWindows,
                                          .depth_multiple = 4,
                                          .block_a = 32,
                                          .block_b = 32,
                                          .most_channels = 128,
                                          .batch_bytes = Index{256} << 20,
                                          .prefers_right_angle = true};

/// The least `scratch_bytes` that any back end needs.
Index least_scratch_bytes(Index length, Index element_bytes);

BinVectors kept_bins(const PairPlan& plan, Index lanes);

/// From one cross-spectrum to the next, in bins. Each starts on 32 bytes at least.
inline Index cross_pitch(const BinVectors& vectors) { return round_up(vectors.end_bin(), 4); }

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
  /// A group's channels, rounded up to whole blocks.
  Shape<2> tile_shape;

  bool operator==(const Tiling&) const = default;
};

struct Tile {
  /// Those of the pairs' channels a, and of their channels b.
  Index groups[2];
  Index slots[2];
  /// In order of number. A pair's place here is its row of cross-spectra.
  std::vector<TilePair> pairs;
  std::vector<PairBlock> blocks;
  /// That row for each pair of places in `tile_shape`, or -1.
  std::vector<std::int32_t> rows;
};

/// Visits every pair once. If the groups outnumber the slots, all but one slot keep their groups
/// while the later groups pass through the last.
void for_each_tile(const PairPlan& plan, const Geometry& geometry, const Tiling& tiling,
                   FunctionRef<void(const Tile&)> visit);

}  // namespace lagwise::detail::pairs
