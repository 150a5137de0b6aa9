// Each GPU kernel by itself. Buffers have no slack, so compute-sanitizer sees any stray access.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>

#include "core/backend.hpp"
#include "lagwise/array.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using detail::Transform;

// Enough for every block of a large card to take several windows.
constexpr Index kBusySamples = 12'000'000;

/// A kernel with one chosen transform, or the direct one. Its filter has a few taps spread over
/// its length, so its spectrum is dense and yet every lag is cheap to check.
template <class T>
class Subject {
 public:
  Subject(const Device& device, const Transform& transform, Index samples, Index taps,
          const CorrelatorOptions& options, bool ragged = false)
      : device_(device), options_(options) {
    const auto& engine = *device.backend().engines<T>().correlation;
    Random random(taps);
    for (const Index j : {Index{0}, taps / 3, random.between(0, taps - 1), taps - 1}) {
      taps_[j] = static_cast<T>(random.uniform());
    }
    std::vector<double> dense(taps);
    for (const auto& [j, tap] : taps_) dense[j] = tap;
    detail::Prices prices = detail::prices_of(engine);
    prices.transforms = {&transform, 1};
    const detail::Reduction reduction = detail::reduce(samples, taps, options, ragged);
    plan_ = detail::choose_plan(reduction.problem, prices, options, ragged);
    first_lag_ = detail::resolve_lags(samples, taps, options).first;
    const detail::Filter filter = detail::reduce_filter(dense, reduction, options);
    kernel_ = engine.compile(plan_, {&filter, 1});
  }

  /// Checks three rows, and that their copies at every other place and alignment have the same
  /// bits. The third is loud enough to need rescaling.
  void check_uniform(Index total_samples, Index step = 1) const {
    constexpr Index kKinds = 3;
    const Index samples = plan_.samples, outputs = plan_.outputs;
    const Index rows = std::max<Index>(kKinds, total_samples / std::max(samples, outputs));
    const Index in_stride = (samples * step) | 1, out_stride = (outputs * step) | 1;
    std::vector<T> kinds = noise<T>(kKinds * samples, 2);
    for (T& sample : std::span(kinds).last(samples)) sample *= std::numeric_limits<T>::max() / 8;
    std::vector<T> traces((rows - 1) * in_stride + (samples - 1) * step + 1, kNan);
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < samples; ++i) {
        traces[row * in_stride + i * step] = kinds[row % kKinds * samples + i];
      }
    }
    const Index size = (rows - 1) * out_stride + (outputs - 1) * step + 1;
    const std::vector<T> results = run(traces, size, [&](const T* in, T* out) {
      return detail::CorrelationBatch<T>{
          View<const T, 2>::unchecked(in, {rows, samples}, {in_stride, step}),
          View<T, 2>::unchecked(out, {rows, outputs}, {out_stride, step}), 0, rows};
    });

    ASSERT_EQ(std::ranges::count_if(results, [](T value) { return !std::isnan(value); }),
              rows * outputs)
        << explain();
    const auto all = View<const T, 2>::strided(results, {rows, outputs}, {out_stride, step});
    for (Index row = 0; row < kKinds; ++row) {
      ASSERT_TRUE(is_right(std::span(kinds).subspan(row * samples, samples), all[row]));
    }
    Index differences = 0;
    for (Index row = kKinds; row < rows; ++row) {
      for (Index k = 0; k < outputs; ++k) differences += all(row, k) != all(row % kKinds, k);
    }
    ASSERT_EQ(differences, 0) << explain();
  }

  /// Some rows are too short or too long for the plan, and must be left alone.
  void check_ragged(Index rows) const {
    const Index shortest = plan_.samples / 8 + 1;
    Random random(3);
    std::vector<Index> in{0}, out{0};
    for (Index row = 0; row < rows; ++row) {
      in.push_back(in.back() + random.between(0, plan_.samples * 9 / 8));
      out.push_back(out.back() + (row % 2 == 0 ? plan_.outputs : random.between(0, plan_.outputs)));
    }
    const std::vector<T> traces = noise<T>(in.back(), 4);
    const Array<Index, 1> in_array(device_, in), out_array(device_, out);
    const auto in_offsets = in_array.read(device_), out_offsets = out_array.read(device_);
    const std::vector<T> results = run(traces, out.back(), [&](const T* values, T* lags) {
      return detail::RaggedCorrelationBatch<T>{rows, shortest,          values, in_offsets.data(),
                                               lags, out_offsets.data()};
    });
    for (Index row = 0; row < rows; ++row) {
      const std::span trace(traces.data() + in[row], traces.data() + in[row + 1]);
      const std::span result(results.data() + out[row], results.data() + out[row + 1]);
      if (std::ssize(trace) >= shortest && std::ssize(trace) <= plan_.samples) {
        ASSERT_TRUE(is_right(trace, result)) << "in row " << row;
      } else {
        ASSERT_TRUE(std::ranges::all_of(result, [](T value) { return std::isnan(value); }));
      }
    }
  }

 private:
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

  template <class MakeBatch>
  std::vector<T> run(const std::vector<T>& traces, Index size, MakeBatch make_batch) const {
    std::vector<T> results(size, kNan);
    const Array<T, 1> in(device_, traces);
    Array<T, 1> out(device_, results);
    kernel_->run(device_, make_batch(in.read(device_).data(), out.update(device_).data()));
    copy(device_, out, View<T, 1>(results));
    return results;
  }

  testing::AssertionResult is_right(std::span<const T> x, const View<const T, 1>& result) const {
    long double x_energy = 0, h_energy = 0;
    for (const long double sample : x) x_energy += sample * sample;
    for (const auto& [j, tap] : taps_) h_energy += tap * tap;
    const long double norms = std::sqrt(x_energy * h_energy);
    const long double divisor = options_.scale == Scale::coefficient ? norms : 1;
    for (Index k = 0; k < result.size(); ++k) {
      const Index lag = first_lag_ + k;
      long double exact = 0;
      for (const auto& [j, tap] : taps_) {
        const Index n = options_.circular ? detail::modulo(lag + j, std::ssize(x)) : lag + j;
        if (n >= 0 && n < std::ssize(x)) exact += static_cast<long double>(tap) * x[n];
      }
      const bool overlaps =
          options_.circular || (lag < std::ssize(x) && lag + taps_.rbegin()->first >= 0);
      const long double bound = overlaps ? 8 * std::numeric_limits<T>::epsilon() * norms : 0;
      if (std::abs(result[k] * divisor - exact) <= bound) continue;
      return testing::AssertionFailure() << "lag " << lag << " is " << result[k] << ", not "
                                         << exact / divisor << "; " << explain();
    }
    return testing::AssertionSuccess();
  }

  std::string explain() const { return detail::describe(plan_) + "; " + kernel_->describe(); }

  Device device_;
  CorrelatorOptions options_;
  std::map<Index, double> taps_;
  detail::CorrelationPlan plan_;
  Index first_lag_;
  std::unique_ptr<detail::CorrelationKernel<T>> kernel_;
};

template <class T>
std::vector<Transform> transforms_up_to(const Device& device, Index longest, bool cyclic = false) {
  std::vector<Transform> chosen;
  for (const Transform& transform : device.backend().engines<T>().correlation->transforms()) {
    if (transform.length <= longest && transform.cyclic == cyclic) chosen.push_back(transform);
  }
  return chosen;
}

template <class T>
void check_every_length(const Device& device, Index total_samples) {
  for (const Transform& transform : transforms_up_to<T>(device, 1 << 18)) {
    const Index n = transform.length;
    const Subject<T> full(device, transform, n - n / 5, n / 5, {.method = Method::one_transform});
    full.check_uniform(n <= 3 << 15 ? total_samples : 0);
  }
  for (const Transform& transform : transforms_up_to<T>(device, 1 << 18, true)) {
    const Index n = transform.length;
    for (const Lags lags : {Lags::full(), Lags(-7, n / 3)}) {
      const CorrelatorOptions options{lags, {}, true, {}, 1, Method::one_transform};
      Subject<T>(device, transform, n, n, options).check_uniform(total_samples);
    }
  }
}

template <class T>
void check_every_method(const Device& device, const Transform& transform, bool circular) {
  const Index n = transform.length;
  const Index rows = std::max<Index>(8, 100'000 / n);
  const auto check = [&](Method method, Index samples, Index taps, Lags lags, Scale scale) {
    const CorrelatorOptions options{lags, Operation::correlate, circular, scale, 1, method};
    const Subject<T> uniform(device, transform, samples, taps, options);
    uniform.check_uniform(rows * samples);
    uniform.check_uniform(0, 2);
    Subject<T>(device, transform, samples, taps, options, true).check_ragged(rows);
  };
  check(Method::one_transform, n / 3, n / 4, {-n / 4 - 9, n / 3 + 9}, Scale::none);
  check(Method::overlap_save, 2 * n + 1, n / 3, {-n / 2, 2 * n + 30}, Scale::coefficient);
  check(Method::partitioned, 2 * n + 3, 3 * n, {-n, n / 2}, Scale::none);
  if (n > 1024) return;
  for (const Index lags : {1, 3, 30, 100, 700}) {
    for (const Index taps : {2, 75, 900}) {
      check(Method::direct, 1001, taps, {-5, lags - 6}, Scale::none);
    }
  }
  check(Method::direct, 9001, 9000, {-2, 3}, Scale::none);  // a block shares the taps
}

template <class T>
void check_every_method(const Device& device) {
  // On Hopper these reach each family of kernels: two passes, pipelined, unstaged, clusters of two
  // and of four, and outer passes of one step and of two.
  for (const Index longest : {512, 4096, 1 << 15, 1 << 16, 100'000, 1 << 17, 1 << 19}) {
    const Transform transform = transforms_up_to<T>(device, longest).back();
    for (const bool circular : {false, true}) check_every_method<T>(device, transform, circular);
    if (transform.length > 1 << 15 && !std::is_same_v<T, float>) break;
  }
}

class GpuKernels : public DeviceTest {};
LAGWISE_TEST_ON(GpuKernels, gpus());

TEST_P(GpuKernels, EveryLengthOnAFewRows) {
  check_every_length<float>(device(), 0);
  check_every_length<double>(device(), 0);
}

TEST_P(GpuKernels, EveryLengthOnABusyCard) {
  check_every_length<float>(device(), kBusySamples);
  check_every_length<double>(device(), kBusySamples / 2);
}

TEST_P(GpuKernels, EveryMethodOnUniformStridedAndRaggedRows) {
  check_every_method<float>(device());
  check_every_method<double>(device());
}

TEST_P(GpuKernels, ShortAndLongWindowsFollowEachOtherInOneBlock) {
  for (const Transform& transform : transforms_up_to<float>(device(), 1 << 16)) {
    const Index n = transform.length;
    const CorrelatorOptions options{.method = Method::overlap_save};
    Subject<float>(device(), transform, n + 99, n / 2, options, true)
        .check_ragged(kBusySamples / 4 / n);
  }
}

TEST_P(GpuKernels, WideAndSeveralOuterPasses) {
  for (const Index longest : {1 << 20, 1 << 22}) {
    const Transform transform = transforms_up_to<float>(device(), longest).back();
    const Index n = transform.length;
    Subject<float>(device(), transform, n - 5, n / 2,
                   {Lags::valid(), {}, {}, {}, 1, Method::one_transform})
        .check_uniform(0);
  }
}

TEST_P(GpuKernels, TheLastOfTwoToThe31SamplesIsRight) {
  if (std::getenv("LAGWISE_LARGE_TESTS") == nullptr) GTEST_SKIP() << "set LAGWISE_LARGE_TESTS";
  constexpr Index kRows = 524'289, kSamples = 4096;
  const std::vector<float> x = noise<float>(kSamples, 1);
  Array<float, 2> traces({kRows, kSamples}), results({kRows, kSamples});
  copy(device(), View<const float, 1>(x), traces.update(device())[kRows - 1]);
  for (const Method method : {Method::direct, Method::one_transform, Method::overlap_save}) {
    const Correlator<float> correlator(device(), noise<float>(5, 2), {kSamples},
                                       {.lags = Lags::same(), .method = method});
    std::vector<float> alone(kSamples), last(kSamples);
    correlator(View<const float, 1>(x).as_batch(), View<float, 1>(alone).as_batch());
    correlator(traces, results);
    copy(device(), results.read(device())[kRows - 1], View<float, 1>(last));
    EXPECT_EQ(last, alone) << correlator.explain();
  }
}

}  // namespace
}  // namespace lagwise::test
