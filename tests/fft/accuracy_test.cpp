#include <numbers>

#include "fft/samples.hpp"

namespace lagwise::test {
namespace {

using Single = std::complex<float>;
using Twice = std::complex<double>;

class FftAccuracy : public DeviceTest {
 protected:
  bool on_gpu() const { return !device().memory().is_host(); }

  /// The spectra are noise too, so they have the imaginary parts that a real inverse ignores.
  template <class Signal, int Rank>
  void expect_as_reference(const Shape<Rank>& size, const Shape<Rank + 1>& shape,
                           Norm norm = Norm::backward, Index missing_bins = 0) {
    using T = RealOf<Signal>;
    const Fft<T, Rank> fft(device(), size, norm);
    const Fft<T, Rank> reference(Device::reference(), size, norm);
    SCOPED_TRACE(testing::Message() << size[0] << " to " << size[Rank - 1] << ", " << sizeof(Signal)
                                    << " bytes, " << fft.explain());
    const Batch<Signal, Rank + 1> signals(shape, size.size());
    EXPECT_LE(error_in_eps(spectra_of(fft, signals).values, spectra_of(reference, signals).values),
              error_bound(device()));

    Shape<Rank + 1> bins = spectra_shape<Signal>(fft, shape[0]);
    for (int axis = 1; axis <= Rank; ++axis) bins[axis] -= std::min(missing_bins, bins[axis]);
    const Batch<std::complex<T>, Rank + 1> spectra(bins, 1);
    EXPECT_LE(error_in_eps(signals_of<Signal>(fft, spectra, shape).values,
                           signals_of<Signal>(reference, spectra, shape).values),
              error_bound(device()));
  }

  template <int Rank>
  void expect_all_types(const Shape<Rank>& size, const Shape<Rank + 1>& shape,
                        Norm norm = Norm::backward, Index missing_bins = 0) {
    expect_as_reference<float>(size, shape, norm, missing_bins);
    expect_as_reference<Single>(size, shape, norm, missing_bins);
    expect_as_reference<double>(size, shape, norm, missing_bins);
    expect_as_reference<Twice>(size, shape, norm, missing_bins);
  }

  /// A few impulses have a spectrum that is known in closed form, and noise must come back.
  template <class Signal>
  void expect_right_at(Index length) {
    using T = RealOf<Signal>;
    const Fft<T> fft(device(), {length});
    SCOPED_TRACE(testing::Message() << length << ", " << fft.explain());
    const Index places[] = {1, length / 3, length - 2};
    Batch<Signal, 2> impulses({1, length});
    std::ranges::fill(impulses.values, 0);
    for (const Index place : places) impulses.values[place] = 1;
    const auto spectra = spectra_of(fft, impulses);
    std::vector<std::complex<T>> actual;
    std::vector<std::complex<T>> exact;
    for (Index k = 0; k < spectra.shape[1]; k += 1 + length / 3000) {
      std::complex<long double> sum;
      for (const Index place : places) {
        sum +=
            std::polar(1.0L, -2 * std::numbers::pi_v<long double> * (k * place % length) / length);
      }
      actual.push_back(spectra.values[k]);
      exact.emplace_back(sum);
    }
    EXPECT_LE(error_in_eps(actual, exact), error_bound(device()));

    const Batch<Signal, 2> signals({1, length}, length);
    EXPECT_LE(error_in_eps(signals_of<Signal>(fft, spectra_of(fft, signals), signals.shape).values,
                           signals.values),
              std::numbers::sqrt2 * error_bound(device()));
  }
};

TEST_P(FftAccuracy, EveryShortLength) {
  // cuFFT takes many milliseconds to plan each one.
  for (Index length = 1; length <= 135; length += on_gpu() && length > 6 ? 13 : 1) {
    expect_all_types<1>({length}, {length < 40 ? 19 : 2, length});
  }
}

TEST_P(FftAccuracy, MiddleLengths) {
  for (const Index length : {143, 256, 257, 360, 514, 567, 625, 1009, 1024, 1331, 3 * 257, 2205}) {
    expect_all_types<1>({length}, {1, length});
  }
}

TEST_P(FftAccuracy, LongLengths) {
  Random random(3);
  std::vector<Index> lengths{4096, 7501, 15002, 19683, 64 * 1009, 65536, 65537, 300000};
  for (int i = 0; i < (on_gpu() ? 2 : 40); ++i) lengths.push_back(random.between(136, 12000));
  for (const Index length : lengths) {
    expect_right_at<float>(length);
    expect_right_at<Single>(length);
    expect_right_at<double>(length);
    expect_right_at<Twice>(length);
  }
  expect_right_at<Single>(Index{1} << 21);
}

// On a GPU these fill tiles of every width, with the last one short, and its largest tile.
TEST_P(FftAccuracy, LargeBatches) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU has tiles of items";
  for (const Index length : {2, 3, 15, 44, 131, 262, 1040}) {
    expect_all_types<1>({length}, {140'001 / length, length}, Norm::ortho);
  }
  expect_all_types<2>({6, 10}, {3001, 5, 7}, Norm::backward, 1);
  expect_right_at<Single>(27'000);
  expect_right_at<float>(54'000);
  expect_right_at<Twice>(13'500);
}

TEST_P(FftAccuracy, Images) {
  for (const Shape<2>& size : std::initializer_list<Shape<2>>{
           {1, 1}, {1, 6}, {6, 1}, {2, 2}, {4, 5}, {5, 4}, {33, 66}, {131, 18}, {3, 600}}) {
    expect_all_types<2>(size, {2, size[0], size[1]});
  }
}

TEST_P(FftAccuracy, BatchesOfSmallImages) {
  for (const Shape<2>& size : std::initializer_list<Shape<2>>{
           {2, 1}, {3, 2}, {4, 5}, {16, 16}, {13, 9}, {131, 4}, {2, 131}}) {
    expect_all_types<2>(size, {27, size[0], size[1]}, Norm::ortho);
  }
}

TEST_P(FftAccuracy, ImagesWithVeryLongColumns) {
  const Batch<Single, 3> wide({1, 3, 20000}, 4);
  const auto expected = spectra_of(Fft<float, 2>(device(), {4, 20480}), wide);
  Batch<Single, 3> spectra(expected.shape);
  const Fft<float, 2> tall(device(), {20480, 4});
  tall.forward(wide.view().transposed(), spectra.view().transposed());
  EXPECT_LE(error_in_eps(spectra.values, expected.values), error_bound(device()));
  Batch<Single, 3> back(wide.shape);
  tall.inverse(spectra.view().transposed(), back.view().transposed());
  EXPECT_LE(error_in_eps(back.values, wide.values), error_bound(device()));
}

TEST_P(FftAccuracy, PadsAndCropsUnderEveryNorm) {
  for (const Norm norm : {Norm::backward, Norm::ortho, Norm::forward}) {
    for (const Index length : {30, 35, 600, 625}) {
      expect_all_types<1>({length}, {2, length - 7}, norm, 3);
    }
    expect_all_types<2>({12, 18}, {3, 9, 17}, norm, 2);
    expect_all_types<2>({7, 9}, {3, 4, 4}, norm);
  }
  expect_all_types<1>({8}, {2, 0});
  expect_all_types<1>({8}, {2, 8}, Norm::backward, 8);
  expect_all_types<2>({1, 8}, {2, 0, 8});
  expect_all_types<2>({4, 8}, {2, 0, 8});
  expect_all_types<2>({4, 8}, {2, 4, 8}, Norm::backward, 8);
}

TEST_P(FftAccuracy, VeryLoudAndVeryQuietSignals) {
  for (const Index length : {64, 1009}) {
    const Fft<float> fft(device(), {length});
    const Batch<float, 2> signals({1, length}, 5);
    for (const float gain : {0x1p110F, 0x1p-100F}) {
      Batch<float, 2> scaled = signals;
      for (float& value : scaled.values) value *= gain;
      auto spectra = spectra_of(fft, scaled);
      for (Single& bin : spectra.values) bin /= gain;
      EXPECT_LE(error_in_eps(spectra.values, spectra_of(fft, signals).values), 1);
    }
  }
}

LAGWISE_TEST_ON(FftAccuracy, fft_devices());

// Known answers, so the reference is tested too.
class FftDefinition : public DeviceTest {};

TEST_P(FftDefinition, FollowsNumPysConventions) {
  const std::vector<double> ramp{1, 2, 3, 4};
  const View<const double, 2> signal(ramp, {1, 4});
  Batch<Twice, 2> bins({1, 3});
  for (const auto& [norm, gain] :
       {std::pair(Norm::backward, 1.0), {Norm::ortho, 0.5}, {Norm::forward, 0.25}}) {
    const Fft<double> fft(device(), {4}, norm);
    fft.forward(signal, bins.view());
    EXPECT_LE(error_in_eps(bins.values, {10 * gain, Twice(-2, 2) * gain, -2 * gain}), 1);
    bins.values[0].imag(NAN);
    bins.values[2].imag(7);
    EXPECT_LE(error_in_eps(signals_of<double>(fft, bins, {1, 4}).values, ramp), 1);
  }
}

TEST_P(FftDefinition, RealInverseOfAnImageWhoseSpectrumIsNotSymmetric) {
  Batch<Twice, 3> bins({1, 4, 3});
  bins.values = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1};
  const Fft<double, 2> unscaled_inverse(device(), {4, 4}, Norm::forward);
  EXPECT_LE(error_in_eps(signals_of<double>(unscaled_inverse, bins, {1, 4, 4}).values,
                         {58, 2, 10, 2, -24, -8, 0, 8, 6, -10, -10, -10, -24, 8, 0, -8}),
            1);
}

std::vector<std::string> with_reference() {
  std::vector<std::string> names = fft_devices();
  names.emplace_back("reference");
  return names;
}

LAGWISE_TEST_ON(FftDefinition, with_reference());

}  // namespace
}  // namespace lagwise::test
