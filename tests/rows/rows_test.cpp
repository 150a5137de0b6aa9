// Row with row, and complex correlators, against their definitions. tests/promises has the strides,
// the memory and the neighbours.
#include "core/backend.hpp"
#include "core/rows/engine.hpp"
#include "lagwise/ragged.hpp"
#include "rows/pairs.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

constexpr Method kMethods[] = {Method::direct, Method::one_transform, Method::overlap_save,
                               Method::partitioned};

class Rows : public DeviceTest {
 protected:
  /// Does nothing if the method that was asked for does not suit the shapes.
  template <class T>
  void check(const Batch<T>& x, const Batch<T>& h, const CorrelatorOptions& options) {
    std::optional<RowCorrelator<T>> plan;
    try {
      plan.emplace(device(), Shape<1>(x.shape[1]), Shape<1>(h.shape[1]), options);
    } catch (const Error& error) {
      if (std::string_view(error.what()).ends_with("leave the method automatic")) return;
      throw;
    }
    ++checked_[static_cast<int>(plan->method())];
    EXPECT_TRUE(within_bound(x, h, options, plan->lags(), results_of(*plan, x, h)))
        << plan->explain();
  }

  int checked(Method method) const { return checked_[static_cast<int>(method)]; }

 private:
  int checked_[5] = {};
};
LAGWISE_TEST_ON(Rows, tuned_devices());

TEST_P(Rows, EveryMethodGivesTheDefinition) {
  Random random(1);
  for_each_type([&]<class T>(T) {
    for (int round = 0; round < 30 && !HasFailure(); ++round) {
      const Index samples = round % 6 == 0 ? 1024 : random.between(1, 1 << random.between(1, 12));
      const Index taps = random.between(1, 1 << random.between(1, 11));
      const Batch<T> x(round % 5 == 1 ? 1 : 3, samples, random.bits());
      const Batch<T> h(round % 5 == 2 ? 1 : 3, taps, random.bits());
      CorrelatorOptions options = random_options(random, samples, taps);
      for (const Method method : kMethods) {
        options.method = method;
        options.longest_transform = method == Method::partitioned ? 512 : 0;
        check(x, h, options);
      }
    }
  });
  for (const Method method : kMethods) EXPECT_GT(checked(method), 15);
}

// On the CPU these share vectors, so a row's neighbours are loud, quiet, silent and not numbers.
TEST_P(Rows, ShortPairsGiveTheDefinitionAndTheBitsOfEachAlone) {
  const long double gains[] = {1, 1e17L, 1e-17L, 0};
  Random random(3);
  for_each_type([&]<class T>(T) {
    for (int round = 0; round < 60 && !HasFailure(); ++round) {
      const Index samples = random.between(1, 40), taps = random.between(1, 40);
      Batch<T> x(11, samples, random.bits()), h(11, taps, random.bits());
      x.fill([&](Index row, Index i) { return Exact(x.view()(row, i)) * gains[row % 4]; });
      h.fill([&](Index row, Index j) { return Exact(h.view()(row, j)) * gains[row / 3]; });
      CorrelatorOptions options = random_options(random, samples, taps);
      options.method = Method::direct;
      check(x, h, options);

      const RowCorrelator<T> plan(device(), {samples}, {taps}, options);
      const Batch<T> clean = results_of(plan, x, h);
      x.fill([&](Index row, Index i) { return row == 5 ? Exact(x.view()(row, i)) : Exact(NAN); });
      EXPECT_TRUE(same_bits(results_of(plan, x, h).view()[5], clean.view()[5])) << plan.explain();
    }
  });
}

// Tones and constants put all their energy, and so all their rounding error, in one bin.
TEST_P(Rows, TonesAndConstantsKeepTheBoundAtEveryLength) {
  for_each_type([&]<class T>(T) {
    const auto& engine = *device().backend().engines<decltype(std::real(T()))>().rows;
    const bool on_gpu = !device().memory().is_host();
    Index last = 0;
    for (const detail::Transform& transform : engine.transforms()) {
      if (transform.length > (on_gpu ? 300'000 : 40'000)) break;
      if (!on_gpu && transform.length < 1.5 * last) continue;
      last = transform.length;
      const Index length = transform.length / (std::is_floating_point_v<T> ? 1 : 2);
      Batch<T> x(2, length - 3, 0);
      x.fill([](Index row, Index i) { return Exact(std::polar(0.7, 0.3 + 0.1 * row * i)); });
      check(x, x, {.lags = {-2, 3}, .method = Method::one_transform, .longest_transform = length});
    }
  });
  EXPECT_GT(checked(Method::one_transform), 30);
}

TEST_P(Rows, CircularTracesOfATransformsOwnLength) {
  for_each_type([&]<class T>(T) {
    for (const Index taps : {100, 2048, 2049, 5000}) {
      const Batch<T> x(2, 2048, 1), h(2, taps, 2);
      check(x, h, {.circular = true});
      check(x, h, {.lags = {-3000, -990}, .operation = Operation::convolve, .circular = true});
    }
  });
}

TEST_P(Rows, LongPairs) {
  for_each_type([&]<class T>(T) {
    const Batch<T> x(2, 72'000, 1), h(2, 48'001, 2);
    check(x, h, {.operation = Operation::convolve, .scale = Scale::coefficient});
    check(x, Batch<T>(1, 20'000, 3), {.lags = Lags::same(), .circular = true});
    check(x, h,
          {.lags = {-30'000, 9'000}, .method = Method::partitioned, .longest_transform = 40'000});
  });
  check(Batch<float>(1, 1'100'000, 4), Batch<float>(1, 1'050'000, 5), {});
}

TEST_P(Rows, PairsThatTakeTheWidestOuterPassOfAGpu) {
  if (device().memory().is_host()) GTEST_SKIP() << "only a GPU has it";
  for_each_type([&]<class T>(T) {
    Batch<T> x(3, 290'000, 1);
    x.fill([&](Index row, Index i) { return Exact(x.view()(row, i)) * (row == 1 ? 1e20L : 1); });
    check(x, Batch<T>(3, 230'000, 2), {.operation = Operation::convolve});
    check(x, Batch<T>(1, 200'000, 3), {.lags = {-190'000, 99'000}});
  });
}

TEST_P(Rows, LongPairsKeepTheirDigitsAtBothEndsOfTheRange) {
  for (const Index samples : {50'001, 300'001, 1'500'001}) {
    Batch<float> x(2, samples, 0), h(2, samples, 0);
    const auto spikes = [&](Index quiet_row) {
      return [=](Index row, Index i) {
        return Exact(i != samples / 2 + 1 - quiet_row ? 0 : row == quiet_row ? 1.05e-37L : 1e38L);
      };
    };
    x.fill(spikes(0));
    h.fill(spikes(1));
    check(x, h, {.method = Method::one_transform});
    if (device().memory().is_host()) break;  // only a GPU has passes that depend on the length
  }
}

// Some windows of the filter meet the trace only in later lags, and start with a zero.
TEST_P(Rows, ALoudShortTraceKeepsEveryPartOfALongFilter) {
  for_each_type([&]<class T>(T) {
    for (const Index taps : {268, 1500}) {
      Batch<T> x(1, 3, 0), h(1, taps, 0);
      x.fill([](Index, Index) { return Exact(Limits<T>::max() * 0.9L); });
      h.fill([](Index, Index) { return Exact(0.25); });
      for (const Method method : kMethods) {
        check(x, h,
              {.method = method, .longest_transform = method == Method::one_transform ? 0 : 256});
      }
    }
  });
}

TEST_P(Rows, AnyFiniteAmplitudes) {
  for_each_type([&]<class T>(T) {
    const long double loud = Limits<T>::max() / 4.0L, quiet = Limits<T>::min() * 1e8L;
    for (const auto& [samples, taps] : {std::pair{700, 300}, {21'000, 19'000}}) {
      for (const auto& [x_gain, h_gain, scale] : {std::tuple{loud, quiet, Scale::none},
                                                  {quiet, loud, Scale::none},
                                                  {loud, loud, Scale::coefficient},
                                                  {quiet, quiet, Scale::energy},
                                                  {quiet, loud, Scale::norm},
                                                  {loud, 0, Scale::coefficient},
                                                  {0, loud, Scale::coefficient}}) {
        Batch<T> x(1, samples, 1), h(1, taps, 2);
        x.scale(x_gain);
        h.scale(h_gain);
        for (const Method method : kMethods) {
          if (samples > 1000 && method != Method::one_transform) continue;
          check(x, h,
                {.scale = scale,
                 .method = method,
                 .longest_transform = method == Method::one_transform ? 0 : 512});
        }
      }
    }
  });
}

// A GPU block takes many rows in turn, and reads those of unusual amplitude twice.
TEST_P(Rows, RowsOfMixedAmplitudesHaveTheBitsOfEachAlone) {
  const long double gains[] = {1, 1e-20L, 0, 1e17L, 1, 1e-11L, 3e9L};
  const Index values = device().memory().is_host() ? 0 : 12'000'000;
  for_each_type([&]<class T>(T) {
    for (const Index samples : {400, 3000, 8000, 16'000, 30'000}) {
      const Batch<T> x(7, samples, 1), h(5, samples / 2, 2);
      const auto cycled = [&](const Batch<T>& few, Index rows) {
        Batch<T> many(0, 0, 0);
        many.shape = {rows, few.shape[1]};
        for (Index row = 0; row < rows; ++row) {
          const Index own = row % few.shape[0];
          const auto gain = static_cast<decltype(std::real(T()))>(gains[own]);
          for (Index i = 0; i < few.shape[1]; ++i) many.values.push_back(few.view()(own, i) * gain);
        }
        return many;
      };
      const CorrelatorOptions options{.lags = {-4, 5}, .method = Method::one_transform};
      const RowCorrelator<T> plan(device(), {samples}, {samples / 2}, options);
      const Batch<T> few = results_of(plan, cycled(x, 35), cycled(h, 35));
      if (samples == 400) check(cycled(x, 35), cycled(h, 35), options);
      const Index rows = 36 + values / samples;
      const Batch<T> many = results_of(plan, cycled(x, rows), cycled(h, rows));
      for (Index row = 0; row < rows; ++row) {
        ASSERT_TRUE(same_bits(many.view()[row], few.view()[row % 35])) << samples << ", " << row;
      }
    }
  });
}

// These sums are first tried as they are, and one part of a row may need scaling where others do
// not.
TEST_P(Rows, AFewLagsAtAnyFiniteAmplitudes) {
  for_each_type([&]<class T>(T) {
    const long double root = std::sqrt(Limits<T>::max() / 1e5L);
    for (const long double gain : {1.0L, root, 1 / root, 1e3L * root, 1e-6L / root}) {
      for (const Index odd_samples : {3'000, 7'001}) {
        Batch<T> x(1, 7'001, 1);
        x.fill([&](Index, Index i) { return Exact(x.values[i]) * (i < odd_samples ? gain : 1); });
        for (const Operation operation : {Operation::correlate, Operation::convolve}) {
          const Index centre = operation == Operation::convolve ? 7'000 : 0;
          check(x, x,
                {.lags = {centre - 1, centre + 1},
                 .operation = operation,
                 .scale = Scale::norm,
                 .method = Method::direct});
        }
      }
    }
  });
}

TEST_P(Rows, AFewLagsOfALongPairHaveTheSameBitsOnAnyThreads) {
  for_each_type([&]<class T>(T) {
    Batch<T> x(1, 150'000, 1), h(1, 150'000, 2);
    // Groups of partitions at very different scales, and some that are silent.
    x.fill([&](Index, Index i) {
      return Exact(x.values[i]) * std::pow(1e9L, i / 40'000) * (i > 20'000 ? 1.0L : 0);
    });
    for (const Method method : {Method::direct, Method::partitioned}) {
      const CorrelatorOptions options{
          .lags = {-5, 5}, .scale = Scale::coefficient, .method = method};
      const RowCorrelator<T> plan(*make_device(GetParam(), 1), {150'000}, {150'000}, options);
      const Batch<T> alone = results_of(plan, x, h);
      EXPECT_TRUE(within_bound(x, h, options, plan.lags(), alone)) << plan.explain();
      EXPECT_TRUE(
          same_bits(results_of(plan.on(*make_device(GetParam(), 5)), x, h).values, alone.values));
    }
  });
}

TEST_P(Rows, ASharedFilterGivesTheBitsOfItsCopies) {
  for (const auto& [samples, taps] : {std::pair{300, 5}, {9'000, 200}, {40'000, 30'000}}) {
    const Batch<float> x(3, samples, 1), one(1, taps, 2);
    Batch<float> copies(3, taps, 0);
    copies.fill([&](Index, Index j) { return one.values[j]; });
    const RowCorrelator<float> plan(device(), {samples}, {taps}, {.scale = Scale::norm});
    EXPECT_TRUE(same_bits(results_of(plan, x, one).values, results_of(plan, x, copies).values));
  }
}

TEST_P(Rows, ANanReachesEveryLagThatMeetsIt) {
  Batch<float> x(3, 900, 1), h(3, 700, 2);
  x.target()(0, 400) = NAN;
  h.target()(1, 699) = INFINITY;
  for (const Method method : {Method::direct, Method::one_transform, Method::partitioned}) {
    const RowCorrelator<float> plan(device(), {900}, {700},
                                    {.lags = Lags::valid(), .method = method});
    const Batch<float> results = results_of(plan, x, h);
    for (Index i = 0; i < results.shape.size(); ++i) {
      ASSERT_EQ(std::isfinite(results.values[i]), i / results.shape[1] == 2) << plan.explain();
    }
  }
}

TEST_P(Rows, ComplexCorrelatorsTakeEveryPairing) {
  using T = Complex64;
  Random random(2);
  for (int round = 0; round < 65 && !HasFailure(); ++round) {
    const bool is_short = round >= 25;
    const Index samples = round % 6 == 0 ? 512 : random.between(1, is_short ? 30 : 3000),
                taps = random.between(1, is_short ? 20 : 600);
    const Batch<T> x(4, samples, random.bits()), h(2, taps, random.bits());
    const CorrelatorOptions options = random_options(random, samples, taps);
    const auto agrees = [&](const std::vector<Exact>& trace, const std::vector<Exact>& filter,
                            Lags lags, const std::vector<Exact>& result) {
      return within_bound(trace, filter, options, lags.first, result, Limits<T>::epsilon(), 0);
    };

    CorrelatorOptions by_twos = options;
    by_twos.traces_per_filter = 2;
    const Correlator<T> grouped(device(), h.view(), {samples}, by_twos);
    Batch<T> results = unwritten<T>(grouped.result_shape(4));
    grouped(x.view(), results.target());
    const auto bank = Correlator<T>::bank(device(), h.view(), {samples}, options);
    Batch<T> of_bank = unwritten<T>({8, results.shape[1]});
    bank(x.view(), View<T, 3>(of_bank.values, bank.channels_shape(4)));
    for (Index row = 0; row < 4; ++row) {
      EXPECT_TRUE(agrees(x.exact(row), h.exact(row / 2), grouped.lags(), results.exact(row)));
      EXPECT_TRUE(
          agrees(x.exact(row), h.exact(row % 2), bank.lags(), of_bank.exact(2 * row + row % 2)));
    }

    const auto own = Correlator<T>::autocorrelation(device(), {samples}, options);
    Batch<T> of_own = unwritten<T>(own.result_shape(4));
    own(x.view(), of_own.target());
    EXPECT_TRUE(within_bound(x, x, options, own.lags(), of_own)) << own.explain();

    std::vector<std::vector<T>> rows;
    for (const Index length : {samples, Index{0}, Index{1}, samples / 2, samples / 7}) {
      rows.emplace_back(x.values.begin(), x.values.begin() + length);
    }
    const Correlator<T> plain(device(), h.view()[0], {samples}, options);
    const auto ragged = plain(Ragged<T, 2>(rows)).to_vectors();
    EXPECT_EQ(std::ssize(ragged[0]), plain.lags().count());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].empty()) continue;
      EXPECT_TRUE(agrees({rows[i].begin(), rows[i].end()}, h.exact(0), plain.lags(),
                         {ragged[i].begin(), ragged[i].end()}));
    }
  }
}

TEST(RowsOnTheReference, GiveTheDefinition) {
  Random random(3);
  for_each_type([&]<class T>(T) {
    for (int round = 0; round < 30; ++round) {
      const Batch<T> x(2, random.between(1, 40), random.bits()),
          h(2, random.between(1, 40), random.bits());
      const CorrelatorOptions options = random_options(random, x.shape[1], h.shape[1]);
      const RowCorrelator<T> plan(Device::reference(), {x.shape[1]}, {h.shape[1]}, options);
      ASSERT_TRUE(within_bound(x, h, options, plan.lags(), results_of(plan, x, h)));
    }
  });
}

TEST(RowCorrelator, RefusalsGiveTheShapes) {
  const Device cpu = Device::cpu();
  const RowCorrelator<float> plan(cpu, {9}, {4});
  Batch<float> x(3, 9, 1), h(3, 4, 2), results(3, 12, 3);
  EXPECT_TRUE(throws([&] { plan(h.view(), x.view(), results.target()); }, ErrorCode::shape_mismatch,
                     {"[B x 9]", "[3 x 4] and [3 x 9]"}));
  EXPECT_TRUE(throws([&] { plan(x.view(), h.view().slice(0, 0, 2), results.target()); },
                     ErrorCode::shape_mismatch, {"[3 x 9]", "[2 x 4]"}));
  EXPECT_TRUE(throws([&] { plan(x.view(), h.view(), results.target().slice(1, 0, 11)); },
                     ErrorCode::shape_mismatch, {"[3 x 12]", "[3 x 11]"}));
  EXPECT_TRUE(throws([&] { plan(x.view(), results.view().slice(1, 0, 4), results.target()); },
                     ErrorCode::access_conflict, {"overlaps"}));
  EXPECT_TRUE(throws([&] { RowCorrelator<float>(cpu, {9}, {4}, {.traces_per_filter = 2}); },
                     ErrorCode::invalid_argument, {"traces_per_filter"}));
  const Batch<Complex64> filters(1, 4, 4);
  EXPECT_TRUE(throws(
      [&] { Correlator<Complex64>(cpu, filters.view(), Ragged<Link, 2>({{{0, 0}}, {}}), {9}); },
      ErrorCode::invalid_argument, {"real signals"}));
}

}  // namespace
}  // namespace lagwise::test
