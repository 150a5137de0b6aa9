#include <future>

#include "core/backend.hpp"
#include "fft/samples.hpp"
#include "lagwise/array.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using Single = std::complex<float>;

template <class Element>
std::vector<Element> values_of(const Device& device, const View<Element, 2>& view) {
  Batch<Element, 2> packed(view.shape());
  copy(device, view, packed.view());
  return packed.values;
}

class FftOperands : public DeviceTest {
 protected:
  /// cuFFT picks its kernels by the size of the batch, so only the CPU promises the same bits.
  template <class Element>
  void expect_same(const std::vector<Element>& actual, const std::vector<Element>& expected) {
    if (device().memory().is_host()) {
      EXPECT_TRUE(same_bits(actual, expected));
    } else {
      EXPECT_LE(error_in_eps(actual, expected), error_bound(device()));
    }
  }

  /// Both operands lie in the device's own memory, inside larger arrays of noise.
  template <class From, class To, class Transform>
  void expect_any_layout(const Shape<2>& from, const Shape<2>& to, Transform transform) {
    const auto carve = [](auto whole, const Shape<2>& shape, int layout) {
      if (layout >= 3) whole = whole.transposed();
      const Index step = layout == 1 ? 2 : 1;
      whole = whole.slice(0, 0, shape[0]).slice(1, 1, 1 + step * shape[1], step);
      return layout == 2 ? whole.reversed(0).reversed(1) : whole;
    };
    const auto room = [](const Shape<2>& shape, int layout) {
      return layout >= 3 ? Shape<2>(shape[1] + 2, shape[0]) : Shape<2>(shape[0], 2 * shape[1] + 1);
    };
    for (int layout = 0; layout < 4; ++layout) {
      const Batch<From, 2> input(room(from, layout), 1);
      Batch<To, 2> expected(room(to, layout), 2);
      Array<From, 2> source(device(), input.view());
      Array<To, 2> target(device(), expected.view());
      Batch<From, 2> packed_input(from);
      Batch<To, 2> packed_output(to);
      copy(Device::cpu(), carve(input.view(), from, layout), packed_input.view());
      transform(packed_input.view(), packed_output.view());
      copy(Device::cpu(), packed_output.view(), carve(expected.view(), to, layout));

      const auto reading = source.update(device());
      const auto writing = target.update(device());
      for (int run = 0; run < 2; ++run) {
        transform(carve(reading.view(), from, layout), carve(writing.view(), to, layout));
      }
      EXPECT_TRUE(same_bits(values_of(device(), reading.view()), input.values)) << layout;
      // On a GPU, rows that lie side by side have a kernel of their own.
      if (layout == 3) return expect_same(values_of(device(), writing.view()), expected.values);
      EXPECT_TRUE(same_bits(values_of(device(), writing.view()), expected.values)) << layout;
    }
  }

  template <class Signal>
  void expect_any_layout(Index length) {
    const Fft<float> fft(device(), {length});
    const Shape<2> signals(19, length);
    const Shape<2> spectra = spectra_shape<Signal>(fft, 19);
    expect_any_layout<Signal, Single>(signals, spectra, [&](auto x, auto y) { fft.forward(x, y); });
    expect_any_layout<Single, Signal>(spectra, signals, [&](auto x, auto y) { fft.inverse(x, y); });
  }

  template <class Signal, int Rank>
  void expect_independent(const Shape<Rank>& size, const Shape<Rank + 1>& shape) {
    const Fft<float, Rank> fft(device(), size);
    const auto spoiled = [](auto batch) {
      const Index each = batch.shape.size() / batch.shape[0];
      for (Index i = 0; i < batch.shape.size(); ++i) {
        if (i / each % 2 == 0) batch.values[i] *= i / each % 4 == 0 ? NAN : 1e8F;
      }
      return batch;
    };
    const auto odd_items = [](auto batch) {
      const Index each = batch.shape.size() / batch.shape[0];
      for (Index i = 0; i < batch.shape.size(); ++i) {
        if (i / each % 2 == 0) batch.values[i] = 0;
      }
      return batch.values;
    };
    const Batch<Signal, Rank + 1> signals(shape, 7);
    const auto spectra = spectra_of(fft, signals);
    EXPECT_TRUE(same_bits(odd_items(spectra_of(fft, spoiled(signals))), odd_items(spectra)))
        << size.size();
    EXPECT_TRUE(same_bits(odd_items(signals_of<Signal>(fft, spoiled(spectra), shape)),
                          odd_items(signals_of<Signal>(fft, spectra, shape))))
        << size.size();
  }
};

TEST_P(FftOperands, EachRowOfABatchEqualsItsLoneTransform) {
  for (const Index length : {48, 1024}) {
    Batch<float, 2> waves({4, length});
    for (Index i = 0; i < 4 * length; ++i) {
      const Index wave = i / length;
      waves.values[i] = std::sin(static_cast<float>(i % length * (wave + 1)) / 10);
    }
    const Fft<float> fft(device(), {length});
    Batch<Single, 2> lone(fft.half_spectrum_shape(4));
    for (Index i = 0; i < 4; ++i)
      fft.forward(waves.view()[i].as_batch(), lone.view()[i].as_batch());
    expect_same(spectra_of(fft, waves).values, lone.values);
  }
}

TEST_P(FftOperands, EachSmallImageEqualsItsLoneTransformWithAnyStrides) {
  const auto check = [&]<class Signal>(Signal, const Shape<2>& size) {
    const Fft<float, 2> fft(device(), size);
    const Batch<Signal, 3> images({29, size[0], size[1]}, 3);
    const auto spectra = spectra_of(fft, images);
    const auto back = signals_of<Signal>(fft, spectra, images.shape);
    Batch<Single, 3> lone_spectra(spectra.shape);
    Batch<Signal, 3> lone_images(images.shape);
    for (Index i = 0; i < 29; ++i) {
      fft.forward(images.view().slice(0, i, i + 1), lone_spectra.view().slice(0, i, i + 1));
      fft.inverse(spectra.view().slice(0, i, i + 1), lone_images.view().slice(0, i, i + 1));
    }
    expect_same(lone_spectra.values, spectra.values);
    expect_same(lone_images.values, back.values);

    Batch<Single, 3> turned_spectra({29, spectra.shape[2], size[0]});
    Batch<Signal, 3> turned_images({29, size[1], size[0]});
    fft.forward(images.view(), turned_spectra.view().transposed());
    fft.inverse(turned_spectra.view().transposed(), turned_images.view().transposed());
    copy(Device::cpu(), turned_images.view().transposed(), lone_images.view());
    expect_same(lone_images.values, back.values);
  };
  for (const Shape<2>& size : {Shape<2>(16, 16), {6, 15}, {21, 10}}) {
    check(0.0F, size);
    check(Single(), size);
  }
}

TEST_P(FftOperands, RowsThatLieSideBySideGiveTheSameBits) {
  const auto check = [&]<class Signal>(Signal, Index length) {
    const Fft<float> fft(device(), {length + 2});
    const Batch<Signal, 2> signals({301, length}, 5);
    const auto spectra = spectra_of(fft, signals);
    Batch<Signal, 2> across({length, 301}), back(signals.shape);
    Batch<Single, 2> bins_across({spectra.shape[1], 301}), bins(spectra.shape);
    copy(Device::cpu(), signals.view(), across.view().transposed());
    fft.forward(across.view().transposed(), bins_across.view().transposed());
    copy(Device::cpu(), bins_across.view().transposed(), bins.view());
    expect_same(bins.values, spectra.values);
    fft.inverse(bins_across.view().transposed(), across.view().transposed());
    copy(Device::cpu(), across.view().transposed(), back.view());
    expect_same(back.values, signals_of<Signal>(fft, spectra, signals.shape).values);
  };
  for (const Index length : {10, 43, 254, 998}) {
    check(0.0F, length);
    check(Single(), length);
  }
}

TEST_P(FftOperands, LoudOrNanNeighboursChangeNothing) {
  for (const Index length : {5, 6, 34, 81, 262, 1000, 1009, 3125, 7501, 15002}) {
    expect_independent<float, 1>({length}, {21, length});
    expect_independent<Single, 1>({length}, {21, length});
  }
  expect_independent<float, 2>({9, 131}, {9, 9, 131});
  expect_independent<float, 2>({5, 5}, {9, 5, 5});
  expect_independent<float, 2>({33, 66}, {9, 33, 66});
}

TEST_P(FftOperands, AnyStridesGiveTheSameBitsAndInputsAndPaddingSurvive) {
  for (const Index length : {5, 6, 40, 625, 1024, 1031}) {
    SCOPED_TRACE(length);
    expect_any_layout<float>(length);
    expect_any_layout<Single>(length);
  }
}

TEST_P(FftOperands, PackedArraysSurvive) {
  for (const Index length : {5, 6, 4096, 100000}) {
    const Fft<float> fft(device(), {length});
    const Batch<Single, 2> bins(fft.half_spectrum_shape(3), 8);
    Array<Single, 2> spectra(device(), bins.view());
    Array<float, 2> signals({3, length});
    fft.inverse(spectra, signals);
    EXPECT_TRUE(same_bits(values_of(device(), spectra.update(device()).view()), bins.values));
    const std::vector<float> samples = values_of(device(), signals.update(device()).view());
    fft.forward(signals, spectra);
    EXPECT_TRUE(same_bits(values_of(device(), signals.update(device()).view()), samples));
  }
}

TEST_P(FftOperands, InPlace) {
  for (const Shape<2>& size : {Shape<2>(1, 1024), {1, 1031}, {1, 20}, {18, 21}, {20, 34}}) {
    const Fft<float, 2> fft(device(), size);
    const Batch<Single, 3> signals({3, size[0], size[1]}, 9);
    const auto expected = spectra_of(fft, signals);
    Array<Single, 3> array(device(), signals.view());
    Batch<Single, 3> result(signals.shape);
    fft.forward(array, array);
    copy(device(), array, result.view());
    expect_same(result.values, expected.values);
    fft.inverse(result.view(), result.view());
    expect_same(result.values, signals_of<Single>(fft, expected, signals.shape).values);

    // Real rows, a little short, at the start of the rows of their spectra.
    const Batch<float, 3> reals({3, size[0], size[1] - 3}, 10);
    const auto half = spectra_of(fft, reals);
    Batch<Single, 3> bins(half.shape);
    const View<float, 3> whole(
        {reinterpret_cast<float*>(bins.values.data()), 2 * bins.values.size()},
        {3, size[0], 2 * bins.shape[2]});
    const View<float, 3> rows = whole.slice(2, 0, reals.shape[2]);
    copy(Device::cpu(), reals.view(), rows);
    fft.forward(rows, bins.view());
    expect_same(bins.values, half.values);
    fft.inverse(bins.view(), rows);
    Batch<float, 3> back(reals.shape);
    copy(Device::cpu(), rows, back.view());
    expect_same(back.values, signals_of<float>(fft, half, reals.shape).values);
  }
}

TEST_P(FftOperands, AnyNumberOfThreadsGivesTheSameBits) {
  for (const Shape<3>& shape : {Shape<3>(3000, 1, 48),
                                {1, 1, 1 << 18},
                                {1, 1, 70001},
                                {1, 1, 3 * 78125},
                                {900, 12, 10},
                                {1, 300, 256},
                                {40, 64, 66}}) {
    const Fft<float, 2> fft(*make_device(GetParam(), 1), {shape[1], shape[2]});
    const Batch<float, 3> signals(shape, 11);
    EXPECT_TRUE(same_bits(spectra_of(fft.on(*make_device(GetParam(), 5)), signals).values,
                          spectra_of(fft, signals).values));
  }
}

TEST_P(FftOperands, OnePlanFromEightThreadsAndTheirStreams) {
  const Shape<2> shape(16, 10006);  // twice a prime, so cuFFT needs a work area
  const Fft<float> fft(device(), {shape[1]});
  std::vector<std::future<std::vector<float>>> results;
  const auto there_and_back = [&](const Fft<float>& plan, int seed) {
    Array<float, 2> signals(plan.device(), Batch<float, 2>(shape, seed).view());
    Array<Single, 2> spectra(plan.half_spectrum_shape(shape[0]));
    for (int round = 0; round < 3; ++round) {
      plan.forward(signals, spectra);
      plan.inverse(spectra, signals);
    }
    return values_of(plan.device(), signals.update(plan.device()).view());
  };
  results.reserve(8);
  for (int seed = 0; seed < 8; ++seed) {
    results.push_back(std::async(std::launch::async, [&, seed] {
      detail::Accelerator* gpu = device().backend().accelerator();
      if (gpu == nullptr) return there_and_back(fft, seed);
      const detail::OwnedStream stream = gpu->make_stream();
      return there_and_back(fft.on(device().on(stream.get())), seed);
    }));
  }
  for (int seed = 0; seed < 8; ++seed) {
    EXPECT_TRUE(same_bits(results[seed].get(), there_and_back(fft, seed)));
  }
}

TEST_P(FftOperands, MultiplyMatchesTheReference) {
  const Batch<Single, 3> a({5, 3, 1041}, 1);
  const Batch<Single, 3> b(a.shape, 2);
  const auto expect_right = [&](const auto& factor, bool transposed) {
    for (const MultiplyOptions options : {MultiplyOptions{}, {true}, {false, true}, {true, true}}) {
      Batch<Single, 3> actual(transposed ? Shape<3>(5, 1041, 3) : a.shape, 3);
      Batch<Single, 3> expected = actual;
      const auto turn = [&](View<Single, 3> view) { return transposed ? view.transposed() : view; };
      multiply(device(), a.view(), factor, turn(actual.view()), options);
      multiply(Device::reference(), a.view(), factor, turn(expected.view()), options);
      EXPECT_LE(error_in_eps(actual.values, expected.values), 1);
    }
  };
  expect_right(b.view(), false);
  expect_right(b.view().reversed(2), true);
  expect_right(b.view()[1], false);
  expect_right(b.view()[1][2], false);
  expect_right(b.view().slice(2, 4, 5), false);
}

TEST_P(FftOperands, MultiplyWorksInPlaceOnArrays) {
  using Twice = std::complex<double>;
  std::vector<Twice> values{{1, 2}, {3, 4}, {0, 1}, {1, 0}};
  const std::vector<Twice> response{{0, 1}, {2, -1}};
  Array<Twice, 2> spectra(device(), View<Twice, 2>(values, {2, 2}));
  multiply(device(), spectra, response);
  EXPECT_EQ(values_of(device(), spectra.update(device()).view()),
            (std::vector<Twice>{{-2, 1}, {10, 5}, {-1, 0}, {2, -1}}));
  multiply(device(), spectra, spectra, spectra, {.conjugate = true, .accumulate = true});
  EXPECT_EQ(values_of(device(), spectra.update(device()).view()),
            (std::vector<Twice>{{3, 1}, {135, 5}, {0, 0}, {7, -1}}));
}

LAGWISE_TEST_ON(FftOperands, fft_devices());

TEST(FftArguments, MistakesAreRefusedWithBothShapes) {
  const Device cpu = Device::cpu();
  const Fft<float> fft(cpu, {8});
  Batch<float, 2> signals({3, 8}, 1);
  Batch<Single, 2> bins({4, 8}, 2);
  const View<Single, 2> three = bins.view().slice(0, 0, 3);
  using enum ErrorCode;
  EXPECT_TRUE(throws([&] { fft.forward(signals.view(), bins.view()); }, shape_mismatch,
                     {"[3 x 8]", "[4 x 8]"}));
  EXPECT_TRUE(throws([&] { fft.forward(signals.view(), three); }, shape_mismatch,
                     {"[5]", "[3 x 8]", "half_spectrum_shape"}));
  EXPECT_TRUE(throws([&] { fft.inverse(three, signals.view()); }, shape_mismatch, {"at most [5]"}));
  EXPECT_TRUE(throws([&] { Fft<float>(cpu, {7}).forward(signals.view(), three); }, shape_mismatch,
                     {"at most [7]", "[3 x 8]"}));
  EXPECT_TRUE(throws([&] { fft.forward(three, bins.view().slice(0, 1, 4)); }, access_conflict,
                     {"overlaps"}));
  EXPECT_TRUE(throws([&] { Fft<float>(cpu, {0}); }, invalid_argument, {"at least one point"}));
  EXPECT_TRUE(throws([&] { Fft<float, 2>(cpu, {65536, 65536}); }, limit_exceeded, {"2^31"}));
  EXPECT_TRUE(throws([&] { fft.on(Device::reference()); }, invalid_argument, {"reference"}));
  EXPECT_TRUE(
      throws([&] { multiply(cpu, bins.view(), three); }, shape_mismatch, {"[3 x 8]", "[4 x 8]"}));
  EXPECT_TRUE(
      throws([&] { multiply(cpu, bins.view(), bins.view()[0]); }, access_conflict, {"overlaps"}));
  EXPECT_NO_THROW(fft.forward(bins.view().slice(0, 0, 0), bins.view().slice(0, 0, 0)));
}

}  // namespace
}  // namespace lagwise::test
