// The kernels' index arithmetic, which needs no GPU.
#include "cuda/correlation/window.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using cuda::Source;
using cuda::Window;

template <class T>
void expect_bulk_ranges_inside_their_source() {
  alignas(16) const T elements[64] = {};
  for (int shift = 0; shift < 4; ++shift) {
    for (Index samples = 1; samples < 40; ++samples) {
      for (Index start = -35; start < 45; ++start) {
        const cuda::Row<T> row{elements + shift, nullptr, samples};
        Window<T> window{};
        window.source = Source<T>::of({samples, 100, 0, 100}, row, start, 32);
        window.skew = cuda::skew_of(window.source, 1, false);
        const cuda::BulkRange bulk = cuda::bulk_range(window);
        // What is left over at either end is less than one unit.
        ASSERT_LT(bulk.begin - window.source.begin, cuda::kPerBulkUnit<T>);
        ASSERT_LT(window.source.end - bulk.end, cuda::kPerBulkUnit<T>);
        if (bulk.begin == bulk.end) continue;
        ASSERT_GE(start + bulk.begin, 0);
        ASSERT_LE(start + bulk.end, samples);
        for (const int point : {bulk.begin, bulk.end}) {
          ASSERT_EQ((shift + start + point) * sizeof(T) % 16, 0U);
          ASSERT_EQ((window.skew + point) * sizeof(T) % 16, 0U);
        }
      }
    }
  }
}

TEST(GpuWindows, BulkCopiesAreAlignedAndStayInsideTheTrace) {
  expect_bulk_ranges_inside_their_source<float>();
  expect_bulk_ranges_inside_their_source<double>();
}

TEST(GpuWindows, MasksNameTheHeldPointsOfAColumn) {
  constexpr int kSpacing = 3, kLength = 40 * kSpacing;
  for (int begin = 0; begin <= kLength; ++begin) {
    for (int end = begin; end <= kLength; ++end) {
      const Source<float> source{nullptr, 0, begin, end};
      for (const int first : {0, 2, 32 * kSpacing + 1}) {
        unsigned expected = 0;
        for (int j = 0; j < 32; ++j) expected |= unsigned{source.holds(first + j * kSpacing)} << j;
        ASSERT_EQ(cuda::points_between<kSpacing>(begin, end, first), expected);
      }
    }
  }
}

TEST(GpuWindows, PeriodsCoverARepeatedTrace) {
  constexpr int kSamples = 7, kLength = 32;
  const float trace[kSamples] = {0, 1, 2, 3, 4, 5, 6};
  detail::CorrelationProblem problem{kSamples, 1, 0, 100};
  problem.periodic = true;
  for (Index start = -9; start < 9; ++start) {
    int covered = 0;
    Source<float>::of(problem, {trace, nullptr, kSamples}, start, kLength)
        .for_each_period(1, [&](const float* origin, int begin, int end) {
          ASSERT_EQ(begin, covered);
          for (; covered < end; ++covered) {
            ASSERT_EQ(origin[covered], detail::modulo(start + covered, kSamples));
          }
        });
    EXPECT_EQ(covered, kLength);
  }
}

/// Adds a window's outputs to its destination, as a right-angle transform defines them.
void add_window(const Window<double>& window, const detail::CorrelationPlan& plan,
                const std::vector<double>& taps) {
  const Source<double>& source = window.source;
  const Index length = plan.transform.length;
  const Index first = window.spectrum * plan.partition_taps;
  for (Index k = 0; k < window.outputs; ++k) {
    for (Index j = 0; j < std::min(plan.partition_taps, plan.taps - first); ++j) {
      const Index power = k + j + plan.response_lag;
      const auto point = static_cast<int>(detail::modulo(power, length));
      if (!source.holds(point)) continue;
      const double sign = (power - point) / length % 2 == 0 ? 1 : -1;
      const Index past = point - source.first_wrap;
      const double sample =
          past < 0 ? *source.address_before_wrap(point, 1) : source.trace[past % source.period];
      window.destination[k] += sign * taps[first + j] * sample;
    }
  }
}

TEST(GpuWindows, AddUpToTheDefiningSum) {
  Random random(1);
  const detail::Transform transforms[] = {{16, false, 1}, {48, false, 4}};
  const detail::Prices prices{transforms, [](const auto&) { return 1e9; }, 0};
  for (int trial = 0; trial < 2000; ++trial) {
    const Index first = random.between(-90, 60);
    const CorrelatorOptions options{.lags = {first, first + random.between(0, 90)},
                                    .circular = trial % 3 == 0};
    const auto problem =
        detail::reduce(random.between(1, 70), random.between(1, 70), options).problem;
    if (problem.lags == 0) continue;
    const detail::CorrelationPlan plan = detail::choose_plan(problem, prices, options);
    std::vector<double> trace(plan.samples), taps(plan.taps), result(plan.outputs);
    std::iota(trace.begin(), trace.end(), 1);
    std::iota(taps.begin(), taps.end(), 3);
    const int exponent = 0;
    cuda::Rows<double> rows{plan, 1, trace.data(), result.data()};
    rows.filter_exponents = &exponent;
    for (Index segment = 0; segment < plan.segments; ++segment) {
      for (Index term = 0; term < plan.most_live_partitions(); ++term) {
        add_window(cuda::window_of(rows, 0, segment, term, 0), plan, taps);
      }
    }

    std::vector<double> expected(plan.outputs);
    for (Index k = 0; k < plan.lags; ++k) {
      for (Index j = 0; j < plan.taps; ++j) {
        Index n = plan.first_lag + k + j;
        if (plan.periodic) n = detail::modulo(n, plan.samples);
        if (n >= 0 && n < plan.samples) expected[plan.leading_zeros + k] += taps[j] * trace[n];
      }
    }
    ASSERT_EQ(result, expected) << detail::describe(plan) << " in trial " << trial;
  }
}

TEST(GpuWindows, OffsetsPassTwoToThe32) {
  constexpr Index kSamples = Index{1} << 35;
  const cuda::Row<float> row{nullptr, nullptr, kSamples};
  detail::CorrelationProblem problem{kSamples, 10, 0, kSamples};
  const auto last = Source<float>::of(problem, row, kSamples - 5, 512);
  EXPECT_EQ(last.offset, kSamples - 5);
  EXPECT_EQ(last.end, 5);
  problem.periodic = true;
  const auto wrapped = Source<float>::of(problem, row, kSamples - 5, 512);
  EXPECT_EQ(wrapped.first_wrap, 5);
  EXPECT_EQ(wrapped.end, 14);
}

TEST(GpuWindows, GainsReachBeyondTheElementType) {
  EXPECT_EQ(cuda::Gain<float>::of({0.75, 201})(0x1p-100F), 0x1.8p100F);
  EXPECT_EQ(cuda::Gain<float>::of({1, -201})(0x1p101F), 0x1p-100F);
  EXPECT_EQ(cuda::Gain<float>::of({1, 900})(0), 0);
  EXPECT_EQ(cuda::Gain<float>::of({0.75, 20}).first, 0x1.8p19F);
  EXPECT_EQ(cuda::Gain<float>::of({0.75, 20}).second, 1);
}

}  // namespace
}  // namespace lagwise::test
