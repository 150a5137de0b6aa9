// The GPU's batch kernel on host threads, so that its index arithmetic is tested without a GPU.
#include "cuda/cholesky/panel_block.hpp"

#include <barrier>
#include <thread>

#include "cholesky/matrices.hpp"

namespace lagwise::test {
namespace {

using cuda::Home;
using cuda::Pack;

struct HostThread {
  int index() const { return number; }
  void sync() const { barrier->arrive_and_wait(); }
  template <class Unit>
  void start_copy(Unit* to, const Unit* from) const {
    *to = *from;
  }
  void finish_copies() const {}
  void prefetch(const void* /*address*/) const {}
  template <class T>
  T inverse_root(T x) const {
    return 1 / std::sqrt(x);
  }

  int number;
  std::barrier<>* barrier;
};

template <class T, int Width, Home Where>
void run_blocks(const cuda::PanelJob<T>& plan) {
  Pack<T> junk;
  for (Index group = 0; group < plan.groups(); ++group) {
    for (int i = 0; i < junk.kSize; ++i)
      junk.elements[i] = (group + i) % 2 ? T{-1} : detail::not_a_number<T>();
    std::vector<Pack<T>> shared(plan.shared_bytes() / sizeof(junk), junk);
    std::vector<Pack<T>> workspace(plan.factor_packs(), junk);
    std::barrier barrier(plan.shape.threads());
    std::vector<std::jthread> threads(plan.shape.threads());
    for (int number = 0; number < plan.shape.threads(); ++number) {
      threads[number] = std::jthread([&, number] {
        cuda::PanelBlock<T, Width, Where, HostThread>(plan, {number, &barrier}, shared.data(),
                                                      workspace.data(), group)
            .run();
      });
    }
  }
}

template <class T, int Width, Home Where>
void check_kernel(int team, int matrices_per_block) {
  for (const Index n : {1, 2, 7, 16, 21, 33, 57, 85}) {
    if (n > 32 && Where != Home::global) break;  // which alone has bands
    SCOPED_TRACE(testing::Message() << "order " << n << ", width " << Width);
    Stack<T> a = positive_definite<T>(5, n);
    a.view()(1, n / 2, n / 2) = -1;
    a.view()(3, 0, n - 1) += 1;
    for (const Triangle triangle : {Triangle::both, Triangle::lower}) {
      const Cholesky<T> exact(Device::reference(), a.view(), {triangle, OnFailure::report});
      for (const bool by_columns : {false, true}) {
        Stack<T> turned(a.shape, values_of(by_columns ? a.view().transposed() : a.view()));
        const View<T, 3> view = by_columns ? turned.view().transposed() : turned.view();
        std::vector<CholeskyStatus> status(5, 99);
        run_blocks<T, Width, Where>(
            {{{5, n, 5}, {view, triangle == Triangle::both}, view, status.data()},
             {Where, Width, team, matrices_per_block}});
        EXPECT_EQ(status, values_of(exact.status()));
        EXPECT_TRUE(close(values_of(view), values_of(exact.lower())));
      }
    }
  }
}

TEST(CholeskyPanelBlock, EveryHomeAgreesWithTheReference) {
  check_kernel<float, 4, Home::square>(4, 2);
  check_kernel<double, 4, Home::square>(5, 3);
  check_kernel<float, 8, Home::triangle>(8, 2);
  check_kernel<double, 8, Home::global>(9, 1);
  check_kernel<float, 8, Home::global>(16, 1);
}

template <class T, Home Where>
void check_complex_kernel(Index n, int team, int matrices_per_block) {
  using Complex = std::complex<T>;
  Stack<Complex> a = hermitian<Complex>(5, n);
  a.view()(1, n / 2, n / 2) = -1;
  a.view()(2, n / 3, n / 3) += Complex(0, 1);
  a.view()(3, 0, n - 1) += Complex(0, 1);
  const auto flat = [](const std::vector<Complex>& values) {
    const T* const first = reinterpret_cast<const T*>(values.data());
    return std::vector<T>(first, first + 2 * values.size());
  };
  for (const Triangle triangle : {Triangle::both, Triangle::lower, Triangle::upper}) {
    const Cholesky<Complex> exact(Device::reference(), a.view(), {triangle, OnFailure::report});
    for (const bool by_columns : {false, true}) {
      Stack<Complex> turned(a.shape, values_of(by_columns ? a.view().transposed() : a.view()));
      const View<Complex, 3> view = by_columns ? turned.view().transposed() : turned.view();
      const bool upper = triangle == Triangle::upper;
      std::vector<CholeskyStatus> status(5, 99);
      const detail::Factoring<Complex> job{
          {5, n, 5},
          {upper ? view.transposed() : view, triangle == Triangle::both, upper},
          view,
          status.data()};
      run_blocks<detail::Parts<T>, 4, Where>({parts_of(job), {Where, 4, team, matrices_per_block}});
      EXPECT_EQ(status, values_of(exact.status()));
      EXPECT_TRUE(close(flat(values_of(view)), flat(values_of(exact.lower()))));
    }
  }
}

TEST(CholeskyPanelBlock, ComplexMatricesAgreeWithTheReference) {
  for (const Index n : {2, 7, 16}) {
    check_complex_kernel<float, Home::square>(n, 4, 2);
    check_complex_kernel<double, Home::triangle>(n, 5, 3);
  }
  check_complex_kernel<double, Home::global>(53, 6, 1);
  check_complex_kernel<float, Home::global>(34, 6, 1);
}

TEST(CholeskyPanelBlock, MatricesOfDifferentOrdersShareABlock) {
  const detail::RaggedMatrix matrices[] = {{2, 2, 50, 0}, {0, 5, 0, 0}, {1, 5, 25, 0}};
  std::vector<double> values = positive_definite<double>(2, 5).values;
  std::vector<double> expected =
      values_of(Cholesky<double>(Device::reference(), View<double, 3>(values, {2, 5, 5})).lower());
  values.insert(values.end(), {1, 2, 2, 1});
  expected.insert(expected.end(), {std::nan(""), 0, std::nan(""), std::nan("")});
  const View<double, 3> view(values, {1, 1, 54});
  std::vector<CholeskyStatus> status(3, 99);
  run_blocks<double, 4, Home::square>(
      {{{3, 5, 3, matrices}, {view, true}, view, status.data()}, {Home::square, 4, 4, 2}});
  EXPECT_EQ(status, (std::vector<CholeskyStatus>{0, 0, 2}));
  EXPECT_TRUE(close(values, expected));
}

template <class T>
void check_plans_fit(int shared_bytes) {
  for (Index order = 1; order <= 1536; ++order) {
    const cuda::PanelJob<T> plan = cuda::plan_panels<T>({{1, order, 1}}, shared_bytes, order % 2);
    ASSERT_LE(plan.shared_bytes(), shared_bytes) << order;
    ASSERT_LE(plan.shape.threads(), 256) << order;
    ASSERT_GE(plan.shape.team, plan.shape.width) << order;
  }
}

TEST(CholeskyPanelBlock, EveryPlanFitsItsCard) {
  for (const int shared_bytes : {64 << 10, 99 << 10, 227 << 10}) {
    check_plans_fit<float>(shared_bytes);
    check_plans_fit<double>(shared_bytes);
    check_plans_fit<detail::Parts<double>>(shared_bytes);
  }
}

}  // namespace
}  // namespace lagwise::test
