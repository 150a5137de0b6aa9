// Complex matrices on every device. tests/python/test_hermitian.py compares them with LAPACK.
#include "cholesky/matrices.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using Complex = std::complex<double>;
using Complexes = std::vector<Complex>;

class Hermitian : public DeviceTest {};
LAGWISE_TEST_ON(Hermitian, tuned_devices());

TEST_P(Hermitian, EachTriangleFactorsInPlaceAndSolves) {
  for (const Triangle triangle : {Triangle::both, Triangle::lower, Triangle::upper}) {
    Stack<Complex> a({2, 2, 2}, {4, {2, -2}, {2, 2}, 6, 1, {0, -1}, {0, 1}, 1});
    const auto factor =
        Cholesky<Complex>::in_place(device(), a.view(), {triangle, OnFailure::report});
    EXPECT_EQ(values_of(factor.status()), (std::vector<CholeskyStatus>{0, 2}));
    EXPECT_EQ(Complexes(a.values.begin(), a.values.begin() + 4), (Complexes{2, 0, {1, 1}, 2}));
    EXPECT_TRUE(close(values_of(factor.logdet()), {std::log(16.0), std::nan("")}));
    Complexes b{{6, 2}, {2, 8}, 1, 1};
    const View<Complex, 2> sides(b, {2, 2});
    factor.solve(sides, sides);
    EXPECT_EQ(b, (Complexes{1, {0, 1}, 0, 0}));
  }
}

TEST_P(Hermitian, ASymmetricMatrixIsRefused) {
  const Stack<Complex> a({1, 2, 2}, {4, {2, 2}, {2, 2}, 6});
  EXPECT_TRUE(throws([&] { Cholesky<Complex>(device(), a.view()); }, ErrorCode::invalid_argument,
                     {"not Hermitian", "triangle"}));
}

// A lone matrix may take another method than a batch.
template <class T>
void check_lone_matrices(const Device& device, Index n) {
  SCOPED_TRACE(testing::Message() << "order " << n << ", " << sizeof(T));
  const Stack<T> a = hermitian<T>(n > 64 ? 2 : 17, n);
  const Cholesky<T> batch(device, a.view());
  EXPECT_LT(std::ranges::max(values_of(batch.residual(a.view()))), 2);
  for (const Triangle triangle : {Triangle::both, Triangle::lower, Triangle::upper}) {
    Stack<T> lone = a;
    for (Index m = 0; m < a.shape[0]; ++m) {
      Cholesky<T>::in_place(device, lone.view()[m], {triangle});
    }
    EXPECT_TRUE(same_bits(lone.values, values_of(batch.lower())));
  }
}

TEST_P(Hermitian, ALoneMatrixHasTheBitsOfABatchFromEitherTriangle) {
  for (const Index n : {5, 13, 18, 31, 40, 64, 75}) {
    check_lone_matrices<float>(device(), n);
    check_lone_matrices<double>(device(), n);
    check_lone_matrices<std::complex<float>>(device(), n);
    check_lone_matrices<Complex>(device(), n);
  }
}

TEST_P(Hermitian, EveryMethodFindsABadElementInEitherStorageOrder) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const Index n : {7, 30, 70, 530}) {
    SCOPED_TRACE(n);
    const auto row = static_cast<CholeskyStatus>(n * 2 / 3);
    const auto status_with = [&](Index column, Complex value, Triangle triangle) {
      Stack<Complex> a = hermitian<Complex>(1, n);
      a.view()(0, row, column) += value;
      Stack<Complex> lower(a.shape);
      const View<Complex, 3> where = column == 1 ? lower.view() : lower.view().transposed();
      const auto factor =
          Cholesky<Complex>::into(device(), a.view(), where, {triangle, OnFailure::report});
      const CholeskyStatus status = values_of(factor.status())[0];
      EXPECT_EQ(values_of(factor.residual(a.view()))[0] < 2, status == 0);
      return status;
    };
    EXPECT_EQ(status_with(row, {0, 5}, Triangle::lower), 0);
    EXPECT_EQ(status_with(row, {0, 5}, Triangle::both), kNotSymmetric);
    EXPECT_EQ(status_with(1, {0, 1}, Triangle::both), kNotSymmetric);
    EXPECT_EQ(status_with(row, {0, kNan}, Triangle::lower), row + 1);
    EXPECT_EQ(status_with(1, {0, kNan}, Triangle::both), row + 1);
    EXPECT_EQ(status_with(row, -1000, Triangle::both), row + 1);
  }
}

TEST_P(Hermitian, EveryTeamSizeAgreesWithTheReference) {
  using Single = std::complex<float>;
  for (const Index n : {1, 3, 4, 9, 16, 33, 64, 65, 260, 330, 530}) {
    SCOPED_TRACE(n);
    const Index count = n == 330 ? 4 : 600 / n;  // the fewest that cuSOLVER takes together
    const Stack<float> real = positive_definite<float>(count, n, 1);
    const Stack<float> imaginary = positive_definite<float>(count, n, 2);
    Stack<Single> a({count, n, n});
    for (Index e = 0; e < a.shape.size(); ++e) {
      a.values[e] = {2 * real.values[e], imaginary.values[e]};
    }
    const auto results_on = [&](const Device& where) {
      const Cholesky<Single> factor(where, a.view(), {Triangle::lower});
      EXPECT_LT(std::ranges::max(values_of(factor.residual(a.view()))), 2);
      Array<Single, 3> x({count, n, 1});
      factor.solve(a.view().slice(2, 0, 1), x);
      std::vector<float> results = values_of(factor.logdet());
      for (float& logdet : results) logdet /= static_cast<float>(n);
      for (const std::vector<Single>& part : {values_of(factor.lower()), values_of(x)}) {
        for (const Single z : part) results.insert(results.end(), {1 + z.real(), 1 + z.imag()});
      }
      return results;
    };
    EXPECT_TRUE(close(results_on(device()), results_on(Device::reference())));
  }
}

}  // namespace
}  // namespace lagwise::test
