// The kernels that filter a whole window on one multiprocessor, as the host sees them.
#pragma once

#include <string>
#include <vector>

#include "cuda/complex.hpp"
#include "cuda/correlation/window.hpp"

namespace lagwise::cuda {

/// Tables marked "by row" are laid out [pair][row]. See `SizeClass::rows`.
template <class T>
struct FusedArguments {
  WindowList<T> list;
  WindowList<T> suspects;  // gets the windows that may be out of range, unless it is null
  Index sample_step;
  const ComplexPair<T>* spectra;   // by row; if cyclic, each is followed by its mirror factors
  const ComplexPair<T>* twiddles;  // by row, between passes 2 and 3; with two passes, by column
  const ComplexPair<T>* forward;   // [k1][n2], between passes 1 and 2
};

/// The tile of the slot-th group of threads. If cyclic, tiles k1 and outer - k1 share a warp.
LAGWISE_HOST_DEVICE constexpr int tile_of(int slot, int outer, bool cyclic) {
  if (!cyclic) return slot;
  if (slot == 1) return outer / 2;
  return slot % 2 != 0 ? outer - slot / 2 : slot / 2;
}

/// A template must name this type before designated fields, or nvcc 12.0 garbles them.
struct BlockLaunch {
  int threads;
  int cluster = 1;  // the blocks that share a window
  /// Blocks may take their places while the kernel before still runs, and so they begin with
  /// `wait_for_earlier_kernels`. This and clusters need sm_90.
  bool starts_early = false;
};

/// A transform of outer x middle x inner complex points.
template <class T>
struct SizeClass {
  void (*kernel)(FusedArguments<T>);
  int outer;
  int inner;
  bool cyclic;
  int shared_bytes;
  double nanoseconds;  // for one window, on all of a Hopper card
  BlockLaunch block{outer * inner};
  int middle = inner;  // or 1

  int threads() const { return block.threads; }
  /// Each is `inner` bins, which one thread holds.
  int rows() const { return outer * middle; }
  int points() const { return rows() * inner; }
  /// Such as "16 x 16 x 16".
  std::string radices() const {
    const std::string tail = " x " + std::to_string(inner);
    return std::to_string(outer) + tail + (middle > 1 ? tail : "");
  }
};

/// For sm_90 and later: compiled for an older card, their kernels only trap. They are split among
/// files to compile side by side.
std::vector<SizeClass<float>> two_pass_classes();
std::vector<SizeClass<float>> short_pipelined_classes();
std::vector<SizeClass<float>> long_pipelined_classes();
std::vector<SizeClass<float>> unstaged_classes();
std::vector<SizeClass<double>> double_pipelined_classes();
std::vector<SizeClass<double>> double_unstaged_classes();

/// For every card.
std::vector<SizeClass<float>> float_portable_classes();
std::vector<SizeClass<double>> double_portable_classes();

}  // namespace lagwise::cuda
