#include "lagwise/pair_correlator.hpp"

#include "core/pairs/tiling.hpp"
#include "lagwise/array.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"
#include "support/simulated_gpu.hpp"

namespace lagwise::test {
namespace {

using List = std::vector<ChannelPair>;

template <class T>
struct Windows {
  Windows(Index windows, Index channels, Index samples)
      : values(noise<T>(windows * channels * samples, 1)),
        all(values, {windows, channels, samples}) {}

  std::vector<T> values;
  View<T, 3> all;
};

template <class T>
struct Stack {
  Stack(const PairCorrelator<T>& correlate, const View<T, 3>& windows)
      : shape(correlate.result_shape(windows.shape(1))),
        sums(shape.size(), 7),
        counts(shape[0], 7) {
    correlate(windows, view(), View<Index, 1>(counts));
  }
  View<T, 2> view() { return {sums, shape}; }

  Shape<2> shape;
  std::vector<T> sums;
  std::vector<Index> counts;
};

/// Without a list, for all pairs.
template <class T>
PairCorrelator<T> plan_for(const Device& device, Index samples, const PairOptions& options,
                           const List& list = {}) {
  if (list.empty()) return {device, {samples}, AllPairs(), options};
  return {device, {samples}, list, options};
}

class Pairs : public DeviceTest {
 protected:
  /// Each result is within 8 eps of the sum over windows of the two norms, as they are correlated.
  template <class T>
  void check(const View<T, 3>& windows, const PairOptions& options, const List& list = {}) const {
    const Index samples = windows.shape(2);
    Stack<T> found(plan_for<T>(device(), samples, options, list), windows);
    Stack<T> exact(plan_for<T>(Device::reference(), samples, options, list), windows);
    EXPECT_EQ(found.counts, exact.counts);

    List pairs = list;
    for (Index a = 0; list.empty() && a < windows.shape(1); ++a) {
      for (Index b = a; b < windows.shape(1); ++b) pairs.push_back({a, b});
    }
    const std::vector<std::vector<long double>> norms = norms_of(windows, options);
    for (Index p = 0; p < std::ssize(pairs); ++p) {
      long double bound = 0;
      for (const auto& norm : norms) {
        bound += 8 * std::numeric_limits<T>::epsilon() * norm[pairs[p].a] * norm[pairs[p].b];
      }
      for (Index k = 0; k < found.shape[1]; ++k) {
        ASSERT_LE(std::abs(found.view()(p, k) - exact.view()(p, k)), bound)
            << "pair " << p << ", column " << k;
      }
    }
  }

  /// A whitened window counts as a flat spectrum of amplitude 1, and signs as ones.
  template <class T>
  static std::vector<std::vector<long double>> norms_of(const View<T, 3>& windows,
                                                        const PairOptions& options) {
    std::vector<std::vector<long double>> norms(windows.shape(0));
    for (Index w = 0; w < windows.shape(0); ++w) {
      for (Index c = 0; c < windows.shape(1); ++c) {
        long double energy = 0;
        for (Index j = 0; j < windows.shape(2); ++j) {
          const long double sample = options.one_bit ? 1 : windows(w, c, j);
          energy += sample * sample;
        }
        norms[w].push_back(options.whiten > 0 ? 1 : std::isfinite(energy) ? std::sqrt(energy) : 0);
      }
    }
    return norms;
  }

  template <class T>
  void check_options() const {
    const Windows<T> x(3, 4, 75);
    for (T& sample : std::span(x.all.data(), 150)) sample += 3;
    const std::array<double, 4> band{14, 20, 30, 41};
    for (PairOptions options : std::initializer_list<PairOptions>{
             {},
             {.demean = true, .taper = 0.2},
             {.demean = true, .one_bit = true},
             {.demean = true, .whiten = 1, .whiten_floor = 0.1},
             {.taper = 0.5, .whiten = 6},
             {.whiten = 46},
             {.band = band},
             {.whiten = 9, .band = std::array<double, 4>{38, 42, 50, 50}},
             {.demean = true, .taper = 0.1, .one_bit = true, .whiten = 13, .band = band}}) {
      SCOPED_TRACE(testing::Message()
                   << "whiten " << options.whiten << ", taper " << options.taper);
      options.lags = {-15, 9};
      options.interval = 0.01;
      check(x.all, options);
    }
  }
};
LAGWISE_TEST_ON(Pairs, [] {
  std::vector<std::string> names = instruction_sets();
  for (const char* name : {"simulated", "cuda", "cuda_portable"}) names.emplace_back(name);
  return names;
}());

TEST_P(Pairs, EveryOptionMatchesTheReference) {
  check_options<float>();
  check_options<double>();
}

TEST_P(Pairs, AnyLagsAreRightAndZeroBeyondTheOverlap) {
  const Windows<float> x(2, 3, 21);
  for (const Lags lags : {Lags::full(), Lags::valid(), Lags(3, 40), Lags(-25, -2)})
    check(x.all, {lags});
  for (const Lags lags : {Lags(21, 30), Lags(-900, -21)}) {
    const Stack<float> far(plan_for<float>(device(), 21, {.lags = lags, .whiten = 1}), x.all);
    EXPECT_EQ(far.sums, std::vector<float>(far.sums.size()));
  }
  check(Windows<double>(1, 1, 2).all, {});
}

TEST_P(Pairs, TilesRoundsAndListsAreRightInLittleMemory) {
  const Windows<float> x(19, 14, 40);
  const List list{{13, 0}, {2, 2}, {0, 13}, {5, 9}, {13, 0}, {9, 5}, {12, 1}, {2, 3}};
  for (const Index bytes : {30'000, 200'000}) {
    const PairOptions options{.lags = {-3, 4}, .scratch_bytes = bytes};
    check(x.all, options);
    check(x.all, options, list);
  }
  check(Windows<double>(2, 131, 6).all, {.lags = {0, 1}});
}

TEST_P(Pairs, OnePlanServesCallsOfAnyShape) {
  const Windows<float> x(21, 70, 12);
  const PairOptions options{
      .lags = {-2, 2}, .band = std::array<double, 4>{2, 3, 3, 4}, .interval = 0.1};
  check(x.all, options);
  const auto reused = plan_for<float>(device(), 12, options);
  for (const Shape<2> shape : {Shape<2>(21, 70), {21, 70}, {2, 35}, {9, 3}, {21, 70}}) {
    const View<float, 3> part = x.all.slice(0, 0, shape[0]).slice(1, 0, shape[1]);
    EXPECT_TRUE(same_bits(Stack<float>(reused, part).sums,
                          Stack<float>(plan_for<float>(device(), 12, options), part).sums));
  }
}

TEST_P(Pairs, EqualWindowsKeepTheBoundOverSeveralRounds) {
  Windows<float> x(1, 4, 32);
  for (Index j = 0; j < 128; ++j) x.values[j] = 0.9F * std::cos(0.7854F * j) + (j < 64 ? 0 : 50);
  check(View<float, 3>::strided(x.values, {700, 4, 32}, {0, 32, 1}), {.lags = {0, 0}});
}

TEST_P(Pairs, BadWindowsAreLeftOutAndCounted) {
  const Windows<float> x(70, 3, 50);
  x.all(0, 0, 49) = NAN;
  x.all(65, 0, 3) = -INFINITY;
  std::fill_n(&x.all(65, 1, 0), 100, 1e30F);
  std::fill_n(&x.all(2, 1, 0), 50, 0.0F);
  check(x.all, {.lags = {-2, 2}, .demean = true});
  const auto whitening = plan_for<float>(device(), 50, {.lags = {-2, 2}, .whiten = 3});
  EXPECT_EQ(Stack<float>(whitening, x.all).counts, (std::vector<Index>{68, 67, 68, 68, 68, 69}));
  const Stack<float> none(whitening, x.all.slice(0, 65, 66));
  EXPECT_EQ(none.sums, std::vector<float>(30));
  EXPECT_EQ(Stack<float>(whitening, x.all.slice(0, 0, 0)).sums, none.sums);
}

TEST_P(Pairs, AnyAmplitudesWhoseResultsFit) {
  const Windows<float> x(3, 3, 40);
  const Windows<double> y(3, 3, 40);
  for (Index i = 0; i < 360; ++i) {
    x.all.data()[i] *= std::array{3e38F, 1e-30F, i < 120 ? 1e-18F : 1e-5F}[i / 40 % 3];
    y.all.data()[i] *= std::array{1e305, 1e-290, 1e-9}[i / 40 % 3];
  }
  const List list{{0, 1}, {2, 0}, {2, 2}};
  check(x.all, {.lags = {-5, 5}, .demean = true}, list);
  check(y.all, {.lags = {-5, 5}, .demean = true}, list);
  check(x.all, {.lags = {-5, 5}, .whiten = 5});
}

TEST_P(Pairs, AddsToAnEarlierResultInAnyMemory) {
  const Windows<double> x(6, 5, 30);
  const auto correlate = plan_for<double>(device(), 30, {.lags = {-4, 4}});
  Stack<double> whole(correlate, x.all);
  Stack<double> staged(correlate, x.all.slice(0, 0, 2));
  Array<double, 2> sums(device(), staged.view());
  Array<Index, 1> counts(device(), staged.counts);
  correlate.add(x.all.slice(0, 2, 6), staged.view(), View<Index, 1>(staged.counts));
  correlate.add(Array<double, 3>(device(), x.all.slice(0, 2, 6)), sums, counts);
  EXPECT_EQ(staged.counts, whole.counts);
  EXPECT_TRUE(same_bits(counts.read().span(), whole.counts));
  for (Index i = 0; i < sums.size(); ++i) {
    ASSERT_NEAR(staged.sums[i], whole.sums[i], 1e-13);
    ASSERT_NEAR(sums.read().span()[i], whole.sums[i], 1e-13);
  }
}

TEST_P(Pairs, OverlappingAndStridedWindowsGiveTheBitsOfACopy) {
  std::vector<float> record = noise<float>(3 * 100, 2);  // time comes first
  const auto windows = View<float, 3>::strided(record, {7, 3, 40}, {30, 1, 3}).reversed(2);
  const Windows<float> packed(7, 3, 40);
  copy(Device::cpu(), windows, packed.all);
  const auto correlate = plan_for<float>(device(), 40, {.lags = {-45, 3}, .demean = true});
  Stack<float> expected(correlate, packed.all);
  std::vector<float> columns(expected.sums.size());
  const View<float, 2> results = View<float, 2>(columns, {49, 6}).transposed();
  correlate(windows, results);
  for (Index p = 0; p < 6; ++p) EXPECT_TRUE(same_bits(results[p], expected.view()[p]));
  correlate.add(windows, results);
  EXPECT_EQ(results(4, 44), 2 * expected.view()(4, 44));
}

class PairsOnCpu : public DeviceTest {};
LAGWISE_TEST_ON(PairsOnCpu, instruction_sets());

TEST_P(PairsOnCpu, APairHasTheSameBitsAloneAndOnAnyThreads) {
  const Windows<float> x(20, 9, 3000);
  x.all(3, 4, 5) = 1e8;
  const PairOptions options{.lags = {-100, 100}, .demean = true};
  Stack<float> all(plan_for<float>(device(), 3000, options), x.all);
  const Device one = *make_device(GetParam(), 1);
  EXPECT_TRUE(same_bits(Stack<float>(plan_for<float>(one, 3000, options), x.all).sums, all.sums));
  const Stack<float> alone(plan_for<float>(one, 3000, options, {{1, 7}}), x.all);
  EXPECT_TRUE(same_bits(alone.sums, all.view()[15]));
}

TEST(PairCorrelator, TakesInputLargerThanTheCard) {
  const Device gpu = make_simulated_device();
  const Windows<float> x(300, 4, 24);
  simulated(gpu)->set_capacity(x.all.size() * sizeof(float) / 2);
  const PairOptions options{.lags = {0, 0}, .scratch_bytes = 30'000};
  const Stack<float> found(plan_for<float>(gpu, 24, options), x.all);
  const Stack<float> exact(plan_for<float>(Device::reference(), 24, options), x.all);
  for (Index p = 0; p < 10; ++p) EXPECT_NEAR(found.sums[p], exact.sums[p], 2e-3);
}

TEST(PairCorrelator, OnlyTheLastCallsMemoryIsKeptAndItGoesWithItsPlan) {
  const Device gpu = make_simulated_device();
  const Windows<float> x(40, 30, 200);
  const auto plan = [&] { return plan_for<float>(gpu, 200, {.lags = {0, 0}}); };
  const auto kept_after = [&](const PairCorrelator<float>& correlate) {
    const Stack<float> ignored(correlate, x.all);
    return simulated(gpu)->bytes_in_use();
  };
  const Index spectra = x.all.size() * sizeof(float);
  Index kept = 0;
  {
    const auto first = plan(), second = plan();
    kept = kept_after(first);
    EXPECT_LT(kept_after(second), kept + spectra);
  }
  EXPECT_LT(simulated(gpu)->bytes_in_use(), kept - spectra);
}

TEST(PairCorrelator, TilingKeepsItsBoundAndRepeatsNothingThatFits) {
  using namespace detail::pairs;
  Random random(3);
  const auto size = [&](int bits) {
    return random.between(1, Index{1} << random.between(0, bits));
  };
  for (int trial = 0; trial < 20'000; ++trial) {
    detail::PairPlan plan{.length = 2 * size(20)};
    const Index limit = plan.options.scratch_bytes =
        least_scratch_bytes(plan.length, 8) + size(34) - 1;
    const Index windows = size(10), channels = size(20);
    const Geometry geometry = trial % 2 == 0 ? kWarpGeometry : kMatrixGeometry;
    const Tiling tiling(plan, geometry, 8, windows, channels);
    const Index row = 16 * kept_bins(plan, geometry.lanes).bins();
    const Index rows = tiling.slots * tiling.group_channels *
                       detail::round_up(tiling.round_windows, tiling.chunk_depth);
    ASSERT_LE((rows + tiling.tile_pairs) * row + tiling.batch_rows * 16 * plan.length, limit);
    ASSERT_GE(tiling.slots, tiling.group_channels < channels ? 2 : 1);
    if (windows > kMostWindows ||
        3 * (windows + geometry.depth_multiple) * (channels + 1) * (row + 1000) > limit)
      continue;
    ASSERT_EQ(tiling.round_windows, windows);
    ASSERT_GE(tiling.slots * tiling.group_channels, channels);
  }
}

TEST(PairCorrelator, RefusesBadOperands) {
  const Windows<float> x(2, 3, 10);
  const auto correlate = plan_for<float>(Device::cpu(), 10, {.lags = {0, 4}});
  Array<float, 2> results({6, 5});
  Array<Index, 1> counts({5});
  EXPECT_TRUE(throws([&] { correlate(x.all.transposed(), results); }, ErrorCode::shape_mismatch,
                     {"[2 x 10 x 3]"}));
  EXPECT_TRUE(throws([&] { correlate(x.all.slice(1, 0, 2), results); }, ErrorCode::shape_mismatch,
                     {"[3 x 5]", "[6 x 5]"}));
  EXPECT_TRUE(throws([&] { correlate(x.all, results, counts); }, ErrorCode::shape_mismatch,
                     {"counts", "[6]", "[5]"}));
  EXPECT_TRUE(throws([&] { correlate(x.all, View<float, 2>(std::span(x.all.data(), 30), {6, 5})); },
                     ErrorCode::access_conflict, {"overlaps"}));
}

}  // namespace
}  // namespace lagwise::test
