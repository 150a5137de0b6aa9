// A trace's bits depend on nothing but its own samples and the plan.
#include <algorithm>
#include <cfenv>
#include <future>

#include "correlate/oracle.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using Floats = std::vector<float>;

struct Case {
  Index samples;
  Index taps;
  CorrelatorOptions options;
};

const Case kCases[] = {
    {4096, 4096, {.circular = true}},
    {7501, 5001, {.lags = Lags::valid()}},
    {22'001, 16'001, {.lags = Lags::valid(), .scale = Scale::coefficient}},
    {3001, 101, {}},
    {1001, 700, {.circular = true}},
    {37, 11, {.lags = {-14, 40}, .scale = Scale::coefficient}},
    {23, 30, {.circular = true}},
    {333, 5, {.lags = {-10, 340}}},
    {5003, 5000, {.lags = Lags::valid()}},
    {9001, 7001, {.lags = {-99, 900}, .method = Method::partitioned}},
    {60'001, 40'001, {.lags = Lags::valid()}},
    {150'001, 301, {.scale = Scale::coefficient}},
};

class Independence : public DeviceTest {
 protected:
  template <class Check>
  void for_each_case(Check check) const {
    for (const Case& each : kCases) {
      const Correlator<float> correlator(device(), noise<float>(each.taps, 1), {each.samples},
                                         each.options);
      SCOPED_TRACE(correlator.explain());
      const Floats trace = noise<float>(each.samples, 2);
      check(correlator, trace, results_of(correlator, trace));
    }
  }
};

TEST_P(Independence, NeighboursPositionAndAlignment) {
  for_each_case([](const Correlator<float>& correlator, const Floats& trace, const Floats& alone) {
    const float neighbours[] = {NAN, INFINITY, 1e8F, 0};
    const Index count = 13;  // with the trace in every third row, it meets every alignment
    for (Index shift = 0; shift < 4; ++shift) {
      Floats in(shift + count * trace.size(), neighbours[shift]);
      Floats out(shift + count * alone.size(), NAN);
      const View<float, 2> traces(std::span<float>(in).subspan(shift), {count, trace.size()});
      const View<float, 2> results(std::span<float>(out).subspan(shift), {count, alone.size()});
      for (Index row = 0; row < count; row += 3) std::ranges::copy(trace, traces[row].data());
      correlator(traces, results);
      for (Index row = 0; row < count; row += 3) EXPECT_TRUE(same_bits(results[row], alone)) << row;
      if (neighbours[shift] != 0) continue;
      EXPECT_EQ(std::count(&results(1, 0), &results(2, 0), 0.0F), std::ssize(alone));
    }
  });
}

// Large results take another way to memory, and many rows another way to the threads.
TEST_P(Independence, BatchSizeAndThreads) {
  for_each_case([&](const Correlator<float>& correlator, const Floats& trace, const Floats& alone) {
    const Index count = std::min<Index>(2'200'000 / std::ssize(alone) + 2, 7000);
    const auto repeated = View<const float, 2>::strided(trace, {count, trace.size()}, {0, 1});
    for (const int threads : {1, 0}) {
      Floats out(count * alone.size(), NAN);
      const View<float, 2> results(out, {count, alone.size()});
      correlator.on (*make_device(GetParam(), threads))(repeated, results);
      for (Index row = 0; row < count; ++row) ASSERT_TRUE(same_bits(results[row], alone)) << row;
    }
  });
}

TEST_P(Independence, Strides) {
  for_each_case([](const Correlator<float>& correlator, const Floats& trace, const Floats& alone) {
    Floats in(3 * trace.size(), NAN);
    Floats out(6 * alone.size(), 7);
    const auto traces = View<float, 2>(in, {trace.size(), 3}).transposed().reversed(1);
    const View<float, 2> padded(out, {3, 2 * alone.size()});
    const auto results = padded.slice(1, 0, padded.shape(1), 2).reversed(0);
    for (Index i = 0; i < traces.shape(1); ++i) traces(2, i) = trace[i];
    correlator(traces, results);
    EXPECT_TRUE(same_bits(results[2], alone));
    EXPECT_EQ(std::ranges::count(out, 7.0F), 3 * std::ssize(alone));
  });
}

TEST_P(Independence, OnePlanFromEightThreads) {
  for_each_case([](const Correlator<float>& correlator, const Floats& trace, const Floats& alone) {
    std::vector<std::future<Floats>> calls(8);
    for (auto& call : calls) {
      call = std::async(std::launch::async, [&] { return results_of(correlator, trace); });
    }
    for (auto& call : calls) EXPECT_TRUE(same_bits(call.get(), alone));
  });
}

TEST_P(Independence, EachGroupOfTracesMeetsItsOwnFilter) {
  for (Case each : kCases) {
    each.options.traces_per_filter = 2;
    Floats filters = noise<float>(3 * each.taps, 1);
    for (Index j = 0; j < each.taps; ++j) filters[j] *= 1e6F;
    const View<const float, 2> rows(filters, {3, each.taps});
    const Floats traces = noise<float>(6 * each.samples, 2);
    const Correlator<float> correlator(device(), rows, {each.samples}, each.options);
    const Floats out = results_of(correlator, traces, 6);
    for (Index row = 0; row < 6; ++row) {
      const Floats trace(&traces[row * each.samples], &traces[row * each.samples] + each.samples);
      const Correlator<float> lone(device(), rows[row / 2], {each.samples}, each.options);
      EXPECT_TRUE(same_bits(View<const float, 2>(out, correlator.result_shape(6))[row],
                            results_of(lone, trace)))
          << correlator.explain() << ", row " << row;
    }
  }
}

TEST_P(Independence, ABadSampleSpoilsEveryLagThatMeetsIt) {
  for (const Case& each : kCases) {
    const Floats filter = noise<float>(each.taps, 1);
    const Correlator<float> correlator(device(), filter, {each.samples}, each.options);
    const Floats clean = results_of(correlator, noise<float>(each.samples, 2));
    for (const float bad : {NAN, INFINITY}) {
      Floats trace = noise<float>(each.samples, 2);
      const Index at = each.samples / 2;
      trace[at] = bad;
      const Floats result = results_of(correlator, trace);
      for (Index k = 0; k < std::ssize(result); ++k) {
        if (!std::isfinite(result[k])) continue;
        Index tap = at - (correlator.lags().first + k);
        if (each.options.circular) tap = detail::modulo(tap, each.samples);
        ASSERT_FALSE(tap >= 0 && tap < each.taps) << correlator.explain() << ", column " << k;
        // Dividing by an infinite norm gives zero.
        ASSERT_EQ(result[k], each.options.scale == Scale::coefficient ? 0 : clean[k]);
      }
    }
  }
}

TEST_P(Independence, TheCallersFloatingPointModeIsKept) {
  for_each_case([](const Correlator<float>& correlator, const Floats& trace, const Floats& alone) {
    std::fesetround(FE_UPWARD);
    const Floats result = results_of(correlator, trace);
    const int rounding = std::fegetround();
    std::fesetround(FE_TONEAREST);
    const volatile float denormal = 1e-40F;
    EXPECT_EQ(rounding, FE_UPWARD);
    EXPECT_GT(denormal * 2, 0);
    EXPECT_TRUE(same_bits(result, alone));
  });
}

LAGWISE_TEST_ON(Independence, tuned_devices());

}  // namespace
}  // namespace lagwise::test
