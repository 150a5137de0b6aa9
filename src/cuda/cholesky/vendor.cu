// The passes around cuSOLVER. It is twice as fast on the lower triangle of column-major memory as
// on the upper one, so that is where the first pass puts any matrix.
#include "cuda/cholesky/cusolver.hpp"
#include "cuda/cholesky/kernels.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr int kTile = 32;
constexpr int kThreads = 256;
constexpr int kPerThread = kTile * kTile / kThreads;
constexpr int kSettleThreads = 1024;
constexpr Index kColumnsAtOnce = 4096;

/// Matrices of one order that cuSOLVER factors at once, and what is found out about each.
template <class T>
struct Group {
  SymmetricInput<T> input;
  View<T, 3> work;
  View<T, 3> lower;
  T** addresses;  // in `work`
  int* vendor_info;
  int* asymmetric;
  CholeskyStatus* status;
};

// A block has one tile on or below the diagonal and its mirror image, which no other block
// touches. So both passes work in place.
struct TileCorner {
  LAGWISE_DEVICE explicit TileCorner(Index order) {
    const auto across = static_cast<unsigned>(divide_up(order, kTile));
    top = blockIdx.x % across * kTile;
    left = blockIdx.x / across % across * kTile;
    matrix = blockIdx.x / across / across;
  }

  int matrix;
  int top;
  int left;
};

// Calls visit(turn, i, j) on this thread's places in a tile, with a warp along the shorter stride.
template <class T, class Visit>
LAGWISE_DEVICE void for_tile(const View<T, 2>& matrix, int top, int left, Visit visit) {
  const bool along_rows = abs(matrix.stride(1)) < abs(matrix.stride(0));
#pragma unroll
  for (int turn = 0; turn < kPerThread; ++turn) {
    const int near = threadIdx.x % kTile;
    const int far = threadIdx.x / kTile + turn * (kThreads / kTile);
    const int i = along_rows ? far : near;
    const int j = along_rows ? near : far;
    if (top + i < matrix.shape(0) && left + j < matrix.shape(1)) visit(turn, i, j);
  }
}

// A thread's part of a tile. All its loads are under way before the first is waited for.
template <class T>
class TileLoad {
 public:
  LAGWISE_DEVICE TileLoad(const View<const T, 2>& matrix, int top, int left, bool wanted = true)
      : matrix_(matrix), top_(top), left_(left) {
    for_tile(matrix, top, left, [&](int turn, int i, int j) {
      values_[turn] = wanted && top + i >= left + j ? matrix(top + i, left + j) : T{};
    });
  }

  LAGWISE_DEVICE void put(T (&tile)[kTile][kTile + 1]) const {
    for_tile(matrix_, top_, left_, [&](int turn, int i, int j) { tile[i][j] = values_[turn]; });
  }

 private:
  const View<const T, 2>& matrix_;
  int top_;
  int left_;
  T values_[kPerThread];
};

template <class T>
__global__ void __launch_bounds__(kThreads) gather(const __grid_constant__ Group<T> group) {
  __shared__ T below[kTile][kTile + 1];
  __shared__ T above[kTile][kTile + 1];
  __shared__ RealPart<T> slack[2 * kTile];
  const TileCorner corner(group.work.shape(1));
  const View<const T, 2> a = group.input.squares[corner.matrix];
  const auto transposed =
      View<const T, 2>::unchecked(a.data(), a.shape(), {a.stride(1), a.stride(0)});
  const View<T, 2> to = group.work[corner.matrix];
  const bool both_triangles = group.input.both_triangles;
  const int top = corner.top;
  const int left = corner.left;
  if (left > top) return;
  if (top == 0 && threadIdx.x == 0) group.addresses[corner.matrix] = to.data();
  const TileLoad<T> own(a, top, left);
  const TileLoad<T> mirror(transposed, top, left, both_triangles);
  if (both_triangles && threadIdx.x < 2 * kTile) {
    const int row = (threadIdx.x < kTile ? top : left) + threadIdx.x % kTile;
    if (row < a.shape(0)) slack[threadIdx.x] = symmetry_slack(real_part(a(row, row)));
  }
  own.put(below);
  mirror.put(above);
  __syncthreads();
  for_tile(to, top, left, [&](int, int i, int j) {
    if (top + i < left + j) return;
    T value = conjugate(below[i][j], group.input.transposed);
    if (both_triangles) {
      const T mirrored = conjugate(above[i][j]);
      if (differ(value, mirrored, slack[i], slack[kTile + j])) group.asymmetric[corner.matrix] = 1;
      value = mean_of(value, mirrored);
    }
    to(top + i, left + j) = top + i == left + j ? T{as_pivot(value)} : value;
  });
}

// cuSOLVER may pass over NaN and infinity, but they reach the diagonal.
template <class T>
__global__ void __launch_bounds__(kSettleThreads) settle(const __grid_constant__ Group<T> group) {
  __shared__ int first_bad;
  const View<const T, 2> lower = group.work[blockIdx.x];
  const int n = lower.shape(0);
  const int reported = group.vendor_info[blockIdx.x] > 0 ? group.vendor_info[blockIdx.x] : n + 1;
  if (threadIdx.x == 0) first_bad = reported;
  __syncthreads();
  for (int i = threadIdx.x; i < reported - 1; i += blockDim.x) {
    const RealPart<T> root = as_pivot(lower(i, i));
    if (!is_good_pivot(root * root)) atomicMin(&first_bad, i + 1);
  }
  __syncthreads();
  if (threadIdx.x == 0)
    group.status[blockIdx.x] = group.asymmetric[blockIdx.x] ? kNotSymmetric : first_bad % (n + 1);
}

template <class T>
__global__ void __launch_bounds__(kThreads) scatter(const __grid_constant__ Group<T> group) {
  __shared__ T tile[kTile][kTile + 1];
  const TileCorner corner(group.work.shape(1));
  const View<const T, 2> from = group.work[corner.matrix];
  const View<T, 2> lower = group.lower[corner.matrix];
  const int top = corner.top;
  const int left = corner.left;
  if (left > top) return;
  const bool failed = group.status[corner.matrix] != 0;
  const bool already_there = from.data() == lower.data() && lower.stride(0) == 1 && !failed;
  if (!already_there || left == top) {
    TileLoad<T>(from, top, left).put(tile);
    __syncthreads();
    for_tile(lower, top, left, [&](int, int i, int j) {
      const bool spoiled = failed && top + i >= left + j;
      lower(top + i, left + j) = spoiled ? not_a_number<T>() : tile[i][j];
    });
  }
  if (left == top) return;
  for_tile(lower, left, top, [&](int, int i, int j) { lower(left + i, top + j) = T{}; });
}

template <class T>
__global__ void copy_unless_failed(const View<const T, 2> from, const View<T, 2> to,
                                   const CholeskyStatus* status) {
  Team(1).for_each_item(to.size(), [&](Index element) {
    const Index row = element % to.shape(0);
    const Index column = element / to.shape(0);
    to(row, column) = *status == 0 ? from(row, column) : 0;
  });
}

template <class T>
View<T, 2> column_major(T* data, Index rows, Index columns, Index pitch) {
  return View<T, 2>::unchecked(data, {rows, columns}, {1, pitch});
}

}  // namespace

template <class T>
void factor_by_vendor(const Workspace& workspace, Stream stream, const Factoring<T>& job,
                      bool together) {
  constexpr Index kMostScratchBytes = 256 << 20;
  const Cusolver cusolver(workspace, stream);
  const MatrixBatch batch = job.batch.for_host();
  // cuSOLVER's complex numbers are aligned to their size, and its batches count in 32 bits.
  const auto in_output = [&](Index m) {
    const ColumnMajor<T> matrix = as_column_major(batch.square(job.lower, m));
    const bool is_usable = reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(T) == 0 &&
                           (!together || matrix.pitch * batch.order <= INT32_MAX);
    return is_usable ? matrix : ColumnMajor<T>{};
  };
  Index most = together ? batch.count : 1;
  if (together && !in_output(0).data)
    most = std::min<Index>(most, kMostScratchBytes / (batch.order * batch.order * sizeof(T)));
  const auto findings = workspace.scratch<int>(2 * batch.count, stream);
  const auto addresses = workspace.scratch<T*>(most, stream);
  check(cudaMemsetAsync(findings.get(), 0, 2 * batch.count * sizeof(int), stream),
        "clearing memory");
  for (Index m = 0; m < batch.count; m += most) {
    const Index n = batch.order_of(m), count = std::min(most, batch.count - m);
    const auto group_of = [&]<class Element>(const View<Element, 3>& squares) {
      const View<Element, 2> first = batch.square(squares, m);
      return View<Element, 3>::unchecked(first.data(), {count, n, n},
                                         {squares.stride(0), first.stride(0), first.stride(1)});
    };
    const View<T, 3> lower = group_of(job.lower);

    ColumnMajor<T> matrix = in_output(m);
    const auto room = matrix.data ? Scratch<T>() : workspace.scratch<T>(count * n * n, stream);
    if (room) matrix = {room.get(), n};
    const Group<T> group{
        {group_of(job.input.squares), job.input.both_triangles, job.input.transposed},
        View<T, 3>::unchecked(matrix.data, {count, n, n},
                              {room ? n * n : lower.stride(0), 1, matrix.pitch}),
        lower,
        addresses.get(),
        findings.get() + m,
        findings.get() + batch.count + m,
        job.status + batch.item(m)};

    const Grid tiles{static_cast<int>(count * divide_up(n, kTile) * divide_up(n, kTile)), kThreads};
    launch(gather<T>, tiles, stream, group);
    together ? cusolver.factor_together(group.addresses, count, n, matrix.pitch, group.vendor_info)
             : cusolver.factor(matrix, n, group.vendor_info);
    launch(settle<T>, {static_cast<int>(count), kSettleThreads}, stream, group);
    launch(scatter<T>, tiles, stream, group);
  }
}

template <class T>
void solve_by_vendor(const Workspace& workspace, Stream stream, const Factors<T>& factors,
                     const View<const T, 3>& b, const View<T, 3>& x) {
  const Cusolver cusolver(workspace, stream);
  const MatrixBatch batch = factors.batch.for_host();
  for (Index m = 0; m < batch.count; ++m) {
    const Index n = batch.order_of(m);
    const auto copy = [&](const View<const T, 2>& from, const View<T, 2>& to) {
      launch(copy_unless_failed<T>, grid_for(workspace.card(), to.size(), 1), stream, from, to,
             factors.status + batch.item(m));
    };
    const View<const T, 2> lower = batch.square(factors.lower, m);
    ColumnMajor<const T> matrix = as_column_major(lower);
    const auto room = matrix.data ? Scratch<T>() : workspace.scratch<T>(n * n, stream);
    if (room) {
      copy(lower, column_major(room.get(), n, n, n));
      matrix = {room.get(), n};
    }
    for (Index first = 0; first < b.shape(2); first += kColumnsAtOnce) {
      const Index columns = std::min(kColumnsAtOnce, b.shape(2) - first);
      const auto buffer = workspace.scratch<T>(n * columns, stream);
      const View<T, 2> sides = column_major(buffer.get(), n, columns, n);
      copy(batch.sides(b, m).slice(1, first, first + columns), sides);
      cusolver.solve(matrix, n, sides.data(), columns);
      copy(sides, batch.sides(x, m).slice(1, first, first + columns));
    }
  }
}

template decltype(factor_by_vendor<float>) factor_by_vendor<float>;
template decltype(factor_by_vendor<double>) factor_by_vendor<double>;
template decltype(factor_by_vendor<Parts<float>>) factor_by_vendor<Parts<float>>;
template decltype(factor_by_vendor<Parts<double>>) factor_by_vendor<Parts<double>>;
template decltype(solve_by_vendor<float>) solve_by_vendor<float>;
template decltype(solve_by_vendor<double>) solve_by_vendor<double>;

}  // namespace lagwise::cuda
