// Every method against the reference, in every layout and memory.
#include <future>

#include "cholesky/matrices.hpp"
#include "support/devices.hpp"

namespace lagwise::test {
namespace {

using Statuses = std::vector<CholeskyStatus>;

// At least one order for each method of each device.
constexpr Index kOrderOfEachMethod[] = {3, 16, 37, 70, 150, 250, 530};

// On a GPU, cuSOLVER takes a few of this order together.
constexpr Index kOrderTakenTogether = 330;

Index count_for(Index order) {
  return order <= 64 ? 37 : order <= 200 ? 3 : order == kOrderTakenTogether ? 5 : 2;
}

template <class T>
void check_results(const Device& device, Index count, Index order, Index columns) {
  SCOPED_TRACE(testing::Message() << count << " of order " << order << ", " << sizeof(T));
  Stack<T> a = positive_definite<T>(count, order, order);
  const Cholesky<T> factor(device, a.view());
  const Cholesky<T> exact(Device::reference(), a.view());
  ASSERT_TRUE(close(values_of(factor.lower()), values_of(exact.lower())));
  EXPECT_TRUE(close(values_of(factor.logdet()), values_of(exact.logdet())));
  for (const T residual : values_of(factor.residual(a.view()))) EXPECT_LT(residual, 2);

  const Stack<T> b({count, order, columns}, noise<T>(count * order * columns, 2));
  Array<T, 3> found(b.shape);
  Array<T, 3> expected(b.shape);
  factor.solve(b.view(), found);
  exact.solve(b.view(), expected);
  EXPECT_TRUE(close(values_of(found), values_of(expected)));

  // A wrong element counts with its own weight, on either side of the diagonal.
  a.view()(0, order - 1, order / 2) += 3;
  a.view()(0, order / 3, order - 1) += 4;
  double norm = 0;
  for (Index i = 0; i < order * order; ++i) norm = std::hypot(norm, a.values[i]);
  const double ratio = (order == 1 ? 7 : 5) / (order * std::numeric_limits<T>::epsilon() * norm);
  EXPECT_NEAR(values_of(factor.residual(a.view()))[0], ratio, 1e-3 * ratio);
}

class CholeskyMethods : public DeviceTest {};
LAGWISE_TEST_ON(CholeskyMethods, tuned_devices());

TEST_P(CholeskyMethods, ResultsAgreeWithTheReferenceAtEveryOrder) {
  std::vector<Index> orders{79, 80, 81, 96, 127, 128, 129, 200, 233, 340, 512, 513};
  for (Index order = 1; order <= 66; ++order) orders.push_back(order);
  for (const Index order : orders) {
    check_results<float>(device(), count_for(order), order, order % 2 == 0 ? 1 : 19);
    check_results<double>(device(), count_for(order), order, order % 2 == 0 ? 19 : 1);
  }
  check_results<float>(device(), 9, 350, 2);
  check_results<float>(device(), 35, 350, 1);
  check_results<double>(device(), 1, 30, 3000);
  check_results<double>(device(), 1, 515, 260);
}

// Room for a batch with the given strides, in the device's memory. Gaps hold a mark.
template <class T>
class Placed {
 public:
  static constexpr T kMark = -77;

  Placed(const Device& device, const Stack<T>& stack, const Strides<3>& strides, Index first)
      : device_(device), shape_(stack.shape), strides_(strides), first_(first) {
    std::vector<T> all(4 * (stack.shape.size() + 64), kMark);
    copy(Device::cpu(1), stack.view(), View<T, 3>::strided(all, shape_, strides, first));
    room_ = Array<T, 1>(device, all);
  }

  template <class Use>
  void with_view(Use use) {
    const Access<T, 1> all = room_.update(device_);
    use(View<T, 3>::strided(all.span(), shape_, strides_, first_, all.memory()));
  }

  bool gaps_are_intact() const {
    return std::ranges::count(room_.read().span(), kMark) == room_.size() - shape_.size();
  }

 private:
  Device device_;
  Shape<3> shape_;
  Strides<3> strides_;
  Index first_;
  Array<T, 1> room_;
};

template <class T>
void check_layouts(const Device& device, Index n) {
  const Index count = count_for(n);
  const Stack<T> a = positive_definite<T>(count, n);
  const Stack<T> b({count, n, 2}, noise<T>(count * n * 2, 3));
  const Cholesky<T> plain(device, a.view());
  const std::vector<T> lower = values_of(plain.lower());
  Array<T, 3> x(b.shape);
  plain.solve(b.view(), x);
  const std::vector<T> solutions = values_of(x);

  const std::pair<Strides<3>, Index> layouts[] = {
      {{n * n, n, 1}, 1},           {{n * n, 1, n}, 0},
      {{n * (n + 4), n + 4, 1}, 0}, {{n * (n + 1) + 1, 1, n + 1}, 3},
      {{1, count * n, count}, 0},   {{-n * n, -n, -1}, count * n * n - 1}};
  int turn = 0;
  for (const auto& [strides, first] : layouts) {
    for (const Triangle triangle : {Triangle::both, Triangle::lower, Triangle::upper}) {
      if (n > 200 && turn++ % 2 == 1) continue;
      SCOPED_TRACE(testing::Message() << "order " << n << ", strides " << strides[1] << " and "
                                      << strides[2] << ", triangle " << static_cast<int>(triangle));
      Stack<T> half = a;
      const View<T, 3> unread =
          triangle == Triangle::lower ? half.view().transposed() : half.view();
      for (Index i = 0; triangle != Triangle::both && i < count * n; ++i) {
        for (Index j = 0; j < i % n; ++j) unread(i / n, i % n, j) = std::nan("");
      }
      Placed<T> placed(device, half, strides, first);
      placed.with_view([&](const View<T, 3>& view) {
        const Cholesky<T> copied(device, view, {triangle});
        EXPECT_TRUE(same_bits(values_of(copied.lower()), lower));
        EXPECT_LT(values_of(copied.residual(view)).back(), 2);
        EXPECT_TRUE(same_bits(values_of(view), half.values));

        const auto in_place = Cholesky<T>::in_place(device, view, {triangle});
        EXPECT_TRUE(close(values_of(view), lower));
        EXPECT_LT(values_of(in_place.residual(half.view())).back(), 2);
        Stack<T> turned({count, 2, n});
        in_place.solve(b.view(), turned.view().transposed());
        EXPECT_TRUE(close(values_of(turned.view().transposed()), solutions));
      });
      EXPECT_TRUE(placed.gaps_are_intact());
    }
  }
}

TEST_P(CholeskyMethods, AnyStridesAndEitherTriangleGiveOneAnswer) {
  for (const Index order : kOrderOfEachMethod) {
    check_layouts<double>(device(), order);
    if (order < 100) check_layouts<float>(device(), order);
  }
  check_layouts<float>(device(), kOrderTakenTogether);
}

TEST_P(CholeskyMethods, AMatrixHasTheSameBitsAloneAndInABatchThatFillsACard) {
  for (const Index n : {70, 127, 250}) {
    const Stack<double> a = positive_definite<double>(1, n);
    const auto copies = View<const double, 3>::strided(a.values, {150, n, n}, {0, n, 1});
    std::vector<double> lower = values_of(Cholesky<double>(device(), copies).lower());
    lower.resize(n * n);
    EXPECT_TRUE(same_bits(values_of(Cholesky<double>(device(), a.view()).lower()), lower)) << n;
  }
}

TEST_P(CholeskyMethods, AnyMemoryGivesOneAnswer) {
  for (const auto& [count, order] : {std::pair{9000, 8}, {40, 100}, {2, 530}}) {
    Stack<double> a = positive_definite<double>(count, order);
    Cholesky<double> factor(device(), Array<double, 3>(device(), a.view()));
    const std::vector<double> lower = values_of(factor.lower());

    auto pinned = Array<double, 3>::pinned(device(), a.shape);
    std::ranges::copy(a.values, pinned.overwrite().data());
    factor.refactor(pinned.read().view());
    EXPECT_TRUE(same_bits(values_of(factor.lower()), lower));
    Cholesky<double>::in_place(device(), pinned);
    EXPECT_TRUE(same_bits(values_of(pinned), lower));

    factor.refactor(View<const double, 3>::strided(a.values, a.shape, {0, order, 1}));
    const std::vector<double> repeated = values_of(factor.lower());
    EXPECT_TRUE(std::equal(repeated.end() - order * order, repeated.end(), lower.begin()));

    Cholesky<double>::in_place(device(), a.view(), {Triangle::upper});
    EXPECT_TRUE(same_bits(a.values, lower));
  }
}

template <class T>
void check_failures(const Device& device, Index n) {
  SCOPED_TRACE(testing::Message() << "order " << n << ", " << sizeof(T));
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  const Stack<T> healthy = positive_definite<T>(1, n);
  const Index company = n == kOrderTakenTogether ? 35 : 1;
  const auto copies = View<const T, 3>::strided(healthy.values, {company, n, n}, {0, n, 1});
  const std::vector<T> alone = values_of(Cholesky<T>(device, copies).lower());
  const auto row = static_cast<CholeskyStatus>(n * 2 / 3);
  const auto last = static_cast<CholeskyStatus>(n - 1);
  struct Damage {
    Index row, column;
    T value;
    bool mirrored;
    CholeskyStatus status;
  };
  const Damage damages[] = {{row, row, -1, true, row + 1},
                            {0, 0, 0, true, 1},
                            {last, last, kInfinity, true, last + 1},
                            {row, row, std::nanf(""), true, row + 1},
                            {row, 1, -kInfinity, true, row + 1},
                            {0, last, std::nanf(""), false, last + 1},
                            {last, row / 2, 1.5, false, kNotSymmetric},
                            {0, 1, 1.5, false, kNotSymmetric}};
  // A large batch and a small one may go different ways on a GPU, so a large order goes alone.
  const Index count = n > 512 ? 1 : 35;
  for (const Damage& damage : damages) {
    Stack<T> a({count, n, n});
    for (Index m = 0; m < count; ++m) std::ranges::copy(healthy.values, &a.values[m * n * n]);
    const Index victim = (&damage - damages) * 5 % count;
    a.view()(victim, damage.row, damage.column) = damage.value;
    if (damage.mirrored) a.view()(victim, damage.column, damage.row) = damage.value;

    const auto factor = Cholesky<T>::in_place(device, a.view(), kReport);
    Statuses expected(count);
    expected[victim] = damage.status;
    EXPECT_EQ(values_of(factor.status()), expected) << "damage " << &damage - damages;
    for (Index m = 0; m < count; ++m) {
      EXPECT_EQ(std::memcmp(&a.values[m * n * n], alone.data(), n * n * sizeof(T)) == 0,
                m != victim);
    }
    EXPECT_EQ(std::count_if(a.values.begin(), a.values.end(), [](T v) { return std::isnan(v); }),
              n * (n + 1) / 2);
    Stack<T> x({count, n, 1}, std::vector<T>(count * n, 1));
    factor.solve(x.view(), x.view());
    EXPECT_EQ(std::ranges::count(x.values, 0), n);
    EXPECT_EQ(x.view()(victim, last, 0), 0);
  }
}

TEST_P(CholeskyMethods, AFailureHasItsOrderAndLeavesTheBitsOfTheOthers) {
  for (const Index order : kOrderOfEachMethod) {
    check_failures<float>(device(), order);
    if (order < 100 || order > 512) check_failures<double>(device(), order);
  }
  if (!device().memory().is_host()) check_failures<double>(device(), kOrderTakenTogether);
}

TEST_P(CholeskyMethods, LateAsymmetryOutranksAnEarlyPivotOnAnyNumberOfThreads) {
  for (const int threads : {1, 4}) {
    Stack<float> a = positive_definite<float>(1, 700);
    const auto status = [&] {
      return values_of(
          Cholesky<float>(*make_device(GetParam(), threads), a.view(), kReport).status());
    };
    a.view()(0, 650, 650) = -1;
    EXPECT_EQ(status(), Statuses{651});
    a.view()(0, 3, 3) = -1;
    EXPECT_EQ(status(), Statuses{4});
    a.view()(0, 699, 690) += 1;
    EXPECT_EQ(status(), Statuses{kNotSymmetric});
  }
}

TEST_P(CholeskyMethods, VeryLargeAndVerySmallElementsAreFactored) {
  for (const Index order : kOrderOfEachMethod) {
    for (const float scale : {1e-30F, 1e33F}) {
      Stack<float> a = positive_definite<float>(1, order);
      for (float& value : a.values) value *= scale;
      EXPECT_LT(values_of(Cholesky<float>(device(), a.view()).residual(a.view()))[0], 2);
    }
  }
}

TEST_P(CholeskyMethods, ARaggedBatchIsEachOfItsMatrices) {
  using Matrices = Ragged<double, 3>;
  std::vector<Index> orders{0, 520, 1, 130, 0, 255, 64, 65, 530};
  Random random(5);
  while (orders.size() < 200) orders.push_back(random.between(1, 45));
  const auto rows_of = [](const std::vector<double>& values, Index rows) {
    std::vector<std::vector<double>> nested;
    for (Index i = 0; i < rows; ++i) {
      const Index length = std::ssize(values) / rows;
      nested.emplace_back(values.begin() + i * length, values.begin() + (i + 1) * length);
    }
    return nested;
  };
  Matrices::Vectors matrices;
  Matrices::Vectors sides;
  Ragged<double, 2>::Vectors first_sides;
  Statuses status;
  std::vector<double> lower, solutions, first_solutions, logdets;
  const auto append = [](auto& all, const auto& more) {
    std::ranges::copy(more, back_inserter(all));
  };
  for (const Index n : orders) {
    Stack<double> a = positive_definite<double>(1, n, matrices.size());
    if (matrices.size() % 50 == 10) a.values.back() = -1;
    Stack<double> b({1, n, 3}, noise<double>(3 * n, n));
    matrices.push_back(rows_of(a.values, n));
    sides.push_back(rows_of(b.values, n));
    first_sides.push_back(values_of(b.view().slice(2, 0, 1)));
    const Cholesky<double> exact(Device::reference(), a.view(), kReport);
    exact.solve(b.view(), b.view());
    append(status, values_of(exact.status()));
    append(lower, values_of(exact.lower()));
    append(logdets, values_of(exact.logdet()));
    append(solutions, b.values);
    append(first_solutions, values_of(b.view().slice(2, 0, 1)));
  }

  Matrices a(matrices);
  const Cholesky<double> factor(device(), a, kReport);
  EXPECT_EQ(values_of(factor.status()), status);
  EXPECT_TRUE(close(values_of(factor.ragged_lower().values()), lower));
  EXPECT_TRUE(close(values_of(factor.logdet()), logdets));
  const std::vector<double> residuals = values_of(factor.residual(Matrices(matrices)));
  for (std::size_t m = 0; m < orders.size(); ++m) EXPECT_EQ(residuals[m] < 2, status[m] == 0);

  Matrices x(sides);
  factor.solve(Matrices(sides), x);
  EXPECT_TRUE(close(values_of(x.values()), solutions));
  Ragged<double, 2> first(first_sides);
  Cholesky<double>::in_place(device(), a, {Triangle::upper, OnFailure::report}).solve(first, first);
  EXPECT_TRUE(close(values_of(a.values()), lower));
  EXPECT_TRUE(close(values_of(first.values()), first_solutions));
}

TEST_P(CholeskyMethods, ThreadsMayShareFactorsAndTheirNumberChangesNothing) {
  for (const auto& [count, order] : {std::pair{1001, 12}, {9, 90}, {1, 530}}) {
    const Stack<float> a = positive_definite<float>(count, order);
    const Stack<float> b({count, order, 2}, noise<float>(count * order * 2, 4));
    const auto solutions_of = [&](const Cholesky<float>& factor) {
      Array<float, 3> x(b.shape);
      factor.solve(b.view(), x);
      return values_of(x);
    };
    const auto serial = solutions_of({*make_device(GetParam(), 1), a.view()});
    const Cholesky<float> shared(*make_device(GetParam(), 3), a.view());
    std::vector<std::future<std::vector<float>>> results(4);
    for (auto& result : results) result = std::async(solutions_of, std::cref(shared));
    for (auto& result : results) {
      // LAPACK's blocks depend on its threads.
      EXPECT_TRUE(order > 512 ? bool(close(result.get(), serial))
                              : same_bits(result.get(), serial));
    }
  }
}

}  // namespace
}  // namespace lagwise::test
