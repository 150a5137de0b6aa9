// The cross-spectra of one bin are a matrix product over the windows, which a warp forms on the
// float64 tensor cores. That precision needs no chunks, and lets three real products stand for
// four:
//
//   conj(a) b = (p + q) + i (r - p + q),  p = a.re b.re,  q = a.im b.im,
//                                         r = (a.re - a.im) (b.re + b.im)
#include <cuda_pipeline_primitives.h>

#include <cstdlib>

#include "core/pairs/tiling.hpp"
#include "cuda/pairs/matrix_products.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail::pairs;

constexpr int kSide = kMatrixGeometry.block_a;
// One instruction multiplies 16 channels a by 8 channels b, over 4 windows.
constexpr int kTilesA = kSide / 16, kTilesB = kSide / 8;
// The warps of a block take neighbouring bins, which fill a sector of each cross-spectrum.
constexpr int kBins = 4;
// A turn is 8 windows. A lane holds two of them for every eighth channel.
constexpr int kTurnWindows = 8, kOwnChannels = 2 * kSide / 8, kTurnsInFlight = 3;

union Shared {
  float4 factors[kBins][kTurnsInFlight][kOwnChannels][kWarp];
  Bin<float> results[kBins][kSide * kSide + kWarp / kBins / 2];
};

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

template <int Products>
class BinProduct {
 public:
  LAGWISE_DEVICE BinProduct(const Multiply<float>& stage, const PairBlock& block, Index bin)
      : windows_(stage.a.windows), eighth_(8 * stage.a.channel_stride()) {
    const Index own = bin * stage.a.vector_stride() + lane() / 4 * stage.a.channel_stride();
    a_ = stage.a.data + own + block.a * stage.a.channel_stride();
    b_ = stage.b.data + own + block.b * stage.a.channel_stride();
    for (int turn = 0; turn + 1 < kTurnsInFlight; ++turn) fetch(turn);

    // A tile without a wanted pair is skipped, as on the diagonal and past the last channel.
#pragma unroll
    for (int i = 0; i < kTilesA; ++i) {
      int highest = -1;
#pragma unroll
      for (int a = 0; a < 16; ++a) {
        highest = max(highest, stage.rows(block.a + 16 * i + a, block.b + lane()));
      }
      wanted_[i] = __ballot_sync(~0U, highest >= 0);
    }
  }

  LAGWISE_DEVICE void add_windows() {
    const bool all = [&] {
      bool each = true;
      for (int n = 0; n < kTilesA * kTilesB; ++n) each &= is_wanted(n / kTilesB, n % kTilesB);
      return each;
    }();
    if (all) {
      add_turns<true>();
    } else {
      add_turns<false>();
    }
  }

  /// In row-major order.
  LAGWISE_DEVICE void store(Bin<float>* pairs) const {
#pragma unroll
    for (int n = 0; n < kTilesA * kTilesB * 4; ++n) {
      const int i = n / 4 / kTilesB, j = n / 4 % kTilesB, k = n % 4;
      const double p = sums_[i][j][0][k], q = sums_[i][j][1][k], r = sums_[i][j][Products - 1][k];
      pairs[(16 * i + k / 2 * 8 + lane() / 4) * kSide + 8 * j + lane() % 4 * 2 + k % 2] =
          Products == 3 ? Bin<float>{static_cast<float>(p + q), static_cast<float>(r - p + q)}
                        : Bin<float>{static_cast<float>(p), static_cast<float>(q)};
    }
  }

 private:
  static LAGWISE_DEVICE int lane() { return threadIdx.x % kWarp; }
  static LAGWISE_DEVICE float4& factor(int turn, int channel) {
    return shared_memory<Shared>()
        .factors[threadIdx.x / kWarp][turn % kTurnsInFlight][channel][lane()];
  }
  LAGWISE_DEVICE bool is_wanted(int i, int j) const { return (wanted_[i] >> 8 * j & 0xFFU) != 0; }

  /// A lane reads back only what it has copied, so warps need no barrier.
  LAGWISE_DEVICE void fetch(int turn) const {
#if __CUDA_ARCH__ >= 900
    const int window = turn * kTurnWindows + lane() % 4 * 2;
    const int bytes = max(0, min(windows_ - window, 2)) * sizeof(Bin<float>);
    const int offset = bytes > 0 ? 2 * window : 0;
#pragma unroll
    for (int c = 0; c < kOwnChannels; ++c) {
      const float* const from = (c < kOwnChannels / 2 ? a_ : b_) + offset + c % 4 * eighth_;
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(&factor(turn, c)))),
                   "l"(from), "r"(bytes)
                   : "memory");
    }
    __pipeline_commit();
#endif
  }

  template <bool All>
  LAGWISE_DEVICE void add_turns() {
#pragma unroll 1
    for (int turn = 0; turn * kTurnWindows < windows_; ++turn) {
      fetch(turn + kTurnsInFlight - 1);
      __pipeline_wait_prior(kTurnsInFlight - 1);
#pragma unroll
      for (int w = 0; w < 2; ++w) {
        const auto value = [&](int c) { return reinterpret_cast<float2*>(&factor(turn, c))[w]; };
        double a[kTilesA][3][2];
#pragma unroll
        for (int c = 0; c < 2 * kTilesA; ++c) {
          const float2 x = value(c);
          const double re = x.x, im = x.y;
          a[c / 2][0][c % 2] = re;
          a[c / 2][1][c % 2] = im;
          a[c / 2][2][c % 2] = re - im;
        }
#pragma unroll
        for (int j = 0; j < kTilesB; ++j) {
          const float2 y = value(2 * kTilesA + j);
          const double b[3] = {y.x, y.y, double{y.x} + y.y};
#pragma unroll
          for (int i = 0; i < kTilesA; ++i) {
            if (!All && !is_wanted(i, j)) continue;
            if constexpr (Products == 3) {
#pragma unroll
              for (int n = 0; n < 3; ++n) multiply_add(a[i][n], b[n], sums_[i][j][n]);
            } else {
              multiply_add(a[i][0], b[0], sums_[i][j][0]);
              multiply_add(a[i][0], b[1], sums_[i][j][1]);
              multiply_add(a[i][1], b[1], sums_[i][j][0]);
              multiply_add(a[i][1], -b[0], sums_[i][j][1]);
            }
          }
        }
      }
    }
    __pipeline_wait_prior(0);
  }

  const int windows_;
  const int eighth_;  // from a channel to the eighth after it
  const float* a_;
  const float* b_;
  unsigned wanted_[kTilesA];  // a bit for each channel b
  double sums_[kTilesA][kTilesB][Products][4] = {};
};

// Blocks of the same bins run together, so they find their factors in L2.
template <int Products>
__global__ void __launch_bounds__(kBins* kWarp, Products == 3 ? 2 : 3)
    multiply_bins(const __grid_constant__ Multiply<float> stage) {
  const unsigned blocks = stage.blocks.size();
  const PairBlock block = stage.blocks[blockIdx.x % blocks];
  const Index first = Index{blockIdx.x / blocks} * kBins;
  const Index last = stage.a.vectors.count - 1;
  BinProduct<Products> product(stage, block, std::min(first + threadIdx.x / kWarp, last));
  product.add_windows();

  auto& results = shared_memory<Shared>().results;
  __syncthreads();
  product.store(results[threadIdx.x / kWarp]);
  __syncthreads();
  const int bin = threadIdx.x % kBins, b = threadIdx.x / kBins;
  if (first + bin > last) return;
  int rows[kSide];
#pragma unroll
  for (int a = 0; a < kSide; ++a) rows[a] = stage.rows(block.a + a, block.b + b);
#pragma unroll
  for (int a = 0; a < kSide; ++a) {
    if (rows[a] < 0) continue;
    stage.cross_spectra(rows[a], stage.a.vectors.first_bin + first + bin) =
        results[bin][a * kSide + b];
  }
}

}  // namespace

bool has_matrix_products(const Card& card) {
  int slowness = 0;
  check(
      cudaDeviceGetAttribute(&slowness, cudaDevAttrSingleToDoublePrecisionPerfRatio, card.ordinal),
      "asking about a GPU");
  return card.capability >= 90 && slowness <= 2;
}

void multiply_as_matrices(const Multiply<float>& stage, cudaStream_t stream) {
  const Index blocks = stage.blocks.size() * detail::divide_up(stage.a.vectors.count, kBins);
  launch(multiply_bins<3>, {static_cast<int>(blocks), kBins * kWarp, sizeof(Shared)}, stream,
         stage);
}

}  // namespace lagwise::cuda
