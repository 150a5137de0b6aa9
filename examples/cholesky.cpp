// Factors one large matrix on the CPU and on a GPU, and multiplies a corner of the factor back.
//
//   example_cholesky [LARGEST_ORDER [GPU_ORDINAL]]
//
// Without arguments it stops at 2,048. Pass 9984 for every size.
#include "lagwise/cholesky.hpp"

#include <chrono>
#include <cstdio>
#include <optional>
#include <random>
#include <string>

using namespace lagwise;

namespace {

constexpr Index kOrders[] = {1024, 2048, 3072, 4032, 5184, 6144, 6912, 8192, 8960, 9984};

Array<double, 2> positive_definite(Index order) {
  Array<double, 2> matrix({order, order});
  const auto a = matrix.overwrite();
  std::mt19937_64 random(order);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j < i; ++j) a(i, j) = a(j, i) = uniform(random);
    a(i, i) = 2000 + uniform(random);
  }
  return matrix;
}

// The constructor has loaded the library and moved the matrix, so this times only the arithmetic.
double gigaflops(Cholesky<double>& factor, const Array<double, 2>& matrix) {
  const auto start = std::chrono::steady_clock::now();
  factor.refactor(matrix);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const auto n = static_cast<double>(matrix.shape(0));
  return n * n * n / 3 / seconds.count() * 1e-9;
}

void show_last_corner(const Array<double, 2>& matrix, const Cholesky<double>& factor) {
  const auto a = matrix.read();
  const auto lower = factor.lower().read();
  const Index n = a.shape(0);
  std::printf("\nThe last corner at n = %lld\n%-47s%s\n", static_cast<long long>(n), "A", "L L^T");
  for (Index i = n - 4; i < n; ++i) {
    for (Index j = n - 4; j < n; ++j) std::printf("%11.5f", a(i, j));
    std::printf("   ");
    for (Index j = n - 4; j < n; ++j) {
      double product = 0;
      for (Index k = 0; k < n; ++k) product += lower(0, i, k) * lower(0, j, k);
      std::printf("%11.5f", product);
    }
    std::printf("\n");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Index largest = argc > 1 ? std::stoi(argv[1]) : 2048;
  const Device cpu = Device::cpu();
  std::optional<Device> gpu;
  if (argc > 2 || Device::cuda_count() > 0) gpu = Device::cuda(argc > 2 ? std::stoi(argv[2]) : 0);
  std::printf("%s and %s\n", cpu.name().c_str(), gpu ? gpu->name().c_str() : "no GPU");
  std::printf("%6s %12s %12s %10s   (|A - L L^T| / (n eps |A|), which passes under %g)\n", "n",
              "CPU GFLOP/s", "GPU GFLOP/s", "residual", kCholeskyPassMark);

  Array<double, 2> matrix;
  std::optional<Cholesky<double>> factor;
  for (const Index order : kOrders) {
    if (order > largest && factor) break;
    matrix = positive_definite(order);
    std::printf("%6lld %12.1f", static_cast<long long>(order),
                gigaflops(factor.emplace(cpu, matrix), matrix));
    if (gpu) {
      std::printf(" %12.1f", gigaflops(factor.emplace(*gpu, matrix), matrix));
    } else {
      std::printf(" %12s", "-");
    }
    const double residual = factor->residual(matrix).read()[0];
    std::printf(" %10.2g\n", residual);
    if (!(residual < kCholeskyPassMark)) return 1;
  }
  show_last_corner(matrix, *factor);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: example_cholesky [LARGEST_ORDER [GPU_ORDINAL]]\n", error.what());
  return 1;
}
