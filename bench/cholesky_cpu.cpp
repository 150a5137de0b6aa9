// Cholesky against LAPACK, both in place, with Lagwise's symmetry and status checks included.
// Batches run on one core, and large matrices on all. Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE.
#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <vector>

#include "support/cholesky_workloads.hpp"
#include "support/timing.hpp"

extern "C" {
void spotrf_(const char*, const int*, float*, const int*, int*, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void openblas_set_num_threads(int);
char* openblas_get_config();
}

namespace lagwise::bench {
namespace {

constexpr Index kBatchBytes = Index{128} << 20;
constexpr int kRounds = 3;

template <class T>
void lapack_loop(const char* triangle, const View<T, 3>& matrices) {
  const auto n = static_cast<int>(matrices.shape(1));
  for (Index m = 0; m < matrices.shape(0); ++m) {
    int info = 0;
    if constexpr (sizeof(T) == 4) {
      spotrf_(triangle, &n, matrices[m].data(), &n, &info, 1);
    } else {
      dpotrf_(triangle, &n, matrices[m].data(), &n, &info, 1);
    }
  }
}

// `target` is the least that LAPACK's time may be, in multiples of ours.
template <class T>
bool race_lapack(const Device& cpu, Index count, Index order, double target) {
  openblas_set_num_threads(cpu.threads());
  Array<T, 3> original({count, order, order});
  {
    const Access<T, 3> all = original.overwrite();
    for (Index i = 0; i < all.size(); ++i) all.data()[i] = positive_definite_element<T>(i, order);
  }
  Array<T, 3> room = original.clone();
  const Access<T, 3> work = room.update();
  const View<T, 3> views[] = {work, work.transposed()};
  Cholesky<T> ours[] = {Cholesky<T>::into(cpu, original, views[0]),
                        Cholesky<T>::into(cpu, original, views[1])};
  const auto restore = [&] { copy(cpu, original, work.view()); };
  const T& corner = work(count - 1, order - 1, order - 1);
  T rivals_corner = 0;
  const std::vector<double> seconds =
      race({restore, [&] { lapack_loop("L", work); },                                         //
            restore, [&] { lapack_loop("U", work); },                                         //
            [&] { rivals_corner = corner, restore(); }, [&] { ours[0].refactor(views[0]); },  //
            restore, [&] { ours[1].refactor(views[1]); }},
           kRounds);
  const bool right = results_pass(ours[1].residual(original), corner, rivals_corner);
  const double rival = std::min(seconds[1], seconds[3]);
  const double ratio = rival / std::max(seconds[5], seconds[7]);
  const double to_microseconds = 1e6 / static_cast<double>(count);
  fmt::print("{} {:5} {:11.3f} {:11.3f} {:11.3f} {:11.3f} {:6.2f} {:6.2f}  {}\n", kPrecision<T>,
             order, seconds[1] * to_microseconds, seconds[3] * to_microseconds,
             seconds[5] * to_microseconds, seconds[7] * to_microseconds, ratio, target,
             !right           ? "WRONG"
             : ratio < target ? "short"
                              : "ok");
  std::fflush(stdout);
  return right && ratio >= target;
}

template <class T>
bool race_at(Index order) {
  if (order > 1024) return race_lapack<T>(Device::cpu(), 1, order, order >= 4032 ? 1 / 1.15 : 0);
  const Index count = kBatchBytes / (order * order * static_cast<Index>(sizeof(T)));
  return race_lapack<T>(Device::cpu(1), count, order, order <= 32 ? 4 : order <= 256 ? 1 : 0);
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) try {
  using namespace lagwise;
  std::vector<Index> orders;
  for (int i = 1; i < argc; ++i) orders.push_back(std::stoi(argv[i]));
  if (orders.empty())
    orders = {4, 8, 16, 17, 24, 32, 33, 48, 64, 65, 81, 128, 256, 512, 4032, 6144};
  fmt::print("{} against {}\nmicroseconds for each matrix\n", Device::cpu().name(),
             openblas_get_config());
  fmt::print("{:>13} {:>11} {:>11} {:>11} {:>11} {:>6} {:>6}\n", "order", "LAPACK L", "LAPACK U",
             "by rows", "by columns", "ratio", "target");
  bool passed = true;
  for (const Index order : orders) {
    passed &= bench::race_at<float>(order);
    passed &= bench::race_at<double>(order);
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_cholesky_cpu [ORDER]...\n", error.what());
  return 1;
}
