#include <bit>

#include "cuda/cholesky/kernels.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr int kThreads = 256;
constexpr int kSolveThreads = 64;

// A residual's products are summed in tiles, each thread with a small square of them.
constexpr int kTile = 64;
constexpr int kTileSide = 16;
constexpr int kPerThread = kTile / kTileSide;
constexpr int kTileTerms = 16;
constexpr Index kHighestOrderWithoutTiles = 32;

int team_for(Index order) {
  return static_cast<int>(std::bit_ceil(std::clamp<std::uint64_t>(order / 2, 1, kWarp)));
}

// A team for each right-hand side. Both directions read the factor along its rows, and each lane
// keeps to its own elements of the solution.
template <class T>
__global__ void substitute(const Factors<T> factors, const View<const T, 3> b, const View<T, 3> x,
                           int team_size) {
  const Team team(team_size);
  T* work = &shared_memory<T>() + team.place_in_block() * factors.batch.order;
  team.for_each_item(factors.batch.count * b.shape(2), [&](Index task) {
    const Index m = task / b.shape(2);
    const Index column = task % b.shape(2);
    const View<const T, 2> lower = factors[m];
    const View<const T, 2> from = factors.batch.sides(b, m);
    const int n = lower.shape(0);
    const auto is_mine = [&](int i) { return (i & (team.size() - 1)) == team.lane(); };

    for (int i = team.lane(); i < n; i += team.size()) work[i] = from(i, column);
    for (int i = 0; i < n; ++i) {
      const T diagonal = lower(i, i);
      T sum = 0;
      for (int k = team.lane(); k < i; k += team.size()) sum += lower(i, k) * work[k];
      sum = team.sum(sum);
      if (is_mine(i)) work[i] = (work[i] - sum) / diagonal;
    }
    for (int i = n - 1; i >= 0; --i) {
      if (is_mine(i)) work[i] /= lower(i, i);
      team.sync();
      for (int k = team.lane(); k < i; k += team.size()) work[k] -= lower(i, k) * work[i];
    }
    const View<T, 2> to = factors.batch.sides(x, m);
    const bool failed = factors.failed(m);
    for (int i = team.lane(); i < n; i += team.size()) to(i, column) = failed ? 0 : work[i];
    team.sync();
  });
}

template <class T>
__global__ void sum_logarithms(const Factors<T> factors, T* results, int team_size) {
  const Team team(team_size);
  team.for_each_item(factors.batch.count, [&](Index m) {
    const View<const T, 2> lower = factors[m];
    double sum = 0;
    for (Index i = team.lane(); i < lower.shape(0); i += team.size())
      sum += log(double{lower(i, i)});
    sum = team.sum(sum);
    if (team.lane() == 0) results[factors.batch.item(m)] = 2 * sum;
  });
}

LAGWISE_DEVICE ResidualSums total(const Team& team, const ResidualSums& sums) {
  return {team.sum(sums.error), team.sum(sums.matrix)};
}

template <class T>
__global__ void small_residuals(const Factors<T> factors, const SymmetricInput<T> input, T* results,
                                int team_size) {
  const Team team(team_size);
  team.for_each_item(factors.batch.count, [&](Index m) {
    const View<const T, 2> a = factors.batch.square(input.squares, m);
    const View<const T, 2> lower = factors[m];
    const double scale = residual_scale(a);
    ResidualSums sums;
    for (int i = 0; i < a.shape(0); ++i) {
      for (int j = team.lane(); j <= i; j += team.size()) {
        T product = 0;
        for (int k = 0; k <= j; ++k) product += lower(i, k) * lower(j, k);
        sums.add(a, input.both_triangles, i, j, product, scale);
      }
    }
    sums = total(team, sums);
    if (team.lane() == 0) results[factors.batch.item(m)] = sums.ratio<T>(a.shape(0));
  });
}

struct ResidualTiles {
  Index across;
  double* scales;
  /// One for each warp of each tile.
  ResidualSums* parts;

  LAGWISE_HOST_DEVICE Index parts_per_matrix() const { return across * across * kThreads / kWarp; }
};

template <class T>
__global__ void find_scales(const MatrixBatch batch, const View<const T, 3> squares,
                            double* scales) {
  Team(1).for_each_item(batch.count,
                        [&](Index m) { scales[m] = residual_scale(batch.square(squares, m)); });
}

template <class T>
LAGWISE_DEVICE ResidualSums tile_residual(const View<const T, 2>& lower, const View<const T, 2>& a,
                                          bool both_triangles, Index top, Index left,
                                          double scale) {
  __shared__ T rows[kTileTerms][kTile + 1];
  __shared__ T columns[kTileTerms][kTile + 1];
  const Index n = a.shape(0);
  const int x = threadIdx.x % kTileSide;
  const int y = threadIdx.x / kTileSide;
  T products[kPerThread][kPerThread] = {};
  for (Index first = 0; first < min(left + kTile, n); first += kTileTerms) {
    const Index k = first + x;
    for (int i = y; i < kTile; i += kTileSide) {
      rows[x][i] = top + i < n && k < n ? lower(top + i, k) : 0;
      columns[x][i] = left + i < n && k < n ? lower(left + i, k) : 0;
    }
    __syncthreads();
    for (int term = 0; term < kTileTerms; ++term) {
      for (int i = 0; i < kPerThread; ++i) {
        for (int j = 0; j < kPerThread; ++j) {
          products[i][j] += rows[term][y + i * kTileSide] * columns[term][x + j * kTileSide];
        }
      }
    }
    __syncthreads();
  }
  ResidualSums sums;
#pragma unroll
  for (int i = 0; i < kPerThread * kPerThread; ++i) {
    const Index row = top + y + i / kPerThread * kTileSide;
    const Index column = left + x + i % kPerThread * kTileSide;
    if (row >= n || column > row) continue;
    sums.add(a, both_triangles, row, column, products[i / kPerThread][i % kPerThread], scale);
  }
  return sums;
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    tile_residuals(const Factors<T> factors, const SymmetricInput<T> input,
                   const ResidualTiles tiles) {
  const Team warp(kWarp);
  const Index per_matrix = tiles.across * tiles.across;
  for (Index task = blockIdx.x; task < factors.batch.count * per_matrix; task += gridDim.x) {
    const Index m = task / per_matrix;
    const Index top = task % per_matrix / tiles.across * kTile;
    const Index left = task % tiles.across * kTile;
    ResidualSums sums;
    if (left <= top) {
      sums = total(warp, tile_residual(factors[m], factors.batch.square(input.squares, m),
                                       input.both_triangles, top, left, tiles.scales[m]));
    }
    if (warp.lane() == 0) tiles.parts[task * (kThreads / kWarp) + warp.place_in_block()] = sums;
  }
}

template <class T>
__global__ void add_up_tiles(const MatrixBatch batch, const ResidualTiles tiles, T* results) {
  const Team warp(kWarp);
  warp.for_each_item(batch.count, [&](Index m) {
    const ResidualSums* parts = tiles.parts + m * tiles.parts_per_matrix();
    ResidualSums sums;
    for (Index i = warp.lane(); i < tiles.parts_per_matrix(); i += kWarp) {
      sums.error += parts[i].error;
      sums.matrix += parts[i].matrix;
    }
    sums = total(warp, sums);
    if (warp.lane() == 0) results[batch.item(m)] = sums.ratio<T>(batch.order_of(m));
  });
}

__global__ void find_failure(const CholeskyStatus* status, Index count, int* found) {
  Team(1).for_each_item(count, [&](Index i) {
    if (status[i] != 0) *found = 1;
  });
}

}  // namespace

template <class T>
void CholeskyResults<T>::solve(const Factors<T>& factors, const View<const T, 3>& b,
                               const View<T, 3>& x) const {
  const int team = team_for(factors.batch.order);
  Grid grid = grid_for(workspace.card(), factors.batch.count * b.shape(2), team, kSolveThreads);
  grid.shared_bytes = kSolveThreads / team * factors.batch.order * sizeof(T);
  launch(substitute<T>, grid, stream, factors, b, x, team);
}

template <class T>
void CholeskyResults<T>::logdet(const Factors<T>& factors, T* results) const {
  const int team = team_for(factors.batch.order);
  launch(sum_logarithms<T>, grid_for(workspace.card(), factors.batch.count, team), stream, factors,
         results, team);
}

template <class T>
void CholeskyResults<T>::residual(const Factors<T>& factors, const SymmetricInput<T>& input,
                                  T* results) const {
  const MatrixBatch& batch = factors.batch;
  if (batch.order <= kHighestOrderWithoutTiles) {
    const int team = team_for(batch.order);
    return launch(small_residuals<T>, grid_for(workspace.card(), batch.count, team), stream,
                  factors, input, results, team);
  }
  ResidualTiles tiles{divide_up(batch.order, kTile)};
  const auto scales = workspace.scratch<double>(batch.count, stream);
  const auto parts =
      workspace.scratch<ResidualSums>(batch.count * tiles.parts_per_matrix(), stream);
  tiles.scales = scales.get();
  tiles.parts = parts.get();
  launch(find_scales<T>, grid_for(workspace.card(), batch.count, 1), stream, batch, input.squares,
         tiles.scales);
  launch(tile_residuals<T>,
         grid_for(workspace.card(), batch.count * tiles.across * tiles.across, kThreads, kThreads),
         stream, factors, input, tiles);
  launch(add_up_tiles<T>, grid_for(workspace.card(), batch.count, kWarp), stream, batch, tiles,
         results);
}

template <class T>
bool CholeskyResults<T>::any_failed(const CholeskyStatus* status, Index count) const {
  constexpr const char* kDoing = "looking for failed matrices";
  const auto flag = workspace.scratch<int>(1, stream);
  check(cudaMemsetAsync(flag.get(), 0, sizeof(int), stream), kDoing);
  launch(find_failure, grid_for(workspace.card(), count, 1), stream, status, count, flag.get());
  int found = 0;
  check(cudaMemcpyAsync(&found, flag.get(), sizeof(int), cudaMemcpyDeviceToHost, stream), kDoing);
  check(cudaStreamSynchronize(stream), kDoing);
  return found != 0;
}

template struct CholeskyResults<float>;
template struct CholeskyResults<double>;

}  // namespace lagwise::cuda
