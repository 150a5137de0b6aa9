// Cholesky against cuSOLVER on resident matrices, with Lagwise's symmetry check included. Neither
// side's status comes back to the host while the clock runs.
#include <cusolverDn.h>

#include <cstdio>
#include <stdexcept>
#include <string>

#include "support/cholesky_workloads.hpp"
#include "support/gpu_timing.cuh"

namespace lagwise::bench {
namespace {

constexpr Index kBatchElements = Index{1} << 27;
constexpr int kRepeats = 3;

void check_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) throw std::runtime_error("cuSOLVER failed");
}

template <class T>
__global__ void fill(T* values, Index size, Index order) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) values[i] = positive_definite_element<T>(i, order);
}

template <class T, class Single, class Double>
constexpr auto pick(Single single, Double twice) {
  if constexpr (sizeof(T) == 4) {
    return single;
  } else {
    return twice;
  }
}

// potrfBatched, or potrf for one matrix. Both work in place.
template <class T>
class Rival {
 public:
  Rival(cusolverDnHandle_t solver, const View<T, 3>& matrices)
      : solver_(solver),
        first_(matrices.data()),
        count_(static_cast<int>(matrices.shape(0))),
        order_(static_cast<int>(matrices.shape(1))),
        pointers_(device_buffer<T*>(count_)),
        info_(device_buffer<int>(count_)) {
    std::vector<T*> pointers(count_);
    for (int m = 0; m < count_; ++m) pointers[m] = matrices[m].data();
    check(cudaMemcpy(static_cast<void*>(pointers_.get()), static_cast<void*>(pointers.data()),
                     count_ * sizeof(T*), cudaMemcpyDefault));
  }

  double seconds(cublasFillMode_t half, const std::function<void()>& restore) const {
    int room = 1;
    if (count_ == 1) {
      check_solver(pick<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize)(
          solver_, half, order_, first_, order_, &room));
    }
    const DeviceBuffer<T> workspace = device_buffer<T>(room);
    const auto run = [&] {
      restore();
      check_solver(count_ == 1
                       ? pick<T>(cusolverDnSpotrf, cusolverDnDpotrf)(solver_, half, order_, first_,
                                                                     order_, workspace.get(), room,
                                                                     info_.get())
                       : pick<T>(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched)(
                             solver_, half, order_, pointers_.get(), order_, info_.get(), count_));
    };
    return device_seconds(run, kRepeats);
  }

 private:
  cusolverDnHandle_t solver_;
  T* first_;
  int count_;
  int order_;
  DeviceBuffer<T*> pointers_;
  DeviceBuffer<int> info_;
};

// The least that cuSOLVER's time may be, in multiples of ours.
double target_at(Index order) {
  if (order >= 4032) return 1 / 1.15;
  if (order > 128 || order < 8) return 0;
  return order <= 32 ? 4 : order <= 64 ? 2 : 1.2;
}

template <class T>
bool race_at(const Device& gpu, cusolverDnHandle_t solver, Index order) {
  const Index count = order > 1024 ? 1 : kBatchElements / (order * order);
  const Shape<3> shape(count, order, order);
  Array<T, 3> matrices(shape);
  Array<T, 3> room(shape);
  const Access<T, 3> a = matrices.overwrite(gpu);
  const Access<T, 3> work = room.overwrite(gpu);
  fill<<<(a.size() + 255) / 256, 256>>>(a.data(), a.size(), order);
  const auto corner = [&] {
    T value = 0;
    check(cudaMemcpy(&value, work.data() + work.size() - 1, sizeof(T), cudaMemcpyDefault));
    return value;
  };

  // The rival needs its input back before each run. That copy is also the floor.
  const auto restore = [&] {
    check(cudaMemcpyAsync(work.data(), a.data(), a.size() * sizeof(T), cudaMemcpyDefault));
  };
  const double floor = device_seconds(restore, kRepeats);
  const Rival<T> rival(solver, work);
  const double lower = rival.seconds(CUBLAS_FILL_MODE_LOWER, restore) - floor;
  const double upper = rival.seconds(CUBLAS_FILL_MODE_UPPER, restore) - floor;
  const T rivals_corner = corner();

  bool right = true;
  const auto our_seconds = [&](const View<T, 3>& from, const View<T, 3>& to) {
    auto factor = Cholesky<T>::into(gpu, from, to, {.on_failure = OnFailure::report});
    const double seconds = device_seconds([&] { factor.refactor(from); }, kRepeats);
    right &= results_pass(factor.residual(from), corner(), rivals_corner);
    return seconds;
  };
  const double by_rows = our_seconds(a, work);
  const double by_columns = our_seconds(a.transposed(), work.transposed());
  const double ratio = std::min(lower, upper) / std::max(by_rows, by_columns);
  const bool fast = ratio >= target_at(order);
  std::printf("%s %5d %8d %7.3f %8.3f %8.3f %8.3f %10.3f %6.2f %6.2f  %s\n", kPrecision<T>,
              static_cast<int>(order), static_cast<int>(count), floor * 1e3, lower * 1e3,
              upper * 1e3, by_rows * 1e3, by_columns * 1e3, ratio, target_at(order),
              !right ? "WRONG"
              : fast ? "ok"
                     : "short");
  std::fflush(stdout);
  return right && fast;
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) try {
  using namespace lagwise;
  if (Device::cuda_count() == 0) {
    std::puts("skipped: this benchmark needs a GPU");
    return 77;
  }
  std::vector<Index> orders;
  for (int i = 1; i < argc; ++i) orders.push_back(std::stoi(argv[i]));
  if (orders.empty()) {
    orders = {8, 12, 16, 17, 24, 32, 33, 48, 64, 65, 80, 81, 128, 256, 512, 4032, 6144, 9984};
  }
  const Device gpu = Device::cuda();
  cusolverDnHandle_t solver = nullptr;
  bench::check_solver(cusolverDnCreate(&solver));
  std::printf("%s, milliseconds\n%13s %8s %7s %8s %8s %8s %10s %6s %6s\n", gpu.name().c_str(),
              "order", "count", "floor", "vendor L", "vendor U", "by rows", "by columns", "ratio",
              "target");
  bool passed = true;
  for (const Index order : orders) passed &= bench::race_at<float>(gpu, solver, order);
  for (const Index order : orders) passed &= bench::race_at<double>(gpu, solver, order);
  cusolverDnDestroy(solver);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_cholesky_gpu [ORDER]...\n", error.what());
  return 1;
}
