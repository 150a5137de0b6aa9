// Images row with row, and complex images, against their definitions. tests/promises has the
// strides, the memory and the neighbours.
#include "core/backend.hpp"
#include "lagwise/ragged.hpp"
#include "rows/pairs.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/simulated_gpu.hpp"

namespace lagwise::test {
namespace {

/// A batch with an image in each row.
template <class T>
struct Images : Batch<T> {
  Images(Index count, Shape<2> each, std::uint64_t seed)
      : Batch<T>(count, each.size(), seed), image(each) {}
  /// Results start as NaN.
  explicit Images(Shape<3> all) : Images(all[0], {all[1], all[2]}, 0) { this->scale(NAN); }

  Index count() const { return this->shape[0]; }
  View<const T, 3> planes() const { return {this->values, {count(), image[0], image[1]}}; }
  View<T, 3> planes() { return {this->values, {count(), image[0], image[1]}}; }

  Shape<2> image;
};

struct Image {
  template <class T>
  Image(const Images<T>& images, Index item) : shape(images.image), pixels(images.exact(item)) {}

  std::vector<Exact> row(Index i) const {
    return {pixels.begin() + i * shape[1], pixels.begin() + (i + 1) * shape[1]};
  }

  Shape<2> shape;
  std::vector<Exact> pixels;
};

Exact exact_lag(const Image& x, const Image& h, Shape<2> lag, const ImageOptions& options) {
  Exact total;
  for (Index i = 0; i < h.shape[0]; ++i) {
    Index n = options.operation == Operation::correlate ? lag[0] + i : lag[0] - i;
    if (options.circular) n = detail::modulo(n, x.shape[0]);
    if (n < 0 || n >= x.shape[0]) continue;
    total += test::exact_lag(x.row(n), h.row(i), lag[1],
                             {.operation = options.operation, .circular = options.circular});
  }
  return total;
}

/// Whether every lag is finite, and a spread of them is within the promised bound.
template <class T>
testing::AssertionResult agrees(const Image& x, const Image& h, const ImageOptions& options,
                                ImageLags lags, const Image& result) {
  const long double x_norm = norm_of(x.pixels), h_norm = norm_of(h.pixels);
  const long double divisors[] = {1, h_norm, h_norm * h_norm, h_norm * x_norm};
  const long double divisor = x_norm * h_norm > 0 ? divisors[static_cast<int>(options.scale)] : 1;
  long double bound = 8 * Limits<T>::epsilon() * x_norm * h_norm / divisor;
  for (int axis = 0; axis < 2 && options.circular; ++axis) {
    bound *= std::sqrt(std::max(1.0L, 1.0L * h.shape[axis] / x.shape[axis]));
  }
  const Index count = result.shape.size(), width = result.shape[1];
  const Index step = (count / std::max<Index>(8, 20'000 / (h.shape.size() + 20))) | 1;
  for (Index k = 0; k < count; ++k) {
    const Exact value = result.pixels[k];
    if (std::isfinite(value.real() + value.imag()) && k % step != 0 && k != count - 1) continue;
    const Shape<2> lag(lags.rows.first + k / width, lags.columns.first + k % width);
    const Exact exact = exact_lag(x, h, lag, options) / divisor;
    if (std::abs(value - exact) <= bound + 8.5L * Limits<T>::min()) continue;
    return testing::AssertionFailure()
           << "lag (" << lag[0] << ", " << lag[1] << ") of " << x.shape[0] << " x " << x.shape[1]
           << " with " << h.shape[0] << " x " << h.shape[1] << " is " << value << ", not " << exact;
  }
  return testing::AssertionSuccess();
}

Shape<2> random_shape(Random& random, int most_bits) {
  const Index rows = random.between(1, 1 << random.between(1, most_bits));
  return {rows, random.between(1, 1 << random.between(1, most_bits))};
}

ImageOptions random_image_options(Random& random, Shape<2> image, Shape<2> filter) {
  const CorrelatorOptions down = random_options(random, image[0], filter[0]);
  const Lags along = random_options(random, image[1], filter[1]).lags;
  return {{down.lags, along}, down.operation, down.circular, down.scale};
}

template <class T>
Images<T> results_of(const RowCorrelator<T, 2>& plan, const Images<T>& x, const Images<T>& h) {
  Images<T> results(plan.result_shape(std::max(x.count(), h.count())));
  plan(x.planes(), h.planes(), results.planes());
  return results;
}

class ImageRows : public DeviceTest {
 protected:
  template <class T>
  void check(const Images<T>& x, const Images<T>& h, const ImageOptions& options) {
    const RowCorrelator<T, 2> plan(device(), x.image, h.image, options);
    const Images<T> results = results_of(plan, x, h);
    for (Index i = 0; i < results.count(); ++i) {
      EXPECT_TRUE(agrees<T>({x, i}, {h, i}, options, plan.lags(), {results, i})) << plan.explain();
    }
  }
};

std::vector<std::string> every_device() {
  std::vector<std::string> names = tuned_devices();
  names.insert(names.end(), {"reference", "simulated"});
  return names;
}
LAGWISE_TEST_ON(ImageRows, every_device());

TEST_P(ImageRows, GiveTheDefinition) {
  Random random(1);
  for_each_type([&]<class T>(T) {
    for (int round = 0; round < 80 && !HasFailure(); ++round) {
      const Images<T> x(round % 5 == 1 ? 1 : 2, random_shape(random, 6), random.bits());
      const Images<T> h(round % 5 == 2 ? 1 : 2, random_shape(random, 5), random.bits());
      check(x, h, random_image_options(random, x.image, h.image));
    }
  });
}

TEST_P(ImageRows, AnyFiniteAmplitudes) {
  for_each_type([&]<class T>(T) {
    const long double loud = Limits<T>::max() / 4.0L, quiet = Limits<T>::min() * 1e8L;
    for (const auto& [x_gain, h_gain, scale] : {std::tuple{loud, quiet, Scale::none},
                                                {loud, loud, Scale::coefficient},
                                                {quiet, loud, Scale::coefficient},
                                                {quiet, quiet, Scale::energy},
                                                {loud, 0, Scale::coefficient},
                                                {0, loud, Scale::coefficient}}) {
      for (const Index side : {2, 9}) {
        Images<T> x(1, {20, 17}, 1), h(1, {side, side}, 2);
        x.scale(x_gain);
        h.scale(h_gain);
        for (const bool circular : {false, true})
          check(x, h, {.circular = circular, .scale = scale});
      }
    }
  });
}

// Rounding errors all point one way, and a periodic image's margins add to its energy.
TEST_P(ImageRows, ConstantsKeepTheBound) {
  for_each_type([&]<class T>(T) {
    for (const Index side : {7, 16, 30}) {
      Images<T> x(1, {side, side}, 0);
      x.fill([](Index, Index) { return Exact{0.7, 0.3}; });
      for (const bool circular : {false, true}) {
        check(x, x, {.circular = circular, .scale = Scale::coefficient});
      }
    }
  });
}

TEST_P(ImageRows, ComplexCorrelatorsTakeEveryPairing) {
  using T = Complex64;
  Random random(2);
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const Index filters = round % 2 == 0 ? 2 : 5;
    const Images<T> x(4, random_shape(random, 5), random.bits());
    const Images<T> h(filters, random_shape(random, 4), random.bits());
    ImageOptions options = random_image_options(random, x.image, h.image);

    const auto bank = Correlator<T, 2>::bank(device(), h.planes(), x.image, options);
    const Shape<4> shape = bank.channels_shape(4);
    Images<T> of_bank({4 * filters, shape[2], shape[3]});
    bank(x.planes(), View<T, 4>(of_bank.values, shape));
    for (Index i = 0; i < of_bank.count(); i += 3) {
      EXPECT_TRUE(agrees<T>({x, i / filters}, {h, i % filters}, options, bank.lags(), {of_bank, i}))
          << bank.explain();
    }

    options.images_per_filter = 2;
    const Correlator<T, 2> grouped(device(), h.planes().slice(0, 0, 2), x.image, options);
    Images<T> results(grouped.result_shape(4));
    grouped(x.planes(), results.planes());
    for (Index i = 0; i < 4; ++i) {
      EXPECT_TRUE(agrees<T>({x, i}, {h, i / 2}, options, grouped.lags(), {results, i}));
    }

    options = random_image_options(random, x.image, x.image);
    options.operation = Operation::correlate;
    const auto own = Correlator<T, 2>::autocorrelation(device(), x.image, options);
    Images<T> of_own(own.result_shape(4));
    own(x.planes(), of_own.planes());
    EXPECT_TRUE(agrees<T>({x, 3}, {x, 3}, options, own.lags(), {of_own, 3})) << own.explain();
  }
}

class TunedImageRows : public ImageRows {};
LAGWISE_TEST_ON(TunedImageRows, tuned_devices());

TEST_P(TunedImageRows, LargeImages) {
  const Images<float> x(2, {300, 411}, 1), small(2, {3, 5}, 2), large(2, {200, 180}, 3);
  check(x, small, {.lags = Lags::same(), .scale = Scale::coefficient});
  check(x, large, {.operation = Operation::convolve});
  check(x, x, {.lags = Lags(-4, 4), .circular = true, .scale = Scale::coefficient});
  check(Images<Complex128>(1, {256, 256}, 4), Images<Complex128>(3, {31, 31}, 5), {});
}

// On a GPU these fill more than one chunk too.
TEST_P(TunedImageRows, GroupsKeepTheirFiltersAndBitsAcrossChunksAndThreads) {
  using T = Complex64;
  const Index count = device().memory().is_host() ? 210 : 7 * 900;
  const Images<T> x(count, {40, 30}, 1), h(count / 7, {9, 11}, 2);
  const ImageOptions options{.lags = Lags::same(), .images_per_filter = 7};
  const Correlator<T, 2> plan(*make_device(GetParam(), 3), h.planes(), x.image, options);
  const Array<T, 3> images(plan.device(), x.planes());
  Array<T, 3> all(plan.result_shape(count));
  plan(images, all);
  const auto together = all.read();
  for (Index i = 0; i < count; i += count / 20) {
    Images<T> alone({1, 40, 30});
    Correlator<T, 2>(device(), h.planes()[i / 7], x.image, options)(x.planes().slice(0, i, i + 1),
                                                                    alone.planes());
    ASSERT_TRUE(agrees<T>({x, i}, {h, i / 7}, options, plan.lags(), {alone, 0}));
    ASSERT_TRUE(same_bits(together.span().subspan(i * 1200, 1200), alone.values)) << i;
  }
}

class ImageRowsOnAGpu : public DeviceTest {};
LAGWISE_TEST_ON(ImageRowsOnAGpu, accelerators());

TEST_P(ImageRowsOnAGpu, StreamsShareScratchMemoryAndNothingWaitsOrCrossesTheLink) {
  detail::Accelerator& gpu = *device().backend().accelerator();
  const ImageOptions options{.circular = true, .scale = Scale::coefficient};
  const RowCorrelator<float, 2> plan(device(), {12, 9}, {5, 4}, options);
  struct Work {
    detail::OwnedStream stream;
    Images<float> x, h;
    Array<float, 3> images, filters, results;
  };
  std::vector<Work> calls;
  for (const std::uint64_t seed : {1, 3}) {
    const Images<float> x(3, {12, 9}, seed), h(3, {5, 4}, seed + 1);
    calls.push_back({gpu.make_stream(), x, h, Array<float, 3>(device(), x.planes()),
                     Array<float, 3>(device(), h.planes()), Array<float, 3>(plan.result_shape(3))});
  }

  const Traffic before = gpu.bytes_moved();
  bool has_run = false;
  if (SimulatedGpu* const fake = simulated(device())) {
    fake->launch(calls[0].stream.get(), [&] { has_run = true; });
  }
  for (Work& call : calls) {
    plan.on(device().on(call.stream.get()))(call.images, call.filters, call.results);
  }
  EXPECT_FALSE(has_run);
  EXPECT_EQ(gpu.bytes_moved().to_host, before.to_host);
  EXPECT_EQ(gpu.bytes_moved().to_device, before.to_device);

  for (const Work& call : {std::cref(calls[1]), std::cref(calls[0])}) {
    Images<float> results(plan.result_shape(3));
    copy(device(), call.results, results.planes());
    EXPECT_TRUE(agrees<float>({call.x, 2}, {call.h, 2}, options, plan.lags(), {results, 2}));
  }
  gpu.synchronize_all_streams();
}

TEST(ImageRowCorrelator, RefusalsGiveTheShapes) {
  const Device cpu = Device::cpu();
  const RowCorrelator<float, 2> plan(cpu, {9, 8}, {4, 3});
  Images<float> x(3, {9, 8}, 1), h(2, {4, 3}, 2), results(3, {12, 11}, 3);
  EXPECT_TRUE(throws([&] { plan(h.planes(), x.planes(), results.planes()); },
                     ErrorCode::shape_mismatch, {"images of shape [B x 9 x 8]", "[2 x 4 x 3]"}));
  EXPECT_TRUE(throws([&] { plan(x.planes(), h.planes(), results.planes()); },
                     ErrorCode::shape_mismatch, {"[3 x 9 x 8]", "[2 x 4 x 3]"}));
  EXPECT_TRUE(throws([&] { plan(x.planes(), h.planes().slice(0, 0, 1), results.planes()); },
                     ErrorCode::shape_mismatch, {"[3 x 12 x 10]", "[3 x 12 x 11]"}));
  EXPECT_TRUE(
      throws([&] { RowCorrelator<float, 2>(cpu, {9, 8}, {4, 3}, {.images_per_filter = 2}); },
             ErrorCode::invalid_argument, {"images_per_filter"}));
  EXPECT_TRUE(throws(
      [&] {
        RowCorrelator<float, 2>(cpu, {1 << 30, 1}, {1, 1 << 30},
                                {.lags = Lags(0, 0), .scale = Scale::coefficient});
      },
      ErrorCode::limit_exceeded, {"2^48"}));
  const Images<Complex64> filters(1, {2, 2}, 4);
  const Ragged<Link, 2> table({{{0, 0}}, {}});
  EXPECT_TRUE(throws([&] { Correlator<Complex64, 2>(cpu, filters.planes(), table, {9, 8}); },
                     ErrorCode::invalid_argument, {"real signals"}));
}

}  // namespace
}  // namespace lagwise::test
