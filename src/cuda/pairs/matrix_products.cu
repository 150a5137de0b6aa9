// The cross-spectra of one bin are a matrix product over the windows, which a warp forms on the
// float64 tensor cores. That precision needs no chunks, and lets three products stand for four:
//
//   conj(a) b = (p + q) + i (r - p + q),  where p = a.re b.re,  q = a.im b.im
//                                         and r = (a.re - a.im) (b.re + b.im)
#include <cuda_pipeline_primitives.h>

#include "core/pairs/tiling.hpp"
#include "cuda/pairs/matrix_products.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail::pairs;
using detail::divide_up;

constexpr int kSide = kMatrixGeometry.block_a;
// One instruction multiplies 16 channels a by 8 channels b, over 4 windows.
constexpr int kTilesA = kSide / 16, kTilesB = kSide / 8;
// The warps of a block take neighbouring bins, which fill a sector of each cross-spectrum.
constexpr int kWarps = 4;
// A turn is 8 windows. A lane holds two of them for every eighth channel.
constexpr int kTurnWindows = 8, kOwnChannels = 2 * kSide / 8, kTurnsInFlight = 4;

struct Shared {
  float4 factors[kWarps][kTurnsInFlight][kOwnChannels][kWarp];
  Bin<float> results[kWarps][kSide * kSide + kWarp / kWarps];
  int rows[kSide * kSide];
};

LAGWISE_DEVICE Shared& shared() { return shared_memory<Shared>(); }
LAGWISE_DEVICE int lane() { return threadIdx.x % kWarp; }
LAGWISE_DEVICE int warp() { return threadIdx.x / kWarp; }

LAGWISE_DEVICE void multiply_add(const double (&a)[2], double b, double (&sums)[4]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#else
  __trap();
#endif
}

/// The stage, with what would otherwise be worked out again at every turn.
struct Job {
  Multiply<float> stage;
  int bins_each;  // for a block
  int turns;      // in a bin
  /// In values: from a channel to the eighth after it, and from a warp's last turn to its next bin.
  int eighth;
  Index jump;
};

/// Fetches a warp's turns ahead, from one bin into its next. A lane reads back only what it has
/// copied, so no barrier is needed.
class Factors {
 public:
  LAGWISE_DEVICE Factors(const Job& job, PairBlock block, int first_bin, int end_bin)
      : job_(job),
        left_(divide_up(end_bin - first_bin, kWarps) * job.turns),
        left_in_bin_(job.turns) {
    const PackedSpectra<float>& a = job.stage.a;
    const Index own =
        first_bin * a.vector_stride() + lane() / 4 * a.channel_stride() + lane() % 4 * 4;
    from_[0] = a.data + own + block.a * a.channel_stride();
    from_[1] = job.stage.b.data + own + block.b * a.channel_stride();
    const int last_windows = a.windows - (job.turns - 1) * kTurnWindows - lane() % 4 * 2;
    last_bytes_ = max(0, min(last_windows, 2)) * sizeof(Bin<float>);
#pragma unroll 1
    for (int turn = 0; turn + 1 < kTurnsInFlight; ++turn) fetch();
  }

  /// Waits for a turn, whose values for channel c are then at [c x kWarp].
  LAGWISE_DEVICE const float4* next() {
    fetch();
    __pipeline_wait_prior(kTurnsInFlight - 1);
    return slot();
  }

 private:
  LAGWISE_DEVICE float4* slot() const {
    return &shared().factors[warp()][static_cast<unsigned>(left_) % kTurnsInFlight][0][lane()];
  }

  LAGWISE_DEVICE void fetch() {
#if __CUDA_ARCH__ >= 900
    const bool is_last = --left_in_bin_ == 0;
    const int bytes = is_last ? last_bytes_ : sizeof(float4);  // the rest become zeros
    float4* const to = slot();
    if (left_-- > 0) {
#pragma unroll
      for (int c = 0; c < kOwnChannels; ++c) {
        const float* const from = from_[c / 4] + c % 4 * job_.eighth;
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                         static_cast<unsigned>(__cvta_generic_to_shared(to + c * kWarp))),
                     "l"(from), "r"(bytes)
                     : "memory");
      }
    }
    __pipeline_commit();
    if (is_last) left_in_bin_ = job_.turns;
    for (const float*& from : from_) from += is_last ? job_.jump : 2 * kTurnWindows;
#endif
  }

  const Job& job_;
  const float* from_[2];
  int left_;
  int left_in_bin_;
  int last_bytes_;
};

/// `wanted` has a bit for each tile.
template <bool All>
LAGWISE_DEVICE void multiply_bin(Factors& factors, int turns, unsigned wanted) {
  double sums[kTilesA][kTilesB][3][4] = {};
#pragma unroll 1
  for (; turns > 0; --turns) {
    const auto* const values = reinterpret_cast<const float2*>(factors.next());
#pragma unroll
    for (int w = 0; w < 2; ++w) {
      double a[kTilesA][3][2];
#pragma unroll
      for (int c = 0; c < 2 * kTilesA; ++c) {
        const float2 x = values[2 * c * kWarp + w];
        a[c / 2][0][c % 2] = x.x;
        a[c / 2][1][c % 2] = x.y;
        a[c / 2][2][c % 2] = double{x.x} - x.y;
      }
#pragma unroll
      for (int j = 0; j < kTilesB; ++j) {
        if (!All && (wanted >> j & (1U | 1U << kTilesB)) == 0) continue;
        const float2 y = values[2 * (2 * kTilesA + j) * kWarp + w];
        const double b[3] = {y.x, y.y, double{y.x} + y.y};
#pragma unroll
        for (int i = 0; i < kTilesA; ++i) {
          if (!All && (wanted >> (i * kTilesB + j) & 1U) == 0) continue;
#pragma unroll
          for (int n = 0; n < 3; ++n) multiply_add(a[i][n], b[n], sums[i][j][n]);
        }
      }
    }
  }

  __syncthreads();  // the last results have left
  Bin<float>* const own = shared().results[warp()] + lane() / 4 * kSide + lane() % 4 * 2;
#pragma unroll
  for (int n = 0; n < kTilesA * kTilesB * 4; ++n) {
    const int i = n / 4 / kTilesB, j = n / 4 % kTilesB, k = n % 4;
    if (!All && (wanted >> (n / 4) & 1U) == 0) continue;
    const double p = sums[i][j][0][k], q = sums[i][j][1][k], r = sums[i][j][2][k];
    own[(16 * i + k / 2 * 8) * kSide + 8 * j + k % 2] = {static_cast<float>(p + q),
                                                         static_cast<float>(r - p + q)};
  }
  __syncthreads();
}

/// A tile without a wanted pair is skipped, as on the diagonal and past the last channel.
LAGWISE_DEVICE unsigned find_wanted_tiles() {
  unsigned wanted = 0;
  for (int a = 0; a < kSide; ++a) {
    if (shared().rows[a * kSide + lane()] >= 0) wanted |= 1U << (a / 16 * kTilesB + lane() / 8);
  }
  for (int gap = kWarp / 2; gap > 0; gap /= 2) wanted |= __shfl_xor_sync(~0U, wanted, gap);
  return wanted;
}

// Blocks of the same bins run together, so they find their factors in L2.
__global__ void __launch_bounds__(kWarps* kWarp, 2) multiply_bins(const __grid_constant__ Job job) {
  const Multiply<float>& stage = job.stage;
  const unsigned blocks = stage.blocks.size();
  const PairBlock block = stage.blocks[blockIdx.x % blocks];
  int first = blockIdx.x / blocks * job.bins_each;
  const int end = std::min<Index>(Index{first} + job.bins_each, stage.a.vectors.count);
  Factors factors(job, block, first + warp(), end);
#pragma unroll
  for (int a = 0; a < kSide; a += kWarps) {
    shared().rows[a * kSide + threadIdx.x] = stage.rows(block.a + a + warp(), block.b + lane());
  }
  __syncthreads();
  const unsigned wanted = find_wanted_tiles();

#pragma unroll 1
  for (; first < end; first += kWarps) {
    if (wanted == (1U << kTilesA * kTilesB) - 1) {
      multiply_bin<true>(factors, job.turns, wanted);
    } else {
      multiply_bin<false>(factors, job.turns, wanted);
    }
    const int bin = threadIdx.x % kWarps, b = threadIdx.x / kWarps;
    Bin<float>* const column = &stage.cross_spectra(0, stage.a.vectors.first_bin + first + bin);
    const auto pitch = static_cast<unsigned>(stage.cross_spectra.stride(0));
#pragma unroll 16
    for (int a = 0; a < kSide; ++a) {
      const int row = shared().rows[a * kSide + b];
      const Bin<float> value = shared().results[bin][a * kSide + b];
      if (row >= 0 && first + bin < end)
        column[std::uint64_t{pitch} * static_cast<unsigned>(row)] = value;
    }
  }
  __pipeline_wait_prior(0);
}

}  // namespace

bool has_matrix_products(const Card& card) {
  int slowness = 0;
  check(
      cudaDeviceGetAttribute(&slowness, cudaDevAttrSingleToDoublePrecisionPerfRatio, card.ordinal),
      "asking about a GPU");
  return card.capability >= 90 && slowness <= 2;
}

void multiply_as_matrices(const Card& card, const Multiply<float>& stage, cudaStream_t stream) {
  // A block takes many bins to pay for its start, but enough blocks remain to end together.
  constexpr Index kMostFours = 8, kBlocksPerMultiprocessor = 8;
  const Index fours = divide_up(stage.a.vectors.count, kWarps);
  const Index each = std::clamp<Index>(
      divide_up(fours * stage.blocks.size(), kBlocksPerMultiprocessor * card.multiprocessors), 1,
      kMostFours);
  allow_shared_bytes(multiply_bins, sizeof(Shared));
  const auto turns = static_cast<int>(divide_up(stage.a.windows, kTurnWindows));
  const Job job{stage, static_cast<int>(kWarps * each), turns,
                static_cast<int>(8 * stage.a.channel_stride()),
                kWarps * stage.a.vector_stride() - Index{2} * kTurnWindows * (turns - 1)};
  const auto blocks = static_cast<int>(stage.blocks.size() * divide_up(fours, each));
  launch(multiply_bins, {blocks, kWarps * kWarp, sizeof(Shared)}, stream, job);
}

}  // namespace lagwise::cuda
