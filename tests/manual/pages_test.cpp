// The manual's C++ code, with data to run on. test_pages.py checks that the pages still match.
#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <span>
#include <vector>

#include "lagwise/lagwise.hpp"
#include "support/signals.hpp"

namespace lagwise {
namespace {

constexpr float kTolerance = 1e-4F;

// Items of zeros that start with `first`, which make results that can be told by eye.
template <class T, int Rank>
Array<T, Rank> spikes(Shape<Rank> shape, T first) {
  Array<T, Rank> array(shape);
  {
    const auto elements = array.update();
    for (Index item = 0; item < shape[0]; ++item)
      elements.span()[item * elements.strides()[0]] = first;
  }
  return array;
}

class Manual : public testing::Test {
 protected:
  Manual() { sweep[0] = 2; }

  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();
  const Index count = 2;
  std::vector<float> sweep = std::vector<float>(5001);
};

TEST_F(Manual, Readme) {
  const std::vector<float> samples(count * 7501, 3);

  const Correlator<float> correlate(device, sweep, {7501}, {.lags = {0, 2500}});
  Array<float, 2> results(correlate.result_shape(count));
  correlate(View<const float, 2>(samples, {count, 7501}), results);

  EXPECT_NEAR(results.read()(1, 2500), 6, kTolerance);
}

TEST_F(Manual, Arrays) {
  const Correlator<float> correlate(device, sweep, {7501}, {.lags = {0, 2500}});
  const auto load = [](std::span<float> samples) { std::ranges::fill(samples, 3); };

  Array<float, 2> traces({count, 7501}), results({count, 2501});
  {
    const auto samples = traces.overwrite();
    load(samples.span());
  }
  correlate(traces, results);
  const float first = results.read()(0, 0);

  EXPECT_NEAR(first, 6, kTolerance);
}

TEST_F(Manual, RaggedTraces) {
  const std::vector<float> filter{1, 10};
  const Ragged<float, 2> traces(std::vector<std::vector<float>>{{1, 2, 3}, {4}});
  const Index longest = 3;

  const Correlator<float> correlate(device, filter, {longest});
  Ragged<float, 2> results = correlate(traces);
  correlate(traces, results);

  EXPECT_NEAR(results.to_vectors().at(1).at(0), 40, kTolerance);
}

TEST_F(Manual, Padding) {
  auto images = spikes<float, 3>({count, 4, 4}, 3);
  const auto traces = spikes<float, 2>({count, 100}, 3);
  Array<float, 3> framed({count, 6, 6});

  pad(device, images, framed, {{1, 1}, {1, 1}});
  auto mirrored = padded(device, traces, {{50, 50}}, Fill::reflect);
  crop(device, framed, images, {{1, 1}, {1, 1}});

  EXPECT_EQ(framed.read()(1, 1, 1), 3);
  EXPECT_EQ(mirrored.read()(1, 50), 3);
  EXPECT_EQ(images.read()(1, 0, 0), 3);
}

TEST_F(Manual, Banks) {
  const auto filters = spikes<float, 2>({3, 5001}, 2);
  const auto traces = spikes<float, 2>({count, 7501}, 3);

  const auto bank = Correlator<float>::bank(device, filters, {7501}, {.lags = {0, 2500}});
  Array<float, 3> results(bank.channels_shape(count));
  bank(traces, results);

  EXPECT_NEAR(results.read()(1, 2, 0), 6, kTolerance);
}

TEST_F(Manual, ConnectionTables) {
  const auto filters = spikes<float, 2>({3, 1}, 2);
  const auto channels = spikes<float, 3>({count, 2, 3001}, 3);
  Array<float, 3> results({count, 3, 3001});

  const Ragged<Link, 2> table({{{0, 0}, {1, 1}}, {{1, 2}}, {}});
  const Correlator<float> layer(device, filters, table, {3001}, {.lags = Lags::same()});
  layer(channels, results);

  EXPECT_NEAR(results.read()(1, 0, 0), 6, kTolerance);
  EXPECT_EQ(results.read()(1, 2, 0), 0);
}

TEST_F(Manual, Autocorrelation) {
  const auto traces = spikes<float, 2>({count, 2501}, 3);
  Array<float, 2> results({count, 81});

  const auto own =
      Correlator<float>::autocorrelation(device, {2501}, {.lags = {0, 80}, .scale = Scale::energy});
  own(traces, results);

  EXPECT_NEAR(results.read()(1, 0), 1, kTolerance);
}

TEST_F(Manual, RowWithRow) {
  const auto a = spikes<float, 2>({count, 7200}, 3), b = spikes<float, 2>({count, 7200}, 2);

  const RowCorrelator<float> correlate(device, {7200}, {7200}, {.lags = {-400, 400}});
  Array<float, 2> results(correlate.result_shape(count));
  correlate(a, b, results);

  EXPECT_NEAR(results.read()(1, 400), 6, kTolerance);
}

TEST_F(Manual, ImagesRowWithRow) {
  const auto frames = spikes<float, 3>({count, 64, 64}, 3),
             patches = spikes<float, 3>({count, 32, 32}, 2);

  const RowCorrelator<float, 2> correlate(device, {64, 64}, {32, 32}, {.lags = Lags::valid()});
  Array<float, 3> results(correlate.result_shape(count));
  correlate(frames, patches, results);

  EXPECT_NEAR(results.read()(1, 0, 0), 6, kTolerance);
}

TEST_F(Manual, Pairs) {
  const std::vector<float> record = test::noise<float>(240'000, 1);

  const PairCorrelator<float> correlate(device, {2000}, AllPairs(),
                                        {.lags = {-100, 100}, .demean = true, .one_bit = true});
  const auto windows = View<const float, 3>::strided(record, {59, 4, 2000}, {1000, 60'000, 1});
  Array<float, 2> sums(correlate.result_shape(4));
  Array<Index, 1> counts({sums.shape(0)});
  correlate(windows, sums, counts);

  EXPECT_EQ(counts.read()[9], 59);
  EXPECT_NEAR(sums.read()(9, 100) / (59 * 2000), 1, kTolerance);
}

TEST_F(Manual, Networks) {
  const Index samples = 5000;
  const std::vector<float> noise = test::noise<float>(2 * samples, 1);
  const View<const float, 2> record(noise, {2, samples});
  const View<const float, 3> templates = record.slice(1, 1000, 1200).as_batch();
  const Array<Index, 2> moveouts({1, 2});
  std::vector<Index> found;

  const NetworkMatcher<float> matcher(device, templates, moveouts, {samples});
  for (const Detection<float>& event : matcher.peaks(record, 10, {.separation = 200})) {
    found.push_back(event.lag);
  }

  EXPECT_EQ(found, std::vector<Index>{1000});
}

TEST_F(Manual, Templates) {
  const Index samples = 5000;
  const std::vector<float> record = test::noise<float>(samples, 1);
  const View<const float, 2> records(record, {1, samples});
  const View<const float, 2> templates = records.slice(1, 1000, 1400);
  Array<float, 3> scores({1, 1, samples - 399});
  std::vector<Index> found;

  const TemplateMatcher<float> matcher(device, templates, {samples});
  for (const Peak<float>& peak : matcher.peaks(records, 0.7, {.separation = 400})) {
    found.push_back(peak.lag);
  }
  matcher(records, scores);

  EXPECT_EQ(found, std::vector<Index>{1000});
  EXPECT_NEAR(scores.read()(0, 0, 1000), 1, kTolerance);
}

TEST_F(Manual, Images) {
  const std::vector<float> pixels(count * 64 * 64, 3), taps(225, 1.0F / 225);

  View<const float, 3> images(pixels, {count, 64, 64});
  View<const float, 2> filter(taps, {15, 15});

  Correlator<float, 2> blur(device, filter, {64, 64},
                            {.lags = Lags::same(), .operation = Operation::convolve});
  Array<float, 3> results(blur.result_shape(count));
  blur(images, results);

  EXPECT_NEAR(results.read()(1, 32, 32), 3, kTolerance);
}

TEST_F(Manual, ImageLayers) {
  const auto filters = spikes<float, 3>({3, 5, 5}, 2);

  std::vector<std::vector<Link>> links{{{0, 0}, {1, 1}}, {{1, 2}}};
  Correlator<float, 2> layer(device, filters, Ragged<Link, 2>(links), {14, 14},
                             {.lags = Lags::valid()});

  EXPECT_EQ(layer.channels_shape(count), (Shape<4>{count, 2, 10, 10}));
}

TEST_F(Manual, FourierTransforms) {
  auto images = spikes<float, 3>({count, 64, 64}, 3);
  const std::vector<std::complex<float>> gains(Index{66} * 34, 2);
  const View<const std::complex<float>, 2> response(gains, {66, 34});

  const Fft<float, 2> fft(device, {66, 66});
  Array<std::complex<float>, 3> spectra(fft.half_spectrum_shape(images.shape(0)));

  fft.forward(images, spectra);
  multiply(device, spectra, response);
  fft.inverse(spectra, images);

  EXPECT_NEAR(images.read()(1, 0, 0), 6, kTolerance);
}

TEST_F(Manual, Cholesky) {
  const Index n = 2;
  const std::vector<double> values{1, 0, 0, 1, 4, 2, 2, 5};
  const auto b = spikes<double, 2>({count, n}, 16);
  Array<double, 2> x({count, n});

  View<const double, 3> matrices(values, {count, n, n});
  Cholesky<double> factor(device, matrices);

  factor.solve(b, x);
  Array<double, 1> logdet = factor.logdet();
  Array<double, 1> residual = factor.residual(matrices);
  const Array<double, 3>& lower = factor.lower();

  EXPECT_DOUBLE_EQ(x.read()(1, 0), 5);
  EXPECT_EQ(logdet.read()(0), 0);
  EXPECT_LT(residual.read()(1), kCholeskyPassMark);
  EXPECT_DOUBLE_EQ(lower.read()(1, 1, 0), 1);
}

TEST_F(Manual, Deconvolution) {
  const std::vector<float> samples = test::noise<float>(count * 2501, 1);
  const View<const float, 2> traces(samples, {count, 2501});
  Array<float, 2> results({count, 2501});
  Array<TraceStatus, 1> status({count});
  Array<double, 2> operators({count, 81});

  Deconvolver<float> decon(device, 80, {.gap = 12, .window = {{250, 1500}}});
  decon(traces, results);
  decon(traces, results, {.status = status, .operators = operators});

  EXPECT_EQ(status.read()(1), TraceStatus::fine);
  EXPECT_EQ(operators.read()(1, 0), 1);
  EXPECT_NEAR(results.read()(1, 11), traces(1, 11), kTolerance);
}

TEST_F(Manual, MatchingFilters) {
  const Index items = 2, channels = 1;
  const std::vector<float> samples = test::noise<float>(items * 2501, 1);
  const View<const float, 2> models(samples, {items, 2501}), data = models;
  Array<float, 2> residuals({items, 2501}), matched({items, 2501});

  MatchingFilter<float> match(device, 21, {.lag = 10, .window = {{500, 2000}}});
  match.subtract(models, data, residuals);

  Array<double, 3> filters(match.filters_shape(items, channels));
  match.design(models, data, filters);
  match.apply(models, filters, matched);

  EXPECT_NEAR(residuals.read()(1, 1000), 0, kTolerance);
  EXPECT_NEAR(matched.read()(1, 1000), data(1, 1000), kTolerance);
}

TEST_F(Manual, MatchingTables) {
  Ragged<Link, 2> table(std::vector<std::vector<Link>>{{{0, 0}, {1, 1}}, {{2, 2}}});
  MatchingFilter<float> match(device, 21, table, {.lag = 10});

  EXPECT_EQ(match.filters_shape(count, 3), (Shape<3>{count, 3, 21}));
}

TEST_F(Manual, FromIpp) {
  const Index samples = 7501, low_lag = -1, length = 3;
  const std::vector<float> traces(count * samples, 3);
  std::vector<float> results(count * length);

  const Correlator<float> correlate(Device::cpu(), sweep, {samples},
                                    {.lags = {low_lag, low_lag + length - 1}});
  correlate(View<const float, 2>(traces, {count, samples}),
            View<float, 2>(results, {count, length}));

  EXPECT_NEAR(results[0], 0, kTolerance);
  EXPECT_NEAR(results[1], 6, kTolerance);
}

TEST_F(Manual, FromMagma) {
  const Index n = 2, lda = 3;
  const std::vector<double> storage{4, 2, -1, -1, 5, -1};

  const auto a = View<const double, 2>::strided(storage, {n, n}, {1, lda});
  const Cholesky<double> factor(device, a, {.triangle = Triangle::lower});

  EXPECT_DOUBLE_EQ(factor.lower().read()(0, 1, 0), 1);
  EXPECT_DOUBLE_EQ(factor.lower().read()(0, 1, 1), 2);
}

}  // namespace
}  // namespace lagwise
