// Banks, connection tables and autocorrelation against their definitions.
#include <future>

#include "correlate/oracle.hpp"
#include "lagwise/lagwise.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using Table = std::vector<std::vector<Link>>;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr Method kMethods[] = {Method::automatic, Method::direct, Method::one_transform,
                               Method::overlap_save, Method::partitioned};

template <class T>
struct Signals {
  Signals(Index count, Index samples, std::uint64_t seed)
      : rows(count), length(samples), values(noise<T>(count * samples, seed)) {}

  View<const T, 2> view() const { return {values, {rows, length}}; }
  std::span<T> operator[](Index row) { return std::span(values).subspan(row * length, length); }
  std::span<const T> operator[](Index row) const {
    return std::span(values).subspan(row * length, length);
  }
  void amplify(Index row, T gain) {
    for (T& value : (*this)[row]) value *= gain;
  }

  Index rows;
  Index length;
  std::vector<T> values;
};

template <class T>
struct Results {
  explicit Results(Shape<3> extents) : shape(extents), values(extents.size(), kNan) {}
  View<T, 3> view() { return {values, shape}; }

  Shape<3> shape;
  std::vector<T> values;
};

// A forced method need not suit a shape.
template <class Make>
auto if_it_suits(const CorrelatorOptions& options, Make make) -> std::optional<decltype(make())> {
  try {
    return make();
  } catch (const Error& error) {
    const bool unsuited = std::string(error.what()).find("no transform") != std::string::npos;
    if (options.method == Method::automatic || options.method == Method::direct || !unsuited) throw;
    return std::nullopt;
  }
}

CorrelatorOptions random_options(Random& random, Index samples, Index taps) {
  CorrelatorOptions options;
  const Index first = random.between(-taps - 40, samples + 10);
  const Lags windows[] = {Lags::full(),
                          Lags::same(),
                          taps <= samples ? Lags::valid() : Lags::full(),
                          {first, first + random.between(0, samples)},
                          {0, random.between(0, 100)}};
  options.lags = windows[random.between(0, 4)];
  options.operation = static_cast<Operation>(random.between(0, 1));
  options.circular = random.between(0, 3) == 0;
  options.scale = static_cast<Scale>(random.between(0, 3));
  options.method = kMethods[random.between(0, 4)];
  return options;
}

Index random_length(Random& random) {
  if (random.between(0, 7) == 0) return 512 << random.between(0, 3);  // these may be cyclic
  return random.between(1, Index{1} << random.between(2, 13));
}

// Whether each output is within the sum of its links' bounds.
template <class T>
testing::AssertionResult layer_is_accurate(const Correlator<T>& layer, const Signals<T>& channels,
                                           const Signals<T>& filters, const Table& table,
                                           const CorrelatorOptions& options) {
  Results<T> results(layer.channels_shape(1));
  layer(channels.view().as_batch(), results.view());
  const Index count = layer.lags().count();
  for (Index output = 0; output < std::ssize(table); ++output) {
    long double bound = 0;
    for (const Link link : table[output]) {
      bound += 8 * std::numeric_limits<T>::epsilon() * l2_norm(channels[link.input]) *
               l2_norm(filters[link.filter]);
    }
    for (Index k = 0; k < count; ++k) {
      const T result = results.view()(0, output, k);
      if (std::isfinite(result) && k % (count / 12 + 1) != 0 && k != count - 1) continue;
      long double exact = 0;
      for (const Link link : table[output]) {
        exact +=
            exact_lag(channels[link.input], filters[link.filter], layer.lags().first + k, options);
      }
      if (std::abs(result - exact) <= bound) continue;
      return testing::AssertionFailure() << "output " << output << ", column " << k << " is "
                                         << result << ", not " << exact << "; " << layer.explain();
    }
  }
  return testing::AssertionSuccess();
}

template <class T>
void check_bank(const Device& device, const Signals<T>& traces, const Signals<T>& filters,
                const CorrelatorOptions& options) {
  const auto bank = if_it_suits(options, [&] {
    return Correlator<T>::bank(device, filters.view(), {traces.length}, options);
  });
  if (!bank) return;
  Results<T> results(bank->channels_shape(traces.rows));
  (*bank)(traces.view(), results.view());
  for (Index row = 0; row < traces.rows * filters.rows; ++row) {
    const Index trace = row / filters.rows, filter = row % filters.rows;
    ASSERT_TRUE(within_bound<T>(traces[trace], filters[filter], options, bank->lags(),
                                results.view()[trace][filter]))
        << traces.length << " x " << filters.length << ", row " << row << "; " << bank->explain();
  }
}

template <class T>
void check_autocorrelation(const Device& device, const Signals<T>& traces,
                           const CorrelatorOptions& options) {
  const auto correlator = if_it_suits(
      options, [&] { return Correlator<T>::autocorrelation(device, {traces.length}, options); });
  if (!correlator) return;
  const std::vector<T> values = results_of(*correlator, traces.values, traces.rows);
  const View<const T, 2> results(values, correlator->result_shape(traces.rows));
  for (Index row = 0; row < traces.rows; ++row) {
    ASSERT_TRUE(
        within_bound<T>(traces[row], traces[row], options, correlator->lags(), results[row]))
        << traces.length << " samples, row " << row << "; " << correlator->explain();
  }
}

template <class T>
void check_random_shapes(const Device& device, int cases) {
  Random random(sizeof(T));
  for (int i = 0; i < cases && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Signals<T> traces(2, random_length(random), i);
    const Signals<T> filters(2, random_length(random), i + 1000);
    CorrelatorOptions options = random_options(random, traces.length, filters.length);
    // The bound is for filters that do not wrap round the trace.
    if (filters.length > traces.length) options.circular = false;
    check_bank(device, traces, filters, options);
    check_autocorrelation(device, traces, random_options(random, traces.length, traces.length));

    Table table(3);
    for (std::vector<Link>& links : table) {
      links.resize(random.between(0, 1 << random.between(0, 4)));
      for (Link& link : links) link = {int(random.between(0, 1)), int(random.between(0, 1))};
    }
    options.scale = Scale::none;
    const auto layer = if_it_suits(options, [&] {
      return Correlator<T>(device, filters.view(), Ragged<Link, 2>(table), {traces.length},
                           options);
    });
    if (layer) {
      ASSERT_TRUE(layer_is_accurate(*layer, traces, filters, table, options));
    }
  }
}

using Banks = DeviceTest;
LAGWISE_TEST_ON(Banks, tuned_devices());

TEST_P(Banks, RandomShapesInFloat32) { check_random_shapes<float>(device(), 100); }
TEST_P(Banks, RandomShapesInFloat64) { check_random_shapes<double>(device(), 50); }

TEST_P(Banks, LongFiltersAndLongTraces) {
  check_bank(device(), Signals<float>(2, 22001, 1), Signals<float>(2, 16001, 2),
             {.lags = {0, 6000}});
  check_bank(device(), Signals<float>(1, 300'001, 3), Signals<float>(3, 77, 4), {});
  check_bank(device(), Signals<float>(2, 900, 7), Signals<float>(3, 2, 8), {});
  check_autocorrelation(device(), Signals<float>(2, 100'003, 5), {.lags = {-50, 50}});
  check_autocorrelation(device(), Signals<double>(1, 30'001, 6), {.scale = Scale::energy});
}

TEST_P(Banks, AutocorrelationOfTonesAndSteps) {
  for (const Index samples : {700, 2048, 5001}) {
    Signals<float> traces(3, samples, 1);
    for (Index i = 0; i < samples; ++i) {
      traces[0][i] = 0.7F;
      traces[1][i] = std::sin(0.3F * i);
      traces[2][i] = i == 5 ? 1 : 0;
    }
    for (const Method method : kMethods) {
      check_autocorrelation(device(), traces, {.lags = {0, 80}, .method = method});
      check_autocorrelation(device(), traces, {.circular = true, .method = method});
    }
  }
}

template <class T>
void check_range(const Device& device, T loud, T quiet) {
  for (const Method method : kMethods) {
    Signals<T> traces(3, 1500, 1);
    Signals<T> filters(3, 300, 2);
    traces.amplify(0, loud);
    traces.amplify(1, quiet);
    check_bank(device, traces, filters, {.method = method});
    check_bank(device, traces, filters, {.scale = Scale::coefficient, .method = method});
    check_autocorrelation(device, traces, {.scale = Scale::energy, .method = method});
    check_autocorrelation(device, traces, {.scale = Scale::norm, .method = method});

    // Loud through quiet and quiet through loud are alike. Silence hides neither.
    traces.amplify(2, 0);
    filters.amplify(0, quiet);
    filters.amplify(1, loud);
    filters.amplify(2, 0);
    const Table table{{{0, 0}, {1, 1}}, {{2, 1}, {1, 1}, {0, 2}}, {{2, 1}, {0, 2}}};
    const CorrelatorOptions options{.method = method};
    const auto layer = if_it_suits(options, [&] {
      return Correlator<T>(device, filters.view(), Ragged<Link, 2>(table), {1500}, options);
    });
    if (layer) {
      EXPECT_TRUE(layer_is_accurate(*layer, traces, filters, table, options));
    }
  }
}

TEST_P(Banks, AmplitudesAtTheEndsOfTheRange) {
  check_range<float>(device(), 1e36F, 1e-30F);
  check_range<double>(device(), 1e300, 1e-290);
}

TEST_P(Banks, AThousandEqualLinksKeepTheBound) {
  Signals<float> trace(1, 600, 1), filter(1, 600, 2);
  std::ranges::fill(trace.values, 0.7F);
  std::ranges::fill(filter.values, 0.3F);
  const Table table{std::vector<Link>(1000)};
  for (const Method method : {Method::direct, Method::one_transform}) {
    const CorrelatorOptions options{.lags = {0, 9}, .method = method};
    const Correlator<float> layer(device(), filter.view(), Ragged<Link, 2>(table), {600}, options);
    EXPECT_TRUE(layer_is_accurate(layer, trace, filter, table, options));
  }
}

TEST_P(Banks, NotANumberReachesOnlyItsOwnOutputs) {
  for (const Method method : {Method::direct, Method::one_transform}) {
    Signals<float> channels(2, 200, 1);
    const Signals<float> filter(1, 9, 2);
    const Correlator<float> layer(device(), filter.view(),
                                  Ragged<Link, 2>(Table{{{0, 0}}, {{0, 0}, {1, 0}}}), {200},
                                  {.lags = Lags::valid(), .method = method});
    Results<float> clean(layer.channels_shape(1)), spoilt(layer.channels_shape(1));
    layer(channels.view().as_batch(), clean.view());
    channels[1][100] = kNan;
    layer(channels.view().as_batch(), spoilt.view());
    for (Index k = 0; k < 192; ++k) {
      EXPECT_EQ(spoilt.view()(0, 0, k), clean.view()(0, 0, k));
      if (std::isnan(spoilt.view()(0, 1, k))) continue;
      EXPECT_TRUE(k < 92 || k > 100);
      EXPECT_NEAR(spoilt.view()(0, 1, k), clean.view()(0, 1, k), 1e-5);
    }
  }
}

TEST_P(Banks, BitsDoNotDependOnBatchLayoutOrThreads) {
  constexpr Index kTraces = 150, kSamples = 5003;
  Signals<float> traces(kTraces, kSamples, 1);
  traces.amplify(6, 1e8F);
  const Signals<float> filters(5, 60, 2);
  for (const Method method : {Method::automatic, Method::direct, Method::overlap_save}) {
    const auto bank = Correlator<float>::bank(device(), filters.view(), {kSamples},
                                              {.lags = {-70, 5010}, .method = method});
    Array<float, 3> all(bank.channels_shape(kTraces));
    bank(Array<float, 2>(device(), traces.view()), all);

    // One trace, backwards in memory, into results whose filters vary fastest.
    const std::vector<float> backwards(traces[7].rbegin(), traces[7].rend());
    const Array<float, 2> resident(device(), View<const float, 2>(backwards, {1, kSamples}));
    const auto lone = [&](int threads) {
      const Correlator<float> moved = bank.on(*make_device(GetParam(), threads));
      Array<float, 3> results({1, bank.lags().count(), 5});
      moved(resident.read(device()).reversed(1), results.overwrite(device()).transposed());
      return results;
    };
    std::future<Array<float, 3>> other = std::async(std::launch::async, lone, 3);
    const auto expected = all.read();
    for (const Array<float, 3>& results : {lone(1), other.get()}) {
      const auto values = results.read();
      for (Index i = 0; i < values.size(); ++i) {
        ASSERT_EQ(values(0, i / 5, i % 5), expected(7, i % 5, i / 5));
      }
    }
  }
}

TEST(BankDefinitions, ReferenceKeepsThem) {
  const Device reference = Device::reference();
  const std::vector<float> x{1, 2, 3, 0, 1, 0}, h{1, 10, 2, 0};
  const View<const float, 2> traces(x, {2, 3}), filters(h, {2, 2});
  const auto bank = Correlator<float>::bank(reference, filters, {3});
  Results<float> each(bank.channels_shape(2));
  bank(traces, each.view());
  EXPECT_EQ(each.values, std::vector<float>({10, 21, 32, 3, 0, 2, 4, 6, 0, 10, 1, 0, 0, 0, 2, 0}));

  const Correlator<float> layer(reference, filters, Ragged<Link, 2>(Table{{{0, 0}, {1, 1}}, {}}),
                                {3});
  Results<float> sums(layer.channels_shape(1));
  layer(traces.as_batch(), sums.view());
  EXPECT_EQ(sums.values, std::vector<float>({10, 21, 34, 3, 0, 0, 0, 0}));

  EXPECT_EQ(results_of(Correlator<float>::autocorrelation(reference, {3}), x, 2),
            std::vector<float>({3, 8, 14, 8, 3, 0, 0, 1, 0, 0}));
  check_bank(reference, Signals<double>(2, 90, 1), Signals<double>(2, 40, 2),
             {.circular = true, .scale = Scale::coefficient});
  check_autocorrelation(
      reference, Signals<double>(2, 90, 3),
      {.lags = {100, 200}, .operation = Operation::convolve, .scale = Scale::norm});
}

TEST_P(Banks, EmptyCases) {
  const Signals<float> filters(2, 300, 1), channel(1, 1000, 2);
  const auto bank = Correlator<float>::bank(device(), filters.view(), {1000});
  Results<float> none(bank.channels_shape(0));
  bank(Signals<float>(0, 1000, 3).view(), none.view());
  EXPECT_EQ(none.shape, Shape<3>(0, 2, 1299));

  const Table no_links(2);
  const Correlator<float> layer(device(), filters.view(), Ragged<Link, 2>(no_links), {1000});
  EXPECT_TRUE(layer_is_accurate(layer, channel, filters, no_links, {}));

  const auto scaled = Correlator<float>::autocorrelation(device(), {900}, {.scale = Scale::energy});
  EXPECT_EQ(results_of(scaled, std::vector<float>(900)), std::vector<float>(1799));
}

TEST(BankErrors, NameTheShapesAndTheLink) {
  using enum ErrorCode;
  const Device cpu = Device::cpu();
  const Signals<float> filters(2, 5, 1), traces(3, 20, 2);
  const auto bank = Correlator<float>::bank(cpu, filters.view(), {20});
  Results<float> wrong({3, 2, 23});
  EXPECT_TRUE(throws([&] { bank(traces.view(), wrong.view()); }, shape_mismatch,
                     {"[3 x 2 x 24]", "[3 x 2 x 23]"}));
  EXPECT_TRUE(
      throws([&] { bank(filters.view(), wrong.view()); }, shape_mismatch, {"[20]", "[2 x 5]"}));
  EXPECT_TRUE(throws([&] { bank(traces.view(), wrong.view()[0]); }, shape_mismatch, {"is a bank"}));
  EXPECT_TRUE(throws([&] { bank.result_shape(3); }, shape_mismatch, {"channels_shape()"}));
  EXPECT_TRUE(throws([&] { bank(Ragged<float, 2>()); }, shape_mismatch, {"ragged"}));
  const Correlator<float> plain(cpu, filters.view(), {20});
  EXPECT_TRUE(throws([&] { plain(traces.view(), wrong.view()); }, shape_mismatch, {"no bank"}));

  const auto layer = [&](const Table& table, const CorrelatorOptions& options = {}) {
    return Correlator<float>(cpu, filters.view(), Ragged<Link, 2>(table), {20}, options);
  };
  EXPECT_TRUE(throws([&] { layer({{}, {{0, 0}, {0, 2}}}); }, invalid_argument,
                     {"link 1 of output channel 1", "filter 2"}));
  Results<float> right({1, 1, 24});
  EXPECT_TRUE(throws([&] { layer({{{3, 0}}})(traces.view().as_batch(), right.view()); },
                     invalid_argument, {"link 0 of output channel 0", "from 0 to 2"}));
  EXPECT_TRUE(throws([&] { layer({{}}, {.scale = Scale::coefficient}); }, invalid_argument,
                     {"coefficient"}));
  EXPECT_TRUE(throws([&] { layer({{}}, {.traces_per_filter = 2}); }, invalid_argument,
                     {"traces_per_filter"}));
}

}  // namespace
}  // namespace lagwise::test
