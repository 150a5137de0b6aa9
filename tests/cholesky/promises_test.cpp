// Cases with known answers, and what is refused.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "cholesky/matrices.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using Doubles = std::vector<double>;
using Statuses = std::vector<CholeskyStatus>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<std::string> all_devices() {
  std::vector<std::string> names = tuned_devices();
  names.emplace_back("reference");
  return names;
}

class CholeskyPromises : public DeviceTest {};
LAGWISE_TEST_ON(CholeskyPromises, all_devices());

TEST_P(CholeskyPromises, EachMatrixHasItsOwnStatusAndFailuresAreHarmless) {
  const Stack<double> a({5, 2, 2},
                        {4, 2, 2, 5, 1, 1, 1, 1, 1, 2, 2, 1, kNan, 0, 0, 1, kInfinity, 0, 0, 1});
  const Cholesky<double> factor(device(), a.view(), kReport);
  EXPECT_EQ(values_of(factor.status()), (Statuses{0, 2, 2, 1, 1}));
  const Doubles lower = values_of(factor.lower());
  EXPECT_EQ(Doubles(lower.begin(), lower.begin() + 4), (Doubles{2, 0, 1, 2}));
  EXPECT_TRUE(close(Doubles(lower.begin() + 4, lower.begin() + 8), {kNan, 0, kNan, kNan}));
  EXPECT_TRUE(close(values_of(factor.logdet()), {std::log(16.0), kNan, kNan, kNan, kNan}));
  EXPECT_TRUE(close(values_of(factor.residual(a.view())), {0, kNan, kNan, kNan, kNan}));

  Doubles b{8, 12, 1, 1, 1, 1, kNan, 1, 1, 1};
  const View<double, 2> sides(b, {5, 2});
  factor.solve(sides, sides);
  EXPECT_EQ(b, (Doubles{1, 2, 0, 0, 0, 0, 0, 0, 0, 0}));

  EXPECT_TRUE(throws([&] { Cholesky<double>(device(), a.view()); },
                     ErrorCode::not_positive_definite, {"4 of 5", "matrix 1 ", "pivot 2 of 2"}));
}

TEST_P(CholeskyPromises, LowerMeansRowAtLeastColumnInEitherStorageOrder) {
  const auto factor_of = [&](const View<const double, 2>& matrix, Triangle triangle) {
    return values_of(Cholesky<double>(device(), matrix, {triangle}).lower());
  };
  for (const double other : {0.0, 100.0, kNan}) {
    const Doubles elements{4, other, 2, 5};
    const Doubles mirrored{4, 2, other, 5};
    const View<const double, 2> by_rows(elements, {2, 2});
    const View<const double, 2> by_columns = View<const double, 2>(mirrored, {2, 2}).transposed();
    for (const View<const double, 2>& matrix : {by_rows, by_columns}) {
      EXPECT_EQ(factor_of(matrix, Triangle::lower), (Doubles{2, 0, 1, 2}));
      EXPECT_EQ(factor_of(matrix.transposed(), Triangle::upper), (Doubles{2, 0, 1, 2}));
      if (std::isnan(other)) {
        EXPECT_TRUE(throws([&] { factor_of(matrix, Triangle::both); },
                           ErrorCode::not_positive_definite, {"pivot 2", "NaN"}));
      } else {
        EXPECT_TRUE(throws([&] { factor_of(matrix, Triangle::both); }, ErrorCode::invalid_argument,
                           {"not symmetric", "triangle"}));
      }
    }
  }
}

TEST_P(CholeskyPromises, SymmetryIsJudgedAgainstEachElementsOwnScale) {
  const Stack<double> a({2, 3, 3}, {1e20, 0, 0, 0, 1, 0.5, 0, 0.5 + 1.6e-8, 1,  //
                                    1e20, 1, 0, 100, 1, 0.5, 0, 0.5 + 1.4e-8, 1});
  EXPECT_EQ(values_of(Cholesky<double>(device(), a.view(), kReport).status()),
            (Statuses{kNotSymmetric, 0}));
}

TEST_P(CholeskyPromises, TheResidualIsRelativeAtAnyScale) {
  for (const double scale : {1e-200, 1.0, 2000.0, 1e200}) {
    Stack<double> a({1, 2, 2}, {4 * scale, 2 * scale, 2 * scale, 5 * scale});
    const Cholesky<double> factor(device(), a.view());
    EXPECT_LT(values_of(factor.residual(a.view()))[0], 1);
    a.values[3] += 7e-10 * scale;  // the norm is 7 times the scale
    const double expected = 1e-10 / (2 * std::numeric_limits<double>::epsilon());
    EXPECT_NEAR(values_of(factor.residual(a.view()))[0], expected, 1e-4 * expected);
  }
}

TEST_P(CholeskyPromises, TheLastOfVeryManyMatricesIsRight) {
  for (const Index count : {65'536, 262'141}) {
    Stack<float> a({count, 2, 2});
    for (Index m = 0; m < count; ++m) std::ranges::copy(std::array{4, 2, 2, 5}, &a.values[4 * m]);
    std::ranges::copy(std::array{9, 3, 3, 17}, a.values.end() - 4);
    a.values[4 * (count - 2)] = -1;
    const Array<float, 3> resident(device(), a.view());
    const Cholesky<float> factor(device(), resident, kReport);
    const std::vector<float> lower = values_of(factor.lower());
    EXPECT_EQ(std::vector(lower.end() - 4, lower.end()), (std::vector<float>{3, 0, 1, 4}));
    const Statuses status = values_of(factor.status());
    EXPECT_EQ(std::ranges::count(status, 0), count - 1);
    EXPECT_EQ(status[count - 2], 1);

    std::vector<float> b(2 * count, 48);
    const View<float, 2> sides(b, {count, 2});
    factor.solve(sides, sides);
    EXPECT_TRUE(close(std::vector(b.end() - 6, b.end()), {9, 6, 0, 0, 14.0F / 3, 2}));
    EXPECT_FLOAT_EQ(values_of(factor.logdet()).back(), std::log(144.0F));
    EXPECT_EQ(values_of(factor.residual(resident)).back(), 0);
  }
}

TEST_P(CholeskyPromises, EmptyOperandsGiveEmptyResults) {
  for (const Shape<3>& shape : {Shape<3>{0, 4, 4}, Shape<3>{3, 0, 0}}) {
    const Array<float, 3> a(shape);
    const Cholesky<float> factor(device(), a);
    EXPECT_EQ(factor.lower().shape(), shape);
    EXPECT_EQ(values_of(factor.status()), Statuses(shape[0], 0));
    EXPECT_EQ(values_of(factor.logdet()), std::vector<float>(shape[0], 0));
    EXPECT_EQ(values_of(factor.residual(a)), std::vector<float>(shape[0], 0));
    Array<float, 3> b({shape[0], shape[1], 2});
    factor.solve(b, b);
  }
  EXPECT_EQ(Cholesky<float>(device(), Ragged<float, 3>()).status().size(), 0);
}

Stack<double> read_matrix_market(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string line;
  while (std::getline(file, line) && line.starts_with('%')) continue;
  Index order = 0;
  std::istringstream(line) >> order;
  Stack<double> lower({1, order, order});
  double value = 0;
  for (Index i = 0, j = 0; file >> i >> j >> value;) lower.view()(0, i - 1, j - 1) = value;
  return lower;
}

TEST_P(CholeskyPromises, RealMatricesAgreeWithNumPy) {
  const char* chosen = std::getenv("LAGWISE_TEST_DATA");
  const auto folder = std::filesystem::path(chosen ? chosen : LAGWISE_USUAL_DATA) / "matrices";
  if (!std::filesystem::exists(folder)) {
    const char* ci = std::getenv("CI");
    ASSERT_FALSE(ci && std::string(ci) == "true") << folder << " is missing";
    GTEST_SKIP() << folder << " is missing";
  }
  // From numpy.linalg.slogdet, and the first element of numpy.linalg.solve with b = ones.
  for (const auto& [name, logdet, first] :
       {std::tuple{"LFAT5.mtx", 73.53277614327992, 1.2201229035105554},
        std::tuple{"494_bus.mtx", 1628.4060326072079, 0.2250134115730133}}) {
    const Stack<double> stack = read_matrix_market(folder / name);
    const View<const double, 2> a = stack.view()[0];
    EXPECT_TRUE(
        throws([&] { Cholesky<double>(device(), a); }, ErrorCode::invalid_argument, {"triangle"}));
    const Cholesky<double> factor(device(), a, {Triangle::lower});
    EXPECT_LT(values_of(factor.residual(a))[0], 1);
    EXPECT_NEAR(values_of(factor.logdet())[0], logdet, 1e-11 * logdet);
    Doubles x(a.shape(0), 1);
    factor.solve(x, View<double, 1>(x));
    EXPECT_NEAR(x[0], first, 1e-9 * std::abs(first));

    const Stack<float> single(stack.shape, {stack.values.begin(), stack.values.end()});
    const Cholesky<float> rough(device(), single.view(), {Triangle::lower});
    EXPECT_LT(values_of(rough.residual(single.view()))[0], 1);
  }
}

TEST(CholeskyArguments, WrongShapesAreRefusedWithBothShapes) {
  const Device cpu = Device::cpu(1);
  const Stack<double> a = positive_definite<double>(2, 3);
  EXPECT_TRUE(throws([&] { Cholesky<double>(cpu, a.view().slice(2, 0, 2)); },
                     ErrorCode::shape_mismatch, {"square", "[2 x 3 x 2]"}));
  Cholesky<double> batch(cpu, a.view());
  const Cholesky<double> one(cpu, a.view()[0]);
  Array<double, 2> wide({2, 3});
  Array<double, 2> tall({3, 2});
  Array<double, 1> flat({2});
  const auto mismatch = ErrorCode::shape_mismatch;
  EXPECT_TRUE(throws([&] { batch.solve(tall, tall); }, mismatch, {"[2 x 3]", "[3 x 2]"}));
  EXPECT_TRUE(throws([&] { batch.solve(wide, tall); }, mismatch, {"[2 x 3]", "[3 x 2]"}));
  EXPECT_TRUE(throws([&] { batch.solve(flat, flat); }, mismatch, {"[2 x 3]", "[2]"}));
  EXPECT_TRUE(throws([&] { one.solve(wide, wide); }, mismatch, {"[3 x columns]", "[2 x 3]"}));
  EXPECT_TRUE(throws([&] { batch.refactor(a.view()[0]); }, mismatch, {"[2 x 3 x 3]", "[3 x 3]"}));
  EXPECT_TRUE(throws([&] { Cholesky<double>::into(cpu, a.view()[0], tall); }, mismatch,
                     {"[3 x 3]", "[3 x 2]"}));
}

TEST(CholeskyArguments, RaggedOperandsMustFit) {
  const Device cpu = Device::cpu(1);
  using Matrices = Ragged<double, 3>;
  using Vectors = Ragged<double, 2>;
  const auto mismatch = ErrorCode::shape_mismatch;
  const Matrices triangle(Matrices::Vectors{{{1}}, {{4}, {2, 5}}});
  EXPECT_TRUE(throws([&] { Cholesky<double>(cpu, triangle); }, mismatch, {"matrix 1", "row 0"}));

  const Cholesky<double> factor(cpu, Matrices(Matrices::Vectors{{{1}}, {{4, 2}, {2, 5}}}));
  Vectors swapped(Vectors::Vectors{{1, 2}, {3}});
  Vectors fitting(Vectors::Vectors{{1}, {2, 3}});
  Matrices uneven = triangle.clone();
  Array<double, 2> uniform({2, 2});
  EXPECT_TRUE(throws([&] { factor.solve(swapped, swapped); }, mismatch, {"matrix 0 has 1 rows"}));
  EXPECT_TRUE(throws([&] { factor.solve(fitting, swapped); }, mismatch, {"matrix 0 has 1 rows"}));
  EXPECT_TRUE(throws([&] { factor.solve(uneven, uneven); }, mismatch, {"row 2"}));
  EXPECT_TRUE(throws([&] { factor.solve(uniform, uniform); }, mismatch, {"Ragged"}));
  EXPECT_TRUE(throws([&] { factor.residual(triangle); }, mismatch, {"square"}));
  EXPECT_TRUE(throws([&] { factor.lower(); }, ErrorCode::invalid_argument, {"ragged_lower"}));
}

TEST(CholeskyArguments, FactorsInPlaceAreNotMistakenForAnythingElse) {
  const Device cpu = Device::cpu(1);
  Stack<double> a = positive_definite<double>(2, 3);
  const auto conflict = ErrorCode::access_conflict;
  EXPECT_TRUE(throws([&] { Cholesky<double>::into(cpu, a.view(), a.view().reversed(0)); }, conflict,
                     {"overlaps"}));
  const auto factor = Cholesky<double>::in_place(cpu, a.view());
  EXPECT_TRUE(throws([&] { factor.residual(a.view()); }, conflict, {"original"}));
  EXPECT_TRUE(throws([&] { factor.solve(Array<double, 3>(a.shape), a.view()); }, conflict,
                     {"overlap the factors"}));
  EXPECT_TRUE(throws([&] { factor.lower(); }, ErrorCode::invalid_argument, {"in_place"}));
}

TEST(CholeskyLapackDeathTest, OnlyLargeMatricesNeedItAndItsAbsenceIsClear) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto without_lapack = [] {
    setenv("LAGWISE_LAPACK", "/no/such/liblapack.so", 1);
    const Cholesky<float> in_cache(Device::cpu(1), positive_definite<float>(1, 512).view());
    Stack<float> a = positive_definite<float>(1, 513);
    const std::vector<float> before = a.values;
    const bool refused = throws([&] { Cholesky<float>::in_place(Device::cpu(1), a.view()); },
                                ErrorCode::device_unavailable, {"OpenBLAS", "LAGWISE_LAPACK"});
    std::_Exit(refused && a.values == before ? 0 : 1);
  };
  EXPECT_EXIT(without_lapack(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lagwise::test
