// The schedules of the GPU's transforms, followed on the host as their header defines them.
#include "cuda/fft/schedule.hpp"

#include "fft/samples.hpp"

namespace lagwise::test {
namespace {

using cuda::FftPass;
using detail::FftDirection;
using Twice = std::complex<double>;

constexpr int kMostPlaces = 29000, kBanks = 16;

void run_pair(const FftPass& pass, bool is_end, Twice weight, Twice& low, Twice& high) {
  const Twice a = low, b = std::conj(high);
  const bool tangles = pass.radix == FftPass::kTangle;
  if (is_end) {
    high = a.real() - a.imag();
    low = tangles ? Twice(a.real() + b.real(), a.real() - b.real()) : a.real() + a.imag();
    return;
  }
  const Twice sum = (a + b) * (tangles ? 1 : 0.5);
  high = std::conj(sum - weight * (a - b));
  low = sum + weight * (a - b);
}

void run_pass(const cuda::FftSchedule& schedule, const FftPass& pass, std::vector<Twice>& item) {
  const auto weight = [&](int index) { return schedule.weights.at(pass.first_weight + index); };
  const detail::UnitRoots root(std::max(pass.radix, 1));
  for (int i = 0; i < pass.count; ++i) {
    const auto [place, other] = schedule.butterflies.at(pass.first_butterfly + i);
    if (pass.radix <= 0) {
      run_pair(pass, i < pass.columns, weight(i), item.at(place), item.at(other));
      continue;
    }
    std::vector<Twice> sums(pass.radix);
    for (int j = 0; j < pass.radix; ++j) {
      Twice point = item.at(place + j * pass.stride);
      if (pass.has_powers) {
        for (int bit = 0; j >> bit != 0; ++bit)
          point *= (j >> bit & 1) != 0 ? weight(bit * pass.columns + other) : 1;
      } else if (pass.columns != 0) {
        point *= weight(j * pass.columns + other);
      }
      for (int k = 0; k < pass.radix; ++k) sums[k] += point * root(-j * k);
    }
    for (int k = 0; k < pass.radix; ++k) item.at(place + k * pass.stride) = sums[k];
  }
}

template <class Element>
Element& element_at(std::vector<Twice>& item, const std::vector<cuda::Offset>& places,
                    const Shape<3>& shape, Index index) {
  const bool is_paired = std::is_same_v<Element, double> && shape[2] % 2 == 0;
  return reinterpret_cast<Element*>(
      &item.at(places.at(is_paired ? index / 2 : index)))[is_paired ? index % 2 : 0];
}

template <class From, class To>
void expect_result(const detail::FftProblem& problem, FftDirection direction,
                   const Batch<From, 3>& input, const Batch<To, 3>& expected) {
  const auto schedule = cuda::schedule_fft(problem, direction, kMostPlaces, kBanks);
  ASSERT_TRUE(schedule);
  std::vector<Twice> item(schedule->places, schedule->reads_zeros ? 0 : Twice(NAN, NAN));
  for (Index i = 0; i < input.shape.size(); ++i)
    element_at<From>(item, schedule->inputs, input.shape, i) = input.values[i];
  for (const FftPass& pass : schedule->passes) run_pass(*schedule, pass, item);
  Batch<To, 3> output(expected.shape);
  for (Index i = 0; i < output.shape.size(); ++i)
    output.values[i] = element_at<To>(item, schedule->outputs, output.shape, i);
  EXPECT_LE(error_in_eps(output.values, expected.values), 8);
}

template <class Signal>
void expect_as_reference(const Shape<2>& size) {
  SCOPED_TRACE(testing::Message() << size[0] << " x " << size[1] << ", " << sizeof(Signal));
  const detail::FftProblem problem{size, std::is_same_v<Signal, double>};
  const Fft<double, 2> there(Device::reference(), size);
  const Fft<double, 2> back(Device::reference(), size, Norm::forward);
  const Batch<Signal, 3> signals({1, size[0], size[1]}, 1);
  const Batch<Twice, 3> spectra(spectra_shape<Signal>(there, 1), 2);
  expect_result(problem, FftDirection::forward, signals, spectra_of(there, signals));
  expect_result(problem, FftDirection::inverse, spectra,
                signals_of<Signal>(back, spectra, signals.shape));
}

TEST(FftSchedule, GivesTheTransformOfEveryShape) {
  std::vector<Shape<2>> sizes{{1, 1009}, {1, 2048}, {1, 2310}, {1, 4374}, {6, 1},  {4, 6},
                              {5, 7},    {17, 34},  {19, 23},  {32, 20},  {18, 37}};
  for (Index length = 1; length <= 140; ++length) sizes.emplace_back(1, length);
  for (const Shape<2>& size : sizes) {
    expect_as_reference<double>(size);
    expect_as_reference<Twice>(size);
  }
}

TEST(FftSchedule, IsRefusedPastTheRoom) {
  const auto fits = [](const Shape<2>& size) {
    return cuda::schedule_fft({size}, FftDirection::forward, kMostPlaces, kBanks).has_value();
  };
  EXPECT_TRUE(fits({1, 27000}));
  EXPECT_FALSE(fits({1, 14999}));  // by Bluestein's method, on twice the points
  EXPECT_FALSE(fits({170, 172}));
  EXPECT_FALSE(fits({1, Index{1} << 31}));
}

}  // namespace
}  // namespace lagwise::test
